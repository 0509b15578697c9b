"""Stitching charts together along their seams, as a paper model is unfolded: a chart is moved, never bent.

Points in the plane are complex numbers, and lengths are in texels.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, distinct_rows, i32
from ...core.clusters import components
from ...core.compiled import inlined, kernel
from .chart_overlap import Outlines, collides, squared_length

_ROUND_WASTES = (0.0, 0.03, 0.1, 0.25, 0.5, 0.75)
"""Round by round, how much one stitch may add to the charts' bounding boxes, in mean boxes."""
_MAX_WASTE = 0.08
"""The same for all stitches together, as a share of all the boxes."""
_MIN_HINGE = 0.08
"""The shortest edge that a chart may hang by, as a share of its width plus its height."""
_MAX_SCALING = 0.1
"""The logarithm of the most that a chart is scaled, in all, so that its edge matches its neighbour's."""
_MAX_EDGES = 2000
"""Of one chart's outlines. Testing for overlaps is quadratic in this."""
_PROBE_DEPTH = 0.5
"""How far inside its face a half-edge's probe lies."""
_MAX_WELD = 0.1
"""How far a vertex may move to close a seam, in heights of its faces."""


class _Charts(NamedTuple):
    first: Array  # (C,) half-edge
    last: Array  # (C,)
    edges: Array  # (C,) how many
    box: Array  # (C, 4) the least x and y, and the greatest
    scaling: Array  # (C,) as for `_MAX_SCALING`, so far


