"""Rooms: enclosed air, on a voxel grid. Shadow maps from outside cannot tell a room from the inside of a solid.

A ray from a room meets the front of a face, and a ray from inside a solid meets the back of one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, at_corners, f32
from ..sampling import sample
from ..surface import Points, Surface

_CELLS, _MAX_SIDE = 48**3, 256
_SAMPLES_PER_CELL, _MAX_SAMPLES = 5, 250_000
"""For each cell's face of area."""
_MIN_WALLS = 4
"""Of the six rays along the axes, how many meet a wall. A tunnel has four."""
_MAX_SKY = 0.15
_MIN_CORE = 0.01
"""The share of the grid that must be clear of all walls, or the cavities are only crevices and bores."""
_REACH = 6
"""In cells: how far a room's light spreads from its core, to its corners and through its doors."""
_MARGIN, _STAND_OFF = 3, 2.0
"""In cells: round the grid, and from a surface to where the air is measured."""


class Rooms(NamedTuple):
    corner: Array  # (3,)
    cell: float
    openness: Array  # (X, Y, Z) the share of air about each cell, fading to 0 away from rooms

    def at(self, points: Points) -> Array:  # (N,)
        """Short-range ambient occlusion: 1 on an open wall, less in corners."""
        from scipy.ndimage import map_coordinates  # slow to import, and few assets have rooms

        cells = (points.position - self.corner) / self.cell - 0.5 + _STAND_OFF * points.normal
        return map_coordinates(self.openness, cells.T, order=1, mode="nearest")


def find_rooms(surface: Surface, walls: Array, sky: Callable[[Array], Array]) -> Rooms | None:  # (M,) faces
    """`sky` gives the share of all directions in which positions (N, 3) see out."""
    corners, areas = at_corners(surface.positions, surface.faces[walls]), surface.areas[walls].astype(float)
    if not areas.sum() > 0:
        return None
    low, sides = corners.min(axis=(0, 1)), np.ptp(corners, axis=(0, 1))
    cell = float(max((sides.prod() / _CELLS) ** (1 / 3), sides.max() / _MAX_SIDE))
    corner, shape = low - _MARGIN * cell, tuple((sides / cell).astype(int) + 2 * _MARGIN + 1)
    spacing = max(cell / _SAMPLES_PER_CELL**0.5, (areas.sum() / _MAX_SAMPLES) ** 0.5)
    points = sample(surface, spacing, np.random.default_rng(0), np.bincount(walls, minlength=len(surface.faces)) > 0)
    places, normals = (points.position - corner) / cell, surface.face_normals[points.face]
    fronts, backs, is_filled = _first_hits(f32(places), normals, shape)
    is_air = ~is_filled & (backs < 2)
    is_core = _box_blur(f32(is_air & (backs == 0) & (fronts >= _MIN_WALLS)), 1) > 0.99
    if is_core.sum() < _MIN_CORE * _CELLS:
        return None
    is_core[is_core] = sky(f32(corner + (np.argwhere(is_core) + 0.5) * cell)) < _MAX_SKY
    if is_core.sum() < _MIN_CORE * _CELLS:
        return None
    near = _box_blur(f32(_box_blur(f32(is_core), _REACH) > 1e-4), _REACH // 2)
    air = _box_blur(_box_blur(f32(is_air), 1), 1)
    return Rooms(corner, cell, f32(np.minimum(air / 0.8, 1) * near))


def _first_hits(places: Array, normals: Array, shape: tuple[int, ...]) -> tuple[Array, Array, Array]:  # (N, 3) twice
    """For each cell, how many of its six rays first meet a front, and how many a back; and whether it holds a face."""
    cells = np.ravel_multi_index(tuple(places.astype(int).T), shape)
    is_filled, fronts, backs = np.zeros(shape, bool), np.zeros(shape, np.int8), np.zeros(shape, np.int8)
    is_filled.flat[cells] = True
    for axis in range(3):
        across = np.flatnonzero(np.abs(normals[:, axis]) > 0.2)
        # Of two faces in one place, back to back, each is nearer to the rays that meet its front.
        across = across[np.argsort(places[across, axis] + 1e-3 * normals[across, axis])]
        for sign in (1, -1):  # rays that travel against this way meet the last sample written to a cell
            facing = np.zeros(shape, np.int8)
            facing.flat[cells[across[::sign]]] = sign * np.sign(normals[across[::sign], axis])
            layers = np.moveaxis(facing, axis, 0)[::-sign]
            for k in range(len(layers) - 2, -1, -1):
                layers[k] = np.where(layers[k] == 0, layers[k + 1], layers[k])
            fronts += facing > 0
            backs += facing < 0
    return fronts, backs, is_filled


def _box_blur(volume: Array, radius: int) -> Array:  # (X, Y, Z)
    for axis in range(3):
        layers = np.pad(np.moveaxis(volume, axis, 0), ((radius + 1, radius), (0, 0), (0, 0)), "edge").cumsum(axis=0)
        volume = np.moveaxis(layers[2 * radius + 1 :] - layers[: -2 * radius - 1], 0, axis) / (2 * radius + 1)
    return volume
