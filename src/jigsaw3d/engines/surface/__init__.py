"""The default engine: patches of the picture laid straight onto the surface. It knows shape, not meaning."""

from collections.abc import Callable

import numpy as np

from ...arrays import Array, f32, length
from ...bake.paint import Paint, Painted
from ...colour import FROM_OPPONENT
from ...geometry.surface import Points, Surface
from ...options import Options
from ...progress import Progress
from ...style.reference import Reference
from .discs import show, tie
from .guide import Guide, guide_for
from .ink import draw, lines_of
from .picture import Picture
from .synthesis import T, synthesize

_PICTURE_SIZE = 1.1
"""The root of the picture's area at stroke size 1, in longest sides of the asset."""
_LINE_WIDTH = 0.002


def paint_surface(surface: Surface, reference: Reference, options: Options, progress: Progress) -> Paint:
    """Paint guided by the asset's old colours if it has any, and otherwise by its parts."""
    progress("analyse", 0.0)
    picture, rng = Picture.of(reference), np.random.default_rng(options.seed)
    return _paint(surface, picture, guide_for(surface, picture, options.keep_content, rng), options, rng, progress)


def paint_over(
    surface: Surface, colour: Callable[[Points], Array], reference: Reference, options: Options, progress: Progress
) -> Paint:
    """Strokes that follow colours which another engine has laid out."""
    progress("analyse", 0.0)
    guide = Guide(colour, shading=0.0, ink=0.0, markings=0.5, balance=0.2)
    return _paint(surface, Picture.of(reference), guide, options, np.random.default_rng(options.seed), progress)


def _paint(
    surface: Surface, picture: Picture, guide: Guide, options: Options, rng: np.random.Generator, progress: Progress
) -> Paint:
    lines = lines_of(surface, _LINE_WIDTH * options.stroke_size**0.5)
    level = synthesize(surface, picture, guide, _PICTURE_SIZE * options.stroke_size, rng, progress)
    ink = f32(picture.ink @ FROM_OPPONENT.T)

    def paint(points: Points) -> Painted:
        colour = guide.colour(points)
        ties = tie(level.discs, points.position, points.normal, colour)
        shown, known = show(level.discs, ties, picture.strokes, points.footprint, level.guide, T("FSOFT", 0.3))
        missed = colour - known
        share = np.where(
            ties.weight[:, 0] > 0, np.clip(length(missed) * 6 - 0.4, 0, 1) * min(1, 1.6 * guide.markings), 1
        )
        shown[:, :3] += missed * share[:, None]
        draw(lines, ink, 0.8 * guide.ink, points.position, points.footprint, shown)
        return Painted(shown[:, :3], shown[:, 3])

    return paint
