"""The asset's outlines and creases in an image, and the search across each for the picture's edge, as in RAPiD."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, dot, f32
from ...geometry.surface import Surface
from .pinhole import Pinhole, sight_of
from .regression import at_most

_EDGE_POINTS = 1200
_FAINT_EDGE = 1.2
"""The gradient, in CIELAB units a pixel, at which an edge counts half."""
_BLUR = 0.7
_DEPTH_STEP, _OUTLINE_STEP = 16, 2
"""The pixels of depth that make as strong an edge as a unit change of normal; and the strength of an outline."""
_WEAKEST, _STRONGEST = 0.02, 0.5
"""The squared gradients of a render at which a contour begins, and at which it has its full weight."""
_SEARCH_STEPS, _HALF_FOUND = 25, 0.5
"""The samples across a contour, and their total response at which it counts half."""
_BESIDE = f32([-9, -7, -5, 5, 7, 9])
"""The distances, in pixels, at which a picture's edge can only be there by chance."""
_OVERSHOOT = 1.5
"""The search's window pulls each estimate towards 0; this makes up for it."""


class Contours(NamedTuple):
    position: Array  # (N, 3)
    across: Array  # (N, 2) unit, in the image
    weights: Array  # (N,)

    def places(self, camera: Pinhole) -> Array:  # (N, 2) column and row
        return camera.project(self.position)[:, :2]


def picture_edges(lab: Array) -> Array:  # (H, W, 3) -> (H, W) complex, of lengths from 0 to 1
    edges = _edge_tensor(lab)
    return edges / (np.abs(edges) + _FAINT_EDGE**2)


def contours_of(surface: Surface, camera: Pinhole, shape: tuple[int, ...]) -> Contours:
    """Outlines and creases: the ridges of the gradient of a render's mask, normals and depth."""
    sight = sight_of(surface, camera, shape)
    image = sight.image(
        f32(np.column_stack([sight.normal, sight.depth / _DEPTH_STEP, np.full(len(sight.face), _OUTLINE_STEP)]))
    )
    tensor = _edge_tensor(image)
    strength = np.abs(tensor)
    rows, columns = np.nonzero(strength > _WEAKEST)
    across = np.exp(0.5j * np.angle(tensor[rows, columns]))
    across = np.column_stack([across.real, across.imag])
    before, here, after = (
        ndimage.map_coordinates(strength, (rows + k * across[:, 1], columns + k * across[:, 0]), order=1)
        for k in (-1, 0, 1)
    )
    depth = ndimage.maximum_filter(sight.image(sight.depth, -np.inf), 3)[rows, columns]
    kept = np.flatnonzero((here > before) & (here >= after) & np.isfinite(depth))
    kept = kept[at_most(_EDGE_POINTS, len(kept))]
    peak = ((after - before) / (2 * (2 * here - before - after) + 1e-9))[kept, None]
    places = np.column_stack([columns, rows])[kept] + 0.5 + peak * across[kept]
    position = camera.unproject(np.column_stack([places, depth[kept]]))
    return Contours(position, across[kept], np.minimum(here[kept], _STRONGEST) ** 0.5)


def _edge_tensor(image: Array) -> Array:  # (H, W, C) -> (H, W) complex
    """Di Zenzo's structure tensor, as the squared gradient with its angle doubled."""
    down, across = np.gradient(ndimage.gaussian_filter(image, (_BLUR, _BLUR, 0), truncate=2), axis=(0, 1))
    return dot(across, across) - dot(down, down) + 2j * dot(across, down)


def offsets_to_edges(contours: Contours, places: Array, picture: Array, reach: float) -> tuple[Array, Array]:
    """How far across the contours, now at `places` (N, 2), the picture's edges lie (N,), and each one's weight (N,)."""
    offsets = np.linspace(-2 * reach, 2 * reach, _SEARCH_STEPS)
    found = _profiles(contours, places, picture, offsets) ** 2 * np.exp(-((offsets / reach) ** 2))
    total = found.sum(axis=1) + 1e-3
    return _OVERSHOOT * found @ offsets / total, contours.weights * total / (total + _HALF_FOUND)


def support_of(contours: Contours, places: Array, picture: Array) -> float:
    """How far the contours lie on the picture's edges, from 0 by chance to 1."""
    on, beside = (_profiles(contours, places, picture, own).mean(axis=1) for own in (np.zeros(1), _BESIDE))
    return float(contours.weights @ (on - beside) / (contours.weights @ (1 - beside) + 1e-6))


def _profiles(contours: Contours, places: Array, picture: Array, offsets: Array) -> Array:  # (N, offsets) from 0 to 1
    """The strength of the picture's edges that run as the contours do, at these distances across them."""
    places = places[:, None] - 0.5 + offsets[:, None] * contours.across[:, None]
    found = ndimage.map_coordinates(picture, (places[..., 1], places[..., 0]), order=1)
    return np.maximum((found * ((contours.across @ (1, -1j)) ** 2)[:, None]).real, 0)
