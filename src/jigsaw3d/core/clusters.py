"""Weighted k-means, and connected components."""

import numpy as np

from .arrays import Array, dot, f32


def squared_distances(a: Array, b: Array) -> Array:  # (N, C), (K, C) -> (N, K)
    distances = -2 * a @ b.T
    distances += dot(a, a)[:, None]
    distances += dot(b, b)
    return np.maximum(distances, 0, out=distances)


def nearest_centre(points: Array, centres: Array) -> Array:  # (N, C), (K, C) -> (N,)
    scores = points @ centres.T
    scores -= dot(centres, centres) / 2
    return scores.argmax(axis=1)


def refine_centres(
    points: Array, weights: Array, centres: Array, iterations: int
) -> tuple[Array, Array]:  # (K, C), (N,)
    """Lloyd's algorithm. Returns the centres whose clusters have any weight, and each point's label."""
    for _ in range(iterations):
        membership = np.zeros((len(points), len(centres)), np.float32)
        membership[np.arange(len(points)), nearest_centre(points, centres)] = weights
        mass = membership.sum(axis=0)
        centres = (membership.T @ points)[mass > 0] / mass[mass > 0, None]
    return centres, nearest_centre(points, centres)


def cluster(points: Array, weights: Array, max_clusters: int, apart: float) -> tuple[Array, Array]:  # (K, C), (N,)
    """Deterministic k-means: up to `max_clusters` centres, and each point's label.

    Seeding is greedy, and seeds are more than `apart` from each other, so rare outliers get their own cluster.
    """
    points, weights = f32(points), f32(weights / weights.sum())
    centres = points[[squared_distances(points, (weights @ points)[None]).argmin()]]
    nearest = np.full(len(points), np.inf, np.float32)
    while len(centres) < max_clusters:
        nearest = np.minimum(nearest, squared_distances(centres[-1:], points)[0])
        if (far := np.flatnonzero((nearest > apart**2) & (weights > 0))).size == 0:
            break
        candidates = far[np.linspace(0, len(far) - 1, min(len(far), 24)).astype(int)]
        gains = np.maximum(nearest - squared_distances(points[candidates], points), 0) @ weights
        centres = np.vstack([centres, points[candidates[gains.argmax()]]])
    return refine_centres(points, weights, centres, 5)


def components(pairs: Array, count: int) -> Array:  # (E, 2) -> (count,)
    """The connected-component label of each of `count` nodes, by hooking and pointer jumping.

    SciPy's routine would take longer to import than all our calls take to run.
    """
    root, (one, other) = np.arange(count, dtype=np.int32), pairs.T
    while len(one):
        np.minimum.at(root, np.maximum(one, other), np.minimum(one, other).astype(np.int32))
        while not np.array_equal(root, jumped := root[root]):
            root = jumped
        one, other = root[one], root[other]
        one, other = one[one != other], other[one != other]
    return (np.cumsum(root == np.arange(count), dtype=np.int32) - 1)[root]


def face_components(faces: Array, vertex_count: int) -> Array:  # (F, 3) -> (F,)
    """Each face's connected component, where faces that share a vertex are connected."""
    return components(np.vstack([faces[:, :2], faces[:, 1:]]), vertex_count)[faces[:, 0]]
