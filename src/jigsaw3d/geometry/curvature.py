"""Which way, and how much, the surface bends."""

import numpy as np

from ..arrays import Array, dot, f32
from ..clusters import squared_distances
from ..compiled import in_chunks, kernel
from ..vectors import inner, minus, row
from .edges import bends_of
from .grid import Grid, cell_of, gather, grid_of
from .surface import Points, Surface
from .tangents import in_plane

_BENDS = 2000


def convexity(points: Points, radius: float) -> Array:  # (N,)
    """Mean curvature over `radius` of evenly spread points, times `radius`: below 0 in valleys."""
    grid, result = grid_of(points.position, radius), np.empty(len(points.face), np.float32)
    in_chunks(lambda part: _spread(grid, grid.order[part], points.position, points.normal, radius, result), len(result))
    return result


@kernel
def _spread(grid: Grid, which: Array, position: Array, normal: Array, radius: float, result: Array) -> None:
    found, count, cell = np.empty(len(position), np.int32), 0, -1
    for i in which:
        p, n = row(position, i), row(normal, i)
        if cell_of(grid, p) != cell:
            cell = cell_of(grid, p)
            count = gather(grid, cell, found)
        turned, total = 0.0, 0.3 * radius**2
        for k in range(count):
            d, m = minus(row(position, found[k]), p), row(normal, found[k])
            weight = max(1 - inner(d, d) / radius**2, 0.0) * (inner(n, m) > -0.3)
            turned += weight * inner(minus(m, n), d)
            total += weight * inner(d, d)
        result[i] = radius * turned / total


def flow(surface: Surface, positions: Array, normals: Array, radius: float) -> Array:  # (D, 3) twice -> (D, 3)
    """Unit tangents along nearby creases and the direction of least curvature; level where the shape has neither."""
    at, along, facing, amount = bends_of(surface, True, int(np.clip(4e6 / len(positions), 50, _BENDS)), finest=1e-4)
    level = in_plane(np.cross(f32([0, 1, 0]), normals), normals)
    across = np.cross(normals, level)

    def angles(part: slice) -> Array:
        weight = (1 + squared_distances(positions[part], at) / radius**2) ** -2
        weight *= np.maximum(normals[part] @ facing.T + 0.2, 0) * np.abs(amount / np.float32(radius))
        twice = (level[part] @ along.T + 1j * (across[part] @ along.T)) ** 2
        lines, crosses = dot(weight, twice) + 0.02, dot(weight, twice**2)
        # Edges at right angles cancel as lines but agree as crosses. Take the arm of the cross that is nearer.
        arm = np.sqrt(crosses + 1.5 * lines**2 / (np.abs(lines) + 1e-9) * (np.abs(lines) > np.abs(crosses)) + 0.02)
        return np.angle(np.where((arm * lines.conj()).real < 0, -arm, arm)) / 2

    angle = np.concatenate(in_chunks(angles, len(positions), 128))[:, None]
    return f32(np.cos(angle) * level + np.sin(angle) * across)
