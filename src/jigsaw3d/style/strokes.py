"""A picture's brushwork at full resolution, ready to be sampled."""

import numpy as np
from PIL import Image

from ..core.arrays import Array, f32, length
from ..core.colour import to_bytes, to_opponent
from ..core.memo import Memo
from ..image.filters import gaussian_blur
from ..image.mipmaps import MIRROR, MipChains, Texture, mip_chains
from ..image.padding import reflected_sources
from ..image.resizing import resized
from .stroke_height import stroke_height

_MAX_BLOTCHES = 7.0
"""Coarse detail is held to about this, in opponent units, or it hides the asset's own parts."""


class Strokes:
    """From the picture (H, W, 3), and at a lower resolution (h, w) its base and its outliers."""

    def __init__(self, pixels: Array, base: Array, outliers: Array) -> None:
        root = (pixels.size / 3) ** 0.5
        self.width, self.height = pixels.shape[1] / root, pixels.shape[0] / root
        self._inputs, self._memo = (pixels, base, outliers), Memo()

    def chains(self) -> MipChains:
        """Two: the picture with its strokes' height in place of alpha, and its base with their gain. Made once."""
        return self._memo.get(None, lambda: _chains_of(*self._inputs))


def _chains_of(pixels: Array, base: Array, outliers: Array) -> MipChains:
    pixels = _without_outliers(pixels, base, outliers)
    blotches = f32(resized(pixels, base.shape, Image.Resampling.BOX)) - base
    # This mean is small where the coarse detail is sparse, so that single lines keep their strength.
    level = gaussian_blur(np.sqrt(length(to_opponent(blotches / 255))), 3) ** 2
    gain = 1 / np.hypot(1, level / _MAX_BLOTCHES)
    layers = _with_alpha(pixels, stroke_height(pixels)), _with_alpha(base, to_bytes(gain))
    return mip_chains([Texture(layer, (MIRROR, MIRROR)) for layer in layers])


def _with_alpha(colour: Array, alpha: Array) -> Array:  # (H, W, 3), (H, W) -> (H, W, 4)
    """Channel by channel, which is several times as fast as joining them."""
    return np.stack([*np.moveaxis(colour, 2, 0), alpha], axis=2)


def _without_outliers(pixels: Array, base: Array, outliers: Array) -> Array:
    """Where there are outliers, the base takes the lights and darks of the brushwork nearby.

    It takes no chroma, which on another base would give hues that the picture lacks.
    """
    if outliers.all() or not outliers.any():
        return pixels
    shape = np.array(pixels.shape[:2])
    steps = (reflected_sources(~outliers) - np.indices(outliers.shape).transpose(1, 2, 0)) * (shape / outliers.shape)
    y, x = np.divmod(own := np.flatnonzero(resized(outliers, pixels.shape)), shape[1])
    rows, columns = (np.arange(side) * cells // side for side, cells in zip(shape, outliers.shape, strict=True))
    down, across = steps.astype(int).reshape(-1, 2).T.take(rows[y] * outliers.shape[1] + columns[x], axis=1)
    source = (y + down).clip(0, shape[0] - 1) * shape[1] + (x + across).clip(0, shape[1] - 1)
    result, ground = pixels.reshape(-1, 3).copy(), resized(base, pixels.shape).reshape(-1, 3)
    lighter = (f32(result.take(source, axis=0)) - ground.take(source, axis=0)) @ np.full(3, 1 / 3, np.float32)
    for channel, under in zip(result.T, ground.take(own, axis=0).T, strict=True):
        channel[own] = (under + lighter).clip(0, 255)
    return result.reshape(pixels.shape)
