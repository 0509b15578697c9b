"""A forward renderer of glTF's metallic-roughness materials, which draws an asset about as a viewer would."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..asset.materials import (
    DIELECTRIC_F0,
    base_tint,
    emission,
    metalness,
    occlusion_strength,
    roughness_factor,
    slot_of,
    transmission,
)
from ..asset.outlines import OUTLINE
from ..core.arrays import Array, dot, f32, unit
from ..core.colour import to_bytes, to_linear, to_srgb
from ..core.compiled import import_numba
from ..core.threads import in_background, in_chunks
from ..geometry.cameras import Camera, half_extent
from ..geometry.raster import Raster, seen_points, view
from ..geometry.shading_normals import shading_normals
from ..geometry.surface import Points, Surface
from ..geometry.texture_layers import base_colours, material_layers, values_at
from .toon_shader import ToonShader

Direction = tuple[float, float, float]

_BACKGROUND = 240
_KEY, _KEY_STRENGTH, _FILL = (-0.45, 0.62, 0.64), 0.72, ((0.8, 0.1, 0.35), 0.16)
"""Directions in camera space, and intensities. With the ambient term, a well-lit surface shows about its albedo."""
_AMBIENT = 0.45
_OTHER_SAMPLES = ((0, 1), (1, 0), (1, 1))
_SMOOTH_DEPTH, _SMOOTH_COSINE = 3, 0.95
_SHARED_FOOTPRINT = 2
"""In samples: a smooth pixel is shaded once, with textures filtered over all of it."""
_CLAY_GREY = 0.72
"""The sRGB grey for an asset that is plain white all over, which would not show against the background."""


class PreviewRenderer:
    """Renders an asset under hemispheric ambient light and two directional lights that are fixed to the camera."""

    def __init__(self, surface: Surface, key: Direction = _KEY) -> None:
        """`key` is the direction of the main light, in camera space."""
        self._surface, self._lights = surface, [(key, _KEY_STRENGTH), _FILL]
        materials = [piece.primitive.material for piece in surface.pieces]
        outlined = {piece.placement for piece in surface.pieces if piece.shown}
        self._drawn = surface.shown | surface.per_face(
            [piece.visibility.hidden == OUTLINE and piece.placement in outlined for piece in surface.pieces]
        )
        with (
            in_background(lambda: base_colours(surface)) as colours,
            in_background(lambda: material_layers(surface)) as maps,
        ):
            import_numba()
        self._colours, self._maps = colours.result(), maps.result()
        self._is_untextured = not any(slot_of(m, "baseColor") for m in materials) and all(
            (base_tint(primitive)[:, :3] == 1).all() for primitive in {piece.primitive for piece in surface.pieces}
        )
        self._roughness = f32([roughness_factor(m) for m in materials])
        self._metalness = f32([metalness(m) for m in materials])
        self._occlusion = f32([occlusion_strength(m) for m in materials])
        self._emission = f32(list(map(emission, materials)))
        self._unlit = np.array(["KHR_materials_unlit" in m.get("extensions", {}) for m in materials])
        self._double_sided = surface.per_face([bool(m.get("doubleSided")) for m in materials])
        self._blended = surface.per_face([m.get("alphaMode") == "BLEND" or transmission(m) > 0 for m in materials])
        self._transparency = f32([0.7 * transmission(m) for m in materials])
        self._normals = shading_normals(surface, self._maps.pop("normal", None))
        self._toon = ToonShader(surface)

    def fit_cameras(self, poses: Sequence[tuple[float, float]]) -> list[Camera]:
        """Cameras at these azimuths and elevations, with one span that just holds the asset in all of them."""
        extent = half_extent(self._surface.shown_positions, [Camera(*pose) for pose in poses])
        return [Camera(*pose, 2.1 * extent) for pose in poses]

    def render(self, camera: Camera, size: int) -> Image.Image:
        """An RGB image, with back-face culling and 2 x 2 multisampling."""
        surface, side = self._surface, 2 * size
        facing = self._drawn & (self._double_sided | (surface.face_normals @ camera.axes[2] > 0))
        image = np.full((side * side, 3), _BACKGROUND, np.uint8)
        opaque = view(surface, camera, side, np.flatnonzero(facing & ~self._blended))
        is_smooth, samples = _smooth_pixels(surface, opaque), opaque.face.reshape(size, 2, size, 2)
        for row, column in _OTHER_SAMPLES:
            samples[:, row, :, column][is_smooth] = -1
        pixels, points = seen_points(surface, camera, opaque)
        points = points._replace(footprint=points.footprint * np.float32(_SHARED_FOOTPRINT))
        image.T[:, pixels] = to_bytes(self._shade(points, camera).T[:3])
        colours = image.view("V3").reshape(size, 2, size, 2)
        for row, column in _OTHER_SAMPLES:
            np.copyto(colours[:, row, :, column], colours[:, 0, :, 0], where=is_smooth)
        if self._blended.any():  # one layer of transparent surface, over the opaque ones
            transparent = view(surface, camera, side, np.flatnonzero(facing & self._blended), cutouts=False)
            transparent.face[transparent.depth < opaque.depth] = -1
            pixels, points = seen_points(surface, camera, transparent)
            colour = self._shade(points, camera)
            alpha = colour[:, 3:] * (1 - self._transparency[surface.piece_of[points.face], None])
            image[pixels] = to_bytes(alpha * colour[:, :3] + (1 - alpha) * image[pixels] / 255)
        return Image.fromarray(image.reshape(side, side, 3)).reduce(2)

    def _shade(self, points: Points, camera: Camera) -> Array:  # (N, 4) sRGB and alpha
        """Shade in chunks that fit the processor's cache."""
        chunks = in_chunks(lambda part: self._shade_chunk(points.take(part), camera), len(points.face), 1 << 14)
        return np.hstack([np.empty((4, 0), np.float32), *(chunk.T for chunk in chunks)]).T

    def _shade_chunk(self, points: Points, camera: Camera) -> Array:
        stored = self._colours.at(points)
        if self._is_untextured:
            stored[:, :3] = _CLAY_GREY
        maps = values_at(self._maps, points)
        piece, white, axes = (
            self._surface.piece_of.take(points.face).astype(np.intp),
            np.ones((1, 4), np.float32),
            f32(camera.axes),
        )
        normal = self._normals(points)
        facing_sign = f32(np.where(self._surface.face_normals.take(points.face, axis=0) @ axes[2] < 0, -1, 1))
        normal = (axes @ normal.T * facing_sign).T  # column-major, as colours are
        base = to_linear(stored[:, :3])
        roughness = np.maximum(self._roughness[piece] * maps.get("metallicRoughness", white)[:, 1], 0.15)
        metal = (self._metalness[piece] * maps.get("metallicRoughness", white)[:, 2])[:, None]
        ambient = (
            _AMBIENT
            * (1 + 0.3 * normal[:, 1])
            * (1 + self._occlusion[piece] * (maps.get("occlusion", white)[:, 0] - 1))
        )
        diffuse, specular = ambient.copy(), ambient.copy()
        for direction, strength in self._lights:
            light = unit(f32(direction))
            cosine = np.maximum(normal @ light, 0)
            diffuse += strength * cosine
            specular += (
                strength * cosine * _ggx(roughness**2, normal @ unit(light + f32([0, 0, 1])), cosine, normal[:, 2])
            )
        colour = (
            base * (1 - metal) * diffuse[:, None] + (DIELECTRIC_F0 + (base - DIELECTRIC_F0) * metal) * specular[:, None]
        )
        emitted = self._emission.T.take(piece, axis=1).T * to_linear(maps.get("emissive", white)[:, :3])
        colour += emitted
        # The toe of the Khronos PBR Neutral tone map, which subtracts the Fresnel reflection from colours.
        darkest = np.minimum(colour.min(axis=1, keepdims=True), 0.08)
        colour -= darkest - 6.25 * darkest**2
        stored[:, :3] = np.where(self._unlit[piece, None], stored[:, :3], to_srgb(colour))
        if len(toon := np.flatnonzero(self._toon.applies[piece])):
            cosine = normal[toon] @ unit(f32(self._lights[0][0]))
            stored[toon, :3] = to_srgb(self._toon.colour(points.take(toon), base[toon], cosine) + emitted[toon])
        return stored


