"""The normals by which a viewer shades a surface: its own, tilted by its normal maps."""

from collections.abc import Callable

import numpy as np

from ..asset.materials import slot_of
from ..core.arrays import Array, f32, i32, unit
from .surface import Piece, Points, Surface
from .tangents import posed_tangent_basis, viewer_tangents
from .texture_layers import Layer
from .vertex_attributes import interpolated


def shading_normals(surface: Surface, normal_maps: Layer | None) -> Callable[[Points], Array]:  # -> (N, 3)
    if normal_maps is None:
        return lambda points: points.normal
    basis = f32(np.concatenate([_normal_map_basis(surface, piece) for piece in surface.pieces]).reshape(-1, 6))
    corners = i32(np.arange(len(basis)).reshape(-1, 3))

    def at(points: Points) -> Array:
        (x, y, z), frame = 2 * normal_maps.at(points).T[:3] - 1, interpolated(basis, corners, points).T
        return unit((x * frame[:3] + y * frame[3:] + z * points.normal.T).T)

    return at


def _normal_map_basis(surface: Surface, piece: Piece) -> Array:  # (F, 3, 2, 3)
    slot = slot_of(piece.primitive.material, "normal")
    if slot is None or surface.textures.read(slot) is None:
        return np.zeros((len(piece.primitive.faces), 3, 2, 3), np.float32)
    return posed_tangent_basis(surface, piece, viewer_tangents(piece.primitive)) * np.float32(slot.get("scale", 1.0))
