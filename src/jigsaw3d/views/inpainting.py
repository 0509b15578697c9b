"""3D inpainting: what no camera saw takes the colours that are nearest along its own surface."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from ..arrays import Array, f32, i32
from ..compiled import in_chunks, kernel
from ..errors import Jigsaw3DError
from ..geometry.edges import components, welded
from ..geometry.grid import Grid, cell_of, gather, grid_of
from ..geometry.sampling import sample
from ..geometry.surface import Points, Surface
from ..vectors import along, gap2, put, row
from .projection import Projection

_POINTS = 60_000
_NEIGHBOURS = 8
_SMOOTHING_ROUNDS = 12
_REACH = 1.5


class Inpainting:
    """A smooth colour for every point: the views' where they saw it, spread from there over the rest."""

    def __init__(self, surface: Surface, projection: Projection) -> None:
        positions, faces = welded(surface)
        self._body = i32(components(np.vstack([faces[:, :2], faces[:, 1:]]), len(positions))[faces[:, 0]])
        self._spacing = spacing = float(np.sqrt(surface.painted_area / _POINTS))
        self._points = points = sample(surface, spacing, np.random.default_rng(0))
        colour, confidence = projection.at(points)
        seen = confidence > 0.5 * confidence.max()
        if not seen.any():
            raise Jigsaw3DError("none of the views shows any of the asset: they are transparent, or look past it")
        place = np.column_stack([points.position, 1.2 * spacing * points.normal, self._body[points.face]])
        gaps, near = KDTree(place, balanced_tree=False).query(place[~seen], _NEIGHBOURS + 1)
        rows = np.repeat(np.flatnonzero(~seen), _NEIGHBOURS + 1)
        graph = csr_array((gaps.ravel() + 1e-9, (rows, near.ravel())), shape=(len(seen), len(seen)))
        source = dijkstra(graph, directed=False, indices=np.flatnonzero(seen), return_predecessors=True, min_only=True)[
            2
        ]
        if (cut_off := source < 0).any():  # a body that no view saw at all
            nearest = KDTree(place[seen, :6], balanced_tree=False, compact_nodes=False).query(
                place[cut_off, :6], eps=1
            )[1]
            source[cut_off] = np.flatnonzero(seen)[nearest]
        self._colour = f32(colour[source])
        weights = f32(np.where(gaps < 0.5, 1, 1e-6))
        weights /= weights.sum(axis=1, keepdims=True)
        average = csr_array(
            (weights.ravel(), near.ravel(), np.arange(len(near) + 1) * near.shape[1]), shape=(len(near), len(seen))
        )
        for _ in range(_SMOOTHING_ROUNDS):
            self._colour[~seen] = average @ self._colour
        self._grid = grid_of(points.position, _REACH * spacing)
        self._tree = KDTree(points.position, balanced_tree=False)

    def at(self, points: Points) -> Array:  # (N, 3) sRGB
        known, result = self._points, np.empty_like(points.position)
        knowledge = (
            self._grid,
            self._body,
            known.face,
            known.position,
            known.normal,
            self._colour,
            _REACH * self._spacing,
        )
        in_chunks(
            lambda s: _mean(*knowledge, points.face[s], points.position[s], points.normal[s], result[s]), len(result)
        )
        if (alone := result[:, 0] < 0).any():  # on a sliver between samples
            result[alone] = self._colour[self._tree.query(points.position[alone])[1]]
        return result


@kernel
def _mean(
    grid: Grid,
    body: Array,
    known_face: Array,
    known_position: Array,
    known_normal: Array,
    colour: Array,
    reach: float,
    face: Array,
    position: Array,
    normal: Array,
    result: Array,
) -> None:
    found, count, cell = np.empty(len(colour), np.int32), 0, -1
    for i in range(len(face)):
        p, n = row(position, i), row(normal, i)
        if cell_of(grid, p) != cell:
            cell = cell_of(grid, p)
            count = gather(grid, cell, found)
        mixed, total = (0.0, 0.0, 0.0), 0.0
        for k in range(count):
            j = found[k]
            near = 1 - gap2(row(known_position, j), p) / reach**2
            if near > 0:
                unlike = 1 + 4 * gap2(row(known_normal, j), n) + 1000 * (body[known_face[j]] != body[face[i]])
                weight = (near / unlike**2) ** 2
                mixed, total = along(mixed, weight, row(colour, j)), total + weight
        put(result, i, along((0.0, 0.0, 0.0), 1 / total, mixed) if total > 0 else (-1.0, -1.0, -1.0))
