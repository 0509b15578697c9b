"""Reference attention (Jigsaw3D, Eq. 3) with image patches for features: discs are queries, patches are keys.

The attention is balanced, so that each kind of patch is used about as much as it occurs in the picture.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, dot, f32
from ...clusters import nearest_centre, refine_centres
from ...compiled import in_chunks, in_parallel, kernel
from .picture import Picture

_SIDE = 5
"""Queries and keys are grids of this many cells across."""
_KINDS = 160
_PRICING_QUERIES = 3000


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
    radius: float


def keys_of(picture: Picture, blurred: Array, radius: float, count: int, free: float, rng: np.random.Generator) -> Keys:
    """Patches turned so that their strokes run along a disc's tangent; a share of them, `free`, turned any way."""
    extent = np.array([picture.strokes.width, picture.strokes.height])
    inset = np.minimum(0.7 * radius, 0.3 * extent)
    places = inset + (extent - 2 * inset) * ((np.arange(count)[:, None] * [0.7548777, 0.5698403] + rng.random(2)) % 1)
    angle = picture.stroke_angles(places, radius) + np.pi * rng.integers(2, size=count)
    angle = np.where(rng.random(count) < free, rng.uniform(0, 2 * np.pi, count), angle)
    if picture.square:
        angle = np.round(angle / (np.pi / 2)) * (np.pi / 2)
    steps = np.linspace(-radius, radius, _SIDE)
    cells = (places @ [1, 1j])[:, None] + np.exp(1j * angle)[:, None] * (steps + 1j * steps[:, None]).ravel()
    rows, columns = blurred.shape[:2]
    y = np.clip(cells.imag * (rows / extent[1]), 0, rows - 1).astype(np.int32)
    x = np.clip(cells.real * (columns / extent[0]), 0, columns - 1).astype(np.int32)
    patches = blurred.reshape(-1, 4).take(y * columns + x, axis=0)
    outside = patches[..., 3].mean(axis=1)
    usable = outside <= max(0.15, np.quantile(outside, 0.1))
    colours = patches[usable, :, :3]
    flat = colours.reshape(len(colours), -1)
    few = flat[:4000]
    centres = refine_centres(few, np.ones(len(few), np.float32), few[:_KINDS], 2)[0]
    kind = nearest_centre(flat, centres)
    kinds = np.split(np.argsort(kind, kind="stable"), np.flatnonzero(np.diff(np.sort(kind))) + 1)
    pose = f32(np.column_stack([places, np.cos(angle), np.sin(angle)])[usable])
    return Keys(pose, np.hstack([flat, dot(colours, colours)]), kinds, radius)


def attend(
    keys: Keys,
    members: Members,
    target: Array,  # (N, 3) opponent
    importance: Array,  # (D,) each disc's share of what is seen
    strictness: Array,  # (D,) how far each disc yields to the balance, from 0 to 1
    rng: np.random.Generator,
) -> Array:  # (D, 4) poses
    """The best key for each disc, within the kind that suits it best once kinds are priced by demand."""
    count = len(importance)
    queries = np.zeros((count, 4 * _SIDE**2), np.float32)
    in_chunks(lambda s: _splat(members, target, keys.radius, s.start, queries[s]), count, 4096)
    costs = queries @ np.stack([keys.features[kind].mean(axis=0) for kind in keys.kinds]).T
    costs -= costs.min(axis=1, keepdims=True)
    temperature = 0.02 * float(np.median(costs[:: count // 500 + 1])) + 1e-3
    # Like queries would all take the same kind; fixed noise lets prices share them out.
    costs -= np.float32(temperature) * rng.standard_exponential(costs.shape, np.float32)
    few = np.s_[:: count // _PRICING_QUERIES + 1]
    prices = _prices(costs[few], importance[few], f32([len(kind) for kind in keys.kinds]), temperature)
    chosen = (costs + strictness[:, None] * prices).argmin(axis=1)
    pose = np.empty((count, 4), np.float32)

    def within(number: int) -> None:
        kind, asking = keys.kinds[number], np.flatnonzero(chosen == number)
        pose[asking] = keys.pose[kind[(queries[asking] @ keys.features[kind].T).argmin(axis=1)]]

    in_parallel(within, range(len(keys.kinds)))
    return pose


def _prices(costs: Array, supply: Array, demand: Array, temperature: float) -> Array:  # (D, K), (D,), (K,) -> (K,)
    """Sinkhorn's scaling, cooled in steps so that it converges in few rounds."""
    supply, demand = f32(supply / supply.sum()), demand / demand.sum()
    prices = np.zeros(len(demand), np.float32)
    for heat in np.float32(temperature) * f32([27, 9, 3, 1, 0.4]):
        priced = costs + prices
        plan = np.exp(np.maximum((priced.min(axis=1, keepdims=True) - priced) / heat, -25))
        scale = np.ones_like(prices)
        for _ in range(12):
            scale = demand / ((supply / (plan @ scale)) @ plan)
        prices -= heat * np.log(scale)
    return prices - prices.min()


@kernel
def _splat(members: Members, target: Array, radius: float, first: int, queries: Array) -> None:
    """Each disc's colours on the grid, in the form whose product with a key is their weighted squared distance.

    Cells with no points weigh nothing, so a disc that is cut short by the edge of a part matches on what it has.
    """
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
