"""Splitting a bare shape into parts, and grouping like parts so that left matches right."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, dot, f32, length, sum_by
from ..clusters import cluster
from .edges import components, edges_of, welded
from .sampling import sample
from .surface import Points, Surface, per_surface

_VALLEY_DEGREES, _RIDGE_DEGREES = 35, 75
_MOST_GROUPS = 12
_SPECK = 4e-4
"""A part with less area than this is joined to its largest neighbour."""


class Parts(NamedTuple):
    group: Array  # (F,) like parts share one
    limb: Array  # (F, 3) at each corner; above 0 on the thin extremities of a large smooth part
    count: int

    def at(self, points: Points) -> tuple[Array, Array]:  # (N,), (N,)
        """Each point's group, and how far it is a limb, from 0 to 1."""
        return self.group.take(points.face), np.clip(0.5 + dot(self.limb.take(points.face, 0), points.weights), 0, 1)


@per_surface
def parts_of(surface: Surface) -> Parts:
    edges = edges_of(surface)
    smooth = (edges.bend_degrees > -_VALLEY_DEGREES) & (edges.bend_degrees < _RIDGE_DEGREES)
    part = components(edges.faces[smooth], len(surface.faces))
    part = _absorb_specks(part, edges.faces[~smooth], np.bincount(part, surface.areas))
    area = np.bincount(part, surface.areas * surface.painted)
    features = _describe(surface, part)
    centres, group = cluster(features, np.sqrt(area), _MOST_GROUPS, apart=0.7)
    limb = np.full((len(part), 3), -1, np.float32)
    gentle = smooth & (np.abs(edges.bend_degrees) > 1)
    curved = np.bincount(part[edges.faces[gentle, 0]], minlength=len(area)) > np.maximum(np.bincount(part), 300)
    large = curved & (area > 0.2 * area.sum())
    if large.any():
        limb[large[part]] = _limbs(surface, large[part])
    return Parts(group[part], limb, len(centres))


def _absorb_specks(part: Array, borders: Array, area: Array) -> Array:  # (F,), (E, 2) faces, (parts,) -> (F,)
    speck, host = np.concatenate([part[borders], part[borders][:, ::-1]]).T
    order = np.argsort(area[host], kind="stable")
    order = order[(area[speck[order]] < _SPECK) & (area[host[order]] > 4 * area[speck[order]])]
    target = np.arange(len(area))
    target[speck[order]] = host[order]
    return np.unique(target[target[part]], return_inverse=True)[1]


def _describe(surface: Surface, part: Array) -> Array:  # (parts, 6)
    """Size, proportions, tilt and height, none of which change when a part is mirrored or turned about the up axis."""
    count, areas = part.max() + 1, surface.areas.astype(float)
    area = np.bincount(part, areas) + 1e-12

    def mean(values: Array) -> Array:
        return sum_by(part, values * areas[:, None], count) / area[:, None]

    corners = surface.positions[surface.faces].astype(float)
    centre = mean(corners.mean(axis=1))
    corners -= centre[part, None]
    middle = corners.sum(axis=1)
    moments = (corners.swapaxes(1, 2) @ corners + middle[:, :, None] * middle[:, None]) / 12
    extents = np.sqrt(np.maximum(np.linalg.eigvalsh(mean(moments.reshape(-1, 9)).reshape(-1, 3, 3)), 0))
    normal = mean(surface.face_normals)
    tilt = mean(np.abs(surface.face_normals[:, 1:2]))[:, 0]
    sizes = 0.8 * np.log(extents[:, 1:] + 0.004)
    return np.column_stack([sizes, 1.5 * tilt, length(normal), 0.3 * normal[:, 1], 0.7 * centre[:, 1]])


def _limbs(surface: Surface, within: Array) -> Array:  # (F,) bool -> (M, 3)
    """Where the normals around a point cancel, the shape is thin. This is symmetric wherever the shape is."""
    from scipy import ndimage

    points = sample(surface, np.sqrt(surface.painted_area / 30_000), np.random.default_rng(0))
    points = points.take(within[points.face])
    side = 56
    cells = np.ravel_multi_index(np.clip((points.position / 1.4 + 0.5) * side, 0, side - 1).astype(int).T, [side] * 3)
    values = np.column_stack([np.ones(len(cells)), points.normal])
    field = f32(sum_by(cells, values, side**3)).reshape(side, side, side, 4)
    field = ndimage.gaussian_filter(field, 0.06 * side / 1.4, axes=(0, 1, 2), mode="constant")
    positions, faces = welded(surface)
    at = ((positions / 1.4 + 0.5) * side - 0.5).T
    blurred = np.stack([ndimage.map_coordinates(field[..., k], at, order=1) for k in range(4)], axis=1)
    thinness = (1 - length(blurred[:, 1:]) / np.maximum(blurred[:, 0], 1e-9))[faces]
    seen = dot(thinness[points.face], points.weights)
    centres = cluster(seen[:, None], np.ones(len(seen)), 2, apart=0.1)[0]
    if np.ptp(centres) < 0.15:
        return np.full((within.sum(), 3), -1)
    return (thinness[within] - centres.mean()) / (0.25 * np.ptp(centres))
