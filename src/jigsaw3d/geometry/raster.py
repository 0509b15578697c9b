"""A z-buffer triangle rasteriser, for camera views, shadow maps and UV space."""

import math
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, f32, i32
from ..core.compiled import inlined, kernel, signed, unsigned
from ..core.threads import in_chunks
from ..core.vectors import Vector, corners, inner, madd, put
from .cameras import Camera
from .surface import Points, Surface
from .texture_layers import Layer, is_cut_out, old_colours

FAR = -1e30
_TOLERANCE = 1e-9
"""Of barycentric weights, so that rounding leaves no gap between two faces."""


class Raster(NamedTuple):
    face: Array  # (H, W); -1 where there is none
    depth: Array  # (H, W) reversed: it grows towards the camera, and is FAR where there is no face
    vertices: Array  # (V, 3) column, row, depth
    faces: Array  # (F, 3)

    def covered(self, rows: slice = slice(0, None)) -> tuple[Array, Array, Array]:  # (N,), (N,), (N, 3)
        """The covered pixels' flat indices, faces and barycentric weights.

        A pixel whose centre is outside its face gets the weights of the closest point on it.
        """
        face = self.face[rows]
        pixels = np.flatnonzero(face >= 0) + rows.start * face.shape[1]
        faces = self.face.ravel()[pixels]
        return pixels, faces, self.weights(pixels, faces)

    def weights(self, pixels: Array, faces: Array) -> Array:  # (N,) flat indices, (N,) -> (N, 3) barycentric
        weights = np.empty((len(pixels), 3), np.float32)
        _barycentric_weights(self.vertices, self.faces, pixels, faces, self.face.shape[1], weights)
        return weights


