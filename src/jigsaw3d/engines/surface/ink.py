"""Lines along the creases, in the picture's darkest colour."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32
from ...compiled import kernel
from ...geometry.edges import components, edges_of, welded
from ...geometry.grid import Grid, cell_of, gather, grid_of
from ...geometry.surface import Surface
from ...vectors import along, gap2, inner, minus, row

_VALLEY_DEGREES, _RIDGE_DEGREES = 32, 50
_SHORTEST_LINE = 0.04
_DASH = 0.008
_MOST_DASHES = 400_000


class Lines(NamedTuple):
    middle: Array  # (S, 3) of each short dash
    half: Array  # (S, 3) from its middle to its end
    grid: Grid
    width: float
    """From a line's middle to its side."""


def lines_of(surface: Surface, width: float) -> Lines:
    """Creases that are long enough to be drawn, not the noise of a scan. Crowded lines are drawn thinner."""
    edges, vertices = edges_of(surface), welded(surface).positions
    sharp = (edges.bend_degrees < -_VALLEY_DEGREES) | (edges.bend_degrees > _RIDGE_DEGREES)
    ends, lengths = edges.ends[sharp], edges.lengths[sharp]
    chain = components(ends, len(vertices))[ends[:, 0]]
    long = np.bincount(chain, lengths)[chain] > _SHORTEST_LINE
    long &= lengths.sum() < _MOST_DASHES * _DASH
    ends, lengths = ends[long], lengths[long]
    width = min(width, 0.04 * surface.painted_area / max(float(lengths.sum()), 1e-9))
    cuts = np.ceil(lengths / _DASH).astype(int)
    edge = np.repeat(np.arange(len(cuts)), cuts)
    step = (np.arange(len(edge)) - (np.cumsum(cuts) - cuts)[edge])[:, None]
    start = vertices[ends[edge, 0]]
    half = (vertices[ends[edge, 1]] - start) / (2 * cuts[edge, None])
    middle = f32(start + (2 * step + 1) * half)
    return Lines(middle, f32(half), grid_of(middle, _DASH / 2 + 2 * width), width)


@kernel
def draw(lines: Lines, ink: Array, opacity: float, position: Array, footprint: Array, shown: Array) -> None:
    """Lay the lines over `shown` (N, 4). Like a pen, they swell in the grooves of the strokes and thin on the ridges."""
    found, count, cell = np.empty(len(lines.middle), np.int32), 0, -1
    for i in range(len(position)):
        p = row(position, i)
        if cell_of(lines.grid, p) != cell:
            cell = cell_of(lines.grid, p)
            count = gather(lines.grid, cell, found)
        least = 1.0
        for k in range(count):
            d, half = minus(p, row(lines.middle, found[k])), row(lines.half, found[k])
            t = min(max(inner(d, half) / (inner(half, half) + 1e-20), -1.0), 1.0)
            least = min(least, gap2(d, along((0.0, 0.0, 0.0), t, half)))
        width = lines.width * (1 - 0.5 * shown[i, 3])
        edge = max(footprint[i], 0.5 * lines.width)
        cover = opacity * min(max((width - math.sqrt(least)) / edge + 0.5, 0.0), 1.0, 2 * width / edge)
        for c in range(3):
            shown[i, c] += cover * (ink[c] - shown[i, c])
