"""Fitting a camera to a picture of the very asset: first to matched tokens, then edge to edge."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, length
from ...core.threads import in_parallel
from ...geometry.surface import Surface
from ...image.resizing import resized
from .attention import centred
from .clay_views import ClayView
from .contours import contours_of, offsets_to_edges, picture_edges, support_of
from .dinov2 import PATCH
from .figure import Figure
from .pinhole import Pinhole
from .regression import cauchy_weights, ridge_fit

_CANDIDATES = 5
_COARSE, _FINE = (7, 4, 2.5), (6, 3, 2)
"""The reaches of the search for edges, in pixels."""
_STEPS_A_RENDER = 4
_MATCH_REACHES = PATCH * np.geomspace(4, 1, 10)
"""Step by step, the error in pixels from which a match is an outlier."""
_NEIGHBOURING = 0.5
"""The least cosine between two views whose matches are used together."""
_DELTAS = np.array([1e-3, 1e-3, 1e-3, 1e-3, 0.1, 0.1, 1e-3])
"""Of each of a camera's parameters, for finite differences."""
_DAMPING = np.array([30, 30, 300, 30, 1e-3, 1e-3, 30])
_MAX_PERSPECTIVE = 0.8


class Registration(NamedTuple):
    camera: Pinhole
    support: float
    """How far the asset's edges lie on the picture's, from 0 by chance to 1."""


def register(surface: Surface, views: list[ClayView], figure: Figure) -> Registration:
    """The likeliest poses are tracked at half the size, and the best of them at the full size."""
    coarse, fine = (picture_edges(resized(figure.lab, [side // k for side in figure.mask.shape])) for k in (2, 1))
    keys = centred(figure.tokens.features)
    matches = [keys @ centred(view.tokens.features).T for view in views]
    starts = sorted((_from_matches(view, views, matches, figure) for view in views), key=lambda start: -start.support)
    rough = in_parallel(
        lambda start: _tracked(surface, start.camera.zoomed(0.5), coarse, _COARSE), starts[:_CANDIDATES]
    )
    return _tracked(surface, max(rough, key=lambda fit: fit.support).camera.zoomed(2), fine, _FINE)


def _from_matches(view: ClayView, views: list[ClayView], matches: list[Array], figure: Figure) -> Registration:
    """From one view's pose, by robust least squares on the matches in it and in the views beside it."""
    near = [k for k, other in enumerate(views) if other.camera.axes[2] @ view.camera.axes[2] > _NEIGHBOURING]
    points = np.vstack([views[k].positions[matches[k].argmax(axis=1)] for k in near])
    weights = np.concatenate([matches[k].max(axis=1) for k in near]) ** 2
    places = np.tile(figure.tokens.centres, (len(near), 1))
    own = view.tokens.centres
    scale = (figure.tokens.cover.sum() / view.tokens.cover.sum()) ** 0.5
    column, row = places.mean(axis=0) + scale * ((view.camera.column, view.camera.row) - own.mean(axis=0))
    camera = view.camera._replace(log_scale=view.camera.log_scale + np.log(scale), column=column, row=row)
    for reach in _MATCH_REACHES:
        errors = places - camera.project(points)[:, :2]
        inliers = weights * cauchy_weights(length(errors), reach) ** 2
        camera = _stepped(camera, _jacobian(camera, points).reshape(-1, len(camera)), errors.ravel(), inliers.repeat(2))
    return Registration(camera, float(inliers.mean()))


def _tracked(surface: Surface, camera: Pinhole, picture: Array, reaches: tuple[float, ...]) -> Registration:
    """For each reach, in pixels: render the asset's edges, and move them to the picture's that lie within it."""
    for reach in reaches:
        contours = contours_of(surface, camera, picture.shape)
        for _ in range(_STEPS_A_RENDER):
            offsets, weights = offsets_to_edges(contours, contours.places(camera), picture, reach)
            jacobian = np.einsum("nc,ncp->np", contours.across, _jacobian(camera, contours.position))
            camera = _stepped(camera, jacobian, offsets, weights)
    return Registration(camera, support_of(contours, contours.places(camera), picture))


def _jacobian(camera: Pinhole, points: Array) -> Array:  # (N, 2, 7)
    moved = np.stack([Pinhole(*(camera + step)).project(points) for step in np.diag(_DELTAS)], axis=2)
    return (moved - camera.project(points)[..., None])[:, :2] / _DELTAS


def _stepped(camera: Pinhole, jacobian: Array, errors: Array, weights: Array) -> Pinhole:  # (N, 7), (N,), (N,)
    """A Levenberg-Marquardt step, with a weak prior that the camera is level."""
    to_level = np.subtract(camera._replace(roll=0), camera)
    camera = Pinhole(*(camera + ridge_fit(jacobian, errors, weights, _DAMPING, to_level)))
    return camera._replace(perspective=float(np.clip(camera.perspective, 0, _MAX_PERSPECTIVE)))
