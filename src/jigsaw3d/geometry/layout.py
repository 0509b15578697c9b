"""The asset as a whole, on a coarse grid: whether it is symmetric, and whether it is one object or many."""

import numpy as np

from ..arrays import Array, f32
from .edges import components
from .sampling import sample
from .surface import Surface, per_surface

_SIDE = 48


@per_surface
def _occupied(surface: Surface) -> tuple[Array, Array]:  # (N, 3) each point's cell, (side + 2,) * 3 bool
    spacing = max(np.sqrt(surface.painted_area / 60_000), 0.3 / _SIDE)
    position = sample(surface, spacing, np.random.default_rng(0)).position
    cells = np.clip((position + 0.5) * _SIDE + 1, 1, _SIDE).astype(int)
    occupied = np.zeros((_SIDE + 2,) * 3, bool)
    occupied[tuple(cells.T)] = True
    return cells, occupied


def mirror_of(surface: Surface) -> Array | None:  # (3,)
    """The signs that reflect the asset onto itself, left to right, if any do."""
    cells, occupied = _occupied(surface)
    matches = [np.flip(occupied, axis)[tuple(cells.T)].mean() for axis in range(3)]
    axis = next((axis for axis in (0, 2, 1) if matches[axis] > 0.9), None)
    return None if axis is None else f32(1 - 2 * np.eye(3)[axis])


def object_size(surface: Surface) -> float:
    """The longest side of a typical object, where a scene has several that stand apart. Otherwise 1."""
    cells, occupied = _occupied(surface)
    full = np.flatnonzero(occupied)
    steps = (np.indices((3, 3, 3)).reshape(3, -1).T[14:] - 1) @ [(_SIDE + 2) ** 2, _SIDE + 2, 1]
    one, step = np.nonzero(occupied.ravel()[full[:, None] + steps])
    labels = components(np.column_stack([one, np.searchsorted(full, full[one] + steps[step])]), len(full))
    body = labels[np.searchsorted(full, np.ravel_multi_index(tuple(cells.T), occupied.shape))]
    low, high = np.full((labels.max() + 1, 3), _SIDE), np.zeros((labels.max() + 1, 3), int)
    np.minimum.at(low, body, cells)
    np.maximum.at(high, body, cells)
    size = float(((high - low).max(axis=1) + 1)[body].mean()) / _SIDE
    return 1.0 if size > 0.75 else size
