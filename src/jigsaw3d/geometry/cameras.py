"""Orthographic cameras in the working frame: Y up, front on +Z, the bounding box centred, its longest side 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import asin, cos, degrees, radians, sin

import numpy as np

from ..core.arrays import GOLDEN_ANGLE, Array, f32


@dataclass(frozen=True)
class Camera:
    """Looks at the origin. Azimuth 0 is in front, on +Z, and 90 is on +X. `span` is the side of its square view."""

    azimuth_degrees: float
    elevation_degrees: float
    span: float = 1.1

    @property
    def axes(self) -> Array:  # (3, 3)
        """Rows: image right, image up, and towards the camera."""
        a, e = radians(self.azimuth_degrees), radians(self.elevation_degrees)
        right, up = [cos(a), 0, -sin(a)], [-sin(a) * sin(e), cos(e), -cos(a) * sin(e)]
        return np.array([right, up, [sin(a) * cos(e), sin(e), cos(a) * cos(e)]])

    @property
    def pixel_axes(self) -> Array:  # (3, 3)
        """Rows: image right, image down, and towards the camera."""
        return self.axes * [[1], [-1], [1]]

    def matrix(self, size: int) -> Array:  # (3, 4)
        """Maps a point to (column, row, depth), all in pixels. Pixel centres are at half-integers."""
        return f32(np.column_stack([self.pixel_axes * size / self.span, [size / 2, size / 2, 0]]))

    def project(self, points: Array, size: int) -> Array:  # (N, 3) -> (N, 3)
        matrix = self.matrix(size)
        return f32(points @ matrix[:, :3].T + matrix[:, 3])


SIX_VIEWS = {
    "front": Camera(0, 0),
    "right": Camera(90, 0),
    "back": Camera(180, 0),
    "left": Camera(270, 0),
    "top": Camera(180, 89.99),
    "bottom": Camera(180, -89.99),
}
"""The poses, in order, that the published adapter was trained on."""


def all_around(count: int, span: float) -> list[Camera]:
    """Cameras spread evenly over the sphere, on a Fibonacci spiral."""
    return [Camera(degrees(k * GOLDEN_ANGLE), degrees(asin((2 * k + 1) / count - 1)), span) for k in range(count)]


def half_extent(points: Array, cameras: Iterable[Camera]) -> float:  # (N, 3)
    """Half the smallest span that holds the points in every camera's view."""
    return float(max(np.abs(points @ f32(camera.axes[:2].T)).max() for camera in cameras))
