"""Bending a figure onto the asset's outlines, since a drawing and the mesh made from it never quite agree."""

import numpy as np

from ...core.arrays import Array
from ...geometry.surface import Surface
from ...image.resizing import resized
from .contours import contours_of, offsets_to_edges, picture_edges, support_of
from .figure import WHOLLY, Figure
from .pinhole import Pinhole
from .pixels import bilinear
from .regression import ridge_fit

_GRIDS = (4, 9)
"""The nodes along a side, of two grids of Gaussian radial basis functions."""
_REACHES = (10, 10, 7, 7, 5, 5, 3, 3, 2, 2)
"""Step by step, how far edges are searched for, in pixels."""
_STIFFNESS = 4e-4
_FIELD_SIDE = 48


def warped(surface: Surface, figure: Figure, camera: Pinhole) -> tuple[Figure, float]:
    """By the smooth displacement that best takes the contours to its edges. Also returns their support after it."""
    shape, picture = figure.mask.shape, picture_edges(figure.lab)
    contours = contours_of(surface, camera, shape)
    places = contours.places(camera)
    basis = _basis(places / shape[::-1])
    design = np.hstack([basis * contours.across[:, :1], basis * contours.across[:, 1:]])
    steps = np.zeros((2, basis.shape[1]))  # each node's displacement
    for reach in _REACHES:
        offsets, weights = offsets_to_edges(contours, places + basis @ steps.T, picture, reach)
        steps = ridge_fit(design, offsets + design @ steps.ravel(), weights, _STIFFNESS).reshape(steps.shape)
    nodes = (np.indices((_FIELD_SIDE, _FIELD_SIDE))[::-1].reshape(2, -1).T + 0.5) / _FIELD_SIDE
    field = (_basis(nodes) @ steps.T).reshape(_FIELD_SIDE, _FIELD_SIDE, 2)

    def moved(image: Array) -> Array:
        zoom = len(image) / shape[0]
        sources = np.indices(image.shape[:2], np.float32) + zoom * resized(field, image.shape).transpose(2, 0, 1)[::-1]
        return bilinear(image, *sources)

    bent = figure._replace(
        lab=moved(figure.lab),
        allowed=moved(figure.allowed) > WHOLLY,
        mask=moved(figure.mask) > 0.5,
        fine=moved(figure.fine),
    )
    return bent, support_of(contours, places + basis @ steps.T, picture)


def _basis(places: Array) -> Array:  # (N, 2) from 0 to 1 -> (N, nodes)
    columns = []
    for side in _GRIDS:
        across, down = np.exp(-((places.T[..., None] * (side - 1) - np.arange(side)) ** 2))
        columns.append((across[:, :, None] * down[:, None]).reshape(len(places), side**2) * _GRIDS[0] / side)
    return np.hstack(columns)
