"""The search for each point's nearest discs, in position, normal and guide colour together."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32
from ...core.compiled import inlined, kernel, signed, single, unsigned
from ...core.vectors import Vector, inner, row, scaled, squared_distance
from ...geometry.grid import ROW_PADDING, Grid, cell_of, gather
from ...geometry.surface import Points
from .discs import GUIDE_WEIGHT, NORMAL_WEIGHT, REACH, Discs

LAYERS = 3
_ELONGATION = 3.0
"""How much more a squared distance counts across a disc's strokes than along them."""
_MAX_NEAR = 1024
_INDEX_MASK = _MAX_NEAR - 1
"""The low bits of a sort key, which hold a candidate disc's index. The others hold its score."""
_LATTICE_OFFSET = 0.0013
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
        self._table = f32(np.hstack([own.T[:-ROW_PADDING], discs.tangent, discs.base]))  # (D, 15)

    def nearest(self, points: Points, guide: Array) -> Nearest:  # guide (N, 3)
        discs, position, count = self.discs, points.position, len(guide)
        if discs.squareness:
            pitch, shifted = discs.spacing / 2, position + _LATTICE_OFFSET
            position = f32(position + discs.squareness * ((np.floor(shifted / pitch) + 0.5) * pitch - shifted))
        features = self._features(position, points.normal, guide)
        elongation = (_ELONGATION - 1) * (1 - discs.squareness)
        disc, ranks = np.empty((2, LAYERS, count), np.int32)
        base = np.empty((3, count), np.float32)
        _search(discs.grid, self._table, self._reach, elongation, position, features, disc, ranks, base)
        return Nearest(disc, ranks.view(np.float32), base)

    def _features(self, position: Array, normal: Array, guide: Array) -> Array:  # (N, 3) each -> (9, N + padding)
        """Scaled so that the metric is a plain distance. The padding lets the last run be read in whole vectors."""
        features = np.zeros((3, 3, len(guide) + ROW_PADDING), np.float32)
        scales = 1 / self._reach, NORMAL_WEIGHT**0.5, GUIDE_WEIGHT**0.5
        for values, scale, own in zip((position, normal, guide), scales, features, strict=True):
            np.multiply(values.T, np.float32(scale), out=own[:, : len(guide)])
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
    sums, ranks = np.empty((4, _RUN), np.float32), np.empty((LAYERS, _RUN), np.int32)
    found, count, cell, start = np.empty(len(table) + 1, np.int32), 0, -1, signed(0)
    while start < len(position):
        if cell_of(grid, row(position, start)) != cell:
            cell, found[0] = cell_of(grid, row(position, start)), 0
            count = min(gather(grid, cell, found), _MAX_NEAR)
        length, middle, radius = _run_from(grid, position, start, _RUN_RADIUS * reach)
        whole = (length + 7) & ~7  # whole vectors
        for k in range(whole):
            sums[0, k] = sums[1, k] = sums[2, k] = sums[3, k] = ranks[0, k] = ranks[1, k] = ranks[2, k] = 0
        for number in range(count):
            if squared_distance(row(table, found[number]), scaled(1 / reach, middle)) < (1 + radius / reach) ** 2:
                _score_run(table[found[number]], number, elongation, features, start, whole, sums, ranks)
        for c in range(len(base)):
            for k in range(length):
                i = unsigned(start + k)
                disc[c, i], score_bits[c, i] = found[ranks[c, k] & _INDEX_MASK], ranks[c, k] & ~_INDEX_MASK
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
def _offset(disc: Array, features: Array, first: int, i: int) -> Vector:
    x, y, z = features[first, i], features[first + 1, i], features[first + 2, i]
    return disc[first] - x, disc[first + 1] - y, disc[first + 2] - z


@inlined
def _score_run(
    disc: Array, number: int, elongation: float, features: Array, start: int, count: int, sums: Array, ranks: Array
) -> None:
    """Add a disc to each point's sums and top ranks. The loop has no branches, and compiles to vector instructions.

    Positive floats sort as their bits do, so with the disc's number in the low bits, a maximum finds it with its score.
    """
    one, across, along = single(1), single(4 + 4 * elongation), single(4 * elongation)
    for k in range(count):
        i = unsigned(start + k)
        d, turn = _offset(disc, features, _POSITION, i), _offset(disc, features, _NORMAL, i)
        tint = _offset(disc, features, _GUIDE, i)
        ahead = inner(d, (disc[_TANGENT], disc[_TANGENT + 1], disc[_TANGENT + 2]))
        unlike = one + inner(turn, turn) + inner(tint, tint)
        score = max(one - inner(d, d), single(0)) / (
            (one + across * inner(d, d) - along * ahead * ahead) * unlike * unlike
        )
        for c in range(3):
            sums[c, k] += score * score * disc[_BASE + c]
        sums[3, k] += score * score
        rank = np.int32(np.float32(score).view(np.int32) & ~_INDEX_MASK | number)
        for layer in range(LAYERS):
            ranks[layer, k], rank = max(ranks[layer, k], rank), min(ranks[layer, k], rank)
