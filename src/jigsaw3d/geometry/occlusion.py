"""How much of the sky a point sees, from shadow maps drawn all round the asset."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, f32, length
from ..compiled import in_chunks, in_parallel, inlined, kernel
from ..vectors import Vector, along, inner
from .cameras import all_around
from .layers import old_colours
from .raster import view
from .surface import Points, Surface, per_asset

_DIRECTIONS = 48
_SIZE = 320


class _Shadows(NamedTuple):
    matrices: Array  # (views, 3, 4), to column, row and nearness
    nearness: Array  # (views, size, size)
    pixel: float


def openness(surface: Surface, points: Points) -> Array:  # (N,)
    """1 in the open, 0 when sealed in. A face whose back is in the open counts as partly open."""
    shadows, result = _shadows(surface), np.empty(len(points.face), np.float32)
    in_chunks(
        lambda part: _gather(*shadows, points.position[part], points.normal[part], result[part]), len(result), 4096
    )
    return np.where(surface.shown[points.face], result, np.float32(1))


@per_asset
def _shadows(surface: Surface) -> _Shadows:
    cameras = all_around(_DIRECTIONS, 2.05 * float(length(surface.shown_positions).max()))
    drawn = np.flatnonzero(surface.shown).astype(np.int32)
    old_colours(surface)  # built once here, not by each thread
    maps = in_parallel(lambda camera: view(surface, camera, _SIZE, drawn).nearness, cameras)
    return _Shadows(f32([camera.matrix(_SIZE) for camera in cameras]), np.stack(maps), cameras[0].span / _SIZE)


@kernel
def _gather(matrices: Array, nearness: Array, pixel: float, position: Array, normal: Array, result: Array) -> None:
    """In single precision, by columns and without branches, so that it compiles to vector instructions."""
    count, size, zero = len(position), nearness.shape[1], np.float32(0)
    p, n = np.empty((3, count), np.float32), np.empty((3, count), np.float32)
    for i in range(count):
        for c in range(3):
            p[c, i], n[c, i] = position[i, c], normal[i, c] * pixel
    at, z, facing = np.empty(count, np.uint32), np.empty(count, np.float32), np.empty(count, np.float32)
    sums = np.zeros((3, count), np.float32)  # open in front, open behind, all
    last, side = np.float32(size - 1), np.float32(size)
    for k in range(len(matrices)):
        right, down, back = _single(matrices[k], 0), _single(matrices[k], 1), _single(matrices[k], 2)
        for i in range(count):
            place, step = (p[0, i], p[1, i], p[2, i]), (n[0, i], n[1, i], n[2, i])
            facing[i] = inner(step, back)
            # Stepping off the surface by a pixel stops it from shading itself.
            place = along(place, np.sign(facing[i]), step)
            x, y = inner(place, right) + side / np.float32(2), inner(place, down) + side / np.float32(2)
            x, y = min(x if x > 0 else zero, last), min(y if y > 0 else zero, last)
            at[i], z[i] = np.int32(y) * size + np.int32(x), inner(place, back) + np.float32(0.3)
        shadow = nearness[k].reshape(-1)
        for i in range(count):
            z[i] -= shadow[at[i]]
        for i in range(count):
            lit = facing[i] if z[i] >= 0 else zero
            sums[0, i] += max(lit, zero)
            sums[1, i] -= min(lit, zero)
            sums[2, i] += abs(facing[i])
    for i in range(count):
        result[i] = min(max(2 * sums[0, i], sums[1, i]) / (sums[2, i] + 1e-9), 1.0)


@inlined
def _single(matrix: Array, k: int) -> Vector:
    return matrix[k, 0], matrix[k, 1], matrix[k, 2]
