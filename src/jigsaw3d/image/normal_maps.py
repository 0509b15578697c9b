"""Tangent-space normal maps from heights."""

import numpy as np

from ..core.arrays import Array
from ..core.colour import to_bytes


def normals_from_heights(heights: Array, relief: float) -> Array:  # (H + 2, W) -> (H, W, 3) bytes
    """By central differences, with green up. Columns wrap, and the first and last rows are only neighbours.

    `relief` is the length of one unit of height, in texels.
    """
    inner, slope = heights[1:-1], np.float32(relief / 2)
    x = (np.roll(inner, 1, axis=1) - np.roll(inner, -1, axis=1)) * slope
    y = (heights[2:] - heights[:-2]) * slope
    z = 0.5 / np.sqrt(1 + x * x + y * y)
    return np.dstack([to_bytes(0.5 + part) for part in (x * z, y * z, z)])
