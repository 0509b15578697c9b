"""The guide: the colour that each point should roughly have. It decides between design and camouflage."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32, length
from ...clusters import cluster, squared_distances
from ...colour import FROM_OPPONENT, to_opponent
from ...compiled import kernel
from ...geometry.layers import old_colours
from ...geometry.occlusion import openness
from ...geometry.parts import parts_of
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface
from ...vectors import along, put, row
from .dealing import contacts, deal
from .picture import Picture

_SURVEY_POINTS = 24_000
_MOST_COLOURS = 12
_LOOKUP_SIDE = 24


class Guide(NamedTuple):
    colour: Callable[[Points], Array]  # -> (N, 3) sRGB
    shading: float
    """How much hollows darken and ridges lighten, in standard deviations of the picture's lightness."""
    ink: float
    """The opacity of lines along creases."""
    markings: float
    """How much of the guide's detail that is finer than any disc is laid over the strokes."""
    balance: float = 1.0
    """How far the guide yields so that all of the picture is used."""


def visibility(surface: Surface, points: Points, open_share: Array) -> Array:  # (N,)
    """Weights under which hidden and cut-out surface takes next to no share of the palette."""
    layer = old_colours(surface)
    solid = layer.at(points)[:, 3] >= layer.cutoff[points.face] if len(layer.cutoff) else True
    return f32(open_share * solid + 1e-4)


def guide_for(surface: Surface, picture: Picture, keep_content: float, rng: np.random.Generator) -> Guide:
    points = sample(surface, np.sqrt(surface.painted_area / _SURVEY_POINTS), rng)
    seen = visibility(surface, points, openness(surface, points))
    if keep_content > 0:
        centres, labels = cluster(to_opponent(old_colours(surface).at(points)[:, :3]), seen, _MOST_COLOURS, apart=9)
        if len(centres) > 1:
            table = _recolouring(picture, centres, labels, points, seen, keep_content, rng)
            return Guide(lambda at: _looked_up(table, old_colours(surface).at(at)), 0.5, 0.5, keep_content)
    return Guide(_by_parts(surface, picture, points, seen, rng), 1.0, 1.0, 0.0)


def _by_parts(
    surface: Surface, picture: Picture, points: Points, seen: Array, rng: np.random.Generator
) -> Callable[[Points], Array]:
    parts = parts_of(surface)
    group, limb = parts.at(points)
    labels, count = 2 * group + (limb > 0.5) * parts.limb.any(axis=1)[points.face], 2 * parts.count
    shares = np.bincount(labels, seen, count) / seen.sum()
    # Sheltered parts would like to be dark; chance does the rest, so that each seed is another design.
    exposure = np.bincount(labels, seen**2, count) / np.maximum(np.bincount(labels, seen, count), 1e-9)
    wishes = picture.palette[rng.choice(len(picture.palette), count, p=picture.shares)]
    wishes = wishes + 4 * (exposure - shares @ exposure)[:, None] * picture.contrast
    borders = contacts(points, labels, seen, count)
    colours = deal(picture, shares, wishes, borders, np.full((count, count), 40.0), 0.15, rng) @ FROM_OPPONENT.T
    body, limbs = colours[0::2], colours[1::2]
    if not parts.limb.any():
        return lambda at: body.take(parts.group[at.face], axis=0)
    change = (limbs - body) * (shares[1::2, None] > 0)

    def colour(at: Points) -> Array:
        group, limb = parts.at(at)
        return body.take(group, axis=0) + change.take(group, axis=0) * limb[:, None]

    return colour


def _recolouring(
    picture: Picture, centres: Array, labels: Array, points: Points, seen: Array, keep: float, rng: np.random.Generator
) -> Array:  # (side³, 3)
    """A look-up table from old sRGB to the picture's colours, under which what differed still differs."""
    count = len(centres)
    shares = np.bincount(labels, seen, count) / seen.sum()
    old = centres - shares @ centres
    middle = picture.shares @ picture.palette
    spread = np.sqrt(picture.shares @ (picture.palette - middle) ** 2)
    stretch = np.clip(spread / (np.sqrt(shares @ old**2) + 2), 0.4, 2.5)
    apart = (1 + 2 * keep) * length(centres[:, None] - centres)
    colours = deal(picture, shares, middle + old * stretch, contacts(points, labels, seen, count), apart, 0.6, rng)
    colours = shares @ colours + min(1.0, 2 * keep) * (colours - shares @ colours)
    nodes = to_opponent(np.indices([_LOOKUP_SIDE] * 3).reshape(3, -1).T / (_LOOKUP_SIDE - 1))
    gaps = squared_distances(nodes, centres)
    weights = np.exp((gaps.min(axis=1, keepdims=True) - gaps) / 60)
    weights /= weights.sum(axis=1, keepdims=True)
    # A colour too rare for a cluster of its own, such as an eye's, keeps its lightness relative to the nearest.
    beyond = nodes[:, :1] - weights @ centres[:, :1]
    along_picture = picture.contrast / max(picture.contrast[0], 1e-3)
    lightness = weights @ colours[:, :1]
    shift = (
        np.clip(lightness + keep * beyond, picture.ink[0], max(picture.palette[:, 0].max(), picture.ink[0])) - lightness
    )
    return f32(np.clip((weights @ colours + shift * along_picture) @ FROM_OPPONENT.T, 0, 1))


def _looked_up(table: Array, colours: Array) -> Array:  # (side³, 3), (N, 4) -> (N, 3)
    result = np.empty((len(colours), 3), np.float32)
    _trilinear(table, colours, result)
    return result


@kernel
def _trilinear(table: Array, colours: Array, result: Array) -> None:
    top = _LOOKUP_SIDE - 1.0001
    for i in range(len(colours)):
        r, g, b = row(colours, i)
        r, g, b = (
            min(r, 1.0) * top if r > 0 else 0.0,
            min(g, 1.0) * top if g > 0 else 0.0,
            min(b, 1.0) * top if b > 0 else 0.0,
        )
        total = (0.0, 0.0, 0.0)
        for corner in range(8):
            x, y, z = int(r) + (corner & 1), int(g) + (corner >> 1 & 1), int(b) + (corner >> 2)
            weight = (1 - abs(r - x)) * (1 - abs(g - y)) * (1 - abs(b - z))
            total = along(total, weight, row(table, (x * _LOOKUP_SIDE + y) * _LOOKUP_SIDE + z))
        put(result, i, total)
