"""Segmenting a subject from the plain background that it was drawn or photographed on."""

import numpy as np
from PIL import Image

from ..core.arrays import Array, length
from ..core.colour import to_opponent
from ..image.resizing import resized

_SIDE = 384
MAX_COLOUR_DISTANCE = 7.0
_MIN_PLAIN_BORDER = 0.8
_BORDER = np.pad(np.pad(np.zeros((_SIDE - 6, _SIDE - 6), bool), 1, constant_values=True), 2)
"""A ring two pixels in, since scans often have a dark rim."""


def subject_of(pixels: Array) -> Array:  # (H, W, 3) bytes -> (H, W) bool
    """The subject's mask, with the paper between a drawing's lines. All true if no plain backdrop surrounds one."""
    small = to_opponent(resized(pixels, (_SIDE, _SIDE), Image.Resampling.BOX) / np.float32(255))
    backdrop = _backdrop(small)
    subject = None if backdrop is None else _subject(small, backdrop)
    if subject is not None:
        subject = resized(subject, pixels.shape)
    return subject if subject is not None and subject.any() else np.ones(pixels.shape[:2], bool)


def _backdrop(small: Array) -> Array | None:  # (S, S, 3) opponent, twice
    """The backdrop's colour at each pixel: the border's median, or a quadratic robustly fitted to the border.

    None if that fits too little of the border.
    """
    border = small[_BORDER]
    median = np.median(border, axis=0)
    residual = length(border - median)
    if np.percentile(residual, 70) < MAX_COLOUR_DISTANCE / 3:
        return np.broadcast_to(median, small.shape)
    basis = _quadratic_basis(*np.nonzero(_BORDER))
    for _ in range(4):
        inliers = residual <= np.percentile(residual, 75)
        coefficients = np.linalg.lstsq(basis[inliers], border[inliers])[0]
        residual = length(border - basis @ coefficients)
    if np.mean(residual < MAX_COLOUR_DISTANCE) < _MIN_PLAIN_BORDER:
        return None
    return _quadratic_basis(*np.indices(_BORDER.shape)) @ coefficients


def _quadratic_basis(rows: Array, columns: Array) -> Array:  # (...) twice -> (..., 5)
    y, x = (2 * index / (_SIDE - 1) - 1 for index in (rows, columns))
    return np.stack([np.ones_like(x), x, y, x * y, x * x + y * y], axis=-1)


def _subject(small: Array, backdrop: Array) -> Array | None:  # -> (S, S) bool
    """The subject's mask, from the colour distance to the backdrop; None if the picture has no isolated subject."""
    distance = length(small - backdrop)
    is_backdrop = distance < MAX_COLOUR_DISTANCE
    if is_backdrop[_BORDER].mean() < _MIN_PLAIN_BORDER or not 0.15 < is_backdrop.mean() < 0.99:
        return None
    if (
        np.median(distance[_BORDER]) > MAX_COLOUR_DISTANCE / 3
        or np.median(distance[~is_backdrop]) < 2 * MAX_COLOUR_DISTANCE
    ):
        return None  # a low-contrast texture, or a dark painting
    if min(is_backdrop[2:-2, 2:-2].mean(axis=axis).min() for axis in (0, 1)) < 0.005:
        return None  # it runs from edge to edge, so it is a composition

    from scipy import ndimage

    def connected_to_border(region: Array) -> Array:
        labels = ndimage.label(region)[0]
        return region & np.isin(labels, labels[_BORDER])

    outside, foreground, grey = connected_to_border(is_backdrop), small[~is_backdrop], _is_grey(small[_BORDER])
    if outside.mean() < 0.15:
        return None
    interior = ndimage.binary_erosion(~outside, iterations=2)
    if (grey and _is_grey(foreground) and _is_one_colour(foreground)) or interior.sum() < 0.35 * (~outside).sum():
        return ndimage.binary_fill_holes(ndimage.binary_dilation(~is_backdrop, iterations=_SIDE // 16))
    if grey:  # a shadow is grey too, and has no edge
        is_shadow = (length((small - backdrop)[..., 1:]) < 4) & (ndimage.morphological_gradient(small[..., 0], 3) < 4)
        shadowless = ndimage.binary_erosion(~connected_to_border(is_backdrop | is_shadow), iterations=2)
        interior = shadowless if shadowless.sum() > 0.6 * interior.sum() else interior
    else:  # a coloured screen also shows through holes
        interior &= ~ndimage.binary_dilation(is_backdrop, iterations=2)
    labels, count = ndimage.label(interior)
    sizes = np.bincount(labels.ravel())[1:]
    middle = np.s_[_SIDE // 4 : -_SIDE // 4]
    if not count or (sizes > 0.1 * sizes.max()).sum() > 5 or not (labels[middle, middle] == sizes.argmax() + 1).any():
        return None  # a pattern or a scene, whose ground is part of the style
    return interior


def _is_one_colour(colours: Array) -> bool:  # (N, 3) opponent
    return bool(np.median(length(colours - np.median(colours, axis=0))) < MAX_COLOUR_DISTANCE)


def _is_grey(colours: Array) -> bool:  # (N, 3) opponent
    return bool(np.median(length(colours[:, 1:])) < 10)
