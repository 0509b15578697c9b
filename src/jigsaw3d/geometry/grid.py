"""A uniform grid, built by counting sort, for fixed-radius neighbour search in kernels."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.compiled import inlined, kernel, unsigned
from ..core.vectors import Vector, row

_MAX_RESOLUTION = 200
ROW_PADDING = 16
"""For tables of gathered points: rows that lie a power of two apart evict each other from the processor's cache."""


class Grid(NamedTuple):
    """Covers the cube from -0.8 to 0.8, which holds every Surface."""

    resolution: int
    starts: Array  # (resolution³ + 1,)
    order: Array  # (N,) the points, cell by cell


def grid_of(positions: Array, radius: float) -> Grid:  # (N, 3)
    """A grid in which `gather` finds everything within `radius`."""
    resolution = int(np.clip(1.6 / radius, 3, _MAX_RESOLUTION))
    grid = Grid(resolution, np.zeros(resolution**3 + 1, np.int32), np.empty(len(positions), np.int32))
    _counting_sort(grid, positions)
    return grid


@inlined
def _cell_coordinate(resolution: int, x: float) -> int:
    """The cell index along one axis, clamped inside the outermost cells so that all its neighbours exist."""
    i = (x / 1.6 + 0.5) * resolution
    return int(min(i, resolution - 2.0)) if i > 1 else 1


@inlined
def cell_of(grid: Grid, p: Vector) -> int:
    n = grid.resolution
    return (_cell_coordinate(n, p[0]) * n + _cell_coordinate(n, p[1])) * n + _cell_coordinate(n, p[2])


@inlined
def gather(grid: Grid, cell: int, found: Array) -> int:
    """Write the points in and around a cell into `found`, which must have room for all points. Returns how many."""
    count, side = 0, grid.resolution
    for slab in range(cell - side * side, cell + side * side + 1, side * side):
        for middle in range(slab - side, slab + side + 1, side):
            for k in range(grid.starts[unsigned(middle - 1)], grid.starts[unsigned(middle + 2)]):
                found[unsigned(count)] = grid.order[unsigned(k)]
                count += 1
    return count


@kernel
def _counting_sort(grid: Grid, positions: Array) -> None:
    starts = grid.starts
    for i in range(len(positions)):
        starts[cell_of(grid, row(positions, i))] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for i in range(len(positions) - 1, -1, -1):
        cell = cell_of(grid, row(positions, i))
        starts[cell] -= 1
        grid.order[starts[cell]] = i
