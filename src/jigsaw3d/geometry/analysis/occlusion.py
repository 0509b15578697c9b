"""Ambient occlusion, from shadow maps drawn all round the asset.

A surface is shaded only by what a viewer always draws, opaque, in front of it. So back faces, glass and hidden meshes
cast nothing, and each moving part, prop, level of detail and repeated mesh has shadow maps of its own.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...asset.repainting import variants_of
from ...asset.visibility import see_through_materials
from ...core.arrays import Array, f32, i32, length
from ...core.compiled import inlined, kernel, single
from ...core.threads import in_chunks
from ...core.vectors import Vector, inner, madd
from ..cameras import Camera, all_around
from ..raster import rasterize
from ..surface import Piece, Points, Surface, per_asset
from ..texture_layers import old_colours
from .rooms import Rooms, find_rooms

_DIRECTIONS = 48
_SIZE = 320
"""The side of a shadow map that holds the whole asset. A part's is smaller in proportion."""
_MIN_SIZE = 48
_VIEWS_AT_ONCE = 4
_MAX_GROUPS = 24
"""Of groups that are shaded apart, the smallest beyond this many count as open."""
_MIN_BUILDING = 0.1
"""The share of the area from which a group is searched for rooms."""
_OPAQUE_ALPHA = 0.95
"""Where a blended material hides what is behind it."""


class ShadowMaps(NamedTuple):
    centre: Array  # (3,)
    matrices: Array  # (views, 3, 4), from the centre to column, row and depth
    depth: Array  # (views, size, size)
    pixel: float


def ambient_occlusion(surface: Surface, points: Points, *, open_rooms: bool = True) -> Array:  # (N,)
    """1 in the open, 0 when sealed in. A face whose back is in the open counts as partly open, and a room as open."""
    group_of_face, groups = _shadow_maps(surface)
    result, group = np.ones(len(points.face), np.float32), group_of_face.take(points.face)
    for k, maps in enumerate(groups):
        if len(own := np.flatnonzero(group == k)):
            result[own] = _visible_share(maps, points.position[own] - maps.centre, points.normal[own])
            if open_rooms and (rooms := _rooms(surface).get(k)):
                result[own] = np.maximum(result[own], rooms.at(points.take(own)))
    return result


def _visible_share(maps: ShadowMaps, position: Array, normal: Array) -> Array:  # (N, 3) twice -> (N,)
    result, size = np.empty(len(position), np.float32), maps.depth.shape[1]
    rows, depth = maps.matrices.reshape(-1, 4), maps.depth.reshape(-1, size * size)
    in_chunks(
        lambda part: _gather(rows, depth, size, maps.pixel, position[part], normal[part], result[part]),
        len(result),
        4096,
    )
    return result


@per_asset
def _shadow_maps(surface: Surface) -> tuple[Array, list[ShadowMaps]]:  # (F,) each face's group, or -1
    if np.ptp(surface.positions, axis=0).min() == 0:  # a plane, such as a tile, cannot shade itself
        return np.full(len(surface.faces), -1, np.int32), []
    group, casters = shading_groups(surface)
    cameras = all_around(_DIRECTIONS, 1.0)
    return group, [draw_shadow_maps(surface, own, group == k, cameras, _SIZE) for k, own in enumerate(casters)]


@per_asset
def _rooms(surface: Surface) -> dict[int, Rooms | None]:
    """By group, for those large enough to be a building."""
    (group, maps), casters = _shadow_maps(surface), shading_groups(surface)[1]

    def sky(own: ShadowMaps, position: Array) -> Array:
        up = f32(np.broadcast_to([0, 1, 0], position.shape))
        return (_visible_share(own, position - own.centre, up) + _visible_share(own, position - own.centre, -up)) / 2

    shares = np.bincount(group + 1, surface.areas * surface.painted, len(maps) + 1)[1:] / surface.painted_area
    return {
        k: find_rooms(surface, casters[k], partial(sky, maps[k]))
        for k in np.flatnonzero(shares > _MIN_BUILDING).tolist()
    }


@per_asset
def shading_groups(surface: Surface) -> tuple[Array, list[Array]]:  # (F,), (M,) each
    """Each face's group or -1, and the faces that cast shadows on each group."""
    pieces = surface.pieces
    see_through = see_through_materials(pieces[0].primitive.document)
    copies = Counter(piece.primitive for piece in pieces if not piece.visibility.hidden)
    finest = min((piece.visibility.level for piece in pieces if piece.visibility.level is not None), default=0)

    def group_of(piece: Piece) -> tuple[int | None, int, int]:
        """Its placement if it is shaded by that alone, its body, and its level of detail."""
        is_alone = copies[piece.primitive] > 1 or not piece.in_scene
        level = finest if piece.visibility.level is None else piece.visibility.level
        return piece.placement if is_alone else None, piece.visibility.body, level

    def casts(piece: Piece, placement: int | None, body: int, level: int) -> bool:
        users = piece.primitive.json, *variants_of(piece.primitive.json)
        if piece.visibility.hidden or any(user.get("material") in see_through for user in users):
            return False
        if placement is not None:
            return piece.placement == placement
        return piece.in_scene and piece.visibility.body == body and piece.visibility.level in (None, level)

    keys, areas = list(map(group_of, pieces)), Counter[tuple[int | None, int, int]]()
    for key, piece in zip(keys, pieces, strict=True):
        areas[key] += piece.painted and surface.areas[piece.faces].sum()
    numbers = {key: k for k, (key, area) in enumerate(areas.most_common(_MAX_GROUPS)) if area > 0}
    group = i32(surface.per_face([numbers.get(key, -1) for key in keys]))
    return group, [np.flatnonzero(surface.per_face([casts(piece, *key) for piece in pieces])) for key in numbers]


