"""Synthesised patches, read at any point of the surface."""

from collections.abc import Callable

from ...bake.paint import Paint, Painted
from ...core.arrays import Array
from ...core.progress import Progress
from ...geometry.surface import Points, Surface, recent_results
from ...layout.layout import Layout
from ...style.analysis import Style
from ..options import EngineOptions
from ..protocol import Job, Painting
from .brushwork import brushwork_at
from .composition import compose
from .nearest_discs import DiscSearch
from .synthesis import synthesise
from .wrapping import wrapped

FOLLOWS_LAYOUT = True
_PICTURE_SIZE = 1.25
"""The root of the picture's area at stroke size 1, in longest sides of the asset."""


def paint(job: Job, options: EngineOptions) -> Painting:
    assert job.layout is not None
    return Painting(paint_strokes(job.surface, job.style, job.layout, options, job.progress))


def paint_strokes(surface: Surface, style: Style, layout: Layout, options: EngineOptions, progress: Progress) -> Paint:
    progress("paint", 0.0)
    strokes = strokes_over_layout(surface, style, layout, options)
    return lambda points: strokes(points)[0]


def strokes_over_layout(
    surface: Surface, style: Style, layout: Layout, options: EngineOptions, period: Array | None = None
) -> Callable[[Points], tuple[Painted, Array]]:
    """The paint at some points, and the layout's colours (N, 3) under it.

    With a `period` (2,), the surface is a flat tile of those sides.
    """
    inputs = style, layout.at, _PICTURE_SIZE * options.stroke_size, options.seed
    discs = recent_results(surface).get(inputs, lambda: synthesise(surface.whole or surface, *inputs))
    search = DiscSearch(discs if period is None else wrapped(discs, period))

    def at(points: Points) -> tuple[Painted, Array]:
        guide = layout.at(points)
        targets = layout.directed(points, guide)
        if not (targets.strength.any() or targets.freedom.any()):
            return Painted(targets.colour, targets.strength), targets.colour
        brushwork = brushwork_at(search, style.strokes, points, guide.colour, targets.freedom)
        colour = compose(brushwork, targets, style.gamut.ramp)
        return Painted(colour, brushwork.height * targets.strength), targets.colour

    return at
