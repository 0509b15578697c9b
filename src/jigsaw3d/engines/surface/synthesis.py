"""Patch synthesis on the surface, from coarse discs to fine ones."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array, f32
from ...colour import FROM_OPPONENT, to_opponent
from ...geometry.curvature import convexity, flow
from ...geometry.grid import grid_of
from ...geometry.layout import mirror_of
from ...geometry.occlusion import openness
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface
from ...progress import Progress
from .attention import Members, attend, keys_of, plain_queries, prices_for, queries_of
from .coherence import inherit, members_of, settle
from .detail import Detail
from .discs import REACH, Discs, Ties, choose_centres, show, tie
from .exemplar import Exemplar
from .guide import Guide, visibility
from .tuning import T

_SIDES = (32, 64, 128, 256)
"""The picture's resolution at each level, as the root of its area in pixels."""
_SPACING = 3.0
"""Between discs, in the level's pixels."""
_POINTS_PER_TEXEL, _MOST_POINTS = 0.12, 1_500_000


class Level(NamedTuple):
    discs: Discs
    guide: Array  # (D, 3) the mean guide colour in each disc
    shaded: Array  # (D, 3) the same, darkened by occlusion


class _Patchwork(NamedTuple):
    """A level before its discs have their poses."""

    side: int
    points: Points
    colour: Array  # (N, 3) sRGB: the guide
    shaded: Array  # (N, 3) darkened by occlusion
    relief: Array  # (N, 1) how far to go towards paper, on ridges of this scale, or below 0 towards ink
    seen: Array  # (N,)
    centres: Array  # (D,) points
    discs: Discs