def _smooth_pixels(surface: Surface, raster: Raster) -> Array:  # (S / 2, S / 2) bool
    """Those whose four samples lie on one face, or on faces of one piece that nearly share a plane."""
    face, depth = (values.reshape(len(values) // 2, 2, -1, 2) for values in (raster.face, raster.depth))
    first = face[:, 0, :, 0]
    is_smooth = first >= 0
    for row, column in _OTHER_SAMPLES:
        split = np.nonzero(is_smooth & (face[:, row, :, column] != first))
        one, other = first[split], face[:, row, :, column][split]
        is_smooth[split] = (
            (np.abs(depth[:, row, :, column][split] - depth[:, 0, :, 0][split]) < _SMOOTH_DEPTH)
            & (dot(surface.face_normals[one], surface.face_normals[other]) > _SMOOTH_COSINE)
            & (surface.piece_of[one] == surface.piece_of[other])
        )
    return is_smooth


def _ggx(alpha: Array, n_dot_h: Array, n_dot_l: Array, n_dot_v: Array) -> Array:
    """π times the GGX distribution and Smith's visibility term."""
    distribution = alpha**2 / (n_dot_h**2 * (alpha**2 - 1) + 1) ** 2
    n_dot_v = np.maximum(n_dot_v, 0.05)
    return distribution * 0.5 / (2 * n_dot_l * n_dot_v * (1 - alpha) + (n_dot_l + n_dot_v) * alpha)
