"""The few colours that a figure is made of, with those merged that differ only by shading."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...asset.materials import DIELECTRIC_F0
from ...core.arrays import Array, f32, length, sum_by
from ...core.clusters import cluster, nearest_centre
from ...core.colour import from_lab, to_lab, to_linear, to_srgb
from .pixels import gradient_magnitude
from .regression import at_most, cauchy_weights

_MAX_COLOURS = 14
BLACK_OFFSET = 16
"""Scaling the light scales CIELAB's a, b and L plus this, all alike."""
_CHROMA_SCALE, _CHROMA_DAMPING = 75, 8
"""The second keeps noise in dark colours from counting as hue."""
_MIXED = 2.5
"""The gradient, in CIELAB units a pixel, at which a pixel counts half, as it may mix two colours."""
_RIM_PIXELS, _RIM_PURITY = 2, 0.02
_MIN_SHARE = 0.002
"""A cluster with less of the pixels than this is merged more readily."""
_VIVID = 14
"""The chroma from which saturation counts for less than hue."""
_TYPICAL = (0.3, 0.7)
"""The quantiles of lightness between which a colour's pixels are averaged, to leave out shadows and highlights."""
_SAMPLES = 12_000


class Merging(NamedTuple):
    """Which colours count as one."""

    lightness_weight: float
    """For `reflectance`."""
    distance: float


class Palette(NamedTuple):
    colours: Array  # (K, 3) CIELAB
    centres: Array  # (J, 3) from `reflectance`
    label: Array  # (J,) each centre's colour
    lightness_weight: float

    def labels(self, lab: Array) -> Array:  # (N, 3) -> (N,)
        return self.label[nearest_centre(reflectance(lab, self.lightness_weight), self.centres)]

    def histograms(self, lab: Array, group: Array, count: int, weights: Array | None = None) -> Array:
        """How much of each colour (count, K) each group has, among pixels `lab` (N, 3) that lie in a `group` (N,)."""
        colours = len(self.colours)
        return np.bincount(group * colours + self.labels(lab), weights, count * colours).reshape(count, colours)


def reflectance(lab: Array, lightness_weight: float) -> Array:  # (..., 3)
    """Weighted log lightness, and a chromaticity that the light's strength does not change."""
    brightness = np.maximum(lab[..., :1], 0) + BLACK_OFFSET
    chromaticity = _CHROMA_SCALE * lab[..., 1:] / (brightness + _CHROMA_DAMPING)
    return f32(np.concatenate([lightness_weight * np.log(brightness), chromaticity], axis=-1))


def relit(lab: Array, log_gain: Array | float) -> Array:  # (..., 3), (..., 1)
    return f32((lab + f32([BLACK_OFFSET, 0, 0])) * np.exp(log_gain) - f32([BLACK_OFFSET, 0, 0]))


def without_gloss(lab: Array) -> Array:  # (..., 3)
    """Less the white light that any dielectric reflects, which a renderer will add again."""
    linear = to_linear(from_lab(lab))
    least = linear.min(axis=-1, keepdims=True)
    return to_lab(to_srgb(linear - DIELECTRIC_F0 * (1 - least) * least / (least + DIELECTRIC_F0)))


def purity_of(lab: Array, mask: Array) -> Array:  # (H, W, 3), (H, W) bool -> (H, W) from 0 to 1
    """Low on edges and on the mask's rim, and 0 outside it."""
    inside = np.where(ndimage.binary_erosion(mask, iterations=_RIM_PIXELS), 1, _RIM_PURITY * mask)
    return f32(inside * cauchy_weights(gradient_magnitude(lab), _MIXED))


def palette_of(lab: Array, weights: Array, merging: Merging) -> Palette:  # (N, 3), (N,)
    """k-means, then average-linkage merging of the clusters that are too near or too small."""
    some, (lightness_weight, apart) = at_most(_SAMPLES, len(lab)), merging
    lab, weights = lab[some], weights[some] + 1e-9
    centres, nearest = cluster(reflectance(lab, lightness_weight), weights, 2 * _MAX_COLOURS, apart / 2)
    shares, label = np.bincount(nearest, weights, len(centres)) / weights.sum() + 1e-9, np.arange(len(centres))
    while count := label.max():
        mass = np.bincount(label, shares)
        means = sum_by(label, centres * shares[:, None], count + 1) / mass[:, None]
        gaps = _material_distances(means) * np.minimum(mass / _MIN_SHARE, 1) + np.diag([np.inf] * len(mass))
        if gaps.min() > apart and count < _MAX_COLOURS:
            break
        kept, merged = np.unravel_index(gaps.argmin(), gaps.shape)
        label = np.unique(np.where(label == merged, kept, label), return_inverse=True)[1]
    colours = [_typical_colour(lab[label[nearest] == k], weights[label[nearest] == k]) for k in range(label.max() + 1)]
    return Palette(f32(colours), centres, label, lightness_weight)


def _material_distances(centres: Array) -> Array:  # (J, 3) from `reflectance` -> (J, J)
    """Between two vivid colours, saturation counts for less than hue, as gloss and skylight change it."""
    chroma = length(centres[:, 1:])
    lightness_gap, chroma_gap = (own[:, None] - own for own in (centres[:, 0], chroma))
    squared_hue_gap = np.maximum(length(centres[:, None, 1:] - centres[:, 1:]) ** 2 - chroma_gap**2, 0)
    vivid = 1 + (np.minimum(chroma[:, None], chroma) / _VIVID) ** 2
    return np.sqrt(lightness_gap**2 / np.minimum(vivid, 2) + chroma_gap**2 / vivid + squared_hue_gap)


def _typical_colour(lab: Array, weights: Array) -> Array:  # (N, 3), (N,) -> (3,)
    low, high = np.quantile(lab[:, 0], _TYPICAL, weights=weights, method="inverted_cdf")
    return np.average(lab, axis=0, weights=weights * ((lab[:, 0] >= low) & (lab[:, 0] <= high)))
