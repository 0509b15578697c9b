"""Upright planes that mirror much of the asset onto itself. Props in one hand need not match."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...core.arrays import Array, dot, f32
from ...geometry.surface import Points, Surface, per_asset
from ..survey import survey
from .regression import cauchy_weights

_BINS = 64
"""Along each side of the occupancy grid."""
_MIN_SHARE = 0.5
_SIDEWAYS = 0.1
"""The lead of a left-to-right mirror over a front-to-back one that matches as much."""
_REACH, _OFF_SURFACE, _MIN_COSINE = 0.04, 0.006, 0.85
"""A point's image matches another point within this distance, this near to its plane, and with a normal this alike."""
_NORMAL_WEIGHT = 0.03
"""The distance that a unit of difference in normals counts for."""
_EDGE_ON = 0.1
"""The weight of surface that runs along the axis, and so says little of where the mirror is."""
_STRIDES = (16, 16, 16, 1)
"""Each round of refinement takes every so many points."""


class Mirror(NamedTuple):
    axis: int
    offset: float
    faces: Array  # (M, 2) of those of the survey's points that are each other's images
    share: float
    """Of the visible area that has an image."""

    def reflected(self, position: Array, normal: Array) -> tuple[Array, Array]:  # (N, 3) each
        signs = f32(1 - 2 * np.eye(3)[self.axis])
        return position * signs + (1 - signs) * np.float32(self.offset), normal * signs


@per_asset
def mirrors_of(surface: Surface) -> list[Mirror]:
    """The best first."""
    points, seen, _, _ = survey(surface)
    tree = cKDTree(_oriented(points.position, points.normal))
    mirrors = [_mirror(points, seen, tree, axis) for axis in (0, 2)]
    mirrors.sort(key=lambda mirror: -mirror.share - _SIDEWAYS * (mirror.axis == 0))
    return [mirror for mirror in mirrors if mirror.share > _MIN_SHARE]


def _oriented(position: Array, normal: Array) -> Array:  # (N, 6)
    return np.hstack([position, _NORMAL_WEIGHT * normal])


def _mirror(points: Points, seen: Array, tree: cKDTree, axis: int) -> Mirror:
    """The peak of the occupancy's convolution with itself along the axis, refined by iterated closest points."""
    cells = np.clip((np.roll(points.position, -axis, axis=1) + 0.5) * _BINS, 0, _BINS - 1).astype(int)
    weights = seen * (_EDGE_ON + np.abs(points.normal[:, axis]))
    grid = np.sqrt(f32(np.bincount(cells @ [_BINS**2, _BINS, 1], weights, _BINS**3))).reshape(_BINS, -1)
    steps = np.arange(_BINS)
    products = grid @ grid.T * (np.abs(steps[:, None] - steps) > 1)  # a wall is not its own image
    peak = np.bincount((steps[:, None] + steps).ravel(), products.ravel()).argmax()
    mirror = Mirror(axis, (peak + 1) / _BINS / 2 - 0.5, np.zeros((0, 2), int), 0.0)
    for stride in _STRIDES:
        own = np.arange(0, len(seen), stride)
        position, normal = mirror.reflected(points.position[own], points.normal[own])
        other = tree.query(_oriented(position, normal), distance_upper_bound=_REACH)[1] % len(seen)
        gap, across = points.position[other] - position, points.normal[other]
        off = dot(gap, across)
        near = (dot(across, normal) > _MIN_COSINE) & (np.abs(gap).max(axis=1) < _REACH)
        weighted = across[:, axis] * near * cauchy_weights(off, _OFF_SURFACE)
        shift = weighted @ off / (weighted @ across[:, axis] + 1e-6) / 2
        pairs = np.column_stack([own, other])[near & (np.abs(off) < _OFF_SURFACE)]
        mirror = Mirror(axis, float(mirror.offset + shift), points.face[pairs], seen[pairs[:, 0]].sum() / seen.sum())
    return mirror
