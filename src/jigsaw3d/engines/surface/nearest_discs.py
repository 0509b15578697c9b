"""The search for each point's nearest discs, in position, normal and guide colour together."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, planes
from ...core.compiled import inlined, kernel, single, unsigned
from ...core.vectors import Vector, inner, minus, row, squared_distance
from ...geometry.grid import cell_of, gather
from ...geometry.surface import Points
from .discs import COLOUR, REACH, TURN, Discs

LAYERS = 3
_ELONGATION = 3.0
"""How much more a squared distance counts across a disc's strokes than along them."""
_MAX_NEAR = 1024
_RUN, _RUN_RADIUS = 128, 0.4
"""Consecutive points are searched together: up to this many, within this share of a disc's reach from the first."""
_POSITION, _NORMAL, _GUIDE, _BASE, _WEIGHT = range(0, 15, 3)
"""The rows of a run's table."""


class Nearest(NamedTuple):
    disc: Array  # (layers, N), the nearest first
    score: Array  # (layers, N): 1 at the disc's centre, and 0 out of its reach
    base: Array  # (3, N) sRGB: the mean of the discs' base colours, weighted by their squared scores


def nearest_discs(discs: Discs, points: Points, guide: Array) -> Nearest:  # guide (N, 3)
    position, shape = points.position, (LAYERS, len(guide))
    if discs.squareness:
        pitch, shifted = np.float32(discs.spacing / 2), position + np.float32(0.0013)  # keeps flat faces off the cuts
        position = position + np.float32(discs.squareness) * ((np.floor(shifted / pitch) + 0.5) * pitch - shifted)
    found = Nearest(np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty((3, len(guide)), np.float32))
    _search(discs, position, points.normal, planes(guide), *found)
    return found


@inlined
def _single_row(rows: Array, j: int, scale: float) -> Vector:
    return single(rows[j, 0] * scale), single(rows[j, 1] * scale), single(rows[j, 2] * scale)


@inlined
def _in_run(run: Array, first: int, i: int) -> Vector:
    return run[first, i], run[first + 1, i], run[first + 2, i]


@kernel
def _search(discs: Discs, position: Array, normal: Array, guide: Array, disc: Array, score: Array, base: Array) -> None:
    """The loop over a run has no branches, and compiles to vector instructions.

    Positive floats sort as their bits do, so with a disc's number in the low bits, a maximum finds it with its score.
    """
    run, ranks = np.empty((_WEIGHT + 1, _RUN), np.float32), np.empty((LAYERS, _RUN), np.int32)
    found, count, cell, start = np.empty(len(discs.position) + 1, np.int32), 0, -1, 0
    reach, one, low = REACH * discs.spacing, single(1), _MAX_NEAR - 1
    long = single(4 * (_ELONGATION - 1) * (1 - discs.squareness))
    narrow = single(4) + long
    while start < len(position):
        first, length = row(position, start), 0
        if cell_of(discs.grid, first) != cell:
            cell, found[0] = cell_of(discs.grid, first), 0
            count = min(gather(discs.grid, cell, found), _MAX_NEAR)
        least = most = first
        for i in range(start, min(start + _RUN, len(position))):
            p = row(position, i)
            if i > start and (
                squared_distance(p, first) > (_RUN_RADIUS * reach) ** 2 or cell_of(discs.grid, p) != cell
            ):
                break
            least = min(least[0], p[0]), min(least[1], p[1]), min(least[2], p[2])
            most = max(most[0], p[0]), max(most[1], p[1]), max(most[2], p[2])
            length += 1
        whole = (length + 7) & ~7
        for c in range(3):
            for k in range(whole):
                i = start + min(k, length - 1)
                run[_POSITION + c, k], run[_NORMAL + c, k] = position[i, c] / reach, normal[i, c] * TURN**0.5
                run[_GUIDE + c, k], run[_BASE + c, k], run[_WEIGHT, k], ranks[c, k] = (
                    guide[c, i] * COLOUR**0.5,
                    0,
                    1e-20,
                    0,
                )
        for number in range(count):
            j = found[number]
            x, y, z = row(discs.position, j)
            outside = (
                max(least[0] - x, x - most[0], 0.0),
                max(least[1] - y, y - most[1], 0.0),
                max(least[2] - z, z - most[2], 0.0),
            )
            if inner(outside, outside) >= reach**2:
                continue
            centre, facing = _single_row(discs.position, j, 1 / reach), _single_row(discs.normal, j, TURN**0.5)
            colour, tangent = _single_row(discs.guide, j, COLOUR**0.5), _single_row(discs.tangent, j, 1.0)
            red, green, blue = _single_row(discs.base, j, 1.0)
            for k in range(whole):
                d = minus(centre, _in_run(run, _POSITION, k))
                unlike = one + squared_distance(facing, _in_run(run, _NORMAL, k))
                unlike += squared_distance(colour, _in_run(run, _GUIDE, k))
                spread = one + narrow * inner(d, d) - long * inner(d, tangent) ** 2
                own = max(one - inner(d, d), single(0)) / (spread * unlike * unlike)
                run[_BASE, k] += own * own * red
                run[_BASE + 1, k] += own * own * green
                run[_BASE + 2, k] += own * own * blue
                run[_WEIGHT, k] += own * own
                rank = np.int32(np.float32(own).view(np.int32) & ~low | number)
                for layer in range(LAYERS):
                    ranks[layer, k], rank = max(ranks[layer, k], rank), min(ranks[layer, k], rank)
        for c in range(3):
            for k in range(length):
                i = unsigned(start + k)
                disc[c, i], base[c, i] = found[ranks[c, k] & low], run[_BASE + c, k] / run[_WEIGHT, k]
                score[c, i] = np.int32(ranks[c, k] & ~low).view(np.float32)
        start += length