class Synthesis:
    def __init__(
        self, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float, rng: np.random.Generator
    ) -> None:
        self._surface, self._exemplar, self._guide, self._size, self._rng = surface, exemplar, guide, picture_size, rng
        self._heat = T("HEAT", 0.03) * exemplar.variance + 0.05
        self._detail = Detail(surface, exemplar, guide, picture_size)
        self._softness = 0.03 if exemplar.square else T("SOFT", 0.3)

    def run(self, texture_size: int, progress: Progress) -> Level:
        """Down to the finest level that textures of this size can show."""
        budget = min(_POINTS_PER_TEXEL * texture_size**2, _MOST_POINTS)
        finer = [
            side
            for side in _SIDES[1 : int(T("SQL", 2) if self._exemplar.square else T("NL", 4))]
            if self._surface.painted_area * (side / self._size) ** 2 <= budget
        ]
        progress("paint", 0.0)
        level = self._lay_out(self._patchwork(_SIDES[0]))
        for side in finer:
            progress("paint", (side / finer[-1]) ** 2 / 3)
            level = self._refine(level, self._patchwork(side))
        return level

    def _patchwork(self, side: int) -> _Patchwork:
        surface, pixel = self._surface, self._size / side
        points = sample(surface, min(pixel, np.sqrt(surface.painted_area / 400)), self._rng)
        points = points.take(grid_of(points.position, 3 * pixel).order)
        colour, open_share = self._guide.colour(points), openness(surface, points)
        light = f32(self._guide.shading * self._exemplar.contrast @ FROM_OPPONENT.T)
        shaded = colour + f32(T("AO", 2.0) * np.clip(open_share - 0.85, -0.6, 0.1))[:, None] * light
        bend = convexity(points, 2 * pixel) * np.float32(self._guide.shading * T("CURV", 0.8))
        relief = (np.clip(bend + 0.03, -0.8, 0) + T("RIDGE", 0.4) * np.clip(bend - 0.1, 0, 0.6))[:, None]
        centres = choose_centres(points, colour, _SPACING * pixel)
        position, normal = points.position[centres], points.normal[centres]
        grid, pose = grid_of(position, REACH * _SPACING * pixel), np.zeros((len(centres), 4), np.float32)
        discs = Discs(
            position,
            normal,
            np.zeros_like(normal),
            colour[centres],
            pose,
            grid,
            _SPACING * pixel,
            self._size,
            0.7 * _SPACING * pixel * self._exemplar.square * T("SNAP", 1),
        )
        points.footprint[:] = pixel
        return _Patchwork(side, points, colour, shaded, relief, visibility(surface, points, open_share), centres, discs)

    def _lay_out(self, work: _Patchwork) -> Level:
        """The coarsest level shares the picture out. Its discs vote, and ask again for what they then agree on."""
        discs, exemplar, guide = work.discs, self._exemplar, self._guide
        discs.tangent[:] = flow(self._surface, discs.position, discs.normal, discs.spacing)
        ties, members, mean, fullness, importance = _tie_up(work)
        keys = keys_of(exemplar, work.side, 0.9 * _SPACING / work.side, 0.0)
        busy, lined = self._detail.at(work.points.position)
        target = self._modelled(work, work.shaded)
        target += (T("LIGHTEN", 0.7) * exemplar.linework * guide.lift * lined)[:, None] * (
            exemplar.paper - target
        )  # so that the lines show
        plainness = f32(mean @ (1 - busy)).clip(0.05)[:, None]
        queries = queries_of(members, target, keys.radius) / plainness ** T("PLAIN", 1.5)
        if guide.demand is None:
            prices = prices_for(keys, queries, importance, guide.slack, self._heat)
        else:
            colours, shares = guide.demand
            shades = (colours[:, None] + np.linspace(-0.5, 0.3, 5)[:, None] * exemplar.contrast).reshape(-1, 3)
            prices = prices_for(keys, plain_queries(shades), np.repeat(shares, 5), guide.slack, self._heat)
        discs.pose[:] = attend(keys, queries, prices, self._heat, self._rng)
        if T("MIRROR", 1) and (mirror := mirror_of(self._surface)) is not None:
            twins = tie(discs, discs.position * mirror, discs.normal * mirror, discs.guide)
            follows = (discs.position @ (1 - mirror) < -0.5 * discs.spacing) & (twins.weight[:, 0] > 0.3)
            discs.pose[follows] = discs.pose[twins.disc[follows, 0]]
        for _ in range(int(T("ROUNDS0", 1))):
            voted = show(discs, ties, exemplar.strokes, work.points.footprint, discs.guide, self._softness)[0]
            target = to_opponent(voted[:, :3])
            self._match(work, ties, members, target, 0.0)
        return self._level(work, mean, fullness, target)

    def _refine(self, coarse: Level, work: _Patchwork) -> Level:
        """Finer discs aim for what the coarse ones show, plus the detail of the guide that those were too large for."""
        points, discs = work.points, work.discs
        parents = tie(coarse.discs, points.position, points.normal, work.colour)
        shown, known = show(
            coarse.discs, parents, self._exemplar.strokes, points.footprint, coarse.shaded, self._softness
        )
        gain = np.where(parents.weight[:, :1] > 0, np.float32(T("GAIN", 0.7)), np.float32(1))
        target = self._modelled(work, shown[:, :3] + gain * (work.shaded - known))
        discs.tangent[:], discs.pose[:] = inherit(coarse.discs, parents.take(work.centres), discs.normal)
        ties, members, mean, fullness, _ = _tie_up(work)
        self._match(work, ties, members, target, 0.4)
        return self._level(work, mean, fullness, target)

    def _modelled(self, work: _Patchwork, colour: Array) -> Array:  # (N, 3) sRGB -> (N, 3) opponent
        colour = to_opponent(colour)
        return colour + np.abs(work.relief) * (
            np.where(work.relief > 0, self._exemplar.paper, self._exemplar.ink) - colour
        )

    def _level(self, work: _Patchwork, mean: csr_array, fullness: Array, target: Array) -> Level:
        """A disc that is cut short lies on or by a marking. If it strays from the guide, finer ones are drawn back."""
        shaded = mean @ work.shaded
        hold = (
            self._detail.at(work.discs.position)[0]
            * np.clip(T("HOLDF", 1.5) - fullness, 0.3, 1)
            * min(self._guide.hold, 1)
        )[:, None]
        return Level(
            work.discs, f32(mean @ work.colour), f32(shaded + hold * (mean @ target @ FROM_OPPONENT.T - shaded))
        )

    def _match(self, work: _Patchwork, ties: Ties, members: Members, target: Array, free: float) -> None:
        keys = keys_of(self._exemplar, work.side, 0.9 * _SPACING / work.side, free)
        proposals = attend(keys, queries_of(members, target, keys.radius), np.zeros(1, np.float32), 0.0, self._rng)
        extent = self._exemplar.strokes.width, self._exemplar.strokes.height
        settle(work.discs, ties.take(work.centres), members, target, keys.blurred, extent, proposals, self._rng)


def _tie_up(work: _Patchwork) -> tuple[Ties, Members, csr_array, Array, Array]:  # ..., (D,), (D,)
    """Also how full each disc is against a whole one, and its share of what is seen."""
    ties = tie(work.discs, work.points.position, work.points.normal, work.colour)
    members = members_of(ties, len(work.centres))
    gather = csr_array((members.weight, members.point, members.starts), (len(work.centres), len(work.seen)))
    mass = gather.sum(axis=1) + 1e-9
    mean = csr_array(
        (members.weight / np.repeat(mass, np.diff(members.starts)), members.point, members.starts), gather.shape
    )
    return ties, members, mean, f32(mass / _SPACING**2), gather @ work.seen
