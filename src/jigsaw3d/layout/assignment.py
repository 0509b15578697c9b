"""Palette assignment: a colour from the picture's gamut for each region, by iterated conditional modes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import GOLDEN_ANGLE, Array, f32, length, unit
from ..core.clusters import squared_distances
from ..style.gamut import Gamut
from .survey import Regions, shade_distance

_RESTARTS, _SWEEPS = 6, 3
_MAX_CANDIDATES = 160
SHADES = 20.0
"""Regions that differ by less than this, in CIELAB, are shades of one colour, and stay so."""
_SEPARATION = 38.0
"""Regions that differed by more than this, in CIELAB, need differ by no more."""
_EXAGGERATION = 1.15
"""Of the other differences, since brushwork hides some of each."""
_PICTURE_TONE = 0.65
"""How far the asset's mean lightness moves to the picture's."""
_VIVID_CHROMA = 45
"""An old colour of this chroma would like the picture's most vivid, and is sure of its hue."""
_MIN_RISE = 0.6
"""The share of two regions' difference in lightness that should stay."""

# The weights of the costs. Those of one region: missing its preferred colour, leaving skin's, and leaving the gamut.
_TONE, _CHROMA, _SKIN, _BORROWING = 0.02, 0.4, 2.0, 1.4
# Those of two: merging with a neighbour or with any other, shades parting, and leaving the picture's colours unused.
_NEIGHBOURS, _STRANGERS, _SHADES, _COVERAGE = 2.0, 0.5, 0.6, 0.5


class Preferences(NamedTuple):
    colours: Array  # (K, 3) CIELAB: what each region would like
    hue_weights: Array  # (K,)
    separation: Array  # (K, K) how far apart each two should be
    own: Array | None = None  # (K, 3) CIELAB: colours that may be borrowed from
    keeping: Array | float = 0.0  # (K,) how firmly each holds on to its own colour
    avoided: Array | None = None  # (K, 3) CIELAB: what each region would rather not be


def preferences_from_colours(regions: Regions, gamut: Gamut, seed: int) -> Preferences:
    """The old lightness, moved towards the picture's, and the old hue, turned by the seed."""
    old, weights = regions.colours, np.sqrt(regions.shares) / np.sqrt(regions.shares).sum()
    mean = weights @ old[:, 0]
    lightness = old[:, 0] + _PICTURE_TONE * (gamut.mean[0] - mean)
    dull, vivid = np.quantile(length(gamut.colours[:, 1:]), [0.2, 0.85], weights=gamut.weights, method="inverted_cdf")
    chroma, hue = length(old[:, 1:]), np.angle(old[:, 1:] @ [1, 1j])
    sureness = np.minimum(chroma / _VIVID_CHROMA, 1)
    chroma = dull + (vivid - dull) * sureness
    if seed:
        hue, sureness = hue + seed % 10**6 * GOLDEN_ANGLE, sureness + 1
    wanted = np.column_stack([lightness, chroma * np.cos(hue), chroma * np.sin(hue)])
    return Preferences(wanted, sureness, length(old[:, None] - old), old, skin_likeness(old, regions.shares))


def skin_likeness(lab: Array, shares: Array) -> Array:  # (K, 3), (K,) -> (K,) from 0 to 1
    """Small, light, warm regions."""
    lightness, chroma = lab[:, 0], lab[:, 1:] @ [1, 1j]
    likeness = np.exp(-(((np.degrees(np.angle(chroma)) - 58) / 22) ** 4) - ((np.abs(chroma) - 28) / 17) ** 4)
    return likeness * np.clip((lightness - 45) / 20, 0, 1) * np.clip(2 - 5 * shares, 0, 1)


