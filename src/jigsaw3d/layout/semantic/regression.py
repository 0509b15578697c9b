"""Weighted least squares, for the subject's classifier, the camera, the warp and the light."""

import numpy as np

from ...core.arrays import Array


def ridge_fit(
    design: Array,  # (N, P)
    targets: Array,  # (N,)
    weights: Array,  # (N,); only their proportions matter
    ridge: Array | float,  # (P,)
    prior: Array | float = 0.0,  # (P,)
) -> Array:  # (P,)
    """The x that minimises the weighted mean of (design @ x - targets)², plus the sum of ridge * (x - prior)²."""
    weighted = design.T * (weights / (weights.sum() + 1e-9))
    normal = weighted @ design
    normal[np.diag_indices_from(normal)] += ridge
    return np.linalg.solve(normal, weighted @ targets + ridge * prior)


def cauchy_weights(errors: Array, scale: float) -> Array:
    """For robust fits: 1 where there is no error, and a half where it is `scale`."""
    return 1 / (1 + (errors / scale) ** 2)


def at_most(count: int, among: int) -> slice:
    """Evenly spaced samples."""
    return slice(None, None, among // count + 1)
