"""Change detection: the pixels of a painted view that differ from the asset's own render."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.arrays import Array, f32
from ..core.colour import to_bytes
from ..core.threads import in_parallel
from ..geometry.cameras import SIX_VIEWS
from ..geometry.raster import view
from ..geometry.surface import Surface
from ..geometry.texture_layers import old_colours
from .rendering import PaintedView, Render, render

_TOLERANCE = 2
"""Levels of 255 by which saving a lossless file may change a colour."""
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
        alpha = painted.image[..., 3:] / np.float32(255)
        colour = to_bytes(alpha * painted.image[..., :3] / np.float32(255) + (1 - alpha) * unpainted.colour)
        changed = _change_mask(f32(colour), unpainted) & unpainted.mask & (alpha[..., 0] > 0)
        faces = view(surface, painted.camera, size).face[changed]
        return PaintedView(painted.camera, np.dstack([colour, changed * np.uint8(255)])), faces, unpainted.mask.sum()

    layers, faces, areas = zip(*in_parallel(compare, views), strict=True)
    painted = np.concatenate(faces)
    touched = {surface.pieces[k].primitive for k in np.unique(surface.piece_of[painted])}
    pieces = np.array([piece.primitive in touched for piece in surface.pieces])
    colours = old_colours(surface)
    is_blank = (colours.texture < 0).all() and (colours.tint == colours.tint[:1]).all()
    all_over = len(painted) >= _MIN_REPAINTED_FRACTION * sum(areas) > 0 and (is_blank or len(views) >= len(SIX_VIEWS))
    return Changes(list(layers), pieces, bool(all_over or (is_blank and not len(painted))))


def _change_mask(colour: Array, unpainted: Render) -> Array:  # (S, S, 3) in levels of 255 -> (S, S) bool
    """The pixels that differ from the render, allowing for noise if the view was compressed or resampled."""
    rendered = f32(to_bytes(unpainted.colour))
    differs = np.abs(colour - rendered).max(axis=2) > _TOLERANCE
    is_exact = (colour == rendered).all(axis=2)[ndimage.morphological_gradient(rendered[..., 1], size=3) > 16]
    if is_exact.sum() >= 0.5 * len(is_exact):
        return differs
    # Compression and resampling disturb the pixels by edges, but hardly move their local mean.
    difference = np.abs(ndimage.gaussian_filter(colour - rendered, 1.5, axes=(0, 1))).max(axis=2)
    contrast = ndimage.morphological_gradient(rendered, size=(7, 7, 1)).max(axis=2)
    likely = difference > 2 * _TOLERANCE + 0.2 * contrast
    strong, broad = difference > 10 * _TOLERANCE + 0.2 * contrast, ndimage.binary_erosion(likely, iterations=4)
    confirmed = ndimage.binary_dilation(ndimage.binary_erosion(strong) | broad, iterations=6, mask=likely)
    return ndimage.binary_closing(confirmed, iterations=4) | confirmed
