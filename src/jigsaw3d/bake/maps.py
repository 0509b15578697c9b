"""A page's images: the Paint at each texel, with the asset's other maps carried along."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from ..arrays import Array, f32
from ..asset.materials import SlotName, alpha_cutoff, pbr, slot_of, transmission
from ..colour import to_bytes
from ..compiled import in_chunks, in_parallel, kernel
from ..geometry.atlas import Page
from ..geometry.layers import Layer, layer_of, old_colours, uv_areas
from ..geometry.occlusion import openness
from ..geometry.surface import Points, Surface, per_surface
from ..padding import nearest_filled, pad
from .frames import Frames
from .paint import Paint

_MARGIN = 2.0
"""Texels this near a chart are painted from its edge, so that filtering across a seam finds the same paint."""
_RELIEF = 0.0007
"""The height of a stroke, in longest sides of the asset."""
_STEEPEST = 0.45
_MATTE = 0.8
"""The roughness of paint. Smoother materials stay as smooth as they were."""
_DARKEST_OCCLUSION = 0.25
_CHUNK = 1 << 16


class Texels:
    """The texels of a page that lie on the surface, or just beside it."""

    def __init__(self, surface: Surface, page: Page, size: int) -> None:
        self._surface, self._page, self.size = surface, page, size
        raster, self._rows = page.rasterize(size, margin=_MARGIN)
        self._raster = raster._replace(nearness=np.zeros((0, 0), np.float32))
        footprints = np.sqrt(surface.areas[page.faces] / np.maximum(np.abs(uv_areas(page.uv)), 1e-14)) / size
        self._footprints = f32(np.minimum(footprints, 0.05))
        self._nearest = nearest_filled(raster.face >= 0)

    def visit(self, work: Callable[[Array, Array, Points], None]) -> None:
        """Call `work` in parallel with flat texel indices, their rows in the page, and their points."""

        def band(lines: slice) -> None:
            texels, triangles, weights = self._raster.covered(lines)
            if len(texels):
                rows = self._rows[triangles]
                work(texels, rows, self._surface.points(self._page.faces[rows], weights, self._footprints[rows]))

        in_chunks(band, self.size, max(_CHUNK // self.size, 1))

    def image(self, channels: int) -> Array:  # (size², channels) bytes
        return np.full((self.size**2, channels), 128, np.uint8)

    def padded(self, image: Array) -> Array:  # (size², C) -> (size, size, C)
        square = image.reshape(self.size, self.size, -1)
        pad(square, self._nearest)
        return square


def bake_page(
    surface: Surface, page: Page, frames: list[Frames], paint: Paint, stroke_size: float, advance: Callable[[int], None]
) -> dict[str, Array]:
    """Images by name: base_color, normal, orm, and emissive where it has to move. `advance` hears of texels done."""
    texels, old = Texels(surface, page, page.size), _old_maps(surface)
    materials = [piece.primitive.material for piece in page.pieces]

    def any_has(name: SlotName) -> bool:
        return name in old and any(slot_of(material, name) for material in materials)

    def setting(read: Callable[[dict], float]) -> Array:  # (M,) by row of the page
        return f32(np.repeat([read(m) for m in materials], [len(piece.primitive.faces) for piece in page.pieces]))

    has_alpha = any(alpha_cutoff(material) and slot_of(material, "baseColor") for material in materials)
    untinted = old_colours(surface)._replace(tint=np.zeros((0, 4), np.float32))
    roughness = setting(lambda material: pbr(material).get("roughnessFactor", 1.0))
    occlusion_strength = setting(lambda material: material.get("occlusionTexture", {}).get("strength", 1.0))
    has = {name: any_has(name) for name in old}
    images = {"base_color": texels.image(3 + has_alpha), "normal": texels.image(3), "orm": texels.image(3)}
    if page.why_new and has.get("emissive"):
        images["emissive"] = texels.image(3)
    height, occlusion = texels.image(1), _occlusion(surface, page)

    def colours(at: Array, rows: Array, points: Points) -> None:
        painted = paint(points)
        _store(images["base_color"], at, 0, f32(painted.colour))
        _store(height, at, 0, f32(0.5 + 0.5 * painted.height[:, None]))
        if has_alpha:
            _store(images["base_color"], at, 3, f32(untinted.at(points)[:, 3:]))
        if "emissive" in images:
            _store(images["emissive"], at, 0, f32(old["emissive"].at(points)[:, :3]))
        orm = old["metallicRoughness"].at(points) if has.get("metallicRoughness") else np.ones((len(at), 4), np.float32)
        orm[:, 0] = occlusion[at] / np.float32(255)
        if has.get("occlusion"):
            orm[:, 0] = np.minimum(orm[:, 0], 1 + occlusion_strength[rows] * (old["occlusion"].at(points)[:, 0] - 1))
        orm[:, 1] = np.minimum(orm[:, 1] * roughness[rows], _MATTE) * (1 - 0.12 * painted.height)
        _store(images["orm"], at, 0, orm)
        advance(len(at))

    texels.visit(colours)
    heights = texels.padded(height)
    from_old = np.concatenate([frame.from_old for frame in frames])
    relief = _RELIEF * stroke_size * (1 - setting(transmission))
    from_uv = f32(np.concatenate([frame.from_uv for frame in frames]) * relief[:, None, None])

    def normals(at: Array, rows: Array, points: Points) -> None:
        carried = old["normal"].at(points) if has.get("normal") else np.zeros((0, 4), np.float32)
        _normals(heights, at, rows, points.weights, carried, from_old, from_uv, images["normal"])

    texels.visit(normals)
    return dict(zip(images, in_parallel(texels.padded, images.values()), strict=True))


@per_surface
def _old_maps(surface: Surface) -> dict[SlotName, Layer]:
    names: tuple[SlotName, ...] = ("metallicRoughness", "normal", "occlusion", "emissive")
    used = [name for name in names if any(slot_of(piece.primitive.material, name) for piece in surface.pieces)]
    return {name: layer_of(surface, name) for name in used}


def _occlusion(surface: Surface, page: Page) -> Array:  # (size²,) bytes
    """It varies slowly, so it is worked out on fewer texels."""
    texels = Texels(surface, page, min(max(page.size // 3, 64), 1024))
    image = texels.image(1)

    def shade(at: Array, rows: Array, points: Points) -> None:
        image[at, 0] = to_bytes(_DARKEST_OCCLUSION + (1 - _DARKEST_OCCLUSION) * openness(surface, points))

    texels.visit(shade)
    small = Image.fromarray(texels.padded(image)[..., 0])
    return np.asarray(small.resize((page.size, page.size), Image.Resampling.BILINEAR)).ravel()


@kernel
def _store(image: Array, at: Array, first: int, values: Array) -> None:
    """Write values from 0 to 1 into the channels from `first` on, as many as fit."""
    for i in range(len(at)):
        for c in range(min(values.shape[1], image.shape[1] - first)):
            image[at[i], first + c] = min(values[i, c], 1.0) * 255 + 0.5 if values[i, c] > 0 else 0


@kernel
def _normals(
    heights: Array,
    at: Array,
    rows: Array,
    weights: Array,
    carried: Array,
    from_old: Array,
    from_uv: Array,
    image: Array,
) -> None:
    """The old normal, turned into the new frame, then tilted by the slope of the strokes."""
    size = len(heights)
    for i in range(len(at)):
        f, y, x = rows[i], at[i] // size, at[i] % size
        du = (1.0 * heights[y, min(x + 1, size - 1), 0] - heights[y, max(x - 1, 0), 0]) * size / 255
        dv = (1.0 * heights[min(y + 1, size - 1), x, 0] - heights[max(y - 1, 0), x, 0]) * size / 255
        sx, sy = from_uv[f, 0, 0] * du + from_uv[f, 0, 1] * dv, from_uv[f, 1, 0] * du + from_uv[f, 1, 1] * dv
        ease = 1 / (1 + (sx * sx + sy * sy) / _STEEPEST**2) ** 0.5
        nx, ny, nz = 0.0, 0.0, 1.0
        if len(carried):
            ox, oy, nz = 2.0 * carried[i, 0] - 1, 2.0 * carried[i, 1] - 1, max(2.0 * carried[i, 2] - 1, 0.02)
            for k in range(3):
                nx += weights[i, k] * (from_old[f, k, 0, 0] * ox + from_old[f, k, 0, 1] * oy)
                ny += weights[i, k] * (from_old[f, k, 1, 0] * ox + from_old[f, k, 1, 1] * oy)
        nx, ny = nx - nz * ease * sx, ny - nz * ease * sy
        scale = 127.5 / (nx * nx + ny * ny + nz * nz) ** 0.5
        image[at[i], 0], image[at[i], 1], image[at[i], 2] = 128 + nx * scale, 128 + ny * scale, 128 + nz * scale
