"""Brushwork on a tile. It is periodic, and equalised so that no landmark gives the repeat away."""

import numpy as np

from ...bake.paint import Paint, Painted
from ...core.arrays import Array, dot, f32, planes
from ...geometry.surface import Points, Surface
from ...layout.layout import Layout
from ...style.analysis import Style
from ..options import EngineOptions
from .engine import strokes_over_layout

_SIDE = 128
"""Of the grid on which the brushwork is measured."""
_LANDMARK = 0.05
"""The standard deviation of the blur that leaves only landmarks, in sides of the tile."""
_MAX_CONTRAST = 1.15
"""Times the tile's median: the most local contrast that brushwork keeps."""


def paint_tile(flat: Surface, style: Style, layout: Layout, options: EngineOptions) -> Paint:
    """High-pass filtering and local contrast limiting act on the brushwork alone, so the layout keeps its pattern."""
    period = flat.box[:2].astype(float)
    strokes = strokes_over_layout(flat, style, layout, options, period)
    on_grid, ground = strokes(_grid_points(flat))
    brushwork = (on_grid.colour - ground).reshape(_SIDE, _SIDE, 3)
    sigma = _LANDMARK * period.prod() ** 0.5 / period
    blotches, mean = _periodic_blur(brushwork, sigma), brushwork.mean(axis=(0, 1))
    energy = _periodic_blur(dot(brushwork - blotches, brushwork - blotches)[..., None], sigma).clip(0) + 1e-8
    gain = np.minimum(_MAX_CONTRAST * np.sqrt(np.median(energy) / energy), 1)
    fields = planes(np.dstack([gain, mean - gain * blotches]).reshape(_SIDE**2, -1))

    def at(points: Points) -> Painted:
        painted, under = strokes(points)
        found = _periodic_bilinear(fields, planes(points.position[:, :2]) * f32([1, -1] / period)[:, None] + 0.5)
        return painted._replace(colour=under + found[:, :1] * (painted.colour - under) + found[:, 1:])

    return at


def _grid_points(flat: Surface) -> Points:
    """At the centres of a square grid over the rectangle's two faces, row by row."""
    v, u = (np.mgrid[:_SIDE, :_SIDE].reshape(2, -1) + 0.5) / _SIDE
    weights = np.where(v > u, [1 - v, v - u, u], [1 - u, v, u - v]).T
    return flat.points(v <= u, weights, 1 / _SIDE)


def _periodic_blur(image: Array, sigma: Array) -> Array:  # (side, side, C), (2,) across and down, in sides
    across, down = np.exp(-2 * (np.pi * sigma[:, None] * np.fft.fftfreq(_SIDE, 1 / _SIDE)) ** 2)
    return np.fft.ifft2(np.fft.fft2(image, axes=(0, 1)) * np.outer(down, across)[..., None], axes=(0, 1)).real


def _periodic_bilinear(image: Array, uv: Array) -> Array:  # (C, side²), (2, N) -> (N, C) column-major
    place = uv * np.float32(_SIDE) - np.float32(0.5)
    (x, y), (s, t) = np.floor(place).astype(int), place - np.floor(place)
    rows, columns = (y % _SIDE * _SIDE, (y + 1) % _SIDE * _SIDE), (x % _SIDE, (x + 1) % _SIDE)
    a, b, c, d = (image.take(row + column, axis=1) for row in rows for column in columns)
    return ((1 - t) * (a + s * (b - a)) + t * (c + s * (d - c))).T
