"""Baking a tile's maps in place: the asset's UVs and tangents stay as they are."""

from collections.abc import Callable
from typing import NamedTuple

from PIL.Image import Resampling

from ..geometry.surface import Surface
from ..geometry.uv.page import Page, faces_of
from ..geometry.uv.tile_surface import CORNERS, FACES
from ..geometry.uv.tiles import Tile
from ..image.borders import border_step, spread_border_step
from ..image.mipmaps import REPEAT
from ..image.resizing import resized
from .frames import page_frames
from .maps import Map, bake_page
from .paint import Paint

_MAX_TILING_STEP = 4.0
"""With a larger step across its border, an old texture was not meant to tile that way, as a trim sheet is not."""


class PaintedTile(NamedTuple):
    tile: Tile
    flat: Surface
    """From `tile_surface`. The paint and the stroke size are of this."""
    paint: Paint
    stroke_size: float
    size: tuple[int, int]
    """The new maps' width and height."""
    shade: Paint | None = None
    """The paint in shadow, for toon shading."""


def bake_tile(painted: PaintedTile, advance: Callable[[int], None]) -> dict[str, Map]:
    """Pages are square, so an oblong tile is baked at its longer side and reduced.

    The paint is periodic, but it can deepen the old texture's flaws at the border, so those are smoothed.
    """
    flat, (width, height) = painted.flat, painted.size
    page = Page(flat.pieces, faces_of(flat.pieces), CORNERS[FACES], max(width, height), [], periodic=True)
    maps = bake_page(flat, page, page_frames(flat, page), painted.paint, painted.stroke_size, advance)
    if width != height:
        maps = {name: _reduced(image, width, height) for name, image in maps.items()}
    old = flat.textures.read(painted.tile.slot)
    for axis, wrap in enumerate(painted.tile.wrap[::-1]):
        if wrap == REPEAT and (old is None or border_step(old.pixels, axis) < _MAX_TILING_STEP):
            for image in maps.values():
                spread_border_step(image.pixels, axis)
    return maps


def _reduced(image: Map, width: int, height: int) -> Map:
    """Channel by channel, so that alpha does not weigh on the colour."""
    pixels, without_strokes = (
        own
        if own is None or own.size <= 3
        else resized(own.astype("f4"), (height, width), Resampling.BOX).round().astype("u1")
        for own in image
    )
    assert pixels is not None
    return Map(pixels, without_strokes)
