"""How much of the sky a point sees, from shadow maps drawn all round the asset."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, f32, length
from ..compiled import in_chunks, in_parallel, kernel
from ..vectors import along, inner, row
from .cameras import all_around
from .layers import old_colours
from .raster import view
from .surface import Points, Surface, per_surface

_DIRECTIONS = 48
_SIZE = 320


class _Shadows(NamedTuple):
    matrices: Array  # (views, 3, 4), to column, row and nearness
    nearness: Array  # (views, size, size)
    pixel: float


def openness(surface: Surface, points: Points) -> Array:  # (N,)
    """1 in the open, 0 when sealed in. A face whose back is in the open counts as partly open."""
    shadows, result = _shadows(surface), np.empty(len(points.face), np.float32)
    in_chunks(lambda part: _gather(*shadows, points.position[part], points.normal[part], result[part]), len(result))
    return np.where(surface.shown[points.face], result, np.float32(1))


@per_surface
def _shadows(surface: Surface) -> _Shadows:
    cameras = all_around(_DIRECTIONS, 2.05 * float(length(surface.shown_positions).max()))
    drawn = np.flatnonzero(surface.shown).astype(np.int32)
    old_colours(surface)  # built once here, not by each thread
    maps = in_parallel(lambda camera: view(surface, camera, _SIZE, drawn).nearness, cameras)
    return _Shadows(f32([camera.matrix(_SIZE) for camera in cameras]), np.stack(maps), cameras[0].span / _SIZE)


@kernel
def _gather(matrices: Array, nearness: Array, pixel: float, position: Array, normal: Array, result: Array) -> None:
    count, size = len(position), nearness.shape[1]
    sums = np.zeros((count, 2, 2), np.float32)  # [point, front or back, open or all]
    for k in range(len(matrices)):
        m = matrices[k]
        right, down, back = row(m, 0), row(m, 1), row(m, 2)
        for i in range(count):
            facing = inner(row(normal, i), back) * pixel
            # Stepping off the surface by a pixel stops it from shading itself.
            p = along(row(position, i), pixel if facing > 0 else -pixel, row(normal, i))
            x, y = inner(p, right) + m[0, 3], inner(p, down) + m[1, 3]
            is_open = not (0 <= x < size and 0 <= y < size) or inner(p, back) + 0.3 >= nearness[k, int(y), int(x)]
            side = int(facing < 0)
            sums[i, side, 0] += abs(facing) * is_open
            sums[i, side, 1] += abs(facing)
    for i in range(count):
        result[i] = max(sums[i, 0, 0] / (sums[i, 0, 1] + 1e-9), 0.5 * sums[i, 1, 0] / (sums[i, 1, 1] + 1e-9))
