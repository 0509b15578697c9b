"""Reference attention (Jigsaw3D, Eq. 3) with image patches for features: discs are queries, patches are keys.

The attention is balanced, so that each kind of patch is used about as much as it occurs in the picture.
"""

import functools
from typing import NamedTuple

import numpy as np

from ...arrays import Array, dot, f32
from ...clusters import nearest_centre, refine_centres
from ...compiled import in_chunks, kernel
from .exemplar import Exemplar, resized
from .one_offs import one_offs

_SIDE = 5
"""Queries and keys are grids of this many cells across."""
_KINDS = 160
_WHOLE_THINGS = 64
"""Up to this level a patch is large enough to hold an eye."""
_PRICING_QUERIES = 1500


class Members(NamedTuple):
    """The sample points of each disc, disc by disc."""

    starts: Array  # (D + 1,)
    point: Array  # (M,)
    weight: Array  # (M,)
    offset: Array  # (M, 2)


class Keys(NamedTuple):
    pose: Array  # (P, 4), as a disc's
    features: Array  # (P, 4 × cells): each cell's colour, then each cell's squared length
    kinds: list[Array]
    """The keys in each cluster of like ones."""
    shares: Array  # (kinds,) of the picture
    means: Array  # (kinds, 4 × cells)
    blurred: Array  # (h, w, 4), from `Exemplar.blurred`
    radius: float


@functools.lru_cache(maxsize=16)
def keys_of(exemplar: Exemplar, side: int, radius: float, *, coarsest: bool) -> Keys:
    """Patches turned so that their strokes run along a disc's tangent. Finer ones mend seams, so some turn any way."""
    rng, count, blurred = np.random.default_rng(side), min(60 * side, 10_000), exemplar.blurred(side)
    if side <= _WHOLE_THINGS and not exemplar.square:
        blurred[..., 3] = np.maximum(blurred[..., 3], resized(one_offs(exemplar), blurred.shape) > 0.5)
    extent = np.array([exemplar.strokes.width, exemplar.strokes.height])
    inset = np.minimum(0.6 * radius, 0.3 * extent)
    places = inset + (extent - 2 * inset) * (np.arange(count)[:, None] * [0.7548777, 0.5698403] % 1)
    angle = exemplar.stroke_angles(places, radius) + np.pi * rng.integers(2, size=count)
    angle = np.where(rng.random(count) < 0.4 * (not coarsest), rng.uniform(0, 2 * np.pi, count), angle)
    if exemplar.square:
        angle = np.round(angle / (np.pi / 2)) * (np.pi / 2)
    steps = np.linspace(-radius, radius, _SIDE)
    cells = (places @ [1, 1j])[:, None] + np.exp(1j * angle)[:, None] * (steps + 1j * steps[:, None]).ravel()
    rows, columns = blurred.shape[:2]
    y = np.clip(cells.imag * (rows / extent[1]), 0, rows - 1).astype(np.int32)
    x = np.clip(cells.real * (columns / extent[0]), 0, columns - 1).astype(np.int32)
    patches = blurred.reshape(-1, 4).take(y * columns + x, axis=0)
    outside = patches[..., 3].mean(axis=1)
    usable = outside <= max(0.15, np.quantile(outside, 0.15))
    colours = patches[usable, :, :3]
    flat = colours.reshape(len(colours), -1)
    few = flat[:3000]
    kind = nearest_centre(flat, refine_centres(few, np.ones(len(few), np.float32), few[:_KINDS], 2)[0])
    kinds = np.split(np.argsort(kind, kind="stable"), np.flatnonzero(np.diff(np.sort(kind))) + 1)
    features = np.hstack([flat, dot(colours, colours)])
    pose = f32(np.column_stack([places, np.cos(angle), np.sin(angle)])[usable])
    cells = (pose[:, 1::-1] / extent[::-1] * exemplar.interest.shape).astype(int)
    interest = exemplar.interest[tuple(cells.T)]
    shares = np.array([interest[kind].sum() for kind in kinds]) / interest.sum()
    return Keys(
        pose, features, kinds, shares, np.stack([features[kind].mean(axis=0) for kind in kinds]), blurred, radius
    )


