"""A picture made ready to be cut up: evenly lit, level, and with its relief and its repeats known."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from ...arrays import Array, f32
from ...colour import to_bytes
from ...style.reference import Reference
from ...style.relief import relief
from .repeats import periods_of
from .squaring import slant_of, squared

_STUDY_SIDE, _LEAST_SIDE = 360, 256
_LIGHT_SIDE = 48
_LIGHT_REACH = 0.16
"""Changes of brightness that are broader than this share of the picture are taken for lighting."""
_SHAPES = (0.09, 0.14)
"""The contrast of large shapes, in log brightness, between which a material turns into a composition."""


class Swatch(NamedTuple):
    pixels: Array  # (H, W, 4) bytes: sRGB, and height with 128 level
    counts: Array  # (H, W) bool
    periods: tuple[float, float]
    """Down and across, in pixels; 0 where the picture does not repeat."""

    @classmethod
    def of(cls, reference: Reference, side: float) -> "Swatch":
        """Reduced to the `side` it will be used at (the root of its area), unless that is too small to study."""
        shape = reference.counts.shape
        zoom = min(1.0, (side if side >= _LEAST_SIDE else 2 * _LEAST_SIDE) / reference.counts.size**0.5)
        pixels, counts = resized(reference.pixels, reference.counts, zoom * shape[0], zoom * shape[1])
        pixels = _evenly_lit(pixels, counts)
        slant = slant_of(*_study(pixels, counts))
        if slant is not None:
            level = squared(pixels, counts, slant)
            if level[1].mean() > 0.5 * counts.mean() and any(periods_of(*_study(*level))):
                pixels, counts = level
        grey, known = _study(pixels, counts)
        down, across = np.multiply(periods_of(grey, known), counts.shape) / known.shape
        height = relief(pixels)
        if down or across:
            height = _with_joints(height, grey, known)
        return cls(np.dstack([pixels, height]), counts, (float(down), float(across)))

    def stretched(self, down: float, across: float) -> "Swatch":
        height, width = self.counts.shape
        pixels, counts = resized(self.pixels, self.counts, height * down, width * across)
        return Swatch(pixels, counts, (self.periods[0] * down, self.periods[1] * across))


def resized(pixels: Array, counts: Array, height: float, width: float) -> tuple[Array, Array]:  # (H, W, 3 or 4) bytes
    """Scaled by exactly these sizes over the present ones; the fraction of a pixel at the far edges is dropped."""
    size = max(int(width + 1e-6), 1), max(int(height + 1e-6), 1)
    if (height, width) == counts.shape:
        return pixels, counts
    box = (0, 0, counts.shape[1] * min(size[0] / width, 1), counts.shape[0] * min(size[1] / height, 1))
    mode = "RGB" if pixels.shape[2] == 3 else "CMYK"  # four channels with no meaning of alpha
    image = Image.frombytes(mode, counts.shape[::-1], pixels.tobytes()).resize(size, Image.Resampling.LANCZOS, box)
    kept = np.array(Image.fromarray(counts).resize(size, Image.Resampling.NEAREST, box))
    return np.array(image), kept if kept.any() else ~kept


def _study(pixels: Array, counts: Array, side: int = _STUDY_SIDE) -> tuple[Array, Array]:  # (h, w) grey, (h, w) bool
    zoom = min(1.0, side / counts.size**0.5)
    small, known = resized(pixels, counts, *(max(round(n * zoom), 1) for n in counts.shape))
    return f32(Image.fromarray(small).convert("L")), known


def _evenly_lit(pixels: Array, counts: Array) -> Array:  # (H, W, 3) bytes
    """Light multiplies, so it is fitted to the logarithm: a bowl for the fall and vignette, then a blur of the rest."""
    grey, known = _study(pixels, counts, _LIGHT_SIDE)
    level = np.log(grey + 8)
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in grey.shape), indexing="ij")
    terms = np.dstack([np.ones_like(x), x, y, x * y, x * x, y * y])
    light = terms @ np.linalg.lstsq(terms[known], level[known], rcond=1e-3)[0]
    rest, weight = (gaussian_filter(a * known, _LIGHT_REACH * _LIGHT_SIDE) for a in (level - light, 1.0))
    light += rest / (weight + 1e-3)
    # Where large shapes remain, the picture is a composition, and its lights and darks are its own.
    shapes = gaussian_filter((level - light) * known, 1.5)[known].std()
    trust = np.interp(shapes / max(light[known].std() / 0.25, 1), _SHAPES, (1, 0))
    gain = np.exp(trust * np.clip(level[known].mean() - light, -0.9, 0.9))
    full = np.asarray(Image.fromarray(f32(gain / 255)).resize(counts.shape[::-1], Image.Resampling.BILINEAR))
    return to_bytes(pixels * full[..., None])


def _with_joints(height: Array, grey: Array, known: Array) -> Array:  # (H, W) bytes, (h, w), (h, w) bool -> (H, W)
    """In a regular pattern the thin lines are the joints, and they lie deeper even where the mortar is pale."""
    lines = gaussian_filter(grey, 0.8) - gaussian_filter(grey, 8)
    lines = (lines - lines[known].mean()) / (lines[known].std() + 1)
    sign = -1 if np.mean(lines[known] ** 3) > 0 else 1
    sunk = Image.fromarray(f32(np.tanh(sign * lines + 0.5))).resize(height.shape[::-1], Image.Resampling.BICUBIC)
    return to_bytes(0.5 + 0.33 * np.asarray(sunk) + 0.34 * sign * (height / np.float32(255) - 0.5))
