"""3D vectors as tuples, for compiled loops: they stay in registers, where small arrays would be allocated."""

import math

from .arrays import Array
from .compiled import inlined, unsigned

Vector = tuple[float, float, float]


@inlined
def row(rows: Array, i: int) -> Vector:
    i = unsigned(i)
    return rows[i, 0] + 0.0, rows[i, 1] + 0.0, rows[i, 2] + 0.0


@inlined
def put(rows: Array, i: int, a: Vector) -> None:
    rows[i, 0], rows[i, 1], rows[i, 2] = a


@inlined
def column(planes: Array, i: int) -> Vector:
    return planes[0, i] + 0.0, planes[1, i] + 0.0, planes[2, i] + 0.0


@inlined
def put_column(planes: Array, i: int, a: Vector) -> None:
    planes[0, i], planes[1, i], planes[2, i] = a


@inlined
def madd(a: Vector, scale: float, b: Vector) -> Vector:
    """a + scale * b"""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@inlined
def scaled(scale: float, a: Vector) -> Vector:
    return madd((0.0, 0.0, 0.0), scale, a)


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def inner(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def squared_distance(a: Vector, b: Vector) -> float:
    d = minus(a, b)
    return inner(d, d)


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def normalized(a: Vector) -> Vector:
    scale = 1 / math.sqrt(inner(a, a) + 1e-60)
    return a[0] * scale, a[1] * scale, a[2] * scale


@inlined
def corners(rows: Array, faces: Array, face: int) -> tuple[Vector, Vector, Vector]:
    """A vertex attribute at a face's corners."""
    return row(rows, faces[face, 0]), row(rows, faces[face, 1]), row(rows, faces[face, 2])


@inlined
def interpolate(values: tuple[Vector, Vector, Vector], weights: Vector) -> Vector:
    """Barycentric interpolation of the values at a face's corners."""
    return madd(madd(scaled(weights[0], values[0]), weights[1], values[1]), weights[2], values[2])
