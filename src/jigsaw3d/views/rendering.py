"""Unlit G-buffers of a surface: the colour, position, normal, depth and edge images that views are painted from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, dot, f32
from ..core.colour import to_bytes
from ..core.threads import in_parallel
from ..geometry.cameras import Camera
from ..geometry.raster import seen_points, view
from ..geometry.surface import Surface
from ..geometry.texture_layers import old_colours

BACKGROUND = 0.5
_CREASE_COSINE = np.cos(np.radians(30))


class PaintedView(NamedTuple):
    camera: Camera
    image: Array  # (S, S, 4) sRGB bytes; pixels with alpha under a half are ignored

    @classmethod
    def of(cls, camera: Camera, colour: Array) -> "PaintedView":  # (S, S, 3) sRGB from 0 to 1
        return cls(camera, np.dstack([to_bytes(colour), np.full(colour.shape[:2], 255, np.uint8)]))


@dataclass(frozen=True, eq=False)
class Render:
    """One sample a pixel, with no anti-aliasing and no culling. Vectors are in the working frame; 0 off the asset."""

    camera: Camera
    mask: Array  # (S, S) bool
    colour: Array  # (S, S, 3) sRGB, over BACKGROUND
    position: Array  # (S, S, 3)
    normal: Array  # (S, S, 3)
    depth: Array  # (S, S) in pixels, growing towards the camera

    @property
    def control_depth(self) -> Array:  # (S, S)
        """1 at the asset's nearest point, 0.1 at its farthest and 0 off it, as depth ControlNets expect."""
        scaled = np.zeros_like(self.depth)
        if len(depths := self.depth[self.mask]):
            scaled[self.mask] = 1 - 0.9 * (depths.max() - depths) / max(np.ptp(depths), 1.0)
        return scaled

    @property
    def shaded(self) -> Array:  # (S, S, 3) bytes
        """The colour under a soft headlight, so that an asset of one colour still shows its shape."""
        facing = np.abs(self.normal @ f32(self.camera.axes[2]))
        return to_bytes(self.colour * np.where(self.mask, 0.35 + 0.6 * facing, np.float32(1))[..., None])

    @property
    def canny(self) -> Array:  # (S, S) bool
        """Canny's edges of the shaded view, and the geometry's own where those miss them."""
        from .canny import canny, merge_edges  # slow to import

        return merge_edges(canny(self.shaded), self.edges)

    @property
    def edges(self) -> Array:  # (S, S) bool
        """Silhouettes, depth discontinuities and creases, one pixel wide."""
        edges = np.zeros_like(self.mask)
        for lines, mask, depth, normal in (
            (edges, self.mask, self.depth, self.normal),
            (edges.T, self.mask.T, self.depth.T, self.normal.swapaxes(0, 1)),
        ):
            cosine = dot(normal[:, 1:], normal[:, :-1])  # near -1 where a face is doubled back to back: no fold
            creases = (cosine < _CREASE_COSINE) & (cosine > -_CREASE_COSINE) & mask[:, 1:]
            lines[:, 1:] |= depth_discontinuities(depth) | creases
        return edges


def render(surface: Surface, cameras: list[Camera], size: int) -> list[Render]:
    colours = old_colours(surface)

    def render_view(camera: Camera) -> Render:
        raster = view(surface, camera, size)
        pixels, points = seen_points(surface, camera, raster)

        def image(values: Array, background: float) -> Array:
            flat = np.full((size * size, 3), background, np.float32)
            flat.view("V12")[pixels, 0] = f32(values).view("V12")[:, 0]  # whole pixels are copied faster
            return flat.reshape(size, size, 3)

        colour = image(colours.at(points)[:, :3], BACKGROUND)
        return Render(
            camera, raster.face >= 0, colour, image(points.position, 0), image(points.normal, 0), raster.depth
        )

    return in_parallel(render_view, cameras)


def depth_discontinuities(depth: Array) -> Array:  # (H, W) in pixels -> (H, W - 1) bool
    """Whether the depth change from each pixel to the next in its row is outside the range of the adjacent slopes."""
    step = np.diff(np.maximum(depth, np.float32(-1e5)), axis=1)
    slopes = np.pad(np.where(np.abs(step) > 8, 0, step), ((0, 0), (1, 1)))
    low, high = np.minimum(slopes[:, :-2], slopes[:, 2:]), np.maximum(slopes[:, :-2], slopes[:, 2:])
    return (step > high + 1.2) | (step < low - 1.2)
