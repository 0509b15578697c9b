"""The one set of options behind the API and the command line."""

from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from .errors import Jigsaw3DError

VIEW_SIZE, PREVIEW_SIZE = 1024, 512
"""The default sides, in pixels, of a rendered view and of one picture in a preview."""


def _option(default: Any, text: str, limits: tuple[float, float] | None = None, *, group: str = "painting") -> Any:
    return field(default=default, metadata={"help": text, "limits": limits, "group": group})


def _diffusion(default: Any, text: str, limits: tuple[float, float] | None = None) -> Any:
    return _option(default, text, limits, group="jigsaw engine")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to paint. Each field is a keyword of `stylize` and a flag of the command."""

    engine: Literal["surface", "jigsaw"] = _option("surface", "patch synthesis on the CPU, or multi-view diffusion")
    size: int = _option(2048, "side of the textures, in texels", (256, 8192))
    seed: int = _option(0, "another seed gives another painting", (0, 2**63 - 1))
    keep_content: float = _option(0.5, "how strongly old markings show; 0 paints from the shape alone", (0, 1))
    stroke_size: float = _option(1.0, "at 1 the picture is about as large as the asset", (0.1, 10))
    detail: bool | None = _option(None, "add the picture's fine strokes to painted views (default: to small views)")
    uv: Literal["auto", "keep", "new"] = _option("auto", "auto keeps the UVs that can be painted as they are")
    up: Literal["x", "y", "z", "-x", "-y", "-z"] = _option("y", "the asset's up axis; the saved pose is unchanged")
    static: bool = _option(False, "accept losing the rig and animation of an FBX or USD file")

    model: str | None = _diffusion(None, "adapter to load: a hub id or a folder (default: MV-Adapter's ig2mv)")
    base_model: str | None = _diffusion(None, "SDXL to load: a hub id or a folder (default: the adapter's own)")
    prompt: str = _diffusion("high quality", "text that guides the views")
    steps: int | None = _diffusion(None, "denoising steps (default: set by the model and --quality)", (1, 1000))
    guidance: float = _diffusion(3.0, "classifier-free guidance scale", (0, 30))
    sampler: Literal["euler", "ddpm", "dpm"] | None = _diffusion(None, "(default: set by the model and --quality)")
    quality: Literal["full", "fast"] = _diffusion("full", "fast trades exactness for fewer, cheaper steps")
    jigsaw: bool = _diffusion(True, "shuffle the picture's patches before the model sees it")
    patch_size: int | None = _diffusion(None, "side of a patch in pixels (default: a quarter of a view)", (1, 4096))
    device: str | None = _diffusion(None, "cuda, cuda:N, mps or cpu (default: the best there is)")
    offload: bool | None = _diffusion(None, "keep idle weights off the GPU (default: when it has too little memory)")
    compile: bool | None = _diffusion(None, "a slow start for faster steps (default: on CUDA, at full quality)")

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not None or option.default is not None:
                _check(option, value)


def kind_of(option: Field[Any]) -> tuple[type, tuple[str, ...]]:
    """An option's type without its `| None`, and its choices if it has any."""
    kind: Any = get_args(option.type)[0] if option.default is None else option.type
    return (str, get_args(kind)) if get_origin(kind) is Literal else (kind, ())


def _check(option: Field[Any], value: Any) -> None:
    kind, choices = kind_of(option)
    name = option.name.replace("_", "-")
    if limits := option.metadata["limits"]:
        if not (isinstance(value, Integral if kind is int else Real) and limits[0] <= value <= limits[1]):
            what = "a whole number" if kind is int else "a number"
            raise Jigsaw3DError(f"{name} must be {what} from {limits[0]} to {limits[1]}, not {value!r}")
    elif choices and value not in choices:
        raise Jigsaw3DError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    elif not isinstance(value, kind):
        raise Jigsaw3DError(f"{name} must be a {kind.__name__}, not {value!r}")
