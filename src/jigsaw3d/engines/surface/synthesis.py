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
from .attention import Keys, attend, keys_of, queries_of
from .balance import Wants, share_out
from .coherence import inherit, settle
from .discs import Discs, show, tie
from .exemplar import Exemplar
from .guide import Guide
from .level import SPACING, Cover, Level
from .markings import Markings

_SIDES = (32, 64, 128, 256)
_WHOLE_BLOCKS = 12
"""The level at which a disc holds a block with its lines."""
_POINTS_PER_TEXEL, _MOST_POINTS = 0.1, 1_500_000


class Patchwork(NamedTuple):
    """A finished level."""

    discs: Discs
    guide: Array  # (D, 3) the mean of the paled guide in each disc
    given: Array  # (D, 3) how much of the shaded guide each disc has already supplied
    marked: Array  # (D,) from 0 to 1: how dense the markings are around each disc
    evening: Array  # (D,) how much white to add to each disc, so that carved places have an even tone


def sides_for(exemplar: Exemplar, area: float, texture_size: int) -> list[int]:
    """The levels for a surface that is `area` times as large as the picture: down to the finest the textures can show.

    Square patterns keep their large, clean cuts. A drawing starts from small pieces, as large ones would show things.
    """
    if exemplar.square:
        return [_WHOLE_BLOCKS, _SIDES[0]] if exemplar.blocks else [_SIDES[0]]
    budget = min(_POINTS_PER_TEXEL * texture_size**2, _MOST_POINTS)
    finer = [side for side in _SIDES[1:] if area * side**2 <= budget]
    return finer if finer and _is_drawing(exemplar) else [_SIDES[0], *finer]


def keys_at(exemplar: Exemplar, side: int) -> Keys:
    return keys_of(exemplar, side, 0.9 * SPACING / side, coarsest=side <= _SIDES[_is_drawing(exemplar)])


def _is_drawing(exemplar: Exemplar) -> bool:
    return exemplar.tones.starkness > 0.5


class Synthesis:
    def __init__(self, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float, seed: int) -> None:
        self._surface, self._exemplar, self._guide = surface, exemplar, guide
        self._size, self._seed = picture_size, seed
        self._rng = np.random.default_rng([seed, 1])
        self._markings = Markings(surface, guide, picture_size, float(keys_at(exemplar, _SIDES[0]).variance.mean()))
        self._softness = 0.03 if exemplar.square else 0.18

    def run(self, texture_size: int, progress: Progress) -> Patchwork:
        first, *finer = sides_for(self._exemplar, self._surface.painted_area / self._size**2, texture_size)
        progress("paint", 0.0)
        coarsest = self._level(first)  # this also fills the Surface's caches, before the threads ask for them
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
        unmarked = 1 - self._markings.at(level.points.position)[:, None]
        if self._guide.relief and not exemplar.blocks:
            unmarked *= 1 - self._guide.relief.creasing(level.points.position)[:, None]
        wants = Wants(
            queries=queries_of(cover.members, level.modelled(level.shaded, exemplar.tones), keys.radius),
            seen=(cover.mass * cover.mean(level.seen[:, None]))[:, 0],
            plain=cover.mean(unmarked * (1 - level.carved))[:, 0].clip(0.05),
        )
        discs.pose[:] = share_out(keys, wants, exemplar, self._guide, self._rng)
        if (mirror := mirror_of(self._surface)) is not None:  # the same patches left and right, though not mirrored
            twins = tie(discs, discs.position * mirror, discs.normal * mirror, discs.guide)
            follows = (discs.position @ (1 - mirror) < -0.5 * discs.spacing) & (twins.weight[:, 0] > 0.3)
            discs.pose[follows] = discs.pose[twins.disc[follows, 0]]
        voted = show(discs, cover.ties, exemplar.strokes, level.points.footprint, discs.guide, self._softness)[0]
        return self._match(level, cover, to_opponent(voted[:, :3]))

    def _refine(self, coarse: Patchwork, level: Level) -> Patchwork:
        """Finer discs aim for what the coarse ones show, plus the detail of the guide that those were too large for."""
        points, discs, strokes = level.points, level.discs, self._exemplar.strokes
        parents = tie(coarse.discs, points.position, points.normal, level.colour)
        shown, given = show(coarse.discs, parents, strokes, points.footprint, coarse.given, self._softness)
        gain = np.where(parents.weight[:, :1] > 0, np.float32(0.75), np.float32(1))
        colour = shown[:, :3] + gain * (level.shaded - given)
        colour += 0.15 * level.carved * (level.shaded - colour)
        discs.tangent[:], discs.pose[:] = inherit(coarse.discs, parents.take(level.centres), discs.normal)
        return self._match(level, Cover(level), level.modelled(colour, self._exemplar.tones))

    def _match(self, level: Level, cover: Cover, target: Array) -> Patchwork:
        keys, discs, strokes = keys_at(self._exemplar, level.side), level.discs, self._exemplar.strokes
        proposals = attend(keys, queries_of(cover.members, target, keys.radius))
        neighbours, extent = cover.ties.take(level.centres), (strokes.width, strokes.height)
        settle(discs, neighbours, cover.members, target, keys.blurred, extent, proposals, self._rng)
        # A disc that is cut short lies on or by a marking. If it strays from the guide, finer ones are drawn back.
        cut_short = np.clip(1.5 - cover.mass / SPACING**2, 0.3, 1)
        marked = self._markings.at(discs.position)
        hold = marked[:, None] * cut_short * min(self._guide.hold, 1)
        given = (1 - hold) * cover.mean(level.shaded) + hold * cover.mean(target) @ FROM_OPPONENT.T
        evening = np.zeros_like(level.carved)
        if self._guide.relief and not self._exemplar.square:
            shown = show(discs, cover.ties, strokes, level.points.footprint, discs.guide, self._softness)[0]
            evening = 0.9 * level.carved**2 * to_opponent(level.shaded - shown[:, :3])[:, :1] / 100
        return Patchwork(discs, cover.mean(level.paled), f32(given), f32(marked), f32(cover.mean(evening)[:, 0]))
