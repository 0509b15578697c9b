"""The search for each point's nearest discs, in position, normal and guide colour together."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32
from ...core.compiled import inlined, kernel, single, unsigned
from ...core.vectors import Vector, inner, row, scaled, squared_distance
from ...geometry.grid import Grid, cell_of, gather
from ...geometry.surface import Points
from .discs import COLOUR, REACH, TURN, Discs

LAYERS = 3
_ELONGATION = 3.0
"""How much more a squared distance counts across a disc's strokes than along them."""
_MAX_NEAR = 1024
_NUMBER_BITS = _MAX_NEAR - 1
_OFF_THE_CUTS = 0.0013
"""Shifts the lattice of square patches, so that no flat face lies in one of its planes."""
_RUN, _RUN_RADIUS = 128, 0.4
"""Consecutive points are searched together: up to this many, within this share of a disc's reach from the first."""
_POSITION, _NORMAL, _GUIDE, _TANGENT, _BASE = range(0, 15, 3)
"""Where each vector starts among a disc's features. A point has the first three."""
_POINT_FEATURES = _TANGENT


class Nearest(NamedTuple):
    disc: Array  # (layers, N), the nearest first
    score: Array  # (layers, N): 1 at the disc's centre, and 0 out of its reach
    base: Array  # (3, N) sRGB: the mean of the discs' base colours, weighted by their squared scores


class DiscSearch:
    def __init__(self, discs: Discs) -> None:
        self.discs, self._reach = discs, REACH * discs.spacing
        own = self._features(discs.position, discs.normal, discs.guide)
        self._table = f32(np.hstack([own.T, discs.tangent, discs.base]))  # (D, 15)

    def nearest(self, points: Points, guide: Array) -> Nearest:  # guide (N, 3)
        discs, position, count = self.discs, points.position, len(guide)
        if discs.squareness:
            pitch, shifted = discs.spacing / 2, position + _OFF_THE_CUTS
            position = f32(position + discs.squareness * ((np.floor(shifted / pitch) + 0.5) * pitch - shifted))
        features, elongation = (
            self._features(position, points.normal, guide),
            (_ELONGATION - 1) * (1 - discs.squareness),
        )
        disc, ranks = np.empty((2, LAYERS, count), np.int32)
        base = np.empty((3, count), np.float32)
        _search(discs.grid, self._table, self._reach, elongation, position, features, disc, ranks, base)
        return Nearest(disc, ranks.view(np.float32), base)

    def _features(self, position: Array, normal: Array, guide: Array) -> Array:  # (N, 3) each -> (9, N)
        """Scaled so that the metric is a plain distance."""
        features = np.empty((3, 3, len(guide)), np.float32)
        scales = 1 / self._reach, TURN**0.5, COLOUR**0.5
        for values, scale, own in zip((position, normal, guide), scales, features, strict=True):
            np.multiply(values.T, np.float32(scale), out=own)
        return features.reshape(_POINT_FEATURES, -1)


@kernel
def _search(
    grid: Grid,
    table: Array,
    reach: float,
    elongation: float,
    position: Array,
    features: Array,
    disc: Array,
    score_bits: Array,
    base: Array,
) -> None:
    """Run by run, the discs that reach it are scored at all its points."""
    run, sums = np.empty((_POINT_FEATURES, _RUN), np.float32), np.empty((4, _RUN), np.float32)
    ranks, found = np.empty((LAYERS, _RUN), np.int32), np.empty(len(table) + 1, np.int32)
    count, cell, start = 0, -1, 0
    while start < len(position):
        if cell_of(grid, row(position, start)) != cell:
            cell, found[0] = cell_of(grid, row(position, start)), 0
            count = min(gather(grid, cell, found), _MAX_NEAR)
        length, middle, radius = _run_from(grid, position, start, _RUN_RADIUS * reach)
        whole = _load_run(features, start, length, run, sums, ranks)
        for number in range(count):
            if squared_distance(row(table, found[number]), scaled(1 / reach, middle)) < (1 + radius / reach) ** 2:
                _score_run(table[found[number]], number, elongation, run, whole, sums, ranks)
        for c in range(3):
            for k in range(length):
                i = unsigned(start + k)
                disc[c, i], score_bits[c, i] = found[ranks[c, k] & _NUMBER_BITS], ranks[c, k] & ~_NUMBER_BITS
                base[c, i] = sums[c, k] / (sums[3, k] + single(1e-20))
        start += length


@inlined
def _run_from(grid: Grid, position: Array, start: int, extent: float) -> tuple[int, Vector, float]:
    """How many points lie in the first's cell and within `extent` of it; and a ball that holds them."""
    first, stop, end = row(position, start), start + 1, min(start + _RUN, len(position))
    while stop < end and squared_distance(row(position, stop), first) < extent * extent:
        if cell_of(grid, row(position, stop)) != cell_of(grid, first):
            break
        stop += 1
    middle, furthest = row(position, (start + stop) >> 1), 0.0
    for i in range(start, stop):
        furthest = max(furthest, squared_distance(row(position, i), middle))
    return stop - start, middle, math.sqrt(furthest)


@inlined
def _load_run(features: Array, start: int, length: int, run: Array, sums: Array, ranks: Array) -> int:
    """Copy its features, and clear its results. Returns its length, filled up to whole vectors."""
    whole = (length + 7) & ~7
    for c in range(_POINT_FEATURES):
        for k in range(length):
            run[c, k] = features[c, unsigned(start + k)]
        for k in range(length, whole):
            run[c, k] = 0
    for k in range(whole):
        sums[0, k] = sums[1, k] = sums[2, k] = sums[3, k] = ranks[0, k] = ranks[1, k] = ranks[2, k] = 0
    return whole


@inlined
def _offset(disc: Array, run: Array, first: int, k: int) -> Vector:
    return disc[first] - run[first, k], disc[first + 1] - run[first + 1, k], disc[first + 2] - run[first + 2, k]


@inlined
def _score_run(disc: Array, number: int, elongation: float, run: Array, count: int, sums: Array, ranks: Array) -> None:
    """Add a disc to each point's sums and top ranks. The loop has no branches, and compiles to vector instructions.

    Positive floats sort as their bits do, so with the disc's number in the low bits, a maximum finds it with its score.
    """
    one, across, along = single(1), single(4 + 4 * elongation), single(4 * elongation)
    for k in range(count):
        d, turn, tint = _offset(disc, run, _POSITION, k), _offset(disc, run, _NORMAL, k), _offset(disc, run, _GUIDE, k)
        ahead = inner(d, (disc[_TANGENT], disc[_TANGENT + 1], disc[_TANGENT + 2]))
        unlike = one + inner(turn, turn) + inner(tint, tint)
        score = max(one - inner(d, d), single(0)) / (
            (one + across * inner(d, d) - along * ahead * ahead) * unlike * unlike
        )
        for c in range(3):
            sums[c, k] += score * score * disc[_BASE + c]
        sums[3, k] += score * score
        rank = np.int32(np.float32(score).view(np.int32) & ~_NUMBER_BITS | number)
        for layer in range(LAYERS):
            ranks[layer, k], rank = max(ranks[layer, k], rank), min(ranks[layer, k], rank)
