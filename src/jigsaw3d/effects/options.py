"""The options of the effects, which work with every engine."""

from dataclasses import dataclass, fields
from typing import Literal

from ..core.settings import Checked, option_field
from ..errors import Jigsaw3DError

NEEDS_TOON = "--shaders writes the material for --shading toon; give both"
TOON_MODULE = "toon.js"
DEFAULT_LIGHT = "315,40"
MAX_OUTLINE, MAX_PIXELS, MAX_VOXELS = 10, 1024, 256


@dataclass(frozen=True, kw_only=True)
class EffectOptions(Checked):
    shading: Literal["pbr", "matte", "painted", "toon"] = option_field(
        "pbr", "matte has no metal or gloss; painted has light painted in; toon has light that moves", group="effects"
    )
    light: str = option_field(
        DEFAULT_LIGHT, "the direction of painted light, in degrees; 0 is in front, 90 on the right", group="effects"
    )
    outline: float = option_field(0.0, "width of an ink outline; 1 suits the asset", (0, MAX_OUTLINE), group="effects")
    pixels: int = option_field(
        0, "square texels in the picture's palette, so many along the asset", (0, MAX_PIXELS), group="effects"
    )
    voxels: int = option_field(
        0, "rebuild the mesh as voxels, so many along the asset", (0, MAX_VOXELS), group="effects"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_light(self.light)

    @property
    def needs_own_texels(self) -> bool:
        """Whether the paint depends on the place on the surface, so that no texture can repeat."""
        return bool(self.shading == "painted" or self.pixels or self.voxels)


def check_no_effects(options: EffectOptions, command: str) -> None:
    for option in fields(EffectOptions):
        if getattr(options, option.name) != option.default:
            raise Jigsaw3DError(f"{command} has no use for {option.name}, which is for stylize; leave it out")


def parse_light(text: str) -> tuple[float, float]:
    """The azimuth and the elevation, in degrees."""
    try:
        azimuth, elevation = map(float, text.split(","))
        if abs(azimuth) <= 360 and abs(elevation) <= 90:
            return azimuth, elevation
    except ValueError:
        pass
    raise Jigsaw3DError(
        f"light must be AZIMUTH,ELEVATION, from -360 to 360 and -90 to 90, such as {DEFAULT_LIGHT}; not {text!r}"
    )
