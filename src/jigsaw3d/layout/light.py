"""Light as a painter gives it: each colour moves along the picture's ramp, towards its paper or its ink."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, dot, f32
from ..core.clusters import squared_distances
from ..core.colour import TO_OPPONENT, from_lab
from ..geometry.analysis.cast_shadows import visible_share
from ..geometry.analysis.occlusion import ambient_occlusion
from ..geometry.cameras import Camera
from ..geometry.grid import grid_of
from ..geometry.interpolation import Scattered
from ..geometry.sampling import sample
from ..geometry.shading_normals import shading_normals
from ..geometry.surface import Points, Surface
from ..geometry.texture_layers import layer_of, slots_named
from ..image.resizing import resized
from ..style.analysis import Style
from ..style.ramp import shift_along_ramp, tone_odds
from .layout import Layout, Targets
from .lookup import look_up, table_nodes
from .survey import survey

Illumination = Callable[[Points], Array]
"""How much light falls on each point, from 0 in the deepest shadow to about 1 face on to the light."""
Lighting = Callable[[Points, Array], Array]
"""From colours (N, 3) at some points to those that they have in the light."""

_SPACING, _MAX_POINTS = 0.006, 100_000
"""Of the points at which shadows are found."""
_KEY, _SKY, _BACK = 0.88, 0.3, 0.3
"""The strengths of the key light, of the sky, and of a light from behind that keeps the far side from being flat."""
_BACK_TURN, _BACK_ELEVATION = 170, 25
_WRAP = 0.02
"""How far the key light reaches past the terminator, as a cosine."""
_SHADOW_QUANTILE, _LIGHT_QUANTILE = 0.3, 0.995
_MIN_CONTRAST, _CONTRAST_GAIN, _MAX_CONTRAST = 1.9, 1.4, 4.6
"""In log odds of paper against ink. The gain is by the log of the picture's lighting ratio."""
_MAX_LIGHTS = 1.5
"""Nearer to the paper than this, lit colours would all be one."""
_MAX_LIFT, _LIFT_START = 0.55, 1.3
"""The share of the contrast, beyond this much, by which full light may brighten a colour."""
_HUES, _HUE_REACH = 48, (7.0, 16.0, 16.0)
"""In CIELAB: how near to a lit colour those of the picture must be to give it their hue."""
_FOREIGN = 0.1
"""The distance in sRGB from the picture's hues at which a colour half keeps its own."""
_FREEDOM = 0.6
"""The share of its freedom that brushwork keeps, as the picture's own lights and darks would hide the light."""
_LEVELLING = 0.7
"""How far light evens out the tones of a design that was made up from a bare shape, which would otherwise hide it."""


class Exposure(NamedTuple):
    """How far a colour moves along the ramp, in log odds of paper against ink."""

    ramp: Array  # (R, 3) sRGB
    to_gamut: Array  # (nodes, 3)
    """A lookup table of the step from a colour to the picture's own colours of its lightness."""
    lights: float
    """Where the picture's lights are."""
    lift: float
    """In full light."""
    contrast: float
    """From full light down to none."""
    levelling: float
    """The share of the way to `lights` that a lifted colour then goes."""

    @classmethod
    def of(cls, style: Style, surface: Surface, colour: Callable[[Points], Array], bareness: float = 0.0) -> "Exposure":
        """That which takes the surface's mean colour towards the picture's lights, and from there to its shadows."""
        (points, seen, _, _), ramp, few = survey(surface), style.gamut.ramp, np.s_[::8]
        mean = np.average(tone_odds(ramp, colour(points.take(few)) @ TO_OPPONENT[0]), weights=seen[few])
        lights = min(float(tone_odds(ramp, _shadows_and_lights(style))[1]), _MAX_LIGHTS)
        contrast = min(_MIN_CONTRAST + _CONTRAST_GAIN * math.log(lighting_ratio(style)), _MAX_CONTRAST)
        lift = float(np.clip(lights - mean, 0, _MAX_LIFT * (contrast - _LIFT_START)))
        return cls(ramp, _steps_to_gamut(style), lights, lift, contrast, _LEVELLING * bareness)

    def apply(self, colour: Array, light: Array) -> Array:  # (N, 3) sRGB, (N,) -> (N, 3)
        shown = np.zeros((4, len(colour)), np.float32)
        shown[:3] = colour.T
        short = self.lights - self.lift - tone_odds(self.ramp, colour @ TO_OPPONENT[0])
        change = f32(self.lift + self.levelling * short - self.contrast * (1 - light))
        shift_along_ramp(self.ramp, change, 0.0, shown)
        # The further a colour has moved, the more it takes the picture's hues there, unless it never was one of them.
        foreign = look_up(self.to_gamut, colour)
        turn = np.minimum(np.abs(change) + self.levelling, 1) / (1 + (dot(foreign, foreign) / _FOREIGN**2) ** 2)
        return (shown[:3].T + turn[:, None] * look_up(self.to_gamut, shown.T)).clip(0, 1)

    def under(self, illumination: Illumination | float) -> Lighting:
        """An even light is a function of the colour alone, so it is tabulated."""
        if callable(illumination):
            return lambda points, colour: self.apply(colour, illumination(points))
        table = self.apply(nodes := table_nodes()[0], np.full(len(nodes), illumination))
        return lambda _, colour: look_up(table, colour)


