"""Parts found from the features, where creases find none: a smooth figure's head, trunk and limbs."""

import numpy as np

from ...core.arrays import Array
from ...core.clusters import cluster
from ...geometry.analysis.parts import parts_of
from ...geometry.surface import Surface
from .cells import cells_of
from .matching import AssetTokens, cell_features
from .propagation import Ties, graph_of, harmonic

_LARGE, _CURVED = 0.4, 0.5
"""A group of like parts is split if it has this share of the visible area, and this share of it is in small cells."""
_SMALL_CELL = 0.004
"""Of the whole area."""
_MAX_PARTS, _APART = 5, 0.3
_PRINCIPAL_AXES = 16
_UNSEEN = 1e-4
"""The weight of area that no view shows."""
_TIES = Ties(smooth=1.5, ridge=0.15, valley=0.01, mirror=3)


def feature_parts(surface: Surface, asset: AssetTokens) -> Array | None:  # (F,)
    """`parts_of`, with its largest group split by k-means on the features, smoothed along the surface.

    None if the creases already divide the asset.
    """
    cells, graph, parts = cells_of(surface), graph_of(surface), parts_of(surface)
    areas, group = asset.areas.sum(axis=1) + _UNSEEN * cells.area, graph.groups["like_parts"]
    largest = np.bincount(group, areas).argmax()
    own = areas * (group == largest)
    if own.sum() < _LARGE * areas.sum() or own[cells.area < _SMALL_CELL * cells.area.sum()].sum() < _CURVED * own.sum():
        return None
    features = cell_features(asset)
    features = features @ np.linalg.eigh((features.T * own) @ features)[1][:, -_PRINCIPAL_AXES:]
    labels = cluster(harmonic(graph, features * areas[:, None], areas, _TIES), own, _MAX_PARTS, _APART)[1]
    split = np.where(parts == largest, parts.max() + 1 + labels[cells.of_face], parts)
    return np.unique(split, return_inverse=True)[1]
