"""Finding modules: walls, floors and blocks that repeat a seamless texture only when copies stand side by side."""

from collections import Counter, defaultdict

import numpy as np

from ...asset.document import Json
from ...asset.materials import alpha_cutoff
from ...core.arrays import Array
from ...image.borders import border_step
from ...image.mipmaps import REPEAT, Texture
from ..surface import Piece, Surface, per_asset
from ..tangents import uv_gradients
from ..texture_layers import colour_slots
from .density import corner_uvs

_MAX_THICKNESS = 0.35
"""Of a slab, over its second longest side. A crate also shows its texture once on each side."""
_REPEAT_TOLERANCE = 0.01
_MIN_FITTED_AREA = 0.5
_MIN_ASSET_AREA = 0.75
"""Modules that are placed once must be this much of the asset, or they are the ground or the backdrop of a scene."""
_MAX_SEAM_STEP = 1.6
"""Seamless photographs have a `border_step` of 1 to 1.5, and a busy painting can have under 2."""
_MIN_DETAIL = 0.5
"""The deviations along the border and across it, over that along a typical line.

A plain frame meets itself without a step too, and so do stripes and gradients.
"""
_SAMPLED_LINES = 64


@per_asset
def module_pieces(surface: Surface) -> set[int]:
    """The indices of the pieces that show a seamless texture a whole number of times across.

    They are of flat meshes, or stand face to face with their like.
    """
    meshes = defaultdict[int, list[int]](list)
    for k, piece in enumerate(surface.pieces):
        if piece.painted:
            meshes[piece.primitive.mesh].append(k)
    slots, seamless = colour_slots(surface), dict[tuple, Array]()

    def continues(k: int) -> bool:
        piece, texture = surface.pieces[k], surface.textures.read(slots[k])
        if texture is None or alpha_cutoff(piece.primitive.material):
            return False
        if not (fitted := _fitted_axes(surface, piece, corner_uvs(piece, slots[k]))).any():
            return False
        if (key := (id(texture.pixels), texture.wrap)) not in seamless:
            seamless[key] = _seamless_axes(texture)
        return bool((fitted & seamless[key]).any())

    textured = (own for own in meshes.values() if any(slots[k] for k in own))
    slabs = [(own, set(filter(continues, own))) for own in textured if _is_slab(surface, own)]
    area = sum(surface.areas[surface.pieces[k].faces].sum() for own, found in slabs if found for k in own)
    placed = Counter(piece.primitive for piece in surface.pieces)
    is_kit = area >= _MIN_ASSET_AREA * surface.painted_area
    modules = {k for _, found in slabs for k in found if is_kit or placed[surface.pieces[k].primitive] > 1}
    return modules | {k for k in _abutting(surface, slots) - modules if surface.pieces[k].painted and continues(k)}


def _abutting(surface: Surface, slots: list[Json | None]) -> set[int]:
    """The textured pieces among whose like, by material and box, two share a whole side of that box."""
    like, steps = defaultdict[tuple, dict[int, Array]](dict), round(1 / _REPEAT_TOLERANCE)
    for k, piece in enumerate(surface.pieces):
        if slots[k] and piece.shown and (sides := np.ptp(positions := surface.positions[piece.vertices], axis=0)).all():
            size = (np.log(sides) * steps).round()
            like[piece.primitive.json.get("material"), *size][k] = np.array([positions.min(axis=0), sides])
    found = set[int]()
    for boxes in (boxes for boxes in like.values() if len(boxes) > 1):
        corners, sides = np.stack([*boxes.values()], axis=1)
        cells = ((corners - corners[0]) / sides[0] * steps).round()
        neighbours = (cells[:, None] + steps * np.eye(3)).reshape(-1, 3)
        if not set(map(tuple, cells.tolist())).isdisjoint(map(tuple, neighbours.tolist())):
            found |= boxes.keys()
    return found


def _is_slab(surface: Surface, indices: list[int]) -> bool:
    positions = np.concatenate([surface.positions[surface.pieces[k].vertices] for k in indices])
    thickness, width, _ = np.sort(np.ptp(positions, axis=0))
    return bool(thickness < _MAX_THICKNESS * width)


def _fitted_axes(surface: Surface, piece: Piece, uv: Array) -> Array:  # (F, 3, 2) -> (2,) bool
    """Whether u, and v, advance by whole repeats from one end of the piece to the other, on most of its area."""
    box, areas = np.ptp(surface.positions[piece.vertices], axis=0), surface.areas[piece.faces]
    repeats = uv_gradients(surface.positions[surface.faces[piece.faces]].astype(float), uv.astype(float)) * box
    is_whole = (np.abs(repeats - repeats.round()) < _REPEAT_TOLERANCE).all(axis=1, keepdims=True)
    return areas @ (is_whole & (repeats.round() != 0)).any(axis=2) > _MIN_FITTED_AREA * areas.sum()


def _seamless_axes(texture: Texture) -> Array:  # (2,) bool
    """Whether its pattern runs on across its border in u, and in v."""

    def is_seamless(axis: int) -> bool:
        lines = np.moveaxis(texture.pixels[..., :3], axis, 0)
        sampled = lines[:: len(lines) // _SAMPLED_LINES + 1]
        detail, variation = sampled.std(axis=1).sum(axis=1), sampled.std(axis=0).sum(axis=1).mean()
        is_patterned = min(detail[0], variation) > _MIN_DETAIL * np.median(detail) > 0
        return bool(is_patterned and border_step(texture.pixels, axis) < _MAX_SEAM_STEP)

    return np.array([wrap == REPEAT and is_seamless(axis) for wrap, axis in zip(texture.wrap, (1, 0), strict=True)])
