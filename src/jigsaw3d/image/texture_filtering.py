"""Bilinear sampling of mip chains: of many points at once, or of one from a kernel."""

import math
from typing import Any

import numpy as np

from ..core.arrays import Array, f32, i32, planes
from ..core.compiled import inlined, kernel, single, unsigned
from .mipmaps import CLAMP, MIP_LEVELS, REPEAT, MipChains

_BLOCK = 256
_WHITE: Any = np.uint32(2**32 - 1)
Taps = tuple[int, int, int, int, float, float]
"""The four pixels around a place, in reading order, and how far the place lies across and down between them."""


def sample_textures(
    chains: MipChains,
    texture: Array | int,  # (N,); -1 gives white
    uv: Array,  # (N, 2)
    footprint: Array | float,  # (N,) in pixels of the finest level
) -> Array:  # (N, 4) from 0 to 1, column-major
    values = np.empty((4, len(uv)), np.float32)
    texture, footprint = i32(np.broadcast_to(texture, len(uv))), f32(np.broadcast_to(footprint, len(uv)))
    found, between = np.empty((4, _BLOCK), np.uint32), np.empty((2, _BLOCK), np.float32)
    _sample_blocks(*chains, texture, planes(uv), footprint, found, between, values)
    return values.T


@inlined
def fetch(
    pixels: Array, table: Array, texture: int, level: int, u: float, v: float
) -> tuple[float, float, float, float]:
    """One RGBA sample from 0 to 1."""
    taps = _taps(pixels, table, texture, level, u, v)
    return _bilinear(taps, 0), _bilinear(taps, 8), _bilinear(taps, 16), _bilinear(taps, 24)


@inlined
def mip_level(footprint: float) -> int:
    """The finest mip level at which a footprint this many texels wide does not alias much."""
    level = 0
    while footprint > 1.8 and level < MIP_LEVELS - 1:
        footprint /= 2
        level += 1
    return level


@inlined
def _wrap_index(i: int, size: int, mode: int) -> int:
    """A texel index brought into range by a wrap mode."""
    if 0 <= i < size:
        return i
    if mode == CLAMP:
        return 0 if i < 0 else size - 1
    if mode == REPEAT:
        return i % size
    i %= 2 * size
    return i if i < size else 2 * size - 1 - i


@inlined
def _taps(pixels: Array, table: Array, texture: int, level: int, u: float, v: float) -> Taps:
    """Huge and NaN coordinates are read as 0."""
    start, width, height, wrap_s, wrap_t, nearest = table[unsigned(texture), unsigned(level)]
    x = (u if abs(u) < 1e7 else 0.0) * width - 0.5
    y = (v if abs(v) < 1e7 else 0.0) * height - 0.5
    left, top = math.floor(x), math.floor(y)
    s, t, right, bottom = x - left, y - top, left + 1, top + 1
    if nearest:
        s, t = 1.0 * (s >= 0.5), 1.0 * (t >= 0.5)
    if left < 0 or top < 0 or right >= width or bottom >= height:
        left, right = _wrap_index(left, width, wrap_s), _wrap_index(right, width, wrap_s)
        top, bottom = _wrap_index(top, height, wrap_t), _wrap_index(bottom, height, wrap_t)
    upper, lower = start + top * width, start + bottom * width
    a, b, c, d = unsigned(upper + left), unsigned(upper + right), unsigned(lower + left), unsigned(lower + right)
    return pixels[a], pixels[b], pixels[c], pixels[d], single(s), single(t)


@inlined
def _bilinear(taps: Taps, shift: int) -> float:
    """The channel that lies `shift` bits up in each pixel."""
    a, b = single(taps[0] >> shift & 255), single(taps[1] >> shift & 255)
    c, d = single(taps[2] >> shift & 255), single(taps[3] >> shift & 255)
    upper, lower = a + taps[4] * (b - a), c + taps[4] * (d - c)
    return (upper + taps[5] * (lower - upper)) / single(255)


@kernel
def _sample_blocks(
    pixels: Array,
    table: Array,
    texture: Array,
    uv: Array,
    footprint: Array,
    found: Array,
    between: Array,
    values: Array,
) -> None:
    """Pixels are gathered for a block of points first, so that their blending compiles to vector instructions."""
    white: Taps = (_WHITE, _WHITE, _WHITE, _WHITE, single(0), single(0))
    for first in range(0, len(texture), _BLOCK):
        count = min(_BLOCK, len(texture) - first)
        for k in range(count):
            i, taps = unsigned(first + k), white
            if texture[i] >= 0:
                taps = _taps(pixels, table, texture[i], mip_level(footprint[i]), uv[0, i], uv[1, i])
            found[0, k], found[1, k], found[2, k], found[3, k], between[0, k], between[1, k] = taps
        for channel in range(4):
            for k in range(count):
                taps = found[0, k], found[1, k], found[2, k], found[3, k], between[0, k], between[1, k]
                values[channel, unsigned(first + k)] = _bilinear(taps, 8 * channel)
