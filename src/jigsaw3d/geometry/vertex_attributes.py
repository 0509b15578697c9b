"""Barycentric interpolation of vertex attributes."""

import numpy as np

from ..core.arrays import Array, f32, i32
from ..core.compiled import inlined, kernel, unsigned
from ..core.vectors import Vector, inner, row
from .surface import Points


def interpolated(attribute: Array, faces: Array, points: Points) -> Array:  # (V, C), (F, 3) -> (N, C) column-major
    values = np.empty((attribute.shape[1], len(points.face)), np.float32)
    _interpolate_columns(attribute, faces, i32(points.face), f32(points.weights), values)
    return values.T


@inlined
def column_at_corners(attribute: Array, column: int, faces: Array, face: int) -> Vector:
    a, b, c = unsigned(faces[face, 0]), unsigned(faces[face, 1]), unsigned(faces[face, 2])
    return attribute[a, column] + 0.0, attribute[b, column] + 0.0, attribute[c, column] + 0.0


@kernel
def _interpolate_columns(attribute: Array, faces: Array, face: Array, weights: Array, values: Array) -> None:
    for column in range(len(values)):
        for i in range(len(face)):
            if i == 0 or face[i] != face[i - 1]:
                at_corners = column_at_corners(attribute, column, faces, face[i])
            values[column, i] = inner(at_corners, row(weights, i))
