"""Functions of a colour, as 3D lookup tables."""

import functools

import numpy as np

from ..core.arrays import Array, f32, planes
from ..core.colour import to_lab
from ..core.compiled import inlined, kernel, unsigned

_SIDE = 32


@functools.cache
def table_nodes() -> tuple[Array, Array]:  # (side³, 3) twice
    """The colours at which a table is given, in sRGB and in CIELAB."""
    srgb = f32(np.indices([_SIDE] * 3).reshape(3, -1).T / (_SIDE - 1))
    return srgb, to_lab(srgb)


def look_up(table: Array, colours: Array) -> Array:  # (side³, C), (N, 3 or more) sRGB -> (N, C) column-major
    result = np.empty((table.shape[1], len(colours)), np.float32)
    _tetrahedral(f32(table), planes(colours), result)
    return result.T


@inlined
def _node(value: float) -> float:
    return min(value, 0.99999) * (_SIDE - 1) if value > 0 else 0.0


@kernel
def _tetrahedral(table: Array, colours: Array, result: Array) -> None:
    """Tetrahedral interpolation: from a cell's darkest node to its lightest, along the largest fraction first."""
    for i in range(colours.shape[1]):
        r, g, b = _node(colours[0, i]), _node(colours[1, i]), _node(colours[2, i])
        s, t, u = r - int(r), g - int(g), b - int(b)
        high, low = max(s, t, u), min(s, t, u)
        middle = s + t + u - high - low
        first = (int(r) * _SIDE + int(g)) * _SIDE + int(b)
        last = first + _SIDE**2 + _SIDE + 1
        second = first + (_SIDE**2 if s == high else _SIDE if t == high else 1)
        third = last - (1 if u == low else _SIDE if t == low else _SIDE**2)
        for c in range(len(result)):
            darker = (1 - high) * table[unsigned(first), c] + (high - middle) * table[unsigned(second), c]
            result[c, i] = darker + (middle - low) * table[unsigned(third), c] + low * table[unsigned(last), c]
