"""Lines along the creases, in the picture's darkest colour."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array, length
from ...compiled import kernel
from ...geometry.grid import Grid, cell_of, gather, grid_of
from ...geometry.lines import DASH, Dashes, dashes_of
from ...geometry.surface import Surface
from ...vectors import along, inner, minus, row

_MOST_COVER = 0.08
"""Where lines would cover more of the surface than this, they are drawn thinner."""


class Lines(NamedTuple):
    dashes: Dashes
    grid: Grid
    width: float
    """From a line's middle to its side."""


def lines_of(surface: Surface, width: float) -> Lines:
    dashes = dashes_of(surface)
    total = 2 * float(length(dashes.half).sum())
    width = min(width, _MOST_COVER * surface.painted_area / (2 * total + 1e-9))
    return Lines(dashes, grid_of(dashes.middle, DASH / 2 + 2 * width), width)


@kernel
def draw(lines: Lines, ink: Array, opacity: float, position: Array, footprint: Array, shown: Array) -> None:
    """Lay the lines over `shown` (N, 4). Like a pen's, they swell in the strokes' grooves and thin on their ridges."""
    middle, halves = lines.dashes
    found, count, cell = np.empty(len(middle), np.int32), 0, -1
    for i in range(len(position)):
        p = row(position, i)
        if cell_of(lines.grid, p) != cell:
            cell = cell_of(lines.grid, p)
            count = gather(lines.grid, cell, found)
        width, edge, cover = lines.width * (1 - 0.4 * shown[i, 3]), max(footprint[i], 0.4 * lines.width), 0.0
        for k in range(count):
            d = minus(p, row(middle, found[k]))
            if inner(d, d) < (DASH / 2 + 2 * lines.width) ** 2:
                half = row(halves, found[k])
                d = along(d, -min(max(inner(d, half) / (inner(half, half) + 1e-20), -1.0), 1.0), half)
                cover = max(cover, min((width - math.sqrt(inner(d, d))) / edge + 0.5, 1.0, 2 * width / edge))
        for c in range(3):
            shown[i, c] += opacity * cover * (ink[c] - shown[i, c])
