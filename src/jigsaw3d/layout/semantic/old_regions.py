"""For a coloured asset: a paint by meaning for each of its old colours, so that its own markings stay."""

import numpy as np

from ...core.arrays import length, sum_by
from ...core.clusters import cluster, nearest_centre
from ...core.colour import from_lab, to_bytes, to_lab
from ...geometry.surface import Surface
from ...geometry.texture_layers import old_colours
from ..assignment import SHADES
from ..recolouring import Recolouring
from ..survey import SHADE_METRIC, survey
from .cells import cells_of
from .colouring import Votes
from .contrast import balanced, contrasted, surroundings
from .palette import without_gloss

_MIN_AGREEMENT = 0.7
"""The share of a picture of the asset that its old regions must explain. Below this, it shows another design."""
_UNSEEN = 0.02
"""The weight of the votes for all of a region, against the pixels that show it."""


def recolouring_by_meaning(surface: Surface, votes: Votes) -> Recolouring | None:
    """None if the old colours do not fit the picture's design."""
    points, seen, lab, regions = survey(surface)
    centres, shades = cluster(regions.colours * SHADE_METRIC, regions.shares + 1e-9, len(regions.shares), SHADES)
    count, paints, members = len(centres), without_gloss(votes.palette.colours), np.eye(len(centres))[shades]
    region = nearest_centre(lab * SHADE_METRIC, centres)
    pooled = sum_by(region, seen[:, None] * votes.shares[cells_of(surface).of_face[points.face]], count) + 1e-9
    areas, old = pooled.sum(axis=1) / pooled.sum(), centres / SHADE_METRIC
    if votes.projections:
        table = np.zeros_like(pooled)
        for own in votes.projections:
            rows = nearest_centre(to_lab(old_colours(surface).at(own.points)[:, :3]) * SHADE_METRIC, centres)
            table += votes.palette.histograms(own.lab[own.sight.mask], rows, count, own.weights)
        if table.max(axis=1).sum() < _MIN_AGREEMENT * table.sum():
            return None
        new = paints[(table / table.sum() + _UNSEEN * pooled / pooled.sum()).argmax(axis=1)]
    else:
        borders = surroundings(members.T @ regions.borders @ members, length(old[:, None] - old) > SHADES)
        logits = balanced(pooled / pooled.sum(axis=1, keepdims=True), areas, votes.proportions)
        new = contrasted(logits, paints, areas, np.arange(count), borders)
    return Recolouring(to_bytes(from_lab(old)), to_bytes(from_lab(new)), np.maximum(areas, 1e-4))
