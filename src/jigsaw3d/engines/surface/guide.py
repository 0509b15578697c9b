"""The guide: the colour that each point should roughly have. It decides between design and camouflage."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32, length
from ...clusters import cluster
from ...colour import FROM_OPPONENT, to_opponent
from ...geometry.layers import old_colours
from ...geometry.lines import carving
from ...geometry.occlusion import openness
from ...geometry.parts import parts_of
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface, per_surface
from .dealing import contacts, deal
from .exemplar import Exemplar
from .recolouring import Recolouring, fit, look_up, lookup_table

_SURVEY_POINTS = 24_000
_MOST_COLOURS = 12


class Guide(NamedTuple):
    colour: Callable[[Points], Array]  # -> (N, 3) sRGB
    shading: float
    """How much hollows darken and ridges lighten, in standard deviations of the picture's lightness."""
    ink: float
    """The opacity of lines along creases."""
    markings: float
    """How much of the guide's detail that is finer than any disc is laid over the strokes."""
    slack: float
    """How many times more, or less, than its share a kind of patch may be used so as to follow the guide."""
    hold: float
    """How firmly small parts, and the paint beside markings, keep to the guide."""
    models_faces: bool = False
    """Finely carved places get pale, calm paint and deeper shading."""
    demand: tuple[Array, Array] | None = None  # (A, 3) opponent, (A,)
    """Colours and shares to balance the picture against, in place of the asset's own."""


class Survey(NamedTuple):
    points: Points
    seen: Array  # (N,)
    centres: Array  # (K, 3) opponent: its main old colours
    labels: Array  # (N,)


def visibility(surface: Surface, points: Points, open_share: Array) -> Array:  # (N,)
    """Weights under which hidden and cut-out surface takes next to no share of the palette."""
    layer = old_colours(surface)
    solid = layer.at(points)[:, 3] >= layer.cutoff[points.face] if len(layer.cutoff) else True
    return f32(open_share * solid + 1e-4)


@per_surface
def survey(surface: Surface) -> Survey:
    points = sample(surface, np.sqrt(surface.painted_area / _SURVEY_POINTS), np.random.default_rng(0))
    seen = visibility(surface, points, openness(surface, points))
    colours = to_opponent(
        old_colours(surface).at(points._replace(footprint=np.minimum(points.footprint, np.float32(0.006))))[:, :3]
    )
    return Survey(points, seen, *cluster(colours, seen, _MOST_COLOURS, apart=9))


def fit_recolouring(surface: Surface, exemplar: Exemplar, keep: float, rng: np.random.Generator) -> Recolouring:
    points, seen, centres, labels = survey(surface)
    shares, borders = np.bincount(labels, seen) / seen.sum(), contacts(points, labels, seen, len(centres))
    return fit(exemplar, centres, shares, borders, keep, rng)


def is_coloured(surface: Surface, look: Recolouring | None) -> bool:
    """One colour says nothing of an asset alone. Under a look it does, unless it is clay or all the look knows."""
    centres = survey(surface).centres
    if len(centres) > 1 or look is None:
        return len(centres) > 1
    is_clay = length(centres[0, 1:]) < 3 and centres[0, 0] > 45
    return not (is_clay or (length(to_opponent(look.source[look.share == 1] / 255) - centres) < 3).any())


def by_colours(surface: Surface, exemplar: Exemplar, recolouring: Recolouring, keep: float) -> Guide:
    table, layer = lookup_table(recolouring, exemplar, keep), old_colours(surface)
    demand = to_opponent(recolouring.paint / 255), recolouring.share + 1e-6
    return Guide(
        lambda at: look_up(table, layer.at(at)),
        shading=0.25,
        ink=0.35,
        markings=min(1.6 * keep, 1.0),
        slack=1 + 1.5 * keep,
        hold=10 * keep,
        demand=demand,
    )


def by_parts(surface: Surface, exemplar: Exemplar, rng: np.random.Generator) -> Guide:
    (points, seen, _, _), parts = survey(surface), parts_of(surface)
    group, limb = parts.at(points)
    labels, count = 2 * group + (limb > 0.5), 2 * parts.groups
    shares = np.bincount(labels, seen, count) / seen.sum()
    # Sheltered parts would like to be dark; chance does the rest, so that each seed is another design.
    exposure = np.bincount(labels, seen**2, count) / np.maximum(np.bincount(labels, seen, count), 1e-9)
    wishes = exemplar.palette[rng.choice(len(exemplar.palette), count, p=exemplar.shares)]
    wishes = wishes + 4 * (exposure - shares @ exposure)[:, None] * exemplar.contrast
    # Finely modelled parts would like to be light, so that their lines show.
    carved = np.bincount(labels, seen * carving(surface, points.position), count) / (shares * seen.sum() + 1e-9)
    wishes += np.clip(3 * carved - 1, 0, 1)[:, None] * (exemplar.pale - wishes)
    borders = contacts(points, labels, seen, count)
    colours = deal(exemplar, shares, wishes, borders, np.full((count, count), 40.0), 0.12, rng) @ FROM_OPPONENT.T
    body, change = colours[0::2], (colours[1::2] - colours[0::2]) * (shares[1::2, None] > 0)

    def colour(at: Points) -> Array:
        if not change.any():
            return body.take(parts.group.take(at.face), axis=0)
        group, limb = parts.at(at)
        return body.take(group, axis=0) + change.take(group, axis=0) * limb[:, None]

    return Guide(colour, shading=1.0, ink=1.0, markings=0.0, slack=1.15, hold=0.4, models_faces=True)
