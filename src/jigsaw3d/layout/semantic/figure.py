"""One figure of the picture, seen close."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ...core.arrays import Array, f32, length
from ...core.colour import to_lab
from ...image.resizing import resized
from .dinov2 import PATCH, Dinov2
from .palette import purity_of
from .pixels import luma
from .subject import Overview
from .tokens import BACKDROP, Tokens, framing, tokens_of

_TOKENS = 520
WHOLLY = 0.9
"""A resampled mask holds a whole pixel where it is above this."""
FINE_ZOOM = 2
"""Of the image that details are read from."""
_DETAIL = (0.45, 1.2)
"""The median of a figure's fine detail, in CIELAB, for flat colours and for texture all over."""


class Figure(NamedTuple):
    lab: Array  # (H, W, 3)
    purity: Array  # (H, W) from `purity_of`
    allowed: Array  # (H, W) bool: inside the picture and the user's mask
    mask: Array  # (H, W) bool
    tokens: Tokens
    fine: Array  # (2H, 2W, 3) sRGB
    painterliness: float
    """From 0, for flat colours whose only detail is the edges of things, to 1 for strokes or texture all over."""
    region: Array  # (H', W') bool
    """Its mask in the overview."""
    box: Array  # (4,)
    """The left, top, right and bottom of its images there."""

    def within(self, outline: Array) -> "Figure":  # (H, W) bool
        """With what lies outside the asset's outline left out of its brushwork, for that is backdrop."""
        scale = outline.shape[::-1] / (self.box[2:] - self.box[:2])
        extent = np.concatenate([-self.box[:2] * scale, (self.region.shape[::-1] - self.box[:2]) * scale])
        inside = Image.fromarray(outline).transform(self.region.shape[::-1], Image.Transform.EXTENT, extent.tolist())
        return self._replace(
            painterliness=_painterliness(self.lab, self.mask & outline), region=self.region & np.array(inside)
        )


def figure_of(overview: Overview, region: Array, model: Dinov2) -> Figure:
    """The figure, cropped and scaled as the asset's views are."""
    to_full = np.array(overview.image.size) / region.shape[::-1]
    places = np.argwhere(region)[:, ::-1]
    low, high = places.min(axis=0) * to_full, (places.max(axis=0) + 1) * to_full
    scale, shape = framing(high - low, len(places) * to_full.prod(), _TOKENS)
    shape = shape[0] + 2 * PATCH, shape[1] + 2 * PATCH  # room for thin parts that the mask lost
    half = np.array(shape[::-1]) / scale / 2
    box = np.concatenate([np.floor((low + high) / 2 - half), np.ceil((low + high) / 2 + half)]).astype(int).tolist()

    def cropped(image: Image.Image, zoom: int = 1) -> Array:
        return f32(image.crop(box).resize((zoom * shape[1], zoom * shape[0]), Image.Resampling.BICUBIC)) / 255

    own = Image.fromarray(region).convert("L").resize(overview.image.size, Image.Resampling.BILINEAR)
    allowed = cropped(Image.fromarray(overview.allowed).convert("L")) > WHOLLY
    colours, fine, mask = cropped(overview.image), cropped(overview.image, FINE_ZOOM), (cropped(own) > 0.5) & allowed
    mask = mask if mask.any() else np.ones_like(mask)
    colours[~allowed & ~mask] = BACKDROP
    lab, tokens = to_lab(colours), tokens_of(model, luma(colours), mask)
    return Figure(
        lab,
        purity_of(lab, mask),
        allowed,
        mask,
        tokens,
        fine,
        _painterliness(lab, mask),
        region,
        box / np.tile(to_full, 2),
    )


def _painterliness(lab: Array, mask: Array) -> float:
    small = resized(lab, [side // 2 for side in mask.shape])
    detail = length(small - ndimage.median_filter(small, (3, 3, 1)))[resized(mask, small.shape)]
    return float(np.interp(np.median(detail) if detail.size else 0, _DETAIL, (0, 1)))
