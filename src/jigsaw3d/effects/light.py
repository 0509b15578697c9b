"""Painting under a light: before synthesis for an engine that follows a layout, and after it for any other."""

from collections.abc import Callable

from ..bake.paint import Paint, Painted
from ..core.arrays import Array
from ..engines.protocol import Job, Painting
from ..geometry.surface import Points
from ..layout.light import Exposure, Illumination, Lighting, key_light, lit_layout, with_highlights
from .options import EffectOptions, parse_light

_TOON_LIT, _TOON_SHADE = 1.0, 0.3
"""The illumination of toon shading's two paintings."""
_PALETTE_LIFT, _PALETTE_CONTRAST = 0.2, 0.7
"""A palette has few shades of each hue, and a colour that goes past them all changes its hue."""


def with_longer_ramp(job: Job, options: EffectOptions) -> Job:
    """Light takes colours as far as the picture's highlights, so the engine and the effects must go that far too."""
    return job._replace(style=with_highlights(job.style)) if options.shading in ("painted", "toon") else job


def lit_painting(
    paint: Callable[[Job], Painting], job: Job, options: EffectOptions, metered: Job | None = None
) -> Painting:
    """`paint` runs the engine. For toon shading the painting also has a `shade`.

    The exposure is set for the layout of `metered`, if given, so that a tile is lit as its asset is.
    """
    lights: list[Illumination | float]
    if options.shading == "painted":
        lights = [key_light(job.surface.whole or job.surface, *parse_light(options.light))]
    elif options.shading == "toon":
        lights = [_TOON_LIT, _TOON_SHADE]
    else:
        return paint(job)
    if layout := job.layout:
        seen = (metered or job).layout or layout
        exposure = _exposure(metered or job, options, lambda points: seen.at(points).colour)
        paintings = [paint(job._replace(layout=lit_layout(layout, exposure.under(light)))) for light in lights]
    else:
        unlit = paint(job)
        exposure = _exposure(job, options, lambda points: unlit.paint(points).colour)
        paintings = [unlit._replace(paint=_lit_paint(unlit.paint, exposure.under(light))) for light in lights]
    return paintings[0]._replace(shade=paintings[1].paint if options.shading == "toon" else None)


def without_relief(paint: Paint, job: Job, options: EffectOptions) -> Paint:
    """Unlit materials cannot show the strokes' relief, and it would fray the step of toon ones."""
    return (lambda points: paint(points)._replace(height=None)) if options.shading in ("painted", "toon") else paint


def _exposure(job: Job, options: EffectOptions, colour: Callable[[Points], Array]) -> Exposure:
    """A layout is of the whole asset, but a paint is only of its own part."""
    surface = (job.surface.whole or job.surface) if job.layout else job.surface
    exposure = Exposure.of(job.style, surface, colour, job.layout.cavity_shading if job.layout else 0.0)
    if options.pixels or options.voxels:
        return exposure._replace(lift=_PALETTE_LIFT * exposure.lift, contrast=_PALETTE_CONTRAST * exposure.contrast)
    return exposure


def _lit_paint(paint: Paint, lighting: Lighting) -> Paint:
    def at(points: Points) -> Painted:
        painted = paint(points)
        return painted._replace(colour=lighting(points, painted.colour))

    return at
