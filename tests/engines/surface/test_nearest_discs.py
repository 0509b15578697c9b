"""The search by runs, against scoring every disc at every point."""

import numpy as np
import pytest

from jigsaw3d.core.arrays import dot, f32, unit
from jigsaw3d.engines.surface.discs import GUIDE_WEIGHT, NORMAL_WEIGHT, REACH, Discs
from jigsaw3d.engines.surface.nearest_discs import LAYERS, DiscSearch
from jigsaw3d.geometry.grid import grid_of
from jigsaw3d.geometry.surface import Points

SPACING = 0.1


def random_discs(rng, count):
    position, (guide, base) = f32(rng.uniform(-0.3, 0.3, (count, 3))), f32(rng.random((2, count, 3)))
    normal, tangent = f32(unit(rng.normal(size=(2, count, 3))))
    return Discs(position, normal, tangent, guide, base, None, grid_of(position, REACH * SPACING), SPACING, 1.0, 0.0)


def all_scores(discs, points, guide):
    d = (discs.position - points.position[:, None]) / (REACH * SPACING)
    turn, tint = discs.normal - points.normal[:, None], discs.guide - guide[:, None]
    unlike = 1 + NORMAL_WEIGHT * dot(turn, turn) + GUIDE_WEIGHT * dot(tint, tint)
    return np.maximum(1 - dot(d, d), 0) / ((1 + 12 * dot(d, d) - 8 * dot(d, discs.tangent) ** 2) * unlike**2)


@pytest.mark.parametrize("step", [0.001, 0.01, 0.2])
@pytest.mark.parametrize("count", [1, 300])
def test_it_finds_the_best_discs_however_the_points_follow_each_other(step, count):
    rng = np.random.default_rng(count)
    discs, walk = random_discs(rng, count), np.cumsum(rng.normal(step / 2, step, (1003, 3)), axis=0)
    position, guide = f32(0.4 * np.sin(walk / 0.4)), f32(rng.random(walk.shape))
    points = Points(None, None, None, position, f32(unit(rng.normal(size=walk.shape))))
    found, scores = DiscSearch(discs).nearest(points, guide), all_scores(discs, points, guide)
    best = np.sort(np.pad(scores, ((0, 0), (0, LAYERS))), axis=1)[:, : -LAYERS - 1 : -1].T
    np.testing.assert_allclose(found.score, best, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(
        np.take_along_axis(scores.T, found.disc, 0)[best > 1e-6], best[best > 1e-6], rtol=1e-3, atol=1e-6
    )
    weights = scores[is_reached := best[0] > 1e-4] ** 2
    np.testing.assert_allclose(
        found.base.T[is_reached], weights @ discs.base / weights.sum(1, keepdims=True), atol=2e-3
    )
