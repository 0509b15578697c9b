"""The table of engines, and the one flat set of options behind the API and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from .core.settings import Checked, option_field
from .effects.options import EffectOptions
from .engines.jigsaw.options import JigsawOptions
from .engines.material.options import MaterialOptions
from .engines.options import EngineOptions
from .engines.progressive.options import ProgressiveOptions
from .engines.surface.options import SurfaceOptions
from .errors import Jigsaw3DError
from .layout.options import LayoutOptions

VIEW_SIZE, PREVIEW_SIZE = 1024, 512
"""The default sides, in pixels, of a rendered view and of one picture in a preview."""

ENGINES: dict[str, type[EngineOptions]] = {
    "surface": SurfaceOptions,
    "material": MaterialOptions,
    "jigsaw": JigsawOptions,
    "progressive": ProgressiveOptions,
}
"""Each is the package of that name under `engines`, and acts on the fields of its class."""


@dataclass(frozen=True, kw_only=True)
class AssetOptions(Checked):
    """How the asset is read and written, with any engine."""

    uv: Literal["auto", "keep", "new"] = option_field("auto", "auto keeps the UVs that can be painted as they are")
    density: float | None = option_field(
        None, "texels per unit, in as many sets of --size as that needs (default: one set in all)", (1e-6, 1e9)
    )
    up: Literal["x", "y", "z", "-x", "-y", "-z"] = option_field("y", "the asset's up axis")
    upright: bool = option_field(False, "save the asset turned so that this axis is Y, and not in its old pose")
    static: bool = option_field(False, "accept losing the rig and animation of an FBX or USD file")
    allow_folder: str | None = option_field(
        None, "also read the asset's textures and other side files from this folder"
    )
    encoding: str | None = option_field(None, "the code page of names in the asset that are not UTF-8, such as cp1252")
    blender: str | None = option_field(
        None, "the Blender program, or a Python that has bpy, for .blend and FBX files (default: search for it)"
    )


@dataclass(frozen=True, kw_only=True)
class Options(ProgressiveOptions, JigsawOptions, AssetOptions, EffectOptions, MaterialOptions, SurfaceOptions):
    """How to paint. Each field is a keyword of `stylize` and a flag of the command."""

    engine: Literal["surface", "jigsaw", "progressive"] = option_field(
        "surface", "patch synthesis on the CPU, diffusion of six views at once, or of one view after another"
    )

    def __post_init__(self) -> None:
        defaults = ENGINES.get(str(self.engine).lower(), EngineOptions).DEFAULTS
        for name, value in (JigsawOptions.DEFAULTS | defaults).items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)
        if isinstance(self.views, int):
            object.__setattr__(self, "views", str(self.views))
        super().__post_init__()
        if self.uv == "keep" and (self.pixels or self.voxels):
            raise Jigsaw3DError("--pixels and --voxels need new UVs; give --uv auto")

    @property
    def engine_name(self) -> str:
        """Its key in `ENGINES`."""
        return "material" if self.material and self.engine == "surface" else self.engine

    @property
    def follows_layout(self) -> bool:
        """Whether its engine takes its colours from the layout."""
        return issubclass(ENGINES[self.engine_name], LayoutOptions)


def honoured(settings: Mapping[str, Any], engine: str) -> dict[str, Any]:
    """Those of the settings that this engine acts on."""
    owners = AssetOptions, EffectOptions, ENGINES[engine]
    names = {"engine"} | {option.name for owner in owners for option in fields(owner)}
    return {name: value for name, value in settings.items() if name in names}


def check_honoured(settings: Mapping[str, Any], options: Options) -> None:
    """Refuse a setting that the engine of `options` would ignore, unless it only repeats the default."""
    defaults = Options(engine=options.engine)
    for name in sorted(settings.keys() - honoured(settings, options.engine_name).keys()):
        if (value := getattr(options, name)) != getattr(defaults, name) and (name, value) != ("views", "6"):
            flag = ("--no-" if value is False else "--") + name.replace("_", "-")
            others = " or ".join(engine for engine in ENGINES if name in honoured(settings, engine))
            raise Jigsaw3DError(
                f"the {options.engine_name} engine has no use for {flag}, which is for {others}; leave it out"
            )
