"""Reference attention (the paper's Eq. 3): the asset's tokens are the queries, and the picture's are the keys."""

import numpy as np

from ...core.arrays import Array, f32, unit

TEMPERATURE = 0.04
_BALANCING_STEPS = 3


def centred(features: Array, weights: Array | None = None) -> Array:  # (N, C), (N,) -> (N, C)
    """At unit length, less their mean, which holds most of what tells a clay render from a picture."""
    return f32(unit(features - np.average(features, axis=0, weights=weights)))


def reference_attention(
    queries: Array,  # (N, C) from `centred`
    keys: Array,  # (M, C) from `centred`
    values: Array,  # (M, K)
    temperature: float = TEMPERATURE,
) -> Array:  # (N, K)
    """softmax(QKᵀ / temperature) V.

    Half-steps of Sinkhorn's column normalisation hold back hubs: keys that are near to every query.
    """
    weights = queries @ keys.T
    weights -= weights.max(axis=1, keepdims=True)
    np.exp(weights / np.float32(temperature), out=weights)
    scales = np.ones(len(keys), np.float32)
    for _ in range(_BALANCING_STEPS):
        scales /= np.sqrt(scales * ((1 / (weights @ scales)) @ weights) + 1e-6)
    return weights @ (scales[:, None] * f32(values)) / (weights @ scales)[:, None]
