"""Where the asset has detail of its own. There the paint stays calm, and keeps to the guide, so that it reads."""

import numpy as np

from ...arrays import Array, dot, length
from ...colour import to_opponent
from ...geometry.field import Field
from ...geometry.lines import dashes_of
from ...geometry.surface import Surface
from .exemplar import Exemplar
from .guide import Guide, survey
from .tuning import T


class Detail:
    def __init__(self, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float) -> None:
        (points, seen, _, _), dashes = survey(surface), dashes_of(surface)
        sigma = max(0.03 * picture_size, 1.5 * float(points.footprint[0]))
        colours = to_opponent(guide.colour(points))
        moments = np.column_stack([np.ones_like(seen), dot(colours, colours), colours]) * seen[:, None]
        self._colours = Field(points.position, np.column_stack([moments, points.footprint**2]), sigma)
        self._lines = Field(dashes.middle, (2 * length(dashes.half) * dashes.strength)[:, None] * picture_size, sigma)
        self._variance, self._guide = exemplar.variance + 1, guide

    def at(self, positions: Array) -> tuple[Array, Array]:  # (N, 3) -> (N,) twice
        """From 0 to 1: detail of any kind, and lines alone."""
        sums = self._colours.at(positions)
        means = sums[:, 1:5] / (sums[:, :1] + 1e-9)
        markings = np.maximum(means[:, 0] - dot(means[:, 1:], means[:, 1:]), 0) / self._variance
        lines = self._lines.at(positions)[:, 0] / (sums[:, 5] + 1e-9) / T("LINED", 30)
        return 1 - np.exp(-self._guide.hold * markings - self._guide.ink * lines), 1 - np.exp(-lines)
