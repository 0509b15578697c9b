"""Lit grey views from all round the asset, and their features."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32, sum_by, unit
from ...core.threads import in_parallel
from ...geometry.analysis.occlusion import ambient_occlusion
from ...geometry.surface import Surface
from ...geometry.texture_layers import old_colours
from .dinov2 import Dinov2
from .pinhole import Pinhole, Sight, sight_of
from .pixels import luma
from .tokens import Tokens, framing, tokens_of

_POSES = (*((azimuth, 28) for azimuth in (40, 140, 220, 320)), *((azimuth, 8) for azimuth in (0, 90, 180, 270)))
"""Azimuth and elevation in degrees: those that things are usually drawn from."""
_TOKENS = 240
"""On the asset, in each view. The model's time is in proportion."""
_PERSPECTIVE = 0.25
_DRAFT = 96
"""The side of the image on which a view's area is measured."""
_LIGHT = f32(unit(np.array([-0.45, -0.7, 0.55])))
"""From the camera's upper left."""
_AMBIENT, _DIFFUSE = 0.4, 0.4
_OCCLUDED, _BLACK_MARKING = 0.35, 0.4
"""The share of the light that is left where a point is sealed in, and where its old colour is black."""


class ClayView(NamedTuple):
    camera: Pinhole
    sight: Sight
    tokens: Tokens
    positions: Array  # (T, 3) the mean of the surface that each token shows


def clay_views(surface: Surface, model: Dinov2, markings: bool) -> list[ClayView]:
    """With `markings`, the old colours show as greys. A view that sees a flat asset edge on is left out."""
    views = in_parallel(lambda pose: _clay_view(surface, model, *_framed(surface, *pose), markings), _POSES)
    return [view for view in views if len(view.positions)]


def _clay_view(surface: Surface, model: Dinov2, camera: Pinhole, shape: tuple[int, ...], markings: bool) -> ClayView:
    sight = sight_of(surface, camera, shape)
    points = sight.points(surface, camera)
    lit = np.maximum(sight.normal @ f32(_LIGHT @ camera.axes), 0)
    grey = (_AMBIENT + _DIFFUSE * lit) * (_OCCLUDED + (1 - _OCCLUDED) * ambient_occlusion(surface, points))
    if markings:
        grey *= _BLACK_MARKING + (1 - _BLACK_MARKING) * luma(old_colours(surface).at(points)[:, :3])
    tokens = tokens_of(model, sight.image(grey), sight.mask)
    token, count = tokens.at_pixels(sight.mask) + 1, len(tokens.cover) + 1
    positions = sum_by(token, points.position, count)[1:] / np.bincount(token, minlength=count)[1:, None]
    return ClayView(camera, sight, tokens, positions)


def _framed(surface: Surface, azimuth_degrees: float, elevation_degrees: float) -> tuple[Pinhole, tuple[int, int]]:
    azimuth, elevation = np.radians([azimuth_degrees, elevation_degrees])
    draft = Pinhole(azimuth, elevation, 0, np.log(_DRAFT / 2), _DRAFT / 2, _DRAFT / 2, _PERSPECTIVE)
    places = draft.project(surface.shown_positions)[:, :2]
    low, high = places.min(axis=0), places.max(axis=0)
    scale, shape = framing(high - low, len(sight_of(surface, draft, (_DRAFT, _DRAFT)).face), _TOKENS)
    column, row = np.array(shape[::-1]) / 2 - scale * ((low + high) / 2 - _DRAFT / 2)
    return draft._replace(log_scale=draft.log_scale + np.log(scale), column=column, row=row), shape
