"""From shares of the votes to colours: in about the picture's proportions, and with neighbouring parts told apart."""

import numpy as np

from ...core.arrays import Array, length
from ...core.colour import from_lab, to_lab
from .palette import BLACK_OFFSET

_SHARPNESS = 6
"""The power of the shares that stands in for choosing the largest."""
_BALANCING_STEPS, _BALANCING_RATE = 30, 0.1
_RARE = 0.02
"""Added to proportions, so that colours rarer than this are hardly balanced."""
_BALANCE = 2.0
"""How far a colour's log share may be raised, for each factor e by which it is used less than in the picture."""
_CONTRAST = 6.5
"""The cost, in log shares, of a part all of whose surroundings have its colour."""
_TONE_STEP, _TONE_COST = 23, 0.15
"""A colour may be taken this much lighter or darker, in CIELAB, at this cost."""
_ALIKE, _APART = 13, 24
"""The distances, in CIELAB, below which two colours look the same, and above which they are told apart."""
_DARKEST = 10
_SWEEPS = 4


def balanced(shares: Array, areas: Array, proportions: Array) -> Array:  # (N, K), (N,), (K,) -> (N, K) log shares
    """Class mass normalisation, relaxed as in unbalanced optimal transport. Otherwise the commonest colour wins."""
    logits, bias = np.log(shares), np.zeros(len(proportions))
    for _ in range(_BALANCING_STEPS):
        chosen = np.exp(_SHARPNESS * (logits + bias - (logits + bias).max(axis=1, keepdims=True)))
        used = (areas / chosen.sum(axis=1)) @ chosen / areas.sum()
        bias += _BALANCING_RATE * (np.log((proportions + _RARE) / (used + _RARE)) - bias / _BALANCE)
    return logits + bias


def contrasted(logits: Array, colours: Array, areas: Array, group: Array, borders: Array) -> Array:
    """Colours (N, 3) for things of `areas` (N,) in a `group` (N,), by iterated conditional modes over the groups.

    `borders` (G, G) is the share of each group's surroundings that lies in each other one. Colours are CIELAB.
    """
    colours = to_lab(from_lab(np.vstack([colours, _toned(colours, -_TONE_STEP), _toned(colours, _TONE_STEP)])))
    logits = np.hstack([logits, logits - _TONE_COST, logits - _TONE_COST])
    sameness = np.clip((_APART - length(colours[:, None] - colours)) / (_APART - _ALIKE), 0, 1)
    labels, mixtures = logits.argmax(axis=1), np.zeros((len(borders), len(colours)))
    for k in np.tile(np.argsort(-np.bincount(group, areas), kind="stable"), _SWEEPS):
        own = np.flatnonzero(group == k)
        labels[own] = (logits[own] - _CONTRAST * borders[k] @ mixtures @ sameness).argmax(axis=1)
        mixtures[k] = np.bincount(labels[own], areas[own], len(colours)) / (areas[own].sum() + 1e-12)
    return colours[labels]


def _toned(colours: Array, step: float) -> Array:  # (K, 3) CIELAB, twice
    """Shades lose chroma, as they do in shadow, and stop short of black. Tints gain none."""
    lightness = np.maximum(colours[:, :1] + step, np.minimum(colours[:, :1], _DARKEST))
    return np.hstack(
        [lightness, colours[:, 1:] * np.minimum((lightness + BLACK_OFFSET) / (colours[:, :1] + BLACK_OFFSET), 1)]
    )


def surroundings(borders: Array, apart: Array) -> Array:  # (G, G) shares of nearby pairs, (G, G) from 0 to 1
    """The `borders` for `contrasted`, where each two groups should be so far `apart`."""
    return borders * apart * (1 - np.eye(len(borders))) / (borders.sum(axis=1, keepdims=True) + 1e-9)