def draw_shadow_maps(
    surface: Surface, casters: Array, receivers: Array, poses: Sequence[Camera], max_size: int
) -> ShadowMaps:  # (M,) faces, (F,) bool
    is_used, is_receiver = (
        np.bincount(surface.faces[own].ravel(), minlength=len(surface.positions)) > 0 for own in (casters, receivers)
    )
    around = np.asfortranarray(surface.positions[is_used | is_receiver])
    centre = (around.min(axis=0) + around.max(axis=0)) / 2
    span = 2.05 * float(length(around - centre).max())
    size, cameras = int(np.clip(max_size * span, _MIN_SIZE, max_size)), [replace(c, span=span) for c in poses]
    materials = [piece.primitive.material for piece in surface.pieces]
    two_sided = surface.per_face([bool(material.get("doubleSided")) for material in materials])[casters]
    layer, positions, normals = old_colours(surface), surface.positions[is_used] - centre, surface.face_normals[casters]
    if len(layer.cutoff):
        blended = surface.per_face([material.get("alphaMode") == "BLEND" for material in materials])
        layer = layer._replace(cutoff=f32(np.where(blended, _OPAQUE_ALPHA, layer.cutoff)))

    faces = i32(np.cumsum(is_used) - 1)[surface.faces]  # only the casters' rows are read
    homogeneous, matrices = (
        f32(np.pad(positions, ((0, 0), (0, 1)), constant_values=1)),
        f32([c.matrix(size) for c in cameras]),
    )
    depth = np.empty((len(cameras), size, size), np.float32)

    def draw(views: slice) -> None:
        for matrix, own in zip(matrices[views], depth[views], strict=True):
            drawn = casters[two_sided | (normals @ matrix[2, :3] > 0)]
            own[:] = rasterize(
                homogeneous @ matrix.T, faces, size, drawn=drawn, cutouts=layer, footprint=span / size
            ).depth

    in_chunks(draw, len(cameras), _VIEWS_AT_ONCE)
    return ShadowMaps(centre, matrices, depth, span / size)


@kernel
def _gather(rows: Array, depth: Array, size: int, pixel: float, position: Array, normal: Array, result: Array) -> None:
    """In single precision, by columns and without branches, so that it compiles to vector instructions."""
    count, zero = len(position), single(0)
    p, n = np.empty((3, count), np.float32), np.empty((3, count), np.float32)
    sums = np.empty((3, count), np.float32)  # open in front, open behind, all
    for i in range(count):
        for c in range(3):
            p[c, i], n[c, i], sums[c, i] = position[i, c], normal[i, c] * pixel, 0
    at, z, facing = np.empty(count, np.uint32), np.empty(count, np.float32), np.empty(count, np.float32)
    last, side = single(size - 1), single(size)
    for k in range(len(depth)):
        right, down, back = _single_row(rows, 3 * k), _single_row(rows, 3 * k + 1), _single_row(rows, 3 * k + 2)
        for i in range(count):
            place, step = (p[0, i], p[1, i], p[2, i]), (n[0, i], n[1, i], n[2, i])
            facing[i] = inner(step, back)
            # Stepping off the surface by a pixel stops it from shading itself.
            place = madd(place, math.copysign(single(1), facing[i]), step)
            x, y = inner(place, right) + side / single(2), inner(place, down) + side / single(2)
            x, y = min(x if x > 0 else zero, last), min(y if y > 0 else zero, last)
            at[i], z[i] = np.int32(y) * size + np.int32(x), inner(place, back) + single(0.3)
        for i in range(count):
            z[i] -= depth[k, at[i]]
        for i in range(count):
            lit = facing[i] if z[i] >= 0 else zero
            sums[0, i] += max(lit, zero)
            sums[1, i] -= min(lit, zero)
            sums[2, i] += abs(facing[i])
    for i in range(count):
        result[i] = min(max(2.0 * sums[0, i], 1.0 * sums[1, i]) / (sums[2, i] + 1e-9), 1.0)


@inlined
def _single_row(matrix: Array, k: int) -> Vector:
    return matrix[k, 0], matrix[k, 1], matrix[k, 2]
