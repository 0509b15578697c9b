"""Small array helpers. Shapes are written beside each array, with these letters:

V vertices, F faces, N points, D discs, K clusters, H and W an image's rows and columns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
"""In radians. Its multiples spread evenly round a circle, however many are taken."""


def f32(values: Any) -> Array:
    """A contiguous, writeable float32 array. Kernels take only this form, so that each is compiled once."""
    return np.require(values, np.float32, ["C", "W"])


def planes(values: Any) -> Array:  # (N, C) -> (C, N)
    """The columns as float32 rows, over which loops compile to vector instructions.

    This copies nothing if `values` is column-major, as colours at points are: NumPy is faster on those too.
    """
    return f32(np.transpose(values))


def i32(values: Any) -> Array:
    """A contiguous, writeable int32 array, which is how kernels take indices."""
    return np.require(values, np.int32, ["C", "W"])


def dot(a: Array, b: Array) -> Array:  # (..., C), (..., C) -> (...)
    return np.einsum("...c,...c->...", a, b)


def cross_product(a: Array, b: Array) -> Array:  # (..., 3) twice -> (..., 3) column-major
    """Several times as fast as `np.cross` on column-major arrays."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx]).T


def at_corners(values: Array, faces: Array) -> Array:  # (V, C), (F, 3) -> (F, 3, C) column-major
    """NumPy is several times as fast along the faces as along three corners or coordinates."""
    return values.T.take(faces.T, axis=1).T


def length(vectors: Array) -> Array:  # (..., C) -> (...)
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:  # (..., C) -> (..., C); zero stays zero
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def sum_by(index: Array, values: Array, count: int) -> Array:  # (N,), (N, C) -> (count, C)
    """Scatter-add: the sum of the rows that share each index."""
    return np.stack([np.bincount(index, column, count) for column in values.T], axis=1)


def distinct_rows(rows: Array) -> tuple[Array, Array]:  # (N, C) -> (M,), (N,)
    """The index of each distinct row's first occurrence, and the inverse map. Far faster than `np.unique(axis=0)`."""
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    starts = np.ones(len(rows), bool)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    inverse = np.empty(len(rows), np.int32)
    inverse[order] = np.cumsum(starts) - 1
    return order[starts], inverse


def row_hashes(rows: Array) -> Array:  # (N, C) float32 -> (N,) uint64
    """A 64-bit hash of each row's bits, with -0 equal to 0."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in (rows + np.float32(0)).view(np.uint32).T:  # adding 0 turns -0 into 0
        hashes = (hashes ^ (hashes >> np.uint64(31)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def edge_hashes(corners: Array) -> Array:  # (F, 3) from `row_hashes` -> (F, 3) uint64
    """A hash of the edge from each corner to the next, which is the same in either direction."""
    mixed = (corners ^ (corners >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(32)
    return mixed + np.roll(mixed, -1, axis=1)


def nearest_arm(lines: Array, crosses: Array) -> Array:
    """A doubled angle, from sums of doubled and of quadrupled angles, all as complex numbers.

    Edges at right angles cancel as lines but agree as crosses. This is the arm of the cross that is nearer to the line.
    """
    arm = np.sqrt(crosses + lines**2 / (np.abs(lines) + 1e-9))
    return np.where((arm * lines.conj()).real < 0, -arm, arm)
