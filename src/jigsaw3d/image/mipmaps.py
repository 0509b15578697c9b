"""Mip chains of many textures in one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.compiled import kernel

MIP_LEVELS = 12
REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
"""Wrap modes, by their numbers in glTF."""


class Texture(NamedTuple):
    pixels: Array  # (H, W, 4) bytes
    wrap: tuple[int, int]
    nearest: bool = False
    """Whether the magnification filter is nearest-neighbour, as is usual for pixel art and palettes."""


class MipChains(NamedTuple):
    pixels: Array  # (P,) uint32, with red in the lowest byte
    table: Array  # (textures, levels, 6): first pixel, width, height, wrap S, wrap T, nearest


def mip_chains(textures: Sequence[Texture]) -> MipChains:
    table = np.zeros((len(textures), MIP_LEVELS, 6), np.int64)
    total = 0
    for rows, texture in zip(table, textures, strict=True):
        for level in range(MIP_LEVELS):
            height, width = (max(side >> level, 1) for side in texture.pixels.shape[:2])
            rows[level] = total, width, height, *texture.wrap, texture.nearest and level == 0
            total += width * height
    pixels = np.empty((total, 4), np.uint8)
    for rows, texture in zip(table, textures, strict=True):
        images = [pixels[start : start + w * h].reshape(h, w, 4) for start, w, h in rows[:, :3]]
        images[0][:] = texture.pixels
        for level in range(1, MIP_LEVELS):
            _downsample(images[level - 1], images[level])
    return MipChains(pixels.view("<u4").ravel(), table)


@kernel
def _downsample(source: Array, target: Array) -> None:
    """The next mip level, by a 2 x 2 box filter."""
    for y in range(target.shape[0]):
        y0 = y * source.shape[0] // target.shape[0]
        y1 = min(y0 + 1, source.shape[0] - 1)
        for x in range(target.shape[1]):
            x0 = x * source.shape[1] // target.shape[1]
            x1 = min(x0 + 1, source.shape[1] - 1)
            for c in range(4):
                target[y, x, c] = (
                    2 + source[y0, x0, c] + source[y0, x1, c] + source[y1, x0, c] + source[y1, x1, c]
                ) >> 2
