"""A layout for a bare mesh, from its parts."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, distinct_rows, f32, i32, length
from ..core.colour import from_lab, to_lab
from ..geometry.analysis.edges import welded
from ..geometry.analysis.parts import parts_of
from ..geometry.analysis.relief import relief_of
from ..geometry.interpolation import Scattered
from ..geometry.surface import Points, Surface, per_asset
from ..geometry.vertex_attributes import interpolated
from ..style.analysis import Style
from ..style.gamut import Gamut
from .assignment import Preferences, assign_palette
from .layout import MAX_FREEDOM, MIN_FREEDOM, Layout, Targets
from .survey import Regions, borders_of, plainness, survey

_KEY_COLOURS = 8
_ZONE_FREQUENCY = 3.5
"""In radians along the asset's longest side."""
_ZONE_STEPS = 1 << 14
"""Of the table that gives a colour for each level."""
_EXPOSURE = 4
"""How many of the picture's deviations in lightness part a buried region from an open one."""
_CARVED, _CARVED_REACH = 0.25, 0.14
"""The share of the surface within this distance that lies in valleys, from which it counts as finely modelled."""
_CALM_CARVING, _CALM_PARTS = 0.45, 0.3
"""The share of the brushwork that fine modelling is spared, and a shape of many parts."""


def layout_from_shape(surface: Surface, style: Style, seed: int) -> Layout:
    return layout_from_parts(surface, style, parts_of(surface), seed)


def layout_from_parts(surface: Surface, style: Style, parts: Array, seed: int) -> Layout:  # parts (F,)
    """Like parts get one colour, and neighbours contrast. A shape with few parts takes more of the picture's design."""
    keys, ramp = style.gamut.reduced(_KEY_COLOURS), style.gamut.ramp
    colours, plain = _part_colours(surface, parts, style.gamut, keys, seed)
    freedom = MIN_FREEDOM + (MAX_FREEDOM - MIN_FREEDOM) * plain
    freedom += (0.98 - freedom) * style.rectilinearity * plain  # such a picture's design is its style
    # Limbs take the colour that contrasts most with the body's, for its weight.
    contrast = np.minimum(length(keys.colours - to_lab(colours)[:, None]), 50) * np.sqrt(keys.weights)
    accents, zones = from_lab(keys.colours[contrast.argmax(axis=1)]), _colour_zones(surface, keys, seed)
    (fields, corners), pale = _carving_and_thinness(surface), ramp[-3] + style.gamut.bimodality * (ramp[-2] - ramp[-3])

    def at(points: Points) -> Targets:
        part, (carved, thin) = parts.take(points.face), interpolated(fields, corners, points).T
        colour = colours.T.take(part, axis=1).T
        colour += plain**2 * (zones(points.position) - colour)
        colour += plain * thin[:, None] * (accents.T.take(part, axis=1).T - colour)
        strength = (1 - _CALM_PARTS * (1 - plain)) * (1 - _CALM_CARVING * carved)
        return Targets.of(colour + carved[:, None] * (pale - colour), strength, freedom * (1 - carved))

    return Layout(at, crease_lines=1.0, cavity_shading=1 - style.rectilinearity * (1 - plain))


def _colour_zones(surface: Surface, keys: Gamut, seed: int) -> Callable[[Array], Array]:  # (N, 3) -> (N, 3) sRGB
    """Broad zones of the key colours, each with its share: the level sets of a smooth field that rises with height."""
    rng, (points, seen, _, _) = np.random.default_rng(seed), survey(surface)
    waves, phases = f32(rng.normal(0, _ZONE_FREQUENCY, (3, 6))), f32(rng.uniform(0, 2 * np.pi, 6))

    def field(position: Array) -> Array:
        x, y, z = position.T
        return np.cos(waves.T @ np.stack([np.abs(x), y, z]) + phases[:, None]).mean(axis=0) + y

    order = np.argsort(keys.colours[:, 0])
    ends, colours = np.cumsum(keys.weights[order]), from_lab(keys.colours[order]).repeat(2, axis=0)
    shares = (ends[:, None] - keys.weights[order, None] * [0.9, 0.1]).ravel()
    levels = np.quantile(field(points.position), shares, weights=seen, method="inverted_cdf")
    table = f32([np.interp(np.linspace(levels[0], levels[-1], _ZONE_STEPS), levels, channel) for channel in colours.T])

    def at(position: Array) -> Array:
        step = (field(position) - float(levels[0])) * ((_ZONE_STEPS - 1) / float(np.ptp(levels) + 1e-9))
        return table.take(np.rint(step).astype(np.intp), axis=1, mode="clip").T

    return at


def _part_colours(surface: Surface, parts: Array, gamut: Gamut, keys: Gamut, seed: int) -> tuple[Array, float]:
    """Each part's colour (K, 3) in sRGB, and the shape's plainness."""
    points, seen, _, _ = survey(surface)
    labels, count = parts[points.face], parts.max() + 1
    area = np.bincount(labels, seen, count) + 1e-6
    regions = Regions(np.zeros((count, 3)), area / area.sum(), borders_of(points, labels, seen, count))
    # Occluded parts would like to be dark; chance does the rest, so that each seed is another design.
    drawn = np.random.default_rng(seed).choice(keys.colours, count, p=keys.weights / keys.weights.sum(dtype=float))
    rank = np.argsort(np.argsort(-area, kind="stable"))  # so that hidden parts change no other's draw
    wanted, exposure = (gamut.mean + drawn[rank]) / 2, np.bincount(labels, seen**2, count) / area
    wanted[:, 0] += _EXPOSURE * (exposure - regions.shares @ exposure) * gamut.spread[0]
    preferences = Preferences(wanted, np.ones(count), np.full((count, count), np.inf))
    colours = assign_palette(regions, preferences, keys, np.zeros((0, 3)))
    return from_lab(colours), plainness(1 - np.trace(regions.borders))


@per_asset
def _carving_and_thinness(surface: Surface) -> tuple[Array, Array]:  # (V, 2), and the welded faces (F, 3)
    """At each vertex, from 0 to 1 on a face or a head of hair; and from 0 to 1 on a limb, where normals cancel."""
    relief, (positions, faces) = relief_of(surface), welded(surface)
    few = np.s_[:: len(relief.heights) // 6000 + 1]
    first, cell = distinct_rows(np.rint(positions * (10 / _CARVED_REACH)).astype(int))  # the means vary slowly
    points, positions, count = relief.points.take(few), positions[first], len(first)
    vertices = Points(np.zeros(count, np.int32), positions, np.zeros(count), positions, positions)
    values = np.column_stack([relief.heights[few] < -0.3, points.normal])
    means = np.nan_to_num(Scattered.of(points, _CARVED_REACH, two_sided=False).at(values, vertices))[cell]
    carving, thinness = 1 - np.exp(-((means[:, 0] / _CARVED) ** 4)), 1 - length(means[:, 1:])
    low, high = np.quantile(thinness[faces[points.face]], [0.55, 0.9])
    return f32(np.column_stack([carving, np.clip((thinness - low) / max(high - low, 0.2), 0, 1)])), i32(faces)
