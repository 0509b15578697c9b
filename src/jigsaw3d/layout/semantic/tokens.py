"""The features of a subject in an image. The asset's views and the picture are both read in this way."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32, unit
from ...core.memo import Memo
from .dinov2 import CHANNELS, PATCH, Dinov2

BACKDROP = 0.95
"""The grey that lies around every subject."""
_MAX_SIDE = 44
"""In tokens."""
_MIN_COVER = 0.15
"""A token with less of it on the subject is left out, unless none has more."""
_BLANK_SIDE, _BLANK_RANK = 16, 32
_BLANK_GREY, _BLANK_NOISE = 0.6, 0.01
_subspaces = Memo(capacity=1)


class Tokens(NamedTuple):
    features: Array  # (T, C) from `debiased`
    numbers: Array  # (h, w) each token's number, or -1 off the subject
    cover: Array  # (T,) the share of each that lies on the subject

    @property
    def centres(self) -> Array:  # (T, 2) column and row, in pixels
        return (np.argwhere(self.numbers >= 0)[:, ::-1] + 0.5) * PATCH

    def at_pixels(self, mask: Array) -> Array:  # (14h, 14w) bool -> (N,) the token that holds each true pixel, or -1
        return self.numbers.repeat(PATCH, axis=0).repeat(PATCH, axis=1)[mask]


def framing(extent: Array, area: float, tokens: int) -> tuple[float, tuple[int, int]]:  # (2,) width and height
    """The scale at which a subject of this area fills so many tokens, and the shape of an image that then holds it."""
    scale = PATCH * min((tokens / max(area, 1e-9)) ** 0.5, (_MAX_SIDE - 1) / max(extent.max(), 1e-6))
    columns, rows = (np.ceil(extent * scale / PATCH).astype(int) + 1) * PATCH
    return float(scale), (int(rows), int(columns))


def token_means(image: Array) -> Array:  # (14h, 14w, ...) -> (h, w, ...)
    rows, columns = (side // PATCH for side in image.shape[:2])
    return f32(image).reshape(rows, PATCH, columns, PATCH, *image.shape[2:]).mean(axis=(1, 3))


def tokens_of(model: Dinov2, grey: Array, mask: Array) -> Tokens:  # (14h, 14w) twice
    """Colour is left out, as a clay view has none. So are the tokens that do not touch the subject, to save time."""
    cover = token_means(mask)
    features = model.features(np.where(mask, grey, BACKDROP)[..., None].repeat(3, axis=2), cover > 0)
    used = cover >= np.clip(cover.max(), 1e-6, _MIN_COVER)
    return Tokens(
        debiased(features[used], model), np.where(used, np.cumsum(used).reshape(used.shape) - 1, -1), cover[used]
    )


def debiased(features: Array, model: Dinov2) -> Array:  # (..., C)
    """At unit length, and then less what a blank image gives too. Otherwise all flat regions match, by their place."""
    features, blank = unit(features), _subspaces.get(model, lambda: _blank_subspace(model))
    return features - features @ blank.T @ blank


def _blank_subspace(model: Dinov2) -> Array:  # (rank, C)
    image = np.random.default_rng(0).normal(_BLANK_GREY, _BLANK_NOISE, (_BLANK_SIDE * PATCH, _BLANK_SIDE * PATCH, 3))
    return np.linalg.svd(unit(model.features(image).reshape(-1, CHANNELS)), full_matrices=False)[2][:_BLANK_RANK]
