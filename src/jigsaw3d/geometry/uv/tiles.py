"""Finding tiling textures and trim sheets: materials that are restyled in their own 2D space, with no new UVs."""

import json
from dataclasses import dataclass

import numpy as np

from ...asset.document import Json
from ...asset.materials import alpha_cutoff, slot_of
from ...asset.vrm import is_vrm
from ...core.arrays import Array, length
from ...image.mipmaps import CLAMP, REPEAT
from ..surface import Piece, Surface, has_moving_map
from ..tangents import uv_gradients
from ..texture_layers import colour_slots, emitted_shares, uv_areas
from .density import ATLAS_FILL, corner_uvs, texture_size
from .modules import module_pieces
from .page import MAX_TEXELS, MIN_PAGE_SIDE, Page, faces_of

_MIN_DECIDING_SIZE = 2048
"""The atlas that a tile is compared with is at least this wide, so that a draft has the final's tiles."""
_MIN_KEPT_DENSITY = 0.5
_MIN_REUSE = 4.0
"""How many faces show a typical texel of a trim sheet. Mirrored halves make 2."""
_MIN_COVERAGE = 0.08
_DENSITY_SPREAD, _MIN_REGULAR = 4.0, 0.7
"""A pattern is mapped within this factor of its median scale, along both axes, on this share of its area.

A palette's is not.
"""
_COVERAGE_SIZE = 64
_MAX_ASPECT = 16
_MIN_SIDE = 512
"""A smaller texture is enlarged, to have room for strokes."""


@dataclass(frozen=True, eq=False)
class Tile:
    """A texture that the surface shows many times, or that a clip moves."""

    pieces: tuple[int, ...]
    """Indices in the Surface. Their materials are equal but for their names."""
    slot: Json | None
    """The colour texture, whose UV set and transform the new maps share."""
    wrap: tuple[int, int]
    old_size: tuple[int, int]
    """Width and height in texels; zero without a texture."""
    extent: Array  # (2,)
    """How long one repeat typically is along u and v, in the working frame."""
    area: float
    tint: Array  # (3,) linear
    """The brightest vertex colour. It goes into the tile, and the vertex colours then only shade it."""
    atlas_share: float
    """The side that one repeat would have in an atlas, over that atlas's."""
    moves: bool
    """Then only its colour is replaced: the clip would leave any new map behind."""

    @property
    def side(self) -> float:
        """The root of one repeat's area."""
        return float(self.extent.prod() ** 0.5)

    def new_size(self, size: int, density: float | None = None) -> tuple[int, int]:
        """The old size, scaled by a power of two to fit `size`, or to just reach `density` in the working frame."""
        old = np.array(self.old_size if min(self.old_size) else (size, size), float)
        least = max(_MIN_SIDE, self.atlas_share * size)
        wanted = density * self.side / old.prod() ** 0.5 if density else max(least / old.max(), 1)
        width, height = (old * min(2 ** np.ceil(np.log2(wanted) - 1e-3), size / old.max())).round().clip(4).astype(int)
        return int(width), int(height)


def new_sizes(tiles: list[Tile], size: int, density: float | None = None) -> dict[Tile, tuple[int, int]]:
    """Each tile's new width and height. The largest are halved until all are within the limit."""
    while True:
        sizes = {tile: tile.new_size(size, density) for tile in tiles}
        if sum(width * height for width, height in sizes.values()) <= MAX_TEXELS or size <= MIN_PAGE_SIDE:
            return sizes
        size //= 2


