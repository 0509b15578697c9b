"""Keeping the colours of later views from drifting away from the first."""

import numpy as np

from ...arrays import Array


def matched(image: Array, mask: Array, anchor: Array) -> Array:  # (S, S, 3) bytes, (S, S) bool, (N, 3) bytes
    """Each channel remapped so that, under the mask, it is distributed as in `anchor`."""
    if not (mask.any() and len(anchor)):
        return image
    result = np.empty_like(image)
    for c in range(3):
        counts = np.bincount(image[mask, c], minlength=256)
        ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
        result[..., c] = np.sort(anchor[:, c])[(ranks * len(anchor)).astype(int).clip(max=len(anchor) - 1)][
            image[..., c]
        ]
    return result
