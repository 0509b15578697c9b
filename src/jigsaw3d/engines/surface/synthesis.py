"""Patch synthesis on the surface, from coarse discs to fine ones."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32
from ...colour import FROM_OPPONENT, to_opponent
from ...compiled import in_parallel, meanwhile
from ...geometry.curvature import flow
from ...geometry.layout import mirror_of
from ...geometry.surface import Surface
from ...progress import Progress
from .attention import Keys, attend, busyness, keys_of, plain_queries, prices_for, queries_of
from .coherence import inherit, settle
from .discs import Discs, show, tie
from .exemplar import Exemplar
from .guide import Guide
from .level import SPACING, Cover, Level
from .markings import Markings

SIDES = (32, 64, 128, 256)
_POINTS_PER_TEXEL, _MOST_POINTS = 0.1, 1_500_000


class Patchwork(NamedTuple):
    """A finished level."""

    discs: Discs
    guide: Array  # (D, 3) the mean guide colour in each disc
    given: Array  # (D, 3) how much of the shaded guide each disc has already supplied
    marked: Array  # (D,) from 0 to 1: how dense the markings are around each disc


def keys_at(exemplar: Exemplar, side: int) -> Keys:
    return keys_of(exemplar, side, 0.9 * SPACING / side, coarsest=side == SIDES[0])


class Synthesis:
    def __init__(self, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float, seed: int) -> None:
        self._surface, self._exemplar, self._guide, self._size, self._seed = (
            surface,
            exemplar,
            guide,
            picture_size,
            seed,
        )
        self._rng = np.random.default_rng([seed, 1])
        self._markings = Markings(surface, exemplar, guide, picture_size)
        self._softness = 0.03 if exemplar.square else 0.18

    def run(self, texture_size: int, progress: Progress) -> Patchwork:
        """Down to the finest level that the textures can show. Square patterns keep their large, clean cuts."""
        budget = 0 if self._exemplar.square else min(_POINTS_PER_TEXEL * texture_size**2, _MOST_POINTS)
        finer = [side for side in SIDES[1:] if self._surface.painted_area * (side / self._size) ** 2 <= budget]
        progress("paint", 0.0)
        coarsest = self._level(SIDES[0])  # this also fills the Surface's caches, before the threads ask for them
        # Levels do not depend on each other until their poses are chosen.
        with meanwhile(lambda: in_parallel(self._level, finer[::-1])) as levels:
            patchwork = self._lay_out(coarsest)
        for level in levels.result()[::-1]:
            progress("paint", 0.4 + 0.2 * (level.side / finer[-1]) ** 2)
            patchwork = self._refine(patchwork, level)
        return patchwork

    def _level(self, side: int) -> Level:
        return Level.of(self._surface, self._exemplar, self._guide, self._size, side, self._seed)

    def _lay_out(self, level: Level) -> Patchwork:
        """The coarsest level shares the picture out. Then its discs vote, and ask again for what they agree on."""
        discs, exemplar, keys = level.discs, self._exemplar, keys_at(self._exemplar, level.side)
        discs.tangent[:] = flow(self._surface, discs.position, discs.normal, discs.spacing)
        cover = Cover(level)
        # Where the asset has detail of its own, a disc cares more for its guide, and leaves accents to plainer places.
        plain = cover.mean((1 - self._markings.at(level.points.position)[:, None]) * (1 - level.carved)).clip(0.05)
        queries = queries_of(cover.members, level.modelled(level.shaded, exemplar), keys.radius) / plain**1.5
        heat = 0.03 * exemplar.variance + 0.05
        prices = self._prices(keys, queries, (cover.mass * cover.mean(level.seen[:, None]))[:, 0], heat)
        discs.pose[:] = attend(keys, queries, prices, heat, self._rng)
        if (mirror := mirror_of(self._surface)) is not None:  # the same patches left and right, though not mirrored
            twins = tie(discs, discs.position * mirror, discs.normal * mirror, discs.guide)
            follows = (discs.position @ (1 - mirror) < -0.5 * discs.spacing) & (twins.weight[:, 0] > 0.3)
            discs.pose[follows] = discs.pose[twins.disc[follows, 0]]
        voted = show(discs, cover.ties, exemplar.strokes, level.points.footprint, discs.guide, self._softness)[0]
        return self._match(level, cover, to_opponent(voted[:, :3]))

    def _prices(self, keys: Keys, queries: Array, seen: Array, heat: float) -> Array:
        guide, variance = self._guide, self._exemplar.variance
        if guide.demand is None:
            return prices_for(keys, queries, seen, guide.slack, heat)
        colours, shares = guide.demand
        shades = (colours[:, None] + np.linspace(-0.5, 0.3, 5)[:, None] * self._exemplar.contrast).reshape(-1, 3)
        prices = prices_for(keys, plain_queries(shades), np.repeat(shares, 5), guide.slack, heat)
        return prices.clip(-0.5 * variance - 0.7 * busyness(keys), 0.3 * variance)  # never into another's paint

    def _refine(self, coarse: Patchwork, level: Level) -> Patchwork:
        """Finer discs aim for what the coarse ones show, plus the detail of the guide that those were too large for."""
        points, discs, strokes = level.points, level.discs, self._exemplar.strokes
        parents = tie(coarse.discs, points.position, points.normal, level.colour)
        shown, given = show(coarse.discs, parents, strokes, points.footprint, coarse.given, self._softness)
        gain = np.where(parents.weight[:, :1] > 0, np.float32(0.7), np.float32(1))
        colour = shown[:, :3] + gain * (level.shaded - given)
        colour += 0.45 * level.carved * (level.shaded - colour)
        discs.tangent[:], discs.pose[:] = inherit(coarse.discs, parents.take(level.centres), discs.normal)
        return self._match(level, Cover(level), level.modelled(colour, self._exemplar))

    def _match(self, level: Level, cover: Cover, target: Array) -> Patchwork:
        keys, discs, strokes = keys_at(self._exemplar, level.side), level.discs, self._exemplar.strokes
        proposals = attend(keys, queries_of(cover.members, target, keys.radius), 0.0, 0.0, self._rng)
        neighbours, extent = cover.ties.take(level.centres), (strokes.width, strokes.height)
        settle(discs, neighbours, cover.members, target, keys.blurred, extent, proposals, self._rng)
        # A disc that is cut short lies on or by a marking. If it strays from the guide, finer ones are drawn back.
        cut_short = np.clip(1.5 - cover.mass / SPACING**2, 0.3, 1)
        marked = self._markings.at(discs.position)
        hold = marked[:, None] * cut_short * min(self._guide.hold, 1)
        given = (1 - hold) * cover.mean(level.shaded) + hold * cover.mean(target) @ FROM_OPPONENT.T
        return Patchwork(discs, cover.mean(level.colour), f32(given), f32(marked))
