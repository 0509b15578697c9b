"""Turning painted views into a Paint, for both diffusion engines and for views from other tools."""

from collections.abc import Sequence

import numpy as np

from ..bake.paint import Paint, Painted
from ..geometry.surface import Points, Surface
from ..options import Options
from ..progress import Progress
from ..style.reference import Reference
from ..views.inpainting import Inpainting
from ..views.projection import Projection
from ..views.rendering import PaintedView
from .surface import paint_over

_COARSE_VIEW = 384
"""Views smaller than this hold no strokes of their own."""


def paint_from_views(
    surface: Surface, views: Sequence[PaintedView], reference: Reference | None, options: Options, progress: Progress
) -> Paint:
    """With a picture, the surface engine paints what no camera saw; without one, that is inpainted."""
    progress("project", 0.0)
    projection = Projection(surface, views)
    inpainting = Inpainting(surface, projection)
    strokes = None if reference is None else paint_over(surface, inpainting.at, reference, options, progress)
    coarse = max(len(painted.image) for painted in views) < _COARSE_VIEW
    detail = coarse if options.detail is None else options.detail
    if strokes and detail and coarse:
        return strokes

    def paint(points: Points) -> Painted:
        colour, confidence = projection.at(points)
        height = np.zeros(len(colour), np.float32)
        which = slice(None) if strokes and detail else np.flatnonzero(confidence < 1)
        rest, trust = points.take(which), confidence[which, None]
        if strokes is None:
            colour[which] = trust * colour[which] + (1 - trust) * inpainting.at(rest)
            return Painted(colour, height)
        painted = strokes(rest)
        if detail:  # the strokes' finest band: they, less their own average over a few pixels of a view
            broad = strokes(rest._replace(footprint=np.full_like(rest.footprint, 0.008 * options.stroke_size)))
            colour += painted.colour - broad.colour
        colour[which] = trust * colour[which] + (1 - trust) * painted.colour
        height[which] = painted.height * (1 if detail else 1 - trust[:, 0])
        return Painted(colour, height)

    return paint
