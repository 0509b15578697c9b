"""Finding the figures in a picture that are like the asset: from features, then from colours at each pixel."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ...core.arrays import Array, f32, length
from ...core.colour import to_lab
from ...image.resizing import resized
from ...style.reference import Reference
from .dinov2 import PATCH, Dinov2
from .pixels import gradient_magnitude, padded_from
from .regression import ridge_fit
from .tokens import BACKDROP, debiased

_TOKENS, _MIN_SIDE = 700, 3
_CUT_OUT = 0.95
"""A mask that keeps less of its box than this is taken to outline the subject."""
_SEEDS = 0.04
"""The share of the tokens, those most like the asset's, that are taken to lie on the subject."""
_BORDER_QUANTILE, _UNLIKE_QUANTILE = 0.8, 0.2
"""Those taken to lie off it: the border's, and the whole picture's, up to these quantiles of likeness."""
_MAX_BACKDROP_LIKENESS, _SURE_LIKENESS = 0.5, 0.57
"""Whatever the quantiles, since a subject that is cropped closely fills the picture and its border."""
_SURE_SUBJECT, _SURE_BACKDROP = 0.3, -0.4
"""The odds beyond which a token is an example for the next round."""
_SCENE, _SCENERY = 0.5, 0.35
"""From the backdrop's likeness at 0 to the seeds' at 1: the median below which what was found is a whole scene, and
the likeness below which a token is scenery."""
_ROUNDS, _RIDGE = 3, 0.015
_LIKENESS_BLUR, _NEAR = 0.7, 3
"""In tokens. The backdrop's colours are learnt from no further off the subject than the second."""
_PRIOR_WEIGHT, _MAX_EVIDENCE, _UNSEEN_COLOUR = 4, 3, 2e-4
"""The features' odds and the colours' in log odds, and the probability that any bin of colours has at least."""
_MIN_PLAIN = 0.02
"""The least share of the picture that a plain backdrop covers."""
_BINS = (21, 52, 52)
"""Along L, a and b."""
_COLOUR_BIN, _SAME_COLOUR, _FLAT = 5.0, 3.0, 0.8
"""In CIELAB; the last is the steepest gradient, for each pixel, of a plain backdrop."""
_DENOISING = 0.6
_MAX_FIGURES, _MIN_FIGURE = 3, 0.45
"""Figures with less than this share of the best one's likeness are left out."""
_ONE_PIECE = 0.85
"""A subject that has this share of its area in one figure is just that figure."""


class Overview(NamedTuple):
    """The whole picture, which is read once for all assets."""

    image: Image.Image
    allowed: Array  # (H, W) bool: inside the user's mask
    features: Array | None  # (h, w, C) from `debiased`
    """None for a cut-out in one piece, where there is nothing to search for."""
    lab: Array  # (14h, 14w, 3)


@functools.lru_cache(maxsize=8)
def overview_of(reference: Reference, model: Dinov2) -> Overview:
    if (pixels := reference.with_backdrop) is not None:
        allowed = np.ones(pixels.shape[:2], bool)
    else:
        allowed = reference.mask
        pixels = np.where(allowed[..., None], reference.pixels, np.uint8(255 * BACKDROP))
    grid = np.rint(np.multiply(allowed.shape, (_TOKENS / allowed.size) ** 0.5)).astype(int).clip(_MIN_SIDE)
    small = f32(resized(pixels, (grid * PATCH).tolist())) / 255
    cut_out = resized(allowed, small.shape)
    is_found = cut_out.mean() < _CUT_OUT and _pieces(cut_out)[1] == 1
    features = None if is_found else debiased(model.features(small), model)
    return Overview(Image.fromarray(pixels), allowed, features, to_lab(small))


class Subject(NamedTuple):
    """Masks (14h, 14w) in the overview."""

    figures: list[Array]
    """The connected ones that are most like the asset."""
    together: Array | None
    """All of the subject, if much of it lies outside the first, as it does for an asset of separate pieces."""


def find_subject(overview: Overview, asset: Array) -> Subject:  # (T, C) from `debiased`
    """A mask that the user gave is taken as it is, and only split into figures."""
    mask = resized(overview.allowed, overview.lab.shape)
    if overview.features is None:
        return Subject([mask], None)
    likeness = (overview.features @ asset.T).max(axis=2)
    if mask.mean() >= _CUT_OUT:
        mask &= _refined(overview.lab, _subject_odds(overview.features, likeness))
    if not mask.any():
        return Subject([np.ones_like(mask)], None)
    labels, count = _pieces(mask)
    excess = np.maximum(resized(likeness, mask.shape) - np.median(likeness), 1e-3)
    scores = np.bincount(labels[mask], excess[mask] ** 2, count + 1)
    best = np.argsort(-scores, kind="stable")[:_MAX_FIGURES]
    figures = [mask & (labels == label) for label in best if scores[label] > _MIN_FIGURE * scores.max()]
    return Subject(figures, mask if figures[0].sum() < _ONE_PIECE * mask.sum() else None)


