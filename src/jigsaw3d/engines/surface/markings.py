"""Where the asset has detail of its own. There the paint stays calm, and keeps to the guide, so that it reads."""

import numpy as np

from ...arrays import Array, dot
from ...colour import to_opponent
from ...compiled import kernel
from ...geometry.field import Field
from ...geometry.surface import Surface
from ...vectors import along, inner, minus, put, row
from .discs import Ties
from .exemplar import Exemplar
from .guide import Guide, survey


class Markings:
    def __init__(self, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float) -> None:
        points, seen, _, _ = survey(surface)
        colours = to_opponent(guide.colour(points))
        moments = np.column_stack([np.ones_like(seen), dot(colours, colours), colours]) * seen[:, None]
        self._moments = Field(points.position, moments, max(0.03 * picture_size, 1.5 * float(points.footprint[0])))
        self._scale = guide.hold / (exemplar.variance + 1)

    def at(self, positions: Array) -> Array:  # (N, 3) -> (N,)
        """From 0 to 1: how much the guide varies around each position, against how much the picture does."""
        sums = self._moments.at(positions)
        means = sums[:, 1:] / (sums[:, :1] + 1e-9)
        return 1 - np.exp(-self._scale * np.maximum(means[:, 0] - dot(means[:, 1:], means[:, 1:]), 0))


@kernel
def add_markings(guide: Array, known: Array, ties: Ties, fade: Array, strength: float, shown: Array) -> None:
    """Add what the discs missed of the guide: its edges, not its grain. Each disc's strokes also `fade` into it."""
    for i in range(len(guide)):
        missed = minus(row(guide, i), row(known, i))
        colour = along(row(shown, i), strength * min(max(12 * inner(missed, missed) ** 0.5 - 0.4, 0.0), 1.0), missed)
        share = strength * fade[ties.disc[i, 0]] if ties.weight[i, 0] > 0 else 1.0
        put(shown, i, along(colour, share, minus(row(guide, i), colour)))
