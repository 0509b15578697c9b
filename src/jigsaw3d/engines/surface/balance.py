"""Sharing the picture out among the coarsest discs, so that each patch is used about as much as it occurs.

Left to itself a disc takes the flattest patch of its colour, and the picture's lights, darks and accents are lost.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, f32
from ...compiled import in_chunks
from .attention import Keys, plain_queries
from .exemplar import Exemplar
from .guide import Guide

_COOLING = np.array([243, 81, 27, 9, 3, 1])
_ROUNDS = 12
_MOST_QUERIES = 400


class Wants(NamedTuple):
    """What each disc asks for."""

    queries: Array  # (D, 4 × cells)
    seen: Array  # (D,) its visible area
    plain: Array  # (D,) 1 where the asset has no detail of its own, towards 0 where it has much


def share_out(keys: Keys, wants: Wants, exemplar: Exemplar, guide: Guide, rng: np.random.Generator) -> Array:  # (D, 4)
    """Each disc's pose, drawn from the softmax of its costs and the patches' prices."""
    # Where the asset has detail of its own, a disc cares more for its guide, and leaves accents to plainer places.
    queries, features, plain = wants.queries / wants.plain[:, None] ** 1.3, keys.features, wants.plain
    if guide.demand is None:
        heat, few = 0.012 * exemplar.variance + 0.05, np.s_[:: len(queries) // _MOST_QUERIES + 1]
        shares, heats = _shares(keys, wants, exemplar), np.full_like(plain, heat)
        prices = prices_for(queries[few] @ features.T, (wants.seen * plain**0.2)[few], shares, guide.slack, heat)
    else:
        heat, (colours, areas) = 0.1 * exemplar.variance + 0.05, guide.demand
        shades = (colours[:, None] + np.linspace(-0.5, 0.3, 5)[:, None] * exemplar.tones.contrast).reshape(-1, 3)
        prices = prices_for(plain_queries(shades) @ features.T, np.repeat(areas, 5), keys.interest, guide.slack, heat)
        prices = np.maximum(prices, -0.15 * exemplar.variance - 0.75 * keys.variance)  # never into another's paint
        heats = heat / plain**0.8  # or discs that care much would all take one patch, which repeats like a tile
    luck = 0.9999 * rng.random((len(queries), 1))

    def drawn(part: slice) -> Array:
        odds = chances(queries[part] @ features.T + prices, heats[part, None])
        return (odds.cumsum(axis=1) < luck[part]).sum(axis=1)

    return keys.pose[np.concatenate(in_chunks(drawn, len(queries), 1024))]


def _shares(keys: Keys, wants: Wants, exemplar: Exemplar) -> Array:  # (P,)
    """The shape adds edges of its own, so the more detail it has, the fewer busy patches it takes."""
    busy, detail = np.sqrt(keys.variance), 1 - np.average(wants.plain, weights=wants.seen)
    restraint = 0.4 + 2.5 * detail + 2 * exemplar.blocks
    return keys.interest * np.exp(-restraint * np.minimum(busy / (busy.mean() + 1), 1.1))


def prices_for(costs: Array, supply: Array, shares: Array, slack: float, heat: float) -> Array:  # (D, P), (D,), (P,)
    """A price for each patch under which it is used between 1 / `slack` and `slack`² times its share.

    This is Sinkhorn's scaling with bounds for targets, cooled in steps so that it converges in few rounds.
    """
    supply, demand = f32(supply / supply.sum()), np.log(shares / shares.sum())
    prices = np.zeros(len(demand))
    for warmth in heat * _COOLING:
        plan, start = chances(costs + f32(prices), warmth), prices
        for _ in range(_ROUNDS):
            scale = f32(np.exp(np.clip((start - prices) / warmth, -30, 30)))
            unpriced = np.log((supply / (plan @ scale)) @ plan, dtype=float) + start / warmth
            prices = warmth * (unpriced - np.clip(unpriced, demand - np.log(slack), demand + 2 * np.log(slack)))
    return f32(prices)


def chances(costs: Array, heat: Array | float) -> Array:  # (D, P), (D, 1) -> (D, P)
    weights = np.exp(np.maximum((costs.min(axis=1, keepdims=True) - costs) / f32(heat), -30))
    return weights / weights.sum(axis=1, keepdims=True)
