"""Faces that are stored twice in one place. A viewer flickers between them, so they must get one paint."""

import numpy as np

from ...core.arrays import Array, dot, edge_hashes, row_hashes
from ..surface import Points, Surface, per_surface
from ..tangents import uv_gradients

_COPLANAR = np.cos(np.radians(1))
_MAX_COPIES = 4
"""Of faces on one edge, each is compared with this many others."""


def on_first_copies(surface: Surface, points: Points) -> Points:
    """Each point on a doubled face, moved to the earliest face that covers it."""
    originals = _originals(surface)
    if originals is None or not len(doubled := np.flatnonzero(_is_doubled(surface).take(points.face))):
        return points
    face, weights, best = points.face.copy(), points.weights.copy(), np.full(len(doubled), -0.02)
    position = points.position.take(doubled, axis=0)
    for candidate in originals.take(points.face[doubled], axis=0).T:
        inside = _barycentric_weights(surface, candidate, position)
        better = (candidate >= 0) & ((least := inside.min(axis=0)) > best)
        best[better] = least[better]
        face[doubled[better]], weights[doubled[better]] = candidate[better], inside.T[better].clip(0, 1)
    return surface.points(face, weights, points.footprint)


@per_surface
def _is_doubled(surface: Surface) -> Array:  # (F,) bool
    originals = _originals(surface)
    assert originals is not None
    return originals.max(axis=1) >= 0


def _barycentric_weights(surface: Surface, face: Array, position: Array) -> Array:  # (N,), (N, 3) -> (3, N)
    distinct, which = np.unique(face, return_inverse=True)
    corners = surface.positions[surface.faces[distinct]].astype(float)
    gradients = uv_gradients(corners, np.broadcast_to([[0, 0], [1, 0], [0, 1]], (len(corners), 3, 2)))
    s, t = dot(gradients.take(which, axis=0), (position - corners[:, 0].take(which, axis=0))[:, None]).T
    return np.stack([1 - s - t, s, t])


def exact_copies(surface: Surface, faces: Array) -> tuple[Array, Array, Array]:  # (M,) -> (C,), (C,), (C, 3)
    """The rows of `faces` with the corners of an earlier row; that row; and which of its corners each of theirs is."""
    originals, none = _originals(surface), np.zeros(0, int)
    if originals is None:
        return none, none, none.reshape(0, 3)
    row_of = np.full(len(surface.faces) + 1, -1)
    row_of[faces] = np.arange(len(faces))
    first = row_of[originals[faces, 0]]
    copies = np.flatnonzero((np.ptp(originals[faces], axis=1) == 0) & (first >= 0))
    own, theirs = (row_hashes(surface.positions)[surface.faces[faces[rows]]] for rows in (copies, first[copies]))
    return copies, first[copies], (own[:, :, None] == theirs[:, None]).argmax(axis=2)


@per_surface
def _originals(surface: Surface) -> Array | None:  # (F, 3)
    """Along each edge of each face, the earliest face that it lies on, or -1. None if no face is doubled.

    Edges are compared, not whole faces, as the two sides of a quad may be split along different diagonals.
    """
    faces = np.flatnonzero(surface.painted & (surface.areas > 0))
    keys = edge_hashes(row_hashes(surface.positions)[surface.faces[faces]]).ravel()
    order = np.argsort(keys)
    keys, originals = keys[order], np.full(surface.faces.size, len(surface.faces), np.int32)
    for step in range(1, _MAX_COPIES + 1):
        same = np.flatnonzero(keys[step:] == keys[:-step])
        first, second = np.minimum(order[same], order[same + step]), np.maximum(order[same], order[same + step])
        cosine = dot(surface.face_normals[faces[first // 3]], surface.face_normals[faces[second // 3]])
        first, second, cosine = (values[np.abs(cosine) > _COPLANAR] for values in (first, second, cosine))
        one, other = faces[first // 3], faces[second // 3]
        doubled = dot(_inwards(surface, one, first % 3), _inwards(surface, other, second % 3)) > 0
        if doubled.any():
            doubled &= (cosine > 0) | ~_are_front_and_back(surface, one, other)
            np.minimum.at(originals, (3 * other + second % 3)[doubled], one[doubled])
    found = originals < len(surface.faces)
    return np.where(found, originals, -1).reshape(-1, 3) if found.any() else None


def _inwards(surface: Surface, face: Array, edge: Array) -> Array:  # (N,), (N,) -> (N, 3)
    """From an edge into its face, at right angles."""
    start, end, tip = (surface.positions[surface.faces[face, (edge + k) % 3]].astype(float) for k in range(3))
    return np.cross(end - start, np.cross(tip - start, end - start))


def _are_front_and_back(surface: Surface, one: Array, other: Array) -> Array:  # (N,), (N,) -> (N,) bool
    """One-sided faces of different materials, as on a playing card, never show together."""
    two_sided = surface.per_face([bool(piece.primitive.material.get("doubleSided")) for piece in surface.pieces])
    material = surface.per_face([piece.primitive.json.get("material", -1) for piece in surface.pieces])
    return ~two_sided[one] & ~two_sided[other] & (material[one] != material[other])
