"""Lines along the creases, in the picture's darkest colour."""

import math
from typing import NamedTuple

import numpy as np

from ..bake.paint import Paint, Painted
from ..core.arrays import Array, length
from ..core.compiled import kernel
from ..core.vectors import inner, madd, minus, row
from ..engines.options import EngineOptions
from ..engines.protocol import Job
from ..geometry.analysis.creases import SEGMENT_LENGTH, CreaseSegments, crease_segments
from ..geometry.grid import Grid, cell_of, gather, grid_of
from ..geometry.surface import Points, Surface

_LINE_WIDTH = 0.0023
_MAX_COVER = 0.08
"""Where lines would cover more of the surface than this, they are drawn thinner."""


class Lines(NamedTuple):
    segments: CreaseSegments
    grid: Grid
    width: float
    """From a line's middle to its side."""


def with_crease_lines(paint: Paint, job: Job, options: EngineOptions) -> Paint:
    if not (job.layout and job.layout.crease_lines):
        return paint
    width = _LINE_WIDTH * min(options.stroke_size, 4) ** 0.5 * (0.7 + 0.6 * job.style.linework)
    lines = lines_of(job.surface.whole or job.surface, width)
    ink, opacity = job.style.gamut.ink, job.layout.crease_lines * (0.3 + 0.65 * job.style.linework)

    def at(points: Points) -> Painted:
        painted = paint(points)
        draw_lines(lines, ink, opacity, points.position, points.footprint, shown := painted.stacked())
        return painted._replace(colour=shown[:3].T)

    return at


def lines_of(surface: Surface, width: float) -> Lines:
    segments = crease_segments(surface)
    total = 2 * float(length(segments.half).sum())
    width = min(width, _MAX_COVER * surface.painted_area / (2 * total + 1e-9))
    return Lines(segments, grid_of(segments.middle, SEGMENT_LENGTH / 2 + 2 * width), width)


@kernel
def draw_lines(lines: Lines, ink: Array, opacity: float, position: Array, footprint: Array, shown: Array) -> None:
    """Lay the lines over `shown` (4, N). Like a pen's, they swell in the strokes' grooves and thin on their ridges."""
    middle, halves = lines.segments
    found, count, cell = np.empty(len(middle), np.int32), 0, -1
    for i in range(len(position)):
        p = row(position, i)
        if cell_of(lines.grid, p) != cell:
            cell = cell_of(lines.grid, p)
            count = gather(lines.grid, cell, found)
        nearest = 1.0
        for k in range(count):
            d, half = minus(p, row(middle, found[k])), row(halves, found[k])
            d = madd(d, -min(max(inner(d, half) / (inner(half, half) + 1e-20), -1.0), 1.0), half)
            nearest = min(nearest, inner(d, d))
        if nearest < (2 * lines.width) ** 2:
            width, edge = lines.width * (1 - 0.4 * shown[3, i]), max(footprint[i], 0.4 * lines.width)
            cover = max(min((width - math.sqrt(nearest)) / edge + 0.5, 1.0, 2 * width / edge), 0.0)
            for c in range(3):
                shown[c, i] += opacity * cover * (ink[c] - shown[c, i])
