"""Change detection: the pixels of a painted view that differ from the asset's own render."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..core.arrays import Array, f32
from ..core.colour import to_bytes
from ..core.threads import in_parallel
from ..geometry.cameras import SIX_VIEWS
from ..geometry.raster import view
from ..geometry.surface import Surface
from ..geometry.texture_layers import old_colours
from .rendering import PaintedView, render

_TOLERANCE = 2
"""Levels of 255 by which saving a lossless file may change a colour."""
_MARGIN = 32
"""Pixels compared round the asset: more than the filters of `_change_mask` reach."""
_MIN_REPAINTED_FRACTION = 0.8
"""If at least this fraction of the asset's pixels changed, the views are a repaint and not a touch-up."""


class Changes(NamedTuple):
    views: list[PaintedView]
    """Transparent wherever nothing was painted."""
    pieces: Array  # (pieces,) bool: those that were painted on
    all_over: bool
    """Whether this is a repaint. Unless the asset has a single colour, that needs six or more views."""


def changes_in(surface: Surface, views: Sequence[PaintedView]) -> Changes:
    def compare(painted: PaintedView) -> tuple[PaintedView, Array, int]:
        size = len(painted.image)
        unpainted = render(surface, [painted.camera], size)[0]
        *own, alpha = np.ascontiguousarray(np.moveaxis(painted.image, 2, 0))
        rendered, opacity = np.ascontiguousarray(np.moveaxis(unpainted.colour, 2, 0)), alpha / np.float32(255)
        colour = np.stack(own) if alpha.min() == 255 else to_bytes(opacity * own / 255 + (1 - opacity) * rendered)
        changed, box = np.zeros((size, size), bool), _box_around(unpainted.mask)
        changed[box] = _change_mask(colour[:, *box], to_bytes(rendered[:, *box]))
        changed &= unpainted.mask & (alpha > 0)
        faces = view(surface, painted.camera, size).face[changed]
        return PaintedView(painted.camera, np.dstack([*colour, changed * np.uint8(255)])), faces, unpainted.mask.sum()

    layers, faces, areas = zip(*in_parallel(compare, views), strict=True)
    painted = np.concatenate(faces)
    touched = {surface.pieces[k].primitive for k in np.unique(surface.piece_of[painted])}
    pieces = np.array([piece.primitive in touched for piece in surface.pieces])
    colours = old_colours(surface)
    is_blank = (colours.texture < 0).all() and (colours.tint == colours.tint[:1]).all()
    all_over = len(painted) >= _MIN_REPAINTED_FRACTION * sum(areas) > 0 and (is_blank or len(views) >= len(SIX_VIEWS))
    return Changes(list(layers), pieces, bool(all_over or (is_blank and not len(painted))))


def _change_mask(colour: Array, rendered: Array) -> Array:  # (3, H, W) bytes, twice -> (H, W) bool
    """The pixels that differ from the render, allowing for noise if the view was compressed or resampled."""
    signed = np.subtract(colour, rendered, dtype=np.int16)
    is_exact = ~signed[:, _local_range(rendered[1], 3) > 16].any(axis=0)
    if is_exact.sum() >= 0.5 * is_exact.size:
        return np.abs(signed).max(axis=0) > _TOLERANCE
    # Compression and resampling disturb the pixels by edges, but hardly move their local mean.
    difference = np.abs(ndimage.gaussian_filter(f32(signed), 1.5, axes=(1, 2))).max(axis=0)
    allowance = np.float32(0.2) * np.max([_local_range(channel, 7) for channel in rendered], axis=0)
    likely = difference > 2 * _TOLERANCE + allowance
    strong, broad = difference > 10 * _TOLERANCE + allowance, ndimage.binary_erosion(likely, iterations=4)
    confirmed = ndimage.binary_dilation(ndimage.binary_erosion(strong) | broad, iterations=6, mask=likely)
    return ndimage.binary_closing(confirmed, iterations=4) | confirmed


def _local_range(image: Array, side: int) -> Array:  # (H, W) -> (H, W)
    """The morphological gradient over a square. On bytes, this is ten times as fast as SciPy's."""
    most = least = np.pad(image, side // 2, "edge")
    for axis in (0, 1):
        most = functools.reduce(np.maximum, np.moveaxis(sliding_window_view(most, side, axis), 2, 0))
        least = functools.reduce(np.minimum, np.moveaxis(sliding_window_view(least, side, axis), 2, 0))
    return most - least


def _box_around(mask: Array) -> tuple[slice, slice]:  # (S, S) bool
    """The bounding box of the mask, with a margin."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) if mask.any() else [0] for axis in (1, 0))
    return np.s_[max(rows[0] - _MARGIN, 0) : rows[-1] + _MARGIN, max(columns[0] - _MARGIN, 0) : columns[-1] + _MARGIN]