def queries_of(members: Members, target: Array, radius: float) -> Array:  # (N, 3) opponent -> (D, 4 × cells)
    """In the form whose product with a key is their mean squared distance, less a constant."""
    queries = np.zeros((len(members.starts) - 1, 4 * _SIDE**2), np.float32)
    in_chunks(lambda s: _splat(members, target, radius, s.start, queries[s]), len(queries), 4096)
    return queries


def plain_queries(colours: Array) -> Array:  # (D, 3) opponent -> (D, 4 × cells)
    """For whole discs of one colour."""
    steps = np.linspace(-1, 1, _SIDE)
    window = np.maximum(1 - (steps**2 + steps[:, None] ** 2).ravel() / 2.2, 0) ** 3
    window /= window.sum()
    weighted = (window[:, None] * colours[:, None]).reshape(len(colours), -1)
    return f32(np.hstack([-2 * weighted, np.broadcast_to(window, (len(colours), len(window)))]))


def busyness(keys: Keys) -> Array:  # (kinds,)
    """What each kind costs a disc of just the right plain colour: its own variance."""
    cells = _SIDE**2
    window = plain_queries(np.zeros((1, 3)))[0, 3 * cells :]
    colours = window @ keys.means[:, : 3 * cells].reshape(-1, cells, 3)
    return keys.means[:, 3 * cells :] @ window - dot(colours, colours)


def prices_for(keys: Keys, queries: Array, supply: Array, slack: float, heat: float) -> Array:  # -> (kinds,)
    """A cost for each kind under which it is used between 1 / `slack` and `slack`² times its share of the picture.

    This is Sinkhorn's scaling with bounds for targets, cooled in steps so that it converges in few rounds.
    """
    few = np.s_[:: len(queries) // _PRICING_QUERIES + 1]
    costs, supply = (queries[few] @ keys.means.T).astype(float), supply[few] / supply[few].sum()
    demand = np.log(keys.shares)
    prices = np.zeros(len(demand))
    for warmth in heat * np.array([27, 9, 3, 1]):
        priced = costs + prices
        plan = np.exp(np.maximum((priced.min(axis=1, keepdims=True) - priced) / warmth, -200))
        start = prices
        for _ in range(15):
            unpriced = np.log((supply / (plan @ np.exp((start - prices) / warmth))) @ plan) + start / warmth
            prices = warmth * (unpriced - np.clip(unpriced, demand - np.log(slack), demand + 2 * np.log(slack)))
    return f32(prices)


def attend(
    keys: Keys, queries: Array, prices: Array | float, heat: float, rng: np.random.Generator
) -> Array:  # (D, 4) poses
    """Each disc draws a kind from the softmax of its costs and `prices` (kinds,), then a key of that kind."""

    def drawn(costs: Array, heat: float) -> Array:
        return (costs - heat * rng.gumbel(size=costs.shape) if heat else costs).argmin(axis=1)

    chosen, pose = drawn(queries @ keys.means.T + prices, heat), np.empty((len(queries), 4), np.float32)
    for number, kind in enumerate(keys.kinds):
        asking = np.flatnonzero(chosen == number)
        pose[asking] = keys.pose[kind[drawn(queries[asking] @ keys.features[kind].T, 4 * heat)]]
    return pose


@kernel
def _splat(members: Members, target: Array, radius: float, first: int, queries: Array) -> None:
    """Cells with no points weigh nothing, so a disc that is cut short by a part's edge matches on what it has."""
    cells, middle = _SIDE**2, (_SIDE - 1) / 2
    for d in range(len(queries)):
        total = 1e-12
        for k in range(members.starts[first + d], members.starts[first + d + 1]):
            total += members.weight[k]
        for k in range(members.starts[first + d], members.starts[first + d + 1]):
            x, y = (members.offset[k, 0] / radius + 1) * middle, (members.offset[k, 1] / radius + 1) * middle
            column = int(min(x + 0.5, _SIDE - 1.0)) if x > 0 else 0
            cell = column + _SIDE * (int(min(y + 0.5, _SIDE - 1.0)) if y > 0 else 0)
            weight = members.weight[k] / total
            queries[d, 3 * cells + cell] += weight
            for c in range(3):
                queries[d, 3 * cell + c] -= 2 * weight * target[members.point[k], c]
