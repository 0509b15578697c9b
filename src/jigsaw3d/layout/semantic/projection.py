"""Reading a picture of the very asset through its fitted camera, with the light taken out."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, f32, sum_by
from ...geometry.analysis.occlusion import ambient_occlusion
from ...geometry.surface import Points, Surface
from .cells import Cells
from .figure import Figure
from .palette import Merging, Palette, palette_of, purity_of, reflectance, relit
from .pinhole import Pinhole, Sight, sight_of
from .propagation import graph_of
from .regression import at_most, cauchy_weights, ridge_fit

_MATERIALS = Merging(lightness_weight=22, distance=12)
"""While the light is unknown."""
_WELL_LIT = 0.7
"""The quantile of the shading at which the picture is taken to show the true colours."""
_LIGHT_SAMPLES, _LIGHT_ROUNDS, _RIDGE = 4000, 3, 0.003
_BOUNCED = 0.15
"""The light that reaches a sealed-in point, beside 1 from the open sky."""
_OUTLIER, _SHADING_RANGE = 0.1, (-0.5, 0.1)
"""In log lightness: the residual at which a pixel counts half, and the most shading that is taken out."""
_AT_CREASE = 0.3
"""The weight of a pixel beside another segment, which a small misfit may have moved there."""
_MIN_PRESENT = 0.7
"""The share of a connected piece that must lie on the figure, over that of the whole asset."""


class Projection(NamedTuple):
    camera: Pinhole
    sight: Sight
    points: Points
    figure: Figure
    lab: Array  # (H, W, 3) the figure's, without the light
    shown: Array  # (H, W) bool: where the asset and the figure overlap
    weights: Array  # (N,) how surely each covered pixel shows its point's colour


def projection_of(surface: Surface, cells: Cells, figure: Figure, camera: Pinhole) -> Projection:
    sight, lab = sight_of(surface, camera, figure.mask.shape), figure.lab.copy()
    points = sight.points(surface, camera)
    segment = sight.image(cells.segment_of(sight.face), -1)
    clear = ndimage.minimum_filter(segment, 3) == ndimage.maximum_filter(segment, 3)
    # The figure's mask lacks any part that has the backdrop's colour.
    shown = sight.mask & figure.allowed & ndimage.binary_fill_holes(ndimage.binary_closing(figure.mask))
    weights = (purity_of(lab, shown) * np.where(clear, 1, _AT_CREASE))[sight.mask]
    # A prop that the picture lacks would take the backdrop's colour from the few pixels at the figure's rim.
    body = graph_of(surface).groups["body"][cells.of_face[sight.face]]
    on_figure = shown[sight.mask]
    present = np.bincount(body, on_figure)[body] / np.bincount(body)[body] >= _MIN_PRESENT * on_figure.mean()
    weights, shown[sight.mask] = weights * present + 1e-9, on_figure & present
    lab[sight.mask] = _unlit(lab[sight.mask], weights, sight.normal, ambient_occlusion(surface, points))
    return Projection(camera, sight, points, figure, lab, shown, f32(weights))


def observed_votes(projection: Projection, cells: Cells, palette: Palette) -> Array:  # (M, K) in areas
    sight, areas = projection.sight, projection.weights / np.float64(projection.camera.scale**2)
    return palette.histograms(projection.lab[sight.mask], cells.of_face[sight.face], len(cells.area), areas)


def _unlit(lab: Array, weights: Array, normal: Array, occlusion: Array) -> Array:  # (N, 3), (N,), (N, 3), (N,)
    """Log lightness is regressed on the normal and on ambient occlusion, with an intercept for each colour."""
    basis, shading = np.column_stack([normal, normal[:, 1] ** 2, np.log(occlusion + _BOUNCED)]), np.zeros(len(lab))
    few = at_most(_LIGHT_SAMPLES, len(lab))
    both, robust = np.column_stack([basis, reflectance(lab, 1)[:, 0]])[few], weights[few]
    for _ in range(_LIGHT_ROUNDS):
        unlit = relit(lab[few], -shading[few, None])
        labels = palette_of(unlit, weights[few], _MATERIALS).labels(unlit)
        mass = np.bincount(labels, robust) + 1e-12
        centred = both - (sum_by(labels, both * robust[:, None], len(mass)) / mass[:, None])[labels]
        x, y = centred[:, :-1], centred[:, -1]
        slopes = ridge_fit(x, y, robust, _RIDGE)
        shading, robust = basis @ slopes, weights[few] * cauchy_weights(y - x @ slopes, _OUTLIER)
    shading -= np.quantile(shading[few], _WELL_LIT, weights=weights[few], method="inverted_cdf")
    return relit(lab, -np.clip(shading, *_SHADING_RANGE)[:, None])