def rasterize(
    vertices: Array,  # (V, 3) column, row and depth, in pixels
    faces: Array,  # (F, 3)
    size: int,
    *,
    drawn: Array | None = None,  # (M,) the faces to draw; all by default
    margin: float = 0.0,
    cutouts: Layer | None = None,
    footprint: float = 0.0,
) -> Raster:
    """The nearest face at each pixel centre; of equally near ones, the first.

    With a `margin`, faces at depth 0 also cover the empty pixels within that distance, the closest winning.
    With `cutouts`, faces are alpha-tested against that layer, sampled with this `footprint`.
    """
    raster = Raster(np.full((size, size), -1, np.int32), np.full((size, size), FAR, np.float32), f32(vertices), faces)
    drawn = i32(np.arange(len(faces)) if drawn is None else drawn)
    layer = cutouts if cutouts and len(cutouts.cutoff) else None  # for None, Numba leaves the alpha test out

    def draw_band(rows: slice) -> None:
        _fill(raster, drawn, rows.start, rows.stop, layer, float(footprint))
        if margin:
            _dilate(raster, drawn, rows.start, rows.stop, float(margin))

    in_chunks(draw_band, size, max(512, size // 8))
    return raster


def view(surface: Surface, camera: Camera, size: int, drawn: Array | None = None, *, cutouts: bool = True) -> Raster:
    """Rasterise the default scene from a camera, with no back-face culling."""
    return rasterize(
        camera.project(surface.positions, size),
        surface.faces,
        size,
        drawn=np.flatnonzero(surface.shown) if drawn is None else drawn,
        cutouts=old_colours(surface) if cutouts else None,
        footprint=camera.span / size,
    )


def seen_points(surface: Surface, camera: Camera, raster: Raster) -> tuple[Array, Points]:  # (N,) flat pixel indices
    """The covered pixels of a camera's raster, and the surface point at each."""
    pixels, face, weights = raster.covered()
    return pixels, surface.points(face, weights, camera.span / len(raster.face))


@inlined
def _closest_on_segment(a: Vector, b: Vector, x: float, y: float) -> tuple[float, float]:
    """The squared distance from (x, y) to the segment ab, and the closest point's parameter from 0 to 1."""
    dx, dy = b[0] - a[0], b[1] - a[1]
    t = min(max(((x - a[0]) * dx + (y - a[1]) * dy) / (dx * dx + dy * dy + 1e-30), 0.0), 1.0)
    return (a[0] + t * dx - x) ** 2 + (a[1] + t * dy - y) ** 2, t


@inlined
def _closest_on_boundary(a: Vector, b: Vector, c: Vector, x: float, y: float) -> tuple[float, Vector]:
    """The squared distance from (x, y) to a triangle's edges, and the closest point's barycentric weights."""
    d0, t0 = _closest_on_segment(a, b, x, y)
    d1, t1 = _closest_on_segment(b, c, x, y)
    d2, t2 = _closest_on_segment(c, a, x, y)
    if d0 <= d1 and d0 <= d2:
        return d0, (1 - t0, t0, 0.0)
    return (d1, (0.0, 1 - t1, t1)) if d1 <= d2 else (d2, (t2, 0.0, 1 - t2))


@inlined
def _barycentric_planes(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """The weights of b and c, each as its value at a and its slopes. Both are -1 for a degenerate triangle."""
    area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
    if abs(area) < 1e-14:
        return (-1.0, 0.0, 0.0), (-1.0, 0.0, 0.0)
    return (0.0, (c[1] - a[1]) / area, (a[0] - c[0]) / area), (0.0, (a[1] - b[1]) / area, (b[0] - a[0]) / area)


@inlined
def _barycentric(planes: tuple[Vector, Vector], a: Vector, x: float, y: float) -> Vector:
    s, t = inner(planes[0], (1.0, x - a[0], y - a[1])), inner(planes[1], (1.0, x - a[0], y - a[1]))
    return 1 - s - t, s, t


@inlined
def _extend_span(span: tuple[float, float], a: Vector, b: Vector, top: float, bottom: float) -> tuple[float, float]:
    """Extend a span of columns to hold the part of an edge that lies between two rows."""
    if max(a[1], b[1]) < top or min(a[1], b[1]) > bottom:
        return span
    x0, x1, rise = a[0], b[0], b[1] - a[1]
    if abs(rise) > 1e-9:
        x0 = a[0] + min(max((top - a[1]) / rise, 0.0), 1.0) * (b[0] - a[0])
        x1 = a[0] + min(max((bottom - a[1]) / rise, 0.0), 1.0) * (b[0] - a[0])
    return min(span[0], x0, x1), max(span[1], x0, x1)


@inlined
def _pixel_range(low: float, high: float, first: int, stop: int) -> tuple[int, int]:
    """The pixels from `first` to `stop` whose centres lie between two coordinates. NaN gives none."""
    if not (low <= stop and high >= first):
        return 0, 0
    return math.ceil(max(low - 0.5, first + 0.0)), math.floor(min(high - 0.5, stop - 1.0)) + 1


@inlined
def _clip_span(span: tuple[float, float], value: float, slope: float) -> tuple[float, float]:
    """The part of a span in which `value + slope * x` is not negative."""
    if slope == 0:
        return span if value >= -_TOLERANCE else (1e30, -1e30)
    root = (-_TOLERANCE - value) / slope
    return (max(span[0], root), span[1]) if slope > 0 else (span[0], min(span[1], root))


@kernel
def _fill(raster: Raster, drawn: Array, first_row: int, stop_row: int, cutouts: Layer | None, footprint: float) -> None:
    """Scan conversion, with a depth test."""
    face, depth, vertices, faces = raster
    for f in drawn:
        a, b, c = corners(vertices, faces, f)
        top, bottom = _pixel_range(min(a[1], b[1], c[1]) - 1e-6, max(a[1], b[1], c[1]) + 1e-6, first_row, stop_row)
        if top >= bottom:
            continue
        planes, box = _barycentric_planes(a, b, c), (min(a[0], b[0], c[0]) - 1e-6, max(a[0], b[0], c[0]) + 1e-6)
        slopes, depths = (-planes[0][1] - planes[1][1], planes[0][1], planes[1][1]), (a[2], b[2], c[2])
        for y in range(top, bottom):
            at_a = _barycentric(planes, a, a[0], y + 0.5)
            span = _clip_span((box[0] - a[0], box[1] - a[0]), at_a[0], slopes[0])
            span = _clip_span(_clip_span(span, at_a[1], slopes[1]), at_a[2], slopes[2])
            left, right = _pixel_range(a[0] + span[0], a[0] + span[1], signed(0), face.shape[1])
            for x in range(left, right):
                across, pixel = x + 0.5 - a[0], (unsigned(y), unsigned(x))
                z = inner(at_a, depths) + across * inner(slopes, depths)
                if z > depth[pixel] and (
                    cutouts is None or not is_cut_out(cutouts, f, madd(at_a, across, slopes), footprint)
                ):
                    depth[pixel], face[pixel] = z, f


@kernel
def _dilate(raster: Raster, drawn: Array, first_row: int, stop_row: int, margin: float) -> None:
    """Give each empty pixel the closest face within the margin. Its depth is then minus the squared distance."""
    face, depth, vertices, faces = raster
    for f in drawn:
        a, b, c = corners(vertices, faces, f)
        top, bottom = _pixel_range(min(a[1], b[1], c[1]) - margin, max(a[1], b[1], c[1]) + margin, first_row, stop_row)
        for y in range(top, bottom):
            span = _extend_span((1e30, -1e30), a, b, y + 0.5 - margin, y + 0.5 + margin)
            span = _extend_span(span, b, c, y + 0.5 - margin, y + 0.5 + margin)
            span = _extend_span(span, c, a, y + 0.5 - margin, y + 0.5 + margin)
            left, right = _pixel_range(span[0] - margin, span[1] + margin, signed(0), face.shape[1])
            for x in range(left, right):
                pixel = unsigned(y), unsigned(x)
                if depth[pixel] < 0:
                    z = -_closest_on_boundary(a, b, c, x + 0.5, y + 0.5)[0]
                    if z >= -margin * margin and z > depth[pixel]:
                        depth[pixel], face[pixel] = z, f


@kernel
def _barycentric_weights(vertices: Array, faces: Array, pixels: Array, face: Array, width: int, weights: Array) -> None:
    for i in range(len(pixels)):
        if i == 0 or face[i] != face[i - 1]:
            a, b, c = corners(vertices, faces, face[i])
            planes = _barycentric_planes(a, b, c)
        line = int((pixels[i] + 0.5) / width)  # faster than dividing integers
        x, y = pixels[i] - line * width + 0.5, line + 0.5
        w = _barycentric(planes, a, x, y)
        put(weights, i, w if min(w[0], w[1], w[2]) >= 0 else _closest_on_boundary(a, b, c, x, y)[1])
