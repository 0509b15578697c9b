"""Patch synthesis on the surface, from coarse discs to fine ones."""

import os
from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32
from ...colour import FROM_OPPONENT, to_opponent
from ...geometry.curvature import convexity, flow
from ...geometry.grid import grid_of
from ...geometry.occlusion import openness
from ...geometry.sampling import sample
from ...geometry.surface import Surface
from ...progress import Progress
from .attention import attend, keys_of
from .coherence import inherit, members_of, settle
from .discs import REACH, Discs, choose_centres, show, tie
from .guide import Guide, visibility
from .picture import Picture


def T(name, default):
    return float(os.environ.get("T_" + name, default))


_SIDES = (32, 64, 128, 256)
"""The picture's resolution at each level, as the root of its area in pixels."""
_SPACING = 3.0
"""Between discs, in the level's pixels."""
_MOST_POINTS = 1_200_000


class Level(NamedTuple):
    discs: Discs
    guide: Array  # (D, 3) the mean guide colour in each disc
    shaded: Array  # (D, 3) the same, darkened by occlusion


def synthesize(
    surface: Surface, picture: Picture, guide: Guide, picture_size: float, rng: np.random.Generator, progress: Progress
) -> Level:
    """The finest level that the surface's area allows."""
    sides = [side for side in _SIDES if surface.painted_area * (side / picture_size) ** 2 <= _MOST_POINTS] or _SIDES[:1]
    level = None
    for side in sides:
        progress("paint", (side / sides[-1]) ** 2 / 3)
        level = _refine(level, surface, picture, guide, picture_size, side, rng)
    assert level
    return level


def _refine(
    coarse: Level | None,
    surface: Surface,
    picture: Picture,
    guide: Guide,
    picture_size: float,
    side: int,
    rng: np.random.Generator,
) -> Level:
    pixel = picture_size / side
    points = sample(surface, min(pixel, np.sqrt(surface.painted_area / 64)), rng)
    points = points.take(grid_of(points.position, 3 * pixel).order)._replace(
        footprint=np.full_like(points.footprint, pixel)
    )
    colour, open_share = guide.colour(points), openness(surface, points)
    seen = visibility(surface, points, open_share)
    light = f32(guide.shading * picture.contrast @ FROM_OPPONENT.T)
    shaded = colour + T("AO", 2.0) * (open_share - seen @ open_share / seen.sum())[:, None] * light
    relief = f32(T("CURV", 1.0) * np.clip(convexity(points, 2 * pixel), -1, 0.5)[:, None] * light)

    centres = choose_centres(points, colour, _SPACING * pixel)
    position, normal = points.position[centres], points.normal[centres]
    if coarse:
        parents = tie(coarse.discs, points.position, points.normal, colour)
        shown, known = show(coarse.discs, parents, picture.strokes, points.footprint, coarse.shaded, T("SOFT", 0.3))
        target = to_opponent(shown[:, :3] + (shaded - known) * T("GAIN", 0.7) + relief)
        tangent, pose = inherit(coarse.discs, parents._make(values[centres] for values in parents), normal)
    else:
        target = to_opponent(shaded + relief)
        tangent, pose = flow(surface, position, normal, 3 * pixel), np.zeros((len(centres), 4), np.float32)
    spacing = _SPACING * pixel
    discs = Discs(
        position, normal, tangent, colour[centres], pose, grid_of(position, REACH * spacing), spacing, picture_size
    )
    ties = tie(discs, points.position, points.normal, colour)
    neighbours, members = ties._make(values[centres] for values in ties), members_of(ties, len(centres))

    def totals(values: Array) -> Array:  # (N, C) -> (D, C)
        return np.add.reduceat(values[members.point] * members.weight[:, None], members.starts[:-1])

    mass, importance, means = np.split(
        totals(np.column_stack([np.ones_like(seen), seen, colour, shaded])), [1, 2], axis=1
    )
    strictness = f32(np.minimum(mass[:, 0] / _SPACING**2 * 1.2, 1) * T("STRICT", 1) * guide.balance)
    blurred = picture.blurred(side)
    keys = keys_of(picture, blurred, 0.9 * _SPACING / side, min(60 * side, 12_000), 0.4 if coarse else 0.0, rng)
    extent = picture.strokes.width, picture.strokes.height
    for round in range(int(T("ROUNDS", 1) if coarse else T("ROUNDS0", 3))):
        if round:
            voted = to_opponent(show(discs, ties, picture.strokes, points.footprint, discs.guide, 1.0)[0][:, :3])
            target = (target + voted) / 2
        proposals = attend(keys, members, target, importance[:, 0], strictness, rng)
        if not coarse:
            discs.pose[:] = proposals
        if coarse or T("SETTLE0", 0):
            settle(discs, neighbours, members, target, blurred, extent, proposals, rng)
    return Level(discs, f32(means[:, :3] / mass), f32(means[:, 3:] / mass))