def reference_of(overview: Overview, masks: list[Array]) -> Reference:
    """The figures alone, so that no backdrop or logo gives brushwork."""
    whole = np.any(masks, axis=0)
    inside = resized(ndimage.binary_erosion(whole), overview.allowed.shape) & overview.allowed
    return Reference.of(np.array(overview.image), inside if inside.any() else overview.allowed)


def _pieces(mask: Array) -> tuple[Array, int]:  # (H, W) bool -> (H, W) labels from 1, and their count
    """Gaps of a pixel or two part nothing."""
    return ndimage.label(ndimage.binary_dilation(mask))


def _subject_odds(features: Array, likeness: Array) -> Array:  # (h, w, C), (h, w) -> (h, w) from about -1 to 1
    """The tokens most like the asset are told from the border's.

    If that finds a whole scene that the asset stands in, they are told from the rest of the scene too.
    """
    features = features.reshape(likeness.size, -1)
    features = np.column_stack([features - features.mean(axis=0), np.ones(len(features))])
    border = np.pad(np.zeros(np.array(likeness.shape) - 2, bool), 1, constant_values=True)
    smooth = ndimage.gaussian_filter(likeness, _LIKENESS_BLUR)
    seeds = smooth >= np.quantile(smooth, 1 - _SEEDS)
    subject = seeds | (smooth > _SURE_LIKENESS)
    backdrop = border & (smooth <= np.quantile(smooth[border], _BORDER_QUANTILE))
    backdrop = (backdrop | (smooth < np.quantile(smooth, _UNLIKE_QUANTILE))) & ~subject
    backdrop &= smooth < _MAX_BACKDROP_LIKENESS
    odds = _self_trained(features, subject, backdrop)
    if (odds > 0).all() or not (odds > 0).any():
        return odds
    lowest, highest = np.median(smooth[odds <= 0]), smooth[seeds].mean()
    if np.median(smooth[odds > 0]) < lowest + _SCENE * (highest - lowest):
        return _self_trained(features, subject, (smooth < lowest + _SCENERY * (highest - lowest)) & ~subject)
    return odds


def _self_trained(features: Array, subject: Array, backdrop: Array) -> Array:  # (hw, C), (h, w) bool twice -> (h, w)
    """The odds from a ridge classifier that starts from these examples, and then learns from its own surest answers."""
    for _ in range(_ROUNDS):
        weights = (subject / max(subject.sum(), 1) + backdrop / max(backdrop.sum(), 1)).ravel()
        odds = (features @ ridge_fit(features, 2.0 * subject.ravel() - 1, weights, _RIDGE)).reshape(subject.shape)
        subject, backdrop = odds > _SURE_SUBJECT, odds < _SURE_BACKDROP
    return f32(odds)


def _refined(lab: Array, odds: Array) -> Array:  # (14h, 14w, 3), (h, w) -> (14h, 14w) bool
    """GrabCut's colour models, with the features' odds as a prior and a blur in place of the graph cut."""
    prior = resized(odds, lab.shape)
    bins = np.ravel_multi_index(tuple(((lab + f32([0, 128, 128])) / _COLOUR_BIN).astype(int).T), _BINS, "clip").T
    plain, near = _plain_backdrop(lab, prior), resized(ndimage.binary_dilation(odds > 0, iterations=_NEAR), lab.shape)
    mask = (prior > 0) & ~plain
    for _ in range(_ROUNDS):
        inside, outside = (
            np.bincount(bins[own], minlength=np.prod(_BINS)) / max(own.sum(), 1) + _UNSEEN_COLOUR
            for own in (mask, near & ~mask)
        )
        evidence = np.clip(np.log(inside / outside), -_MAX_EVIDENCE, _MAX_EVIDENCE)[bins]
        mask = ndimage.gaussian_filter(evidence + _PRIOR_WEIGHT * prior, 1) > 0
        mask &= ~plain
    return mask


def _plain_backdrop(lab: Array, prior: Array) -> Array:  # (H, W, 3), (H, W) -> (H, W) bool
    """Regions without edges that lie mostly off the subject, and the gaps in the subject that show their colour."""
    labels = ndimage.label(gradient_magnitude(ndimage.gaussian_filter(lab, _DENOISING, axes=(0, 1))) < _FLAT)[0]
    sizes = np.maximum(np.bincount(labels.ravel()), 1)
    outside = (np.bincount(labels.ravel(), prior.ravel()) < 0) & (sizes > _MIN_PLAIN * labels.size)
    plain = outside[labels] & (labels > 0)
    if not plain.any():
        return plain
    return length(lab - padded_from(plain, lab)) < _SAME_COLOUR
