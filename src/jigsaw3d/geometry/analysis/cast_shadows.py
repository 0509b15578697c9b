"""Soft shadows of a distant light, from shadow maps drawn across its disc."""

import numpy as np

from ...core.arrays import GOLDEN_ANGLE, Array, f32
from ..cameras import Camera
from ..surface import Points, Surface
from .occlusion import draw_shadow_maps, shading_groups

_SAMPLES, _SIZE = 12, 512
_RADIUS_DEGREES = 11
"""Of the light's disc, as seen from the asset."""
_BIAS = 2.0
"""How far a point steps off its surface, and towards the light, in pixels of a map."""


def visible_share(surface: Surface, points: Points, light: Camera) -> Array:  # (N,)
    """The share of the light's disc that each point sees. Only what ambient occlusion counts casts a shadow."""
    surface = surface.whole or surface
    (group, casters), poses = shading_groups(surface), _across_disc(light)
    result, group_of_point = np.ones(len(points.face), np.float32), group.take(points.face)
    for k, faces in enumerate(casters):
        if len(own := np.flatnonzero(group_of_point == k)):
            maps = draw_shadow_maps(surface, faces, group == k, poses, _SIZE)
            position = points.position[own] - maps.centre + _BIAS * maps.pixel * points.normal[own]
            seen = np.zeros(len(own), np.float32)
            for matrix, depth in zip(maps.matrices, maps.depth, strict=True):
                projected = position @ matrix[:, :3].T + matrix[:, 3]
                column, row = projected[:, :2].clip(0, len(depth) - 1).astype(int).T
                seen += projected[:, 2] + _BIAS >= depth[row, column]
            result[own] = seen / len(poses)
    return result


def _across_disc(light: Camera) -> list[Camera]:
    """Directions on a Fibonacci spiral."""
    steps = np.arange(_SAMPLES) + 0.5
    spiral = np.tan(np.radians(_RADIUS_DEGREES)) * np.sqrt(steps / _SAMPLES) * np.exp(1j * GOLDEN_ANGLE * steps)
    x, y, z = (f32(np.column_stack([spiral.real, spiral.imag, np.ones(_SAMPLES)])) @ light.axes).T
    return list(map(Camera, np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(y, np.hypot(x, z)))))
