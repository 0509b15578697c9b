"""Small operations on images."""

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, dot, f32
from ...core.colour import to_opponent
from ...image.padding import nearest_filled


def luma(srgb: Array) -> Array:  # (..., 3) -> (...) from 0 to 1
    return to_opponent(srgb)[..., 0] / 100


def gradient_magnitude(image: Array) -> Array:  # (H, W, C) -> (H, W)
    down, across = np.gradient(image, axis=(0, 1))
    return np.sqrt(dot(down, down) + dot(across, across))


def padded_from(filled: Array, image: Array) -> Array:  # (H, W) bool, (H, W, ...) -> (H, W, ...)
    """Each pixel takes the value of the nearest that is `filled`."""
    nearest = nearest_filled(filled)
    return image[nearest[..., 0], nearest[..., 1]]


def feathered(mask: Array, sigma: float, gain: float) -> Array:  # (H, W) bool -> (H, W) from 0 to 1
    """The mask with a soft edge: 0 where its blur is 1 / `gain`, and 1 where that is twice as much."""
    return np.clip(gain * ndimage.gaussian_filter(f32(mask), sigma) - 1, 0, 1)


def bilinear(image: Array, rows: Array, columns: Array) -> Array:  # (H, W, ...), (N...) twice -> (N..., ...)
    """The image between its pixels, whose centres are at whole numbers. Its border extends outwards."""
    height, width = image.shape[:2]
    pixels = f32(image).reshape(height * width, -1)
    y, x = f32(rows).clip(0, height - 1).ravel(), f32(columns).clip(0, width - 1).ravel()
    top, left = np.minimum(np.floor(y), height - 2), np.minimum(np.floor(x), width - 2)
    first, down, across = top.astype(np.intp) * width + left.astype(np.intp), (y - top)[:, None], (x - left)[:, None]
    upper, lower = (
        pixels.take(own, axis=0) * (1 - across) + pixels.take(own + 1, axis=0) * across
        for own in (first, first + width)
    )
    return (upper + down * (lower - upper)).reshape(*rows.shape, *image.shape[2:])
