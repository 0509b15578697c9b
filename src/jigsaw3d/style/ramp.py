"""Tone: a colour's place along the picture's ramp, from 0 at its ink to 1 at its paper."""

import math

import numpy as np

from ..core.arrays import Array
from ..core.colour import TO_OPPONENT
from ..core.compiled import inlined, kernel
from ..core.vectors import Vector, column, inner, madd, minus, put_column, row

_LIGHTNESS = tuple(TO_OPPONENT[0].tolist())
_MARGIN = 0.08
"""Keeps the odds of ink and paper finite."""


def tone_odds(ramp: Array, lightness: Array) -> Array:  # (R, 3) sRGB, (N,) opponent -> (N,)
    """The log odds of paper against ink, which is what `shift_along_ramp` changes."""
    ink, paper = ramp[[0, -1]] @ TO_OPPONENT[0]
    tone = np.clip((lightness - ink) / (paper - ink + 1e-3), 0, 1)
    return np.log((tone + _MARGIN) / (1 - tone + _MARGIN))


@inlined
def _on_ramp(ramp: Array, tone: float) -> Vector:
    place = min(tone, 0.9999) * (len(ramp) - 1) if tone > 0 else 0.0
    below = row(ramp, int(place))
    return madd(below, place - int(place), minus(row(ramp, int(place) + 1), below))


@kernel
def shift_along_ramp(ramp: Array, change: Array, bimodality: float, shown: Array) -> None:  # (R, 3), (N,), (4, N)
    """Move each colour along the ramp from ink to paper, by `change` in the log of its odds.

    Odds keep the strokes' texture where clipping would flatten it. Darkness starts in their grooves, as hatching does.
    """
    ink = inner(row(ramp, 0), _LIGHTNESS)
    span = inner(row(ramp, len(ramp) - 1), _LIGHTNESS) - ink + 1e-3
    for i in range(len(change)):
        if change[i] == 0 and bimodality == 0:
            continue
        colour = column(shown, i)
        old = min(max((inner(colour, _LIGHTNESS) - ink) / span, 0.0), 1.0)
        step = change[i] * (1 - 0.3 * shown[3, i]) if change[i] < 0 else change[i]
        odds = math.log((old + _MARGIN) / (1 - old + _MARGIN)) + step
        new = min(max((1 + 2 * _MARGIN) / (1 + math.exp(-odds * (1 + 3 * bimodality))) - _MARGIN, 0.0), 1.0)
        # Near ink and paper there is no room for a hue of its own.
        kept = min(min(new + 0.05, 1.05 - new, 0.3) / min(old + 0.05, 1.05 - old, 0.3), 1.0)
        put_column(shown, i, madd(_on_ramp(ramp, new), kept, minus(colour, _on_ramp(ramp, old))))
