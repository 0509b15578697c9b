"""Overlapping discs of surface, each showing a patch of the picture."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32
from ...core.compiled import kernel
from ...core.vectors import row, squared_distance
from ...geometry.grid import Grid, cell_of, gather, grid_of
from ...geometry.surface import Points

REACH = 1.6
"""How far a disc extends, in spacings."""
NORMAL_WEIGHT = 0.3
"""The weight of the normals' squared difference against squared spacings: the two sides of a wall never share."""
GUIDE_WEIGHT = 12.0
"""The same for the guide colour, so that a patch ends where a part or a marking does."""


class Discs(NamedTuple):
    position: Array  # (D, 3)
    normal: Array  # (D, 3)
    tangent: Array  # (D, 3)
    guide: Array  # (D, 3) sRGB at the centre
    base: Array  # (D, 3) sRGB: the mean base colour of its patch
    pose: Array  # (D, 4): the centre's place in the picture, and the cosine and sine of the patch's turn
    grid: Grid
    spacing: float
    picture_size: float
    """The root of the picture's area, on the surface."""
    squareness: float
    """From 0 to 1: how far patches are cut along a lattice, and not along their strokes."""


def choose_centres(points: Points, guide: Array, spacing: float) -> Array:  # guide (N, 3) -> (D,)
    """Poisson-disc centres in position, normal and guide colour together."""
    is_centre = np.zeros(len(guide), bool)
    grid = grid_of(points.position, spacing)
    _thin(grid, points.position, points.normal, f32(guide), spacing, is_centre)
    return grid.order[is_centre[grid.order]]


@kernel
def _thin(grid: Grid, position: Array, normal: Array, guide: Array, spacing: float, is_centre: Array) -> None:
    found, covered = np.empty(len(position), np.int32), np.zeros(len(position), np.int32)
    for i in grid.order:
        if covered[i]:
            continue
        is_centre[i] = True
        p, n, g = row(position, i), row(normal, i), row(guide, i)
        for k in range(gather(grid, cell_of(grid, p), found)):
            j = found[k]
            apart = squared_distance(row(position, j), p) / spacing**2
            if apart < 1:
                apart += NORMAL_WEIGHT * squared_distance(row(normal, j), n) + GUIDE_WEIGHT * squared_distance(
                    row(guide, j), g
                )
                covered[j] |= apart < 1