def stitched(plane: Array, vertex: Array, space: Array, chart: Array, gutter: float) -> tuple[Array, Array]:
    """The corners (F, 3) and the faces' chart numbers (F,), after stitching.

    The corners are given in the `plane` (F, 3), as welded `vertex` numbers (F, 3), and in `space` (F, 3, 3). The
    longest seams are closed first, where nothing then overlaps and the charts still pack about as tightly.
    """
    chart = np.unique(chart, return_inverse=True)[1]
    keys = np.column_stack([chart.repeat(3), vertex.ravel(), plane.real.ravel(), plane.imag.ravel()])
    sample, corner = distinct_rows(keys)
    start = _outline(corner)
    start = start[np.argsort(chart[start // 3], kind="stable")]
    ends, owner = np.column_stack([start, _next_corner(start)]), i32(chart[start // 3])
    seams = _twins(vertex.ravel()[ends])
    if not len(seams) or len(np.unique(owner)) <= chart.max():  # the kernel needs an outline for every chart
        return plane, chart
    middle = plane.ravel()[ends].mean(axis=1)
    inwards = plane.mean(axis=1)[start // 3] - middle
    before = np.column_stack([plane.ravel()[ends], middle + inwards / np.maximum(np.abs(inwards) / _PROBE_DEPTH, 1)])
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    last = np.append(first[1:], len(start)) - 1
    outlines = Outlines(before.copy(), space.reshape(-1, 3)[ends], owner.copy(), i32(np.arange(len(start)) + 1))
    outlines.following[last] = -1
    box = _boxes(before[:, 0], owner)
    charts = _Charts(i32(first), i32(last), i32(last - first + 1), box, np.zeros(len(first)))
    lengths, total = np.abs(before[:, 1] - before[:, 0]), (box[:, 2:] - box[:, :2] + gutter).prod(axis=1).sum()
    seams = i32(seams[np.argsort(-lengths[seams[:, 0]], kind="stable")])
    wastes, max_side = (
        np.array(_ROUND_WASTES) * total / len(first),
        max(total**0.5, (box[:, 2:] - box[:, :2]).max() + gutter),
    )
    _stitch(outlines, charts, seams, wastes, _MAX_WASTE * total, max_side, gutter, np.empty((_MAX_EDGES, 3), complex))
    longest = np.lexsort([lengths, owner])[last]  # each chart's faces follow its longest half-edge
    old, new = before[longest], outlines.plane[longest]
    turn = np.divide(
        new[:, 1] - new[:, 0], old[:, 1] - old[:, 0], np.ones(len(old), complex), where=lengths[longest] > 0
    )
    plane = new[chart, :1] + turn[chart, None] * (plane - old[chart, :1])
    closed = seams[outlines.chart[seams[:, 0]] == outlines.chart[seams[:, 1]]]
    pairs = np.stack([corner[ends[closed[:, 0]]], corner[ends[closed[:, 1], ::-1]]], axis=2)
    return _welded(plane, corner, sample, pairs), outlines.chart[first][chart]


def _boxes(points: Array, chart: Array) -> Array:  # (N,) complex, (N,) from 0 to C - 1 -> (C, 4) as in `_Charts`
    order = np.argsort(chart, kind="stable")
    xy, starts = np.column_stack([points.real, points.imag])[order], np.flatnonzero(np.diff(chart[order], prepend=-1))
    return np.hstack([np.minimum.reduceat(xy, starts), np.maximum.reduceat(xy, starts)])


def _next_corner(corners: Array) -> Array:
    return corners - corners % 3 + (corners + 1) % 3


def _outline(corner: Array) -> Array:  # (3F,) vertex numbers -> (E,)
    """The corners at which a half-edge starts that has no twin."""
    everywhere = np.arange(len(corner))
    return np.delete(everywhere, _twins(np.column_stack([corner, corner[_next_corner(everywhere)]])).ravel())


def _twins(ends: Array) -> Array:  # (E, 2) vertex numbers -> (S, 2) rows
    """The pairs of half-edges that join the same vertices in opposite directions, where no third does."""
    keys = ends.min(axis=1).astype(np.int64) << 32 | ends.max(axis=1)
    order = np.argsort(keys, kind="stable")
    same = np.r_[False, np.diff(keys[order]) == 0, False]
    at = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    pairs = np.column_stack([order[at], order[at + 1]])
    return pairs[ends[pairs[:, 0], 0] != ends[pairs[:, 1], 0]]


def _welded(plane: Array, corner: Array, sample: Array, pairs: Array) -> Array:  # (F, 3), (3F,), (V,), (S, 2, 2)
    """The corners, with the seams closed whose two sides lie together. `sample` is a corner of each vertex."""
    sides, points = plane - np.roll(plane, 1, axis=1), plane.ravel()[sample]
    heights = np.abs((sides[:, 0].conj() * sides[:, 1]).imag) / np.maximum(np.abs(sides).max(axis=1), 1e-30)
    slack = np.full(len(sample), np.inf)
    np.minimum.at(slack, corner, _MAX_WELD * heights.repeat(3) + 1e-6)
    together = np.abs(points[pairs[..., 0]] - points[pairs[..., 1]]) <= slack[pairs].min(axis=2)
    label = components(pairs[together.all(axis=1)].reshape(-1, 2), len(sample))
    means = (np.bincount(label, points.real) + 1j * np.bincount(label, points.imag)) / np.bincount(label)
    return means[label[corner]].reshape(-1, 3)


@inlined
def _area(box: Array, chart: int, gutter: float) -> float:
    return (box[chart, 2] - box[chart, 0] + gutter) * (box[chart, 3] - box[chart, 1] + gutter)


@kernel
def _stitch(
    outlines: Outlines,
    charts: _Charts,
    seams: Array,
    wastes: Array,
    budget: float,
    max_side: float,
    gutter: float,
    moved: Array,
) -> None:
    """For each seam in turn, move the smaller of its charts onto the larger, if that is allowed.

    `wastes` and `budget` are the limits on wasted area, for each round and in all. `moved` is scratch space.
    No chart grows beyond `max_side`, about the side of the page, or all the others would have to shrink.
    """
    plane, box, blocked = outlines.plane, charts.box, np.zeros(len(seams), np.int32)
    for max_waste in wastes:
        for seam in range(len(seams)):
            e, f = seams[seam, 0], seams[seam, 1]
            if _area(box, outlines.chart[e], gutter) < _area(box, outlines.chart[f], gutter):
                e, f = f, e
            large, small = outlines.chart[e], outlines.chart[f]
            hinge, target = plane[f, 1] - plane[f, 0], plane[e, 0] - plane[e, 1]
            shortest = _MIN_HINGE * (box[small, 2] - box[small, 0] + box[small, 3] - box[small, 1])
            count = charts.edges[large] + charts.edges[small]
            if large == small or blocked[seam] or count > _MAX_EDGES:
                continue
            if min(squared_length(hinge), squared_length(target)) <= shortest * shortest:
                continue
            turn = target * hinge.conjugate() * (1 / squared_length(hinge))
            scaling = charts.scaling[small] + abs(math.log(squared_length(turn))) / 2
            if scaling > _MAX_SCALING:
                continue
            shift, h, k = plane[e, 1] - turn * plane[f, 0], charts.first[small], 0
            left, low, right, high = np.inf, np.inf, -np.inf, -np.inf
            while h >= 0:
                for c in range(3):
                    moved[k, c] = turn * plane[h, c] + shift
                x, y = moved[k, 0].real, moved[k, 0].imag
                left, low, right, high = min(left, x), min(low, y), max(right, x), max(high, y)
                h, k = outlines.following[h], k + 1
            own = left, low, right, high
            left, low = min(left, box[large, 0]), min(low, box[large, 1])
            right, high = max(right, box[large, 2]), max(high, box[large, 3])
            waste = (right - left + gutter) * (high - low + gutter) - _area(box, large, gutter)
            waste -= _area(box, small, gutter)
            if waste > min(max_waste, budget) or max(right - left, high - low) > max_side:
                continue
            if collides(outlines, charts.first[large], charts.first[small], moved[:k], own, gutter):
                blocked[seam] = 1
                continue
            budget, h, k = budget - waste, charts.first[small], 0
            while h >= 0:
                for c in range(3):
                    plane[h, c] = moved[k, c]
                outlines.chart[h] = large
                h, k = outlines.following[h], k + 1
            outlines.following[charts.last[large]] = charts.first[small]
            charts.last[large], charts.edges[large] = charts.last[small], count
            charts.scaling[large] = max(charts.scaling[large], scaling)
            box[large, 0], box[large, 1], box[large, 2], box[large, 3] = left, low, right, high
