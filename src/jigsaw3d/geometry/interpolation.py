"""Scattered-data interpolation: values at points of the surface, read smoothly anywhere near them."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, f32, i32
from ..core.compiled import kernel, single
from ..core.threads import in_chunks
from ..core.vectors import row
from .grid import ROW_PADDING, Grid, cell_of, gather, grid_of
from .surface import Points

_MAX_NEAR = 1024


class Scattered(NamedTuple):
    """Shepard's method with a compact kernel."""

    grid: Grid
    position: Array  # (M, 3)
    normal: Array  # (M, 3)
    body: Array  # (M,)
    reach: float
    sidedness: float
    body_of_face: Array  # (F,), or (0,) if all are one body

    @classmethod
    def of(cls, points: Points, reach: float, *, two_sided: bool = True, bodies: Array | None = None) -> "Scattered":
        """If `two_sided`, the two sides of a wall hardly mix. Nor do faces with different `bodies` (F,)."""
        position, body = f32(points.position), np.zeros(len(points.face)) if bodies is None else bodies[points.face]
        of_face = i32([] if bodies is None else bodies)
        return cls(grid_of(position, reach), position, f32(points.normal), f32(body), reach, 4.0 * two_sided, of_face)

    def at(self, values: Array, points: Points) -> Array:  # (M, C) -> (N, C)
        """NaN where no point is within reach."""
        values, result = f32(values), np.empty((len(points.face), values.shape[1]), np.float32)
        in_chunks(
            lambda s: _interpolate(self, values, points.face[s], points.position[s], points.normal[s], result[s]),
            len(result),
        )
        return result


@kernel
def _interpolate(samples: Scattered, values: Array, face: Array, position: Array, normal: Array, result: Array) -> None:
    """Each cell's samples are copied into columns, in single precision, so that the inner loops compile to vectors."""
    channels, found, count, cell = values.shape[1], np.empty(len(values), np.int32), 0, -1
    near, weight = np.zeros((7 + channels, _MAX_NEAR + ROW_PADDING), np.float32), np.zeros(_MAX_NEAR, np.float32)
    zero, one, scale, sidedness = (
        single(0),
        single(1),
        single(samples.reach**-2),
        single(samples.sidedness),
    )
    for i in range(len(position)):
        if cell_of(samples.grid, row(position, i)) != cell:
            cell = cell_of(samples.grid, row(position, i))
            count = gather(samples.grid, cell, found)
            stride = count // (_MAX_NEAR - 8) + 1
            count //= stride
            for k in range(count):
                j = found[k * stride]
                near[6, k] = samples.body[j]
                for c in range(3):
                    near[c, k], near[3 + c, k] = samples.position[j, c], samples.normal[j, c]
                for c in range(channels):
                    near[7 + c, k] = values[j, c]
            while count & 7:
                near[0, count], count = 1e3, count + 1
        body, total = single(samples.body_of_face[face[i]] if len(samples.body_of_face) else 0), zero
        for k in range(count):
            x, y, z = near[0, k] - position[i, 0], near[1, k] - position[i, 1], near[2, k] - position[i, 2]
            facing = near[3, k] * normal[i, 0] + near[4, k] * normal[i, 1] + near[5, k] * normal[i, 2]
            unlike = one + (sidedness + sidedness) * (one - facing) + min(abs(near[6, k] - body), one) * single(1000)
            close = max(one - (x * x + y * y + z * z) * scale, zero) / (unlike * unlike)
            weight[k] = close * close
            total += weight[k]
        for c in range(channels):
            summed = zero
            for k in range(count):
                summed += weight[k] * near[7 + c, k]
            result[i, c] = summed / total if total > 0 else math.nan
