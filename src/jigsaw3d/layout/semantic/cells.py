"""The cells that each take one colour: flat facets, or on a dense mesh, small curved patches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, distinct_rows, f32, i32, sum_by, unit
from ...core.clusters import components
from ...geometry.analysis.edges import Edges, edges_of
from ...geometry.interpolation import Scattered
from ...geometry.surface import Points, Surface, per_asset

_MAX_CELLS = 6000
_FLAT_DEGREES, SMOOTH_DEGREES = 1.5, 32
"""Edges that bend less than these lie within a facet, and within a segment."""
_NORMAL_BINS, _NORMAL_OFFSET = 16, 0.37
"""A facet's normals share one bin, so that it cannot creep round a curve. The offset keeps the axes off bins' edges."""
_BLEND_REACH, _BLEND_SHARPNESS = 1.8, 5
"""How far patches are interpolated, in their sides, and the power of the colours' shares that sharpens borders."""
_FINEST, _GROWTH = 0.012, 1.25
"""The side of the first grid that small facets are merged on, and its growth until they are few enough."""
_SPECK, _LARGE_FACET = 1 / 8, 1 / 2
"""In squares of that grid: the area below which a segment joins others, and above which a facet stays alone."""
_VERTICES_AT_ONCE = 2**16


class Cells(NamedTuple):
    of_face: Array  # (F,); a further instance of a mesh has the cells of the painted one
    face: Array  # (M,) the largest in each
    area: Array  # (M,)
    centre: Array  # (M, 3)
    normal: Array  # (M, 3)
    merged: Array  # (M,) bool: whether it is a patch of several facets
    side: float
    """Of such a patch."""
    segment: Array  # (M,) cells that no crease parts share one
    borders: Edges
    """Between cells; `faces` holds these."""

    def segment_of(self, faces: Array | slice) -> Array:
        return self.segment[self.of_face[faces]]


@per_asset
def cells_of(surface: Surface) -> Cells:
    edges, count, twin = edges_of(surface), len(surface.faces), _painted_twins(surface)
    segment = components(edges.faces[np.abs(edges.bend_degrees) < SMOOTH_DEGREES], count)
    first, facet = np.unique(_facets(surface, edges)[twin], return_index=True, return_inverse=True)[1:]
    areas, middles = (surface.areas + 1e-12) * (twin == np.arange(count)), surface.positions[surface.faces].mean(axis=1)
    facets = twin[first]
    patch, side = _patches(np.bincount(facet, areas), middles[facets], surface.face_normals[facets], segment[facets])
    cell = i32(patch[facet])
    area, order = np.bincount(cell, areas), np.argsort(areas, kind="stable")
    face = np.zeros(len(area), np.int32)
    face[cell[order]] = order
    centre, normal = (sum_by(cell, own * areas[:, None], len(area)) for own in (middles, surface.face_normals))
    between = np.not_equal(*cell[edges.faces].T)
    borders = Edges(
        edges.ends[between], cell[edges.faces[between]], edges.lengths[between], edges.bend_degrees[between]
    )
    segment = np.unique(segment[face], return_inverse=True)[1]
    return Cells(cell, face, area, centre / area[:, None], unit(normal), np.bincount(patch) > 1, side, segment, borders)


def cell_colouring(surface: Surface, colours: Array) -> Callable[[Points], Array]:  # (M, 3) -> (N, 3)
    """Each facet has its colour. Merged patches are interpolated at their vertices, so that the grid does not show."""
    cells = cells_of(surface)
    by_face, merged = f32(colours).take(cells.of_face, axis=0), cells.merged[cells.of_face]
    if not merged.any():
        return lambda points: by_face.take(points.face, axis=0)
    first, labels = distinct_rows(colours)
    vertices, corner = np.unique(surface.faces[merged], return_index=True)
    face = i32(np.flatnonzero(merged)[corner // 3])
    centres = Points(cells.face, cells.centre, cells.area, cells.centre, cells.normal)
    field = Scattered.of(centres, _BLEND_REACH * cells.side, bodies=cells.segment_of(slice(None)))
    by_vertex, one_hot = np.zeros_like(surface.positions), f32(np.eye(len(first))[labels])
    for some in np.array_split(np.arange(len(face)), len(face) // _VERTICES_AT_ONCE + 1):
        position = surface.positions[vertices[some]]
        places = Points(face[some], position, position, position, surface.face_normals[face[some]])
        shares = np.nan_to_num(field.at(one_hot, places)) ** _BLEND_SHARPNESS
        fallback = 1e-12 * by_face[face[some]]  # where no patch is within reach
        by_vertex[vertices[some]] = (shares @ colours[first] + fallback) / (shares.sum(axis=1, keepdims=True) + 1e-12)

    def at(points: Points) -> Array:
        result, own = by_face.take(points.face, axis=0), np.flatnonzero(merged.take(points.face))
        result[own] = np.einsum("nk,nkc->nc", points.weights[own], by_vertex[surface.faces[points.face[own]]])
        return result

    return at


def _facets(surface: Surface, edges: Edges) -> Array:  # (F,)
    """Labels of the connected sets of coplanar faces."""
    direction = np.floor(surface.face_normals * _NORMAL_BINS + _NORMAL_OFFSET).astype(np.int32) @ i32([2**12, 2**6, 1])
    flat = (np.abs(edges.bend_degrees) < _FLAT_DEGREES) & np.equal(*direction[edges.faces].T)
    return components(edges.faces[flat], len(surface.faces))


def _painted_twins(surface: Surface) -> Array:  # (F,)
    """Each face, or the same face of the instance that is painted."""
    painted = {piece.primitive: piece.faces.start for piece in surface.pieces if piece.painted}
    shifts = [painted.get(piece.primitive, piece.faces.start) - piece.faces.start for piece in surface.pieces]
    return np.arange(len(surface.faces)) + surface.per_face(shifts)


def _patches(area: Array, place: Array, normal: Array, segment: Array) -> tuple[Array, float]:  # of the facets
    """Small facets merge if they share a grid's cell, a segment and roughly a direction. Specks ignore segments.

    Returns each facet's patch, and the side of the grid.
    """
    patch, side = np.arange(len(area)), _FINEST / _GROWTH
    facing, segment_area = np.hstack([normal, -normal]).argmax(axis=1), np.bincount(segment, area)[segment]
    side = max(side, (area[area < 4 * _FINEST**2].sum() / _MAX_CELLS) ** 0.5)
    while patch.max() >= _MAX_CELLS:
        side *= _GROWTH
        grid = np.floor((place + 1) / side).astype(np.int64) @ [2**24, 2**14, 2**4] + facing
        keys = np.column_stack([np.where(segment_area < _SPECK * side**2, -1, segment), grid])
        alone = np.flatnonzero(area > _LARGE_FACET * side**2)
        keys[alone, 0] = -2 - alone
        patch = distinct_rows(keys)[1]
    return patch, side
