"""A perspective camera with few parameters, for fitting to a picture, and what it sees of the asset."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, dot, f32
from ...geometry.cameras import Camera
from ...geometry.raster import rasterize
from ...geometry.surface import Points, Surface
from ...geometry.texture_layers import old_colours

_MIN_DEPTH = 0.05
"""In distances from the camera to the asset's centre."""


class Pinhole(NamedTuple):
    azimuth: float
    elevation: float
    roll: float
    """These three are in radians."""
    log_scale: float
    """Of the pixels that a unit spans at the asset's centre."""
    column: float
    row: float
    """Where that centre appears."""
    perspective: float = 0.0
    """One over the camera's distance; 0 is orthographic."""

    @property
    def axes(self) -> Array:  # (3, 3) rows: image right, image down, and towards the camera
        return _axes(self.azimuth, self.elevation, self.roll)

    @property
    def scale(self) -> float:
        return float(np.exp(self.log_scale))

    def zoomed(self, factor: float) -> "Pinhole":
        """For the same image at this many times the size."""
        return self._replace(
            log_scale=self.log_scale + np.log(factor), column=self.column * factor, row=self.row * factor
        )

    def project(self, points: Array) -> Array:  # (N, 3) -> (N, 3) column, row and reversed depth, in pixels
        local = points @ self.axes.T.astype(points.dtype)
        local *= (self.scale / np.maximum(1 - self.perspective * local[:, 2], _MIN_DEPTH))[:, None]
        local[:, :2] += self.column, self.row
        return local

    def unproject(self, projected: Array) -> Array:  # (N, 3) -> (N, 3)
        local = (projected - (self.column, self.row, 0)) / self.scale
        return local / (1 + self.perspective * local[:, 2:]) @ self.axes

    def facing(self, points: Array, normals: Array) -> Array:  # (N, 3) twice -> (N,)
        """About the cosine between each normal and the direction to the camera."""
        return dot(normals, f32(self.axes[2] - self.perspective * points))


@lru_cache(maxsize=64)
def _axes(azimuth: float, elevation: float, roll: float) -> Array:  # (3, 3)
    """Cached, as a fit asks for the same ones many times."""
    cos, sin = np.cos(roll), np.sin(roll)
    level = Camera(np.degrees(azimuth), np.degrees(elevation)).pixel_axes
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ level


class Sight(NamedTuple):
    """The surface at each covered pixel of an image."""

    mask: Array  # (H, W) bool
    face: Array  # (N,)
    weights: Array  # (N, 3) barycentric
    depth: Array  # (N,) in pixels
    normal: Array  # (N, 3) of the face, on the side that shows

    def image(self, values: Array, backdrop: float = 0) -> Array:  # (N, ...) -> (H, W, ...)
        image = np.full((*self.mask.shape, *values.shape[1:]), backdrop, values.dtype)
        image[self.mask] = values
        return image

    def points(self, surface: Surface, camera: Pinhole) -> Points:
        return surface.points(self.face, self.weights, 1 / camera.scale)._replace(normal=self.normal)


def sight_of(surface: Surface, camera: Pinhole, shape: tuple[int, ...]) -> Sight:
    raster = rasterize(
        camera.project(surface.positions),
        surface.faces,
        max(shape[:2]),
        drawn=np.flatnonzero(surface.shown),
        cutouts=old_colours(surface),
        footprint=1 / camera.scale,
    )
    raster.face[shape[0] :], raster.face[:, shape[1] :] = -1, -1
    pixels, face, weights = raster.covered()
    normal = surface.face_normals.take(face, axis=0)
    corner = surface.positions.take(surface.faces[:, 0].take(face), axis=0)
    normal[camera.facing(corner, normal) < 0] *= -1
    return Sight(raster.face[: shape[0], : shape[1]] >= 0, face, weights, raster.depth.take(pixels), normal)
