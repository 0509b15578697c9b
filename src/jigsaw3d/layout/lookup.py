"""Functions of a colour, as 3D lookup tables."""

import functools

import numpy as np

from ..core.arrays import Array, f32, planes
from ..core.colour import to_lab
from ..core.compiled import inlined, kernel, unsigned
from ..core.vectors import column, squared_distance

_SIDE = 32


@functools.cache
def table_nodes() -> tuple[Array, Array]:  # (side³, 3) twice
    """The colours at which a table is given, in sRGB and in CIELAB."""
    srgb = f32(np.indices([_SIDE] * 3).reshape(3, -1).T / (_SIDE - 1))
    return srgb, to_lab(srgb)


def look_up(table: Array, colours: Array) -> Array:  # (side³, C), (N, 3 or more) sRGB -> (N, C) column-major
    result = np.empty((table.shape[1], len(colours)), np.float32)
    _trilinear(f32(table), planes(colours), result)
    return result.T


@inlined
def _node(value: float) -> float:
    return min(value + 0.0, 0.99999) * (_SIDE - 1) if value > 0 else 0.0


@kernel
def _trilinear(table: Array, colours: Array, result: Array) -> None:
    for i in range(colours.shape[1]):
        if i and squared_distance(column(colours, i), column(colours, i - 1)) == 0:  # flat colours are common
            for c in range(len(result)):
                result[c, i] = result[c, unsigned(i - 1)]
            continue
        r, g, b = _node(colours[0, i]), _node(colours[1, i]), _node(colours[2, i])
        s, t, u, first = r - int(r), g - int(g), b - int(b), (int(r) * _SIDE + int(g)) * _SIDE + int(b)
        for c in range(len(result)):
            total = 0.0
            for corner in range(4):
                at = first + ((corner >> 1) * _SIDE + (corner & 1)) * _SIDE
                weight = (s if corner >> 1 else 1 - s) * (t if corner & 1 else 1 - t)
                total += weight * ((1 - u) * table[unsigned(at), c] + u * table[unsigned(at + 1), c])
            result[c, i] = total