def find_tiles(surface: Surface, size: int, mode: str) -> list[Tile]:
    """Under `keep`, all repeated textures. Under `auto`, those of modules, and those that an atlas would blur most.

    Under both, those that move.
    """
    if mode == "new" or is_vrm(surface.pieces[0].primitive.document) or not surface.painted_area > 0:
        return []
    groups: dict[str, list[int]] = {}
    keys: dict[int | None, str] = {}
    for k, piece in enumerate(surface.pieces):
        if piece.painted:
            if (index := piece.primitive.json.get("material")) not in keys:
                name = index if has_moving_map(piece, surface.textures) else ""  # each has its own clips
                keys[index] = json.dumps(piece.primitive.material | {"name": name}, sort_keys=True)
            groups.setdefault(keys[index], []).append(k)
    atlas_density = max(size, _MIN_DECIDING_SIZE) * (ATLAS_FILL / surface.painted_area) ** 0.5
    min_density = 0.0 if mode == "keep" else atlas_density / _MIN_KEPT_DENSITY
    return [tile for group in groups.values() if (tile := _tile_of(surface, tuple(group), min_density))]


def _tile_of(surface: Surface, indices: tuple[int, ...], min_density: float) -> Tile | None:
    pieces, slot = [surface.pieces[k] for k in indices], colour_slots(surface)[indices[0]]
    texture, primitive = surface.textures.read(slot), pieces[0].primitive
    if texture is None and (slot or min_density):
        return None
    if (moves := has_moving_map(pieces[0], surface.textures)) and not _paint_would_follow(surface, pieces[0]):
        return None
    wrap, old_size = texture.wrap if texture else (REPEAT, REPEAT), texture_size(primitive.document, slot)
    uv, faces = np.concatenate([corner_uvs(piece, slot) for piece in pieces]), faces_of(pieces)
    uv = np.where(np.equal(wrap, CLAMP), uv.clip(0, 1), uv)
    areas, repeats = surface.areas[faces].astype(float), float(np.abs(uv_areas(uv)).sum(dtype=float))
    if not (repeats > (0 if moves else _MIN_COVERAGE) and areas.sum() > 0):
        return None
    stays = moves or not module_pieces(surface).isdisjoint(indices)
    if not stays and repeats * np.prod(old_size) < min_density**2 * areas.sum():
        return None
    page = Page(pieces, faces, uv, 0, [])
    is_tiling = stays or bool(np.ptp(uv, axis=1).max() > 1.001 or (page.wraps and repeats > 1.001))
    scales = length(uv_gradients(surface.positions[surface.faces[faces]].astype(float), uv.astype(float))) + 1e-12
    typical = np.quantile(scales, 0.5, axis=0, weights=areas, method="inverted_cdf")
    is_regular = areas @ (np.abs(np.log(scales / typical)).max(axis=1) < np.log(_DENSITY_SPREAD))
    if typical.min() < 1e-6 or (is_regular < _MIN_REGULAR * areas.sum() and not is_tiling):
        return None
    if not is_tiling and (alpha_cutoff(primitive.material) or not _is_reused(page, repeats)):
        return None
    colours = [piece.primitive.attribute("COLOR_0") for piece in pieces]
    tint = np.max([np.ones(3) if own is None else own[:, :3].clip(0, 1).max(axis=0) for own in colours], axis=0)
    extent = 1 / np.minimum(typical, _MAX_ASPECT * typical.min())
    atlas_share = float(ATLAS_FILL * areas.sum() / surface.painted_area / repeats) ** 0.5
    return Tile(indices, slot, wrap, old_size, extent, float(areas.sum()), tint, atlas_share, moves)


def _paint_would_follow(surface: Surface, piece: Piece) -> bool:
    """Whether a moving colour map takes all its paint along. An emission that shows the paint must move too."""
    index, material = piece.primitive.json.get("material"), piece.primitive.material
    colour, emissive = ((slot_of(material, name) or {}) | {"index": 0} for name in ("baseColor", "emissive"))
    return index not in emitted_shares(surface) or (
        surface.textures.is_animated(index, "emissive") and colour == emissive
    )


def _is_reused(page: Page, repeats: float) -> bool:
    """Whether the faces lie many deep on a fair part of the texture, as on a trim sheet."""
    coverage = float((page.rasterize(_COVERAGE_SIZE)[0].face >= 0).mean())
    return coverage > _MIN_COVERAGE and repeats > _MIN_REUSE * coverage
