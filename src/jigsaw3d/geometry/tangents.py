"""Tangent frames, by glTF's rules: the bitangent is normal × tangent × w, and points up the texture."""

import numpy as np

from ..asset.materials import slot_of, slot_uv
from ..asset.scene import Primitive
from ..core.arrays import Array, at_corners, cross_product, dot, f32, length, row_hashes, sum_by, unit
from .surface import Piece, Surface


def uv_gradients(corners: Array, uv: Array) -> Array:  # (F, 3, 3), (F, 3, 2) -> (F, 2, 3)
    """The gradients of u and v in each face's plane."""
    e1, e2 = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normal = cross_product(e1, e2)
    normal /= np.maximum(dot(normal, normal), 1e-300)[:, None]
    d1, d2 = uv[:, 1] - uv[:, 0], uv[:, 2] - uv[:, 0]
    return d1[..., None] * cross_product(e2, normal)[:, None] + d2[..., None] * cross_product(normal, e1)[:, None]


def face_tangents(corners: Array, uv: Array) -> tuple[Array, Array]:  # (F, 3, 3), (F, 3, 2) -> (F, 3) twice
    """Each face's unit tangent and bitangent: the directions of increasing u and decreasing v."""
    e1, e2 = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    (du1, dv1), (du2, dv2) = (uv[:, 1] - uv[:, 0]).T[..., None], (uv[:, 2] - uv[:, 0]).T[..., None]
    sign = np.sign(du1 * dv2 - du2 * dv1)
    return unit((e1 * dv2 - e2 * dv1) * sign), unit((e1 * du2 - e2 * du1) * sign)


def corner_positions(primitive: Primitive) -> Array:  # (F, 3, 3) float64, in object space
    return at_corners(primitive.positions.astype(float), primitive.faces)


def corner_normals(primitive: Primitive) -> Array:  # (F, 3, 3)
    """Each corner's normal in object space: the file's, or the face normal where it has none."""
    stored = np.zeros_like(primitive.positions) if primitive.normals is None else primitive.normals
    normals = at_corners(stored, primitive.faces)
    if (is_missing := ~normals.any(axis=2, keepdims=True)).any():
        a, b, c = corner_positions(primitive).swapaxes(0, 1)
        np.copyto(normals, unit(cross_product(b - a, c - a))[:, None], "same_kind", is_missing)
    return normals


def corner_tangents(primitive: Primitive, uv: Array) -> Array:  # (F, 3, 2) -> (F, 3, 4)
    """Tangents as in MikkTSpace: angle-weighted means over corners that share position, normal, UV and handedness."""
    corners, normals, uv = corner_positions(primitive), corner_normals(primitive), np.asfortranarray(uv, float)
    tangent, bitangent = face_tangents(corners, uv)
    sides = unit(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-dot(sides, np.roll(sides, 1, axis=1)), -1, 1))
    w = 1 - 2 * (dot(normals, cross_product(tangent, bitangent)[:, None]) < 0)[..., None]
    projected = unit(tangent[:, None] - normals * dot(normals, tangent[:, None])[..., None]) * angles[..., None]

    def by_corner(*arrays: Array, dtype: type = np.float32) -> Array:  # (F, 3, C) each -> (3F, their Cs)
        return np.vstack([values.T.reshape(-1, w.size) for values in arrays], dtype=dtype).T

    group = np.unique(row_hashes(by_corner(corners, normals, uv, w)), return_inverse=True)[1]
    total = sum_by(group, by_corner(projected, dtype=float), group.max() + 1).T.take(group, axis=1).T
    in_planes = in_plane(total, by_corner(normals))
    return np.vstack([in_planes.T, by_corner(w).T], dtype=np.float32).reshape(4, 3, -1).T


def stored_tangents(primitive: Primitive) -> Array | None:  # (F, 3, 4)
    """The file's tangents, orthogonalised; None if a viewer would not use them."""
    tangents = primitive.attribute("TANGENT")
    if tangents is None or tangents.shape[1] < 4 or primitive.normals is None:
        return None
    corners = tangents[primitive.faces].reshape(-1, 4)
    orthogonal = in_plane(corners[:, :3], corner_normals(primitive).reshape(-1, 3))
    return f32(np.column_stack([orthogonal, np.where(corners[:, 3] < 0, -1, 1)])).reshape(-1, 3, 4)


def viewer_tangents(primitive: Primitive) -> Array:  # (F, 3, 4)
    """The tangents with which a viewer reads the primitive's normal map."""
    stored = stored_tangents(primitive)
    if stored is not None:
        return stored
    return corner_tangents(primitive, slot_uv(primitive, slot_of(primitive.material, "normal"))[primitive.faces])


def tangent_basis(tangents: Array, normals: Array) -> Array:  # (..., 4), (..., 3) -> (..., 2, 3)
    """The tangent and the bitangent."""
    tangent = tangents[..., :3]
    return np.stack([tangent.T, (cross_product(normals, tangent) * tangents[..., 3:]).T], axis=1).T


def posed_tangent_basis(surface: Surface, piece: Piece, tangents: Array) -> Array:  # (F, 3, 4) -> (F, 3, 2, 3)
    """Tangents and bitangents in the working frame, transformed by each face's deformation gradient."""
    primitive, faces = piece.primitive, surface.faces[piece.faces]
    local, posed = corner_positions(primitive), surface.positions[faces]
    edge_gradients = uv_gradients(local, np.broadcast_to([[0, 0], [1, 0], [0, 1]], (len(local), 3, 2)))
    deformation = edge_gradients.swapaxes(1, 2) @ (posed[:, 1:] - posed[:, :1])
    moved, normals = (
        tangent_basis(tangents, corner_normals(primitive)) @ deformation[:, None],
        surface.normals[faces][:, :, None],
    )
    return f32(unit(moved - normals * dot(normals, moved)[..., None]))


def in_plane(directions: Array, normals: Array) -> Array:  # (N, 3) twice -> (N, 3)
    """`directions` projected onto the tangent planes and normalised; an arbitrary tangent where that gives zero."""
    projected = directions - normals * dot(normals, directions)[:, None]
    degenerate = length(projected) < 1e-6
    n = normals[degenerate]
    axis = np.eye(3)[np.abs(n).argmin(axis=1)]
    projected[degenerate] = axis - n * dot(n, axis)[:, None]
    return unit(projected)
