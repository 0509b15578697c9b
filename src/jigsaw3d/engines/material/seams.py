"""Seam levelling between charts that meet on a smooth surface at different texture coordinates."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32, i32, length
from ...core.compiled import inlined, kernel
from ...core.vectors import Vector, inner, madd, minus, row, squared_distance
from ...geometry.analysis.edges import edges_of, welded
from ...geometry.surface import Surface
from ...image.texture_filtering import fetch, mip_level
from .charts import CREASE_DEGREES, Charts

Rgba = tuple[float, float, float, float]


class Seams(NamedTuple):
    """Each edge of a seam is listed once from each side."""

    nearest: Array  # (F, 3) each corner's nearest seam in its own chart; -1 if none is within the radius
    ends: Array  # (S, 2, 3)
    other_chart: Array  # (S,) the chart on the other side


def seams_of(surface: Surface, charts: Charts, radius: float) -> Seams:
    """The smooth edges at which the charts' texture coordinates jump, and each corner's nearest one."""
    from scipy.spatial import KDTree  # slow to import

    edges, (positions, faces) = edges_of(surface), welded(surface)
    pairs = charts.of_face[edges.faces]
    between = (pairs[:, 0] != pairs[:, 1]) & (np.abs(edges.bend_degrees) < CREASE_DEGREES)
    pairs, ends = pairs[between], positions[edges.ends[between]]
    jumps = [length(charts.project(pairs[:, 0], end) - charts.project(pairs[:, 1], end)) for end in ends.swapaxes(0, 1)]
    discontinuous = np.maximum(*jumps) > 0.01 * radius
    pairs, ends = (
        np.concatenate([pairs[discontinuous], pairs[discontinuous, ::-1]]),
        np.tile(ends[discontinuous], (2, 1, 1)),
    )
    nearest = np.full(faces.shape, -1, np.int32)
    if len(pairs):
        # The chart is a fourth coordinate, so a corner finds only its own chart's seams.
        samples = [
            np.column_stack([ends[:, 0] + t * (ends[:, 1] - ends[:, 0]), 4.0 * pairs[:, 0]]) for t in (0.02, 0.98)
        ]
        seam_faces = np.flatnonzero(np.isin(charts.of_face, pairs[:, 0]))
        keys = charts.of_face[seam_faces, None].astype(np.int64) * len(positions) + faces[seam_faces]
        corners, corner_of = np.unique(keys, return_inverse=True)
        queries = np.column_stack([positions[corners % len(positions)], 4.0 * (corners // len(positions))])
        distance, sample = KDTree(np.concatenate(samples)).query(queries, distance_upper_bound=radius + 0.04)
        nearest[seam_faces] = np.where(np.isfinite(distance), sample % len(pairs), -1)[corner_of.reshape(-1, 3)]
    return Seams(nearest, f32(ends), i32(pairs[:, 1]))


@inlined
def _distance_to_seam(ends: Array, seam: int, p: Vector) -> float:
    a = ends[seam, 0, 0] + 0.0, ends[seam, 0, 1] + 0.0, ends[seam, 0, 2] + 0.0
    edge = minus((ends[seam, 1, 0] + 0.0, ends[seam, 1, 1] + 0.0, ends[seam, 1, 2] + 0.0), a)
    t = min(max(inner(minus(p, a), edge) / (inner(edge, edge) + 1e-30), 0.0), 1.0)
    return math.sqrt(squared_distance(p, madd(a, t, edge)))


@inlined
def _sample_chart(pixels: Array, table: Array, maps: Array, chart: int, level: int, p: Vector) -> Rgba:
    u = maps[chart, 0, 0] * p[0] + maps[chart, 0, 1] * p[1] + maps[chart, 0, 2] * p[2] + maps[chart, 0, 3]
    v = maps[chart, 1, 0] * p[0] + maps[chart, 1, 1] * p[1] + maps[chart, 1, 2] * p[2] + maps[chart, 1, 3]
    return fetch(pixels, table, 0, level, u - math.floor(u), v - math.floor(v))


@kernel
def sample_tile(
    pixels: Array,
    table: Array,
    charts: Charts,  # its maps are in tiles
    seams: Seams,
    radius: float,
    density: float,  # pixels of the tile to a unit of length
    face: Array,
    weights: Array,
    position: Array,
    footprint: Array,
    result: Array,  # (N, 4) sRGB and height, from 0 to 1
) -> None:
    """Sample the tile at surface points. Near a seam only a coarse mip level is blended, which avoids ghosting."""
    coarse_level, maps = mip_level(0.9 * radius * density), charts.maps
    for i in range(len(face)):
        p, chart = row(position, i), charts.of_face[face[i]]
        r, g, b, height = _sample_chart(pixels, table, maps, chart, mip_level(footprint[i] * density), p)
        for k in range(3):
            seam = seams.nearest[face[i], k]
            if seam >= 0:
                blend = 0.5 * weights[i, k] * (1 - _distance_to_seam(seams.ends, seam, p) / radius)
                if blend > 0:
                    this_side = _sample_chart(pixels, table, maps, chart, coarse_level, p)
                    other_side = _sample_chart(pixels, table, maps, seams.other_chart[seam], coarse_level, p)
                    r += blend * (other_side[0] - this_side[0])
                    g += blend * (other_side[1] - this_side[1])
                    b += blend * (other_side[2] - this_side[2])
        result[i, 0], result[i, 1], result[i, 2], result[i, 3] = r, g, b, height
