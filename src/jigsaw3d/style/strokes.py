"""A picture's brushwork at full resolution, ready to be sampled."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ..core.arrays import Array, f32, length
from ..core.colour import to_bytes, to_opponent
from ..image.filters import gaussian_blur
from ..image.mipmaps import MIRROR, MipChains, Texture, mip_chains
from ..image.padding import reflected_sources
from ..image.resizing import resized
from .stroke_height import stroke_height

_MAX_BLOTCHES = 7.0
"""Coarse detail is held to about this, in opponent units, or it hides the asset's own parts."""


class Strokes(NamedTuple):
    chains: MipChains
    """Two: the picture with the height of its strokes in place of alpha, and its base with their gain."""
    width: float
    height: float


def strokes_of(pixels: Array, base: Array, outliers: Array) -> Strokes:
    """From the picture (H, W, 3), and at a lower resolution (h, w) its base and its outliers."""
    root = (pixels.size / 3) ** 0.5
    pixels = _without_outliers(pixels, base, outliers)
    blotches = f32(resized(pixels, base.shape, Image.Resampling.BOX)) - base
    # This mean is small where the coarse detail is sparse, so that single lines keep their strength.
    level = gaussian_blur(np.sqrt(length(to_opponent(blotches / 255))), 3) ** 2
    gain = 1 / np.hypot(1, level / _MAX_BLOTCHES)
    layers = np.dstack([pixels, stroke_height(pixels)]), np.dstack([base, to_bytes(gain)])
    chains = mip_chains([Texture(layer, (MIRROR, MIRROR)) for layer in layers])
    return Strokes(chains, pixels.shape[1] / root, pixels.shape[0] / root)


def _without_outliers(pixels: Array, base: Array, outliers: Array) -> Array:
    """Where there are outliers, the base takes the lights and darks of the brushwork nearby.

    It takes no chroma, which on another base would give hues that the picture lacks.
    """
    if outliers.all() or not outliers.any():
        return pixels
    shape = np.array(pixels.shape[:2])
    steps = (reflected_sources(~outliers) - np.indices(outliers.shape).transpose(1, 2, 0)) * (shape / outliers.shape)
    y, x = np.nonzero(resized(outliers, pixels.shape))
    step = steps.astype(np.int32)[y * outliers.shape[0] // shape[0], x * outliers.shape[1] // shape[1]]
    source, ground = (
        ((y + step[:, 0]).clip(0, shape[0] - 1), (x + step[:, 1]).clip(0, shape[1] - 1)),
        resized(base, pixels.shape),
    )
    result = pixels.copy()
    lighter = (f32(pixels[source]) - ground[source]) @ np.full((3, 1), 1 / 3, np.float32)
    result[y, x] = (ground[y, x] + lighter).clip(0, 255)
    return result
