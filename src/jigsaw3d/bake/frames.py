"""The tangent frame in which each primitive's new normal map is baked, and the transforms into it."""

from typing import NamedTuple

import numpy as np

from ..asset.materials import slot_of
from ..asset.repainting import needs_old_tangents
from ..core.arrays import Array, cross_product, dot, f32, length
from ..geometry.surface import Piece, Surface
from ..geometry.tangents import (
    corner_normals,
    corner_positions,
    corner_tangents,
    stored_tangents,
    tangent_basis,
    uv_gradients,
    viewer_tangents,
)
from ..geometry.uv.page import Page, uvs_by_piece


class TangentFrames(NamedTuple):
    tangents: Array  # (F, 3, 4) in the mesh's own space
    from_old: Array  # (F, 3, 2, 2) transforms the old normal map's x and y into this frame
    from_uv: Array  # (F, 2, 2) transforms a height's UV derivatives into its slope in this frame
    as_stored: bool
    """Whether these are the file's own tangents."""


def page_frames(surface: Surface, page: Page) -> list[TangentFrames]:
    """The tangent frames of each piece on the page, under the UVs that it is baked to."""
    pieces = zip(page.pieces, uvs_by_piece(page), strict=True)
    return [_piece_frames(surface, piece, uv, bool(page.why_new)) for piece, uv in pieces]


def _piece_frames(surface: Surface, piece: Piece, uv: Array, new_uv: bool) -> TangentFrames:  # uv (F, 3, 2)
    primitive = piece.primitive
    keep_old = primitive.normals is not None and needs_old_tangents(
        primitive.document, primitive.json, surface.textures
    )
    stored = stored_tangents(primitive) if keep_old or not new_uv else None
    tangents = (
        stored if stored is not None else viewer_tangents(primitive) if keep_old else corner_tangents(primitive, uv)
    )
    normals = corner_normals(primitive)
    axes = tangent_basis(tangents, normals)
    from_old = np.zeros((len(uv), 3, 2, 2), np.float32)
    if slot := slot_of(primitive.material, "normal"):
        from_old = axes @ tangent_basis(viewer_tangents(primitive), normals).swapaxes(2, 3) * slot.get("scale", 1.0)
    corners = corner_positions(primitive)
    object_area = length(cross_product(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])) / 2
    scale = np.sqrt(object_area / np.maximum(surface.areas[piece.faces], 1e-18))[:, None, None]
    from_uv = dot(axes.mean(axis=1)[:, :, None], uv_gradients(corners, np.asfortranarray(uv, float))[:, None]) * scale
    return TangentFrames(tangents, f32(from_old), f32(np.clip(np.nan_to_num(from_uv), -1e6, 1e6)), stored is not None)
