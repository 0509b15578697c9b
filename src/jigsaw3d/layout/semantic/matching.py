"""Votes for each cell's colour, by attention: to the picture's tokens, or to the cells that the picture shows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from ...core.arrays import Array, f32, unit
from .attention import centred, reference_attention
from .cells import Cells
from .clay_views import ClayView
from .figure import Figure
from .palette import Palette
from .pixels import padded_from

_TEMPERATURE, _SELF_TEMPERATURE = 0.06, 0.035
_HEIGHT_RANGE = 0.1
"""The difference in height that makes a cell e times less likely to share another's colour."""
_PURE = 0.4
"""The purity above which a pixel is taken to show one colour."""
_MIN_LOG_WEIGHT = -30
"""Below this, single precision would be denormal, and slow."""
_MAX_KEYS = 1500


class AssetTokens(NamedTuple):
    """Of all the views together."""

    features: Array  # (T, C)
    cover: Array  # (T,)
    areas: csr_array  # (M, T) of each cell that each token shows


def asset_tokens(cells: Cells, views: list[ClayView]) -> AssetTokens:
    rows, columns, areas, first = [], [], [], 0
    for view in views:
        token = view.tokens.at_pixels(view.sight.mask)
        rows.append(cells.of_face[view.sight.face[token >= 0]])
        columns.append(first + token[token >= 0])
        areas.append(np.full(len(rows[-1]), view.camera.scale**-2 / len(views), np.float32))
        first += len(view.positions)
    shown = coo_array(
        (np.concatenate(areas), (np.concatenate(rows), np.concatenate(columns))), (len(cells.area), first)
    )
    features, cover = np.vstack([v.tokens.features for v in views]), np.concatenate([v.tokens.cover for v in views])
    return AssetTokens(features, cover, shown.tocsr())


def likeness(asset: AssetTokens, figure: Figure) -> float:
    """The mean cosine similarity of each token, on either side, to its best match on the other."""
    similarities = unit(asset.features) @ unit(figure.tokens.features).T
    return float(similarities.max(axis=0).mean() + similarities.max(axis=1).mean()) / 2


def picture_votes(asset: AssetTokens, figure: Figure, values: Array) -> Array:  # (T', K) -> (M, K) in areas
    """The `values` are the histograms of the colours in the figure's tokens."""
    keys = centred(figure.tokens.features, figure.tokens.cover)
    return asset.areas @ reference_attention(centred(asset.features, asset.cover), keys, values, _TEMPERATURE)


def token_histograms(figure: Figure, palette: Palette) -> Array:  # (T', K)
    """A pixel that may mix two colours takes the colour of the nearest that does not."""
    lab, token = padded_from(figure.purity > _PURE, figure.lab)[figure.mask], figure.tokens.at_pixels(figure.mask)
    histograms = palette.histograms(lab[token >= 0], token[token >= 0], len(figure.tokens.cover))
    return f32(histograms / histograms.sum(axis=1, keepdims=True))


def cell_features(asset: AssetTokens) -> Array:  # (M, C) at unit length; zero where no view shows the cell
    return unit(asset.areas @ centred(asset.features, asset.cover))


def self_votes(asset: AssetTokens, cells: Cells, observed: Array) -> Array:  # (M, K) in areas, twice
    """Each cell attends to those that the picture shows, and takes their `observed` votes.

    Both sides are clay views, so these matches are far more reliable than those with a picture.
    """
    features, weights = cell_features(asset), observed.sum(axis=1)
    known = np.argsort(-weights, kind="stable")[: np.clip(np.count_nonzero(weights), 1, _MAX_KEYS)]
    heights = f32(cells.centre[:, 1] / _HEIGHT_RANGE)
    scores = features @ (features[known].T / np.float32(_SELF_TEMPERATURE)) - np.abs(heights[:, None] - heights[known])
    scores = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _MIN_LOG_WEIGHT))
    shares = scores @ f32(observed[known] / np.sqrt(weights[known, None] + 1e-12)) + 1e-30
    return shares * (asset.areas.sum(axis=1) / shares.sum(axis=1))[:, None]
