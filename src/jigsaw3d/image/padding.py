"""Texture padding (dilation): each empty pixel copies the nearest filled one, found by a vector distance transform."""

import numpy as np

from ..core.arrays import Array
from ..core.compiled import kernel, unsigned

_UNSET = -20000


def nearest_filled(filled: Array) -> Array:  # (H, W) bool -> (H, W, 2)
    """The row and column of the approximately nearest filled pixel, or of the pixel itself if none is filled."""
    source = np.empty((*filled.shape, 2), np.int16)
    _distance_transform(np.ascontiguousarray(filled if filled.any() else ~filled), source)
    return source


@kernel
def _distance_transform(filled: Array, source: Array) -> None:
    """A forward and a backward raster scan, in which a pixel takes the nearest of its visited neighbours' sources."""
    height, width = filled.shape
    for y in range(height):
        for x in range(width):
            source[y, x, 0], source[y, x, 1] = y if filled[y, x] else _UNSET, x if filled[y, x] else _UNSET
    for step in range(1, -2, -2):
        for i in range(height):
            y = i if step > 0 else height - 1 - i
            previous_row, row, column = unsigned(min(max(y - step, 0), height - 1)), _UNSET, _UNSET
            for j in range(width):
                x = j if step > 0 else width - 1 - j
                own = unsigned(y), unsigned(x)
                if filled[own]:
                    row, column = y, x
                    continue
                best = (row - y) * (row - y) + (column - x) * (column - x)  # of the pixel behind
                for ny, nx in (own, (previous_row, own[1]), (previous_row, unsigned(min(max(x + step, 0), width - 1)))):
                    down, across = source[ny, nx, 0] - y, source[ny, nx, 1] - x
                    if down * down + across * across < best:
                        best, row, column = down * down + across * across, y + down, x + across
                source[own[0], own[1], 0], source[own[0], own[1], 1] = row, column


@kernel
def pad(image: Array, source: Array) -> None:  # (H, W, C) bytes, (H, W, 2) from `nearest_filled`
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            row, column = source[y, x, 0], source[y, x, 1]
            if (row != y) | (column != x):
                for c in range(image.shape[2]):
                    image[y, x, c] = image[unsigned(row), unsigned(column), c]


def reflected_sources(filled: Array) -> Array:  # (H, W) bool -> (H, W, 2)
    """The row and column of a filled pixel for each: its mirror image in the nearest edge of what is filled."""
    edge = nearest_filled(filled).astype(np.int32)
    mirror = np.clip(2 * edge - np.indices(filled.shape).transpose(1, 2, 0), 0, np.array(filled.shape) - 1)
    return edge[mirror[..., 0], mirror[..., 1]]