def assign_palette(regions: Regions, preferences: Preferences, gamut: Gamut, fixed: Array) -> Array:  # (F, 3) -> (K, 3)
    """Colours in CIELAB. The first regions have theirs `fixed` already."""
    count, shares = len(regions.shares), regions.shares
    weights = np.sqrt(shares) / np.sqrt(shares).sum()
    candidates = _candidates(gamut, preferences)  # (K, M, 3)
    unary, pairwise = _unary_costs(candidates, preferences, gamut), _pairwise_costs(regions, preferences, weights)

    def descend(rng: np.random.Generator) -> tuple[float, Array]:
        choice = (unary + rng.gumbel(0, 5, unary.shape)).argmin(axis=1)
        chosen = np.vstack([fixed, candidates[np.arange(count), choice][len(fixed) :]])
        for k in np.tile(len(fixed) + np.argsort(shares[len(fixed) :]), _SWEEPS):
            choice[k] = (weights[k] * unary[k] + 2 * pairwise(k, candidates[k], chosen)).argmin()
            chosen[k] = candidates[k, choice[k]]
        together = sum(pairwise(k, chosen[k : k + 1], chosen)[0] for k in range(count))
        return (weights * unary[np.arange(count), choice])[len(fixed) :].sum() + together, chosen

    rng = np.random.default_rng(0)
    return f32(min((descend(rng) for _ in range(_RESTARTS)), key=lambda result: result[0])[1])


def _unary_costs(candidates: Array, preferences: Preferences, gamut: Gamut) -> Array:  # (K, M, 3) -> (K, M)
    wanted, chroma = preferences.colours[:, None], length(candidates[..., 1:])
    turn = length(unit(candidates[..., 1:]) - unit(wanted[..., 1:])) * np.minimum(chroma, SHADES)
    costs = _TONE * (candidates[..., 0] - wanted[..., 0]) ** 2
    costs += _CHROMA * (np.abs(chroma - length(wanted[..., 1:])) + preferences.hue_weights[:, None] * turn)
    if preferences.own is not None:
        moved = shade_distance(candidates, preferences.own[:, None])
        costs += _SKIN * np.reshape(preferences.keeping, (-1, 1)) * moved
    if preferences.avoided is not None:
        costs += np.maximum(_SEPARATION - length(candidates - preferences.avoided[:, None]), 0)
    to_gamut = np.sqrt(squared_distances(candidates.reshape(-1, 3), gamut.colours)).reshape(*costs.shape, -1)
    # With the last pairwise term, this is the energy distance between the chosen colours and the gamut.
    return costs + _BORROWING * to_gamut.min(axis=2) + 2 * _COVERAGE * to_gamut @ gamut.weights


def _pairwise_costs(regions: Regions, preferences: Preferences, weights: Array) -> Callable[[int, Array, Array], Array]:
    """For a region, its options (M, 3) and every region's choice (K, 3): the cost of each option (M,)."""
    others = 1 - np.eye(len(weights))
    touching, anywhere = np.sqrt(regions.borders) * others, np.outer(weights, weights) * others
    importance = _NEIGHBOURS * touching / (touching.sum() + 1e-9) + _STRANGERS * anywhere
    separation = _EXAGGERATION * preferences.separation
    least, most = np.minimum(separation, _SEPARATION), np.where(preferences.separation < SHADES, separation, np.inf)
    own = np.zeros(len(weights)) if preferences.own is None else preferences.own[:, 0]
    rise = own[:, None] - own

    def costs(k: int, options: Array, chosen: Array) -> Array:
        distance = np.sqrt(squared_distances(options, chosen))
        reversal = np.maximum(_MIN_RISE * np.abs(rise[k]) - np.sign(rise[k]) * (options[:, :1] - chosen[:, 0]), 0)
        faults = (np.maximum(least[k] - distance, 0) ** 2 + np.minimum(np.abs(rise[k]), 10) * reversal) / 10
        faults += _SHADES * np.maximum(distance - most[k], 0)
        return faults @ importance[k] - _COVERAGE * distance @ anywhere[k]

    return costs


def _candidates(gamut: Gamut, preferences: Preferences) -> Array:  # (K, M, 3)
    """The picture's colours; the same at the preferred lightness; and those halfway to the region's own hue."""
    step = -(-len(gamut.colours) // _MAX_CANDIDATES)
    pure = np.broadcast_to(gamut.colours[::step], (len(preferences.colours), *gamut.colours[::step].shape))
    if preferences.own is None:
        return f32(pure)
    relit = pure.copy()
    relit[..., 0] = (pure[..., 0] + (preferences.colours[:, :1] + preferences.own[:, :1]).clip(0, 200) / 2) / 2
    tinted = (relit + preferences.own[:, None]) / 2
    return f32(np.concatenate([pure, relit, tinted], axis=1))