@functools.lru_cache(maxsize=8)
def _steps_to_gamut(style: Style) -> Array:  # (nodes, 3) sRGB
    """One step of mean shift in chroma, under a heavy-tailed kernel."""
    (srgb, lab), gamut = table_nodes(), style.gamut.reduced(_HUES)
    near = gamut.weights / (1 + squared_distances(lab / f32(_HUE_REACH), gamut.colours / f32(_HUE_REACH))) ** 3
    chroma = near @ gamut.colours[:, 1:] / near.sum(axis=1, keepdims=True)
    return from_lab(np.column_stack([lab[:, 0], chroma])) - srgb


@functools.lru_cache(maxsize=8)
def with_highlights(style: Style) -> Style:
    """With a ramp that goes on to the picture's lightest colour. In a dark picture that lies far beyond its paper."""
    ramp, lightest = style.gamut.ramp, from_lab(style.gamut.colours[style.gamut.colours[:, 0].argmax()])
    known = np.vstack([ramp, lightest])
    lightness = known @ TO_OPPONENT[0]
    if not (np.diff(lightness) > 0).all():
        return style
    steps = np.linspace(lightness[0], lightness[-1], len(ramp))
    longer = f32(np.column_stack([np.interp(steps, lightness, channel) for channel in known.T]))
    return replace(style, gamut=style.gamut._replace(ramp=longer))


def lighting_ratio(style: Style) -> float:
    """The lightness of the picture's lights over that of its broad shadows."""
    shadows, lights = _shadows_and_lights(style) + 1
    return float(lights / shadows)


def _shadows_and_lights(style: Style) -> Array:  # (2,) opponent lightness
    inside = resized(style.reference.mask, style.usable.shape) | style.usable
    return np.quantile(style.base[..., 0][inside if inside.any() else ~inside], [_SHADOW_QUANTILE, _LIGHT_QUANTILE])


def key_light(surface: Surface, azimuth: float, elevation: float) -> Illumination:
    """Lambert's law with soft cast shadows, plus sky light under ambient occlusion. Normal maps count."""
    spacing, light = max(_SPACING, (surface.painted_area / _MAX_POINTS) ** 0.5), Camera(azimuth, elevation)
    probes = sample(surface, spacing, np.random.default_rng(0))
    probes = probes.take(grid_of(probes.position, 2 * spacing).order)
    visibility = np.column_stack([visible_share(surface, probes, light), ambient_occlusion(surface, probes)])
    scattered, maps = Scattered.of(probes, 2 * spacing), slots_named(surface, "normal")
    normals = shading_normals(surface, layer_of(surface, maps, strokes=False) if any(maps) else None)
    directions = f32([light.axes[2], [0, 1, 0], Camera(azimuth + _BACK_TURN, _BACK_ELEVATION).axes[2]])

    def at(points: Points) -> Array:
        unshadowed, unoccluded = np.nan_to_num(scattered.at(visibility, points), nan=1.0).T
        key, up, back = directions @ normals(points).T
        key = np.maximum(key + _WRAP, 0) / (1 + _WRAP) * unshadowed
        key *= 2 - key  # the eye sees most of the change near the terminator
        ambient = _SKY * (0.65 + 0.35 * up) + _BACK * np.maximum(back, 0)
        return _KEY * key * (0.5 + 0.5 * unoccluded) + ambient * unoccluded

    return at


def lit_layout(layout: Layout, lighting: Lighting) -> Layout:
    """Brushwork is chosen to suit the lit colours, so shadows take their strokes from the picture's shadows."""

    def lit(points: Points, targets: Targets) -> Targets:
        return targets._replace(colour=lighting(points, targets.colour), freedom=_FREEDOM * targets.freedom)

    lit_up = layout._replace(at=lambda points: lit(points, layout.at(points)))
    if layout.directed is Layout(layout.at).directed:
        return lit_up
    # Kept and pinned colours take the light too.
    return lit_up._replace(directed=lambda points, _: lit(points, layout.directed(points, layout.at(points))))
