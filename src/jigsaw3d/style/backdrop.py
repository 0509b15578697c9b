"""Telling an object from the plain background that it was drawn or photographed on."""

import numpy as np
from PIL import Image

from ..arrays import Array, length
from ..colour import to_opponent

_SIDE = 384
_SAME_COLOUR = 7.0


def subject_of(pixels: Array) -> Array:  # (H, W, 3) bytes -> (H, W) bool
    """Everything, unless a plain backdrop surrounds a subject. The paper between a drawing's lines is part of it."""
    everything = np.ones(pixels.shape[:2], bool)
    small = to_opponent(np.asarray(Image.fromarray(pixels).resize((_SIDE, _SIDE), Image.Resampling.BOX)) / 255)
    border = np.concatenate([small[2], small[-3], small[:, 2], small[:, -3]])
    backdrop = np.median(border, axis=0)
    plain = length(small - backdrop) < _SAME_COLOUR
    if (length(border - backdrop) < _SAME_COLOUR).mean() < 0.8 or not 0.15 < plain.mean() < 0.99:
        return everything

    from scipy import ndimage

    labels = ndimage.label(plain)[0]
    outside = plain & np.isin(labels, np.concatenate([labels[2], labels[-3], labels[:, 2], labels[:, -3]]))
    core = ndimage.binary_erosion(~outside, iterations=2)
    marks = small[~plain]
    one_ink = (
        np.median(length(marks - np.median(marks, axis=0))) < _SAME_COLOUR and _is_grey(marks) and _is_grey(border)
    )
    if outside.mean() < 0.15 or one_ink or core.sum() < 0.35 * (~outside).sum():
        near = ndimage.binary_dilation(~plain, iterations=_SIDE // 16)
        core = ndimage.binary_fill_holes(near) if outside.mean() >= 0.15 else np.ones_like(near)
    elif not _is_grey(border):
        core &= ~ndimage.binary_dilation(plain, iterations=2)  # a coloured screen also shows through holes
    size = pixels.shape[1::-1]
    subject = np.array(Image.fromarray(core).resize((size[0], size[1]), Image.Resampling.NEAREST))
    return subject if subject.any() else everything


def _is_grey(colours: Array) -> bool:  # (N, 3) opponent
    return bool(np.median(length(colours[:, 1:])) < 10)
