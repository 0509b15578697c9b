"""Choosing the source of the layout."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, length
from ..core.progress import Progress, silent
from ..geometry.surface import Points, Surface, recent_results
from ..style.analysis import Style
from .direction import ColourChoices, directed
from .layout import Layout, Targets
from .old_colours import layout_from_colours
from .options import LayoutOptions
from .recolouring import NO_COLOURS, Recolouring, fit_recolouring
from .shape import layout_from_shape
from .survey import Regions, survey

_UNMATCHED = "--semantic found nothing like the asset in the picture. If it is there, crop the picture to it."


def layout_of(
    surface: Surface,
    style: Style,
    options: LayoutOptions,
    seed: int,
    choices: ColourChoices,
    progress: Progress = silent,
) -> Layout:
    """Always of the whole asset, so that locking or restyling one part changes no other."""
    surface = surface.whole or surface
    layout = _by_meaning(surface, style, options, seed, progress) if options.semantic else None
    if layout is None:
        layout = _by_colours_or_shape(surface, style, options.keep_content, seed, choices.recolouring)
    if options.semantic and layout.style is None:
        layout = layout._replace(notes=(_UNMATCHED,))
    return directed(layout, surface, (layout.style or style).gamut, options, choices.pins)


def _by_meaning(surface: Surface, style: Style, options: LayoutOptions, seed: int, progress: Progress) -> Layout | None:
    from .semantic.dinov2 import load_dinov2  # these are slow to import
    from .semantic.source import layout_by_meaning

    model = load_dinov2(options.semantic_model, progress)
    progress("match", 0.0)
    is_coloured = len(survey(surface).regions.shares) > 1
    return layout_by_meaning(surface, style, model, options.keep_content if is_coloured else 0.0, seed)


def _by_colours_or_shape(
    surface: Surface, style: Style, keep_content: float, seed: int, known: Recolouring | None
) -> Layout:
    """The same object for the same arguments, by which an engine knows that its brushwork still fits."""

    def lay_out() -> Layout:
        if keep_content and (recolouring := recolouring_for(surface, style, seed, known)):
            return layout_from_colours(surface, recolouring, keep_content)
        return layout_from_shape(surface, style, seed)

    known_bytes = known and tuple(np.asarray(field).tobytes() for field in known)
    return recent_results(surface).get((_by_colours_or_shape, style, keep_content, seed, known_bytes), lay_out)


def recolouring_for(surface: Surface, style: Style, seed: int, known: Recolouring | None) -> Recolouring | None:
    """None if the asset is to be laid out by its shape. One colour says nothing, unless others are `known`."""
    regions = survey(surface).regions
    if len(regions.shares) == 1 and (known is None or is_clay(regions) or (known.share == 1).any()):
        return None
    return fit_recolouring(regions, style.gamut, seed, known or NO_COLOURS)


def is_clay(regions: Regions) -> bool:
    """Whether it is all one light grey, as a mesh with no colours is."""
    return bool(len(regions.shares) == 1 and length(regions.colours[0, 1:]) < 3 and regions.colours[0, 0] > 45)


def layout_from_views(colour: Callable[[Points], Array]) -> Layout:
    """For strokes over colours that painted views have laid out."""
    return Layout(lambda points: Targets.of(colour(points)))
