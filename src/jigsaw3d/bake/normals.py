"""Baking a tangent-space normal map: the old one in the new tangent frame, with the strokes' height as a bump map."""

import math
from functools import cached_property

import numpy as np

from ..asset.materials import transmission
from ..core.arrays import Array, dot, f32
from ..core.compiled import inlined, kernel
from ..core.threads import in_chunks
from ..geometry.surface import Points, Surface
from ..geometry.tangents import posed_tangent_basis
from ..geometry.texture_layers import Layer
from ..geometry.uv.page import Page
from .frames import TangentFrames
from .paint import Painted
from .texels import Texels, store

_STROKE_HEIGHT = 0.0006
"""The height of a stroke, in longest sides of the asset."""
_MAX_SLOPE = 0.4


class NormalMap:
    def __init__(
        self, surface: Surface, page: Page, frames: list[TangentFrames], texels: Texels, old: Layer | None
    ) -> None:
        self._surface, self._page, self._frames, self._texels, self._old = surface, page, frames, texels, old
        self._image = texels.image(128, 128, 255)
        self._height = texels.image(128)
        self._has_relief, self._is_flat = False, True
        self._from_old = np.concatenate([frame.from_old for frame in frames]) if old else np.zeros(0)

    def add(self, texel_ids: Array, rows: Array, points: Points, painted: Painted) -> None:
        if painted.height is not None:
            self._has_relief = True
            store(self._height, texel_ids, 0.5 + 0.5 * painted.height)
        if self._old is None and painted.normal is None:
            return
        slope = np.zeros((len(texel_ids), 2), np.float32)
        if painted.normal is not None:
            tangential = np.einsum(
                "nk,nkac,nc->na", points.weights, self._tangent_basis[rows], painted.normal, optimize=True
            )
            slope = f32(tangential / np.maximum(dot(painted.normal, points.normal), 0.2)[:, None])
        if self._old is not None:
            _add_old_slopes(self._old.at(points).T, rows, points.weights, self._from_old, slope)
        if np.abs(slope).max() > 0.01:
            self._is_flat = False
        _encode_slopes(self._image, texel_ids, slope)

    def finished(self, stroke_size: float) -> tuple[Array, Array | None]:  # (size, size, 3), and that or (1, 1, 3)
        """The padded map, and if strokes were added to it, the map without them."""
        texels, without_strokes = self._texels, None
        if self._has_relief:
            without_strokes = self._image[:1, None].copy() if self._is_flat else texels.padded(self._image.copy())
            heights = texels.padded(self._height)[..., 0]
            # Bumps would make glass look frosted.
            depths = [
                _STROKE_HEIGHT * stroke_size * (1 - transmission(piece.primitive.material))
                for piece in self._page.pieces
            ]
            from_uv = f32(np.concatenate([f.from_uv * depth for f, depth in zip(self._frames, depths, strict=True)]))
            arrays = np.ascontiguousarray(heights), texels.triangle, texels.rows, from_uv, self._image
            in_chunks(lambda band: apply_bump(*arrays, self._page.periodic, band.start, band.stop), texels.size, 128)
        return texels.padded(self._image), without_strokes

    @cached_property
    def _tangent_basis(self) -> Array:  # (M, 3, 2, 3)
        pairs = zip(self._page.pieces, self._frames, strict=True)
        return np.concatenate([posed_tangent_basis(self._surface, piece, frame.tangents) for piece, frame in pairs])


@kernel
def _add_old_slopes(old: Array, rows: Array, weights: Array, from_old: Array, slope: Array) -> None:
    """Add the old normal map's slopes, x / z and y / z, transformed into the new tangent frame."""
    for i in range(len(rows)):
        z = max(2.0 * old[2, i] - 1, 0.02)
        x, y = (2.0 * old[0, i] - 1) / z, (2.0 * old[1, i] - 1) / z
        for k in range(3):
            for c in range(2):
                slope[i, c] += weights[i, k] * (from_old[rows[i], k, c, 0] * x + from_old[rows[i], k, c, 1] * y)


@inlined
def _encode(image: Array, texel: int, x: float, y: float, z: float) -> None:
    """Store a direction as a unit normal in bytes."""
    scale = 127.49 / math.sqrt(x * x + y * y + z * z + 1e-12)
    image[texel, 0], image[texel, 1], image[texel, 2] = (
        128 + x * scale,
        128 + y * scale,
        128 + z * scale,
    )


@kernel
def _encode_slopes(image: Array, texel_ids: Array, slope: Array) -> None:
    for i in range(len(texel_ids)):
        _encode(image, texel_ids[i], slope[i, 0] + 0.0, slope[i, 1] + 0.0, 1.0)


@kernel
def apply_bump(
    heights: Array, triangle: Array, rows: Array, from_uv: Array, image: Array, periodic: bool, first: int, stop: int
) -> None:
    """Perturb the normals by the height map's central differences, with the slope softly limited."""
    size = len(heights)
    before_first, after_last = (size - 1, 0) if periodic else (0, size - 1)
    for y in range(first, stop):
        above, below = y - 1 if y else before_first, y + 1 if y < size - 1 else after_last
        for x in range(size):
            if triangle[y, x] < 0:
                continue
            f, texel = rows[triangle[y, x]], y * size + x
            left, right = x - 1 if x else before_first, x + 1 if x < size - 1 else after_last
            du = (1.0 * heights[y, right] - heights[y, left]) * (size / 255)
            dv = (1.0 * heights[below, x] - heights[above, x]) * (size / 255)
            sx, sy = from_uv[f, 0, 0] * du + from_uv[f, 0, 1] * dv, from_uv[f, 1, 0] * du + from_uv[f, 1, 1] * dv
            z = image[texel, 2] - 127.5
            scale = z / math.sqrt(1 + (sx * sx + sy * sy) / (_MAX_SLOPE * _MAX_SLOPE))
            _encode(
                image,
                texel,
                image[texel, 0] - 127.9 - scale * sx,
                image[texel, 1] - 127.9 - scale * sy,
                z,
            )
