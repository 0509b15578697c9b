"""An asset's existing textures, read at surface points as a viewer would read them."""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Array, f32, i32
from ..asset.materials import SlotName, alpha_cutoff, base_tint, slot_of, slot_uv
from ..compiled import inlined, kernel
from ..images import Texture
from ..textures import bank_of, fetch, mip_level
from ..vectors import Vector, blend, gap2, put, row
from .surface import Points, Surface, per_asset


class Layer(NamedTuple):
    """One texture slot over the whole surface."""

    pixels: Array  # with `table`, a Bank
    table: Array
    faces: Array  # (F, 3)
    texture: Array  # (F,) in the bank, or -1
    density: Array  # (F,) the texture's pixels per unit of length
    uv: Array  # (V, 2)
    tint: Array  # (V, 4) linear, for base colour; otherwise (0, 4)
    cutoff: Array  # (F,) alpha below which the face is see-through; (0,) if none is

    def at(self, points: Points) -> Array:  # (N, 4)
        """Stored values from 0 to 1 (so sRGB for colours), and white where there is no texture."""
        values = np.empty((len(points.face), 4), np.float32)
        _read(self, points.face, points.weights, points.footprint, values)
        return values


@per_asset
def old_colours(surface: Surface) -> Layer:
    return layer_of(surface, "baseColor")


def no_layer() -> Layer:
    none = np.zeros(0)
    rows = f32(none).reshape(0, 4)
    return Layer(*bank_of([]), i32(none).reshape(0, 3), i32(none), f32(none), rows, rows, f32(none))


def uv_areas(uv: Array) -> Array:  # (F, 3, 2) -> (F,), signed
    (du1, dv1), (du2, dv2) = (uv[:, 1] - uv[:, 0]).T, (uv[:, 2] - uv[:, 0]).T
    return (du1 * dv2 - du2 * dv1) / 2


def layer_of(surface: Surface, name: SlotName) -> Layer:
    primitives = [piece.primitive for piece in surface.pieces]
    slots = [slot_of(primitive.material, name) for primitive in primitives]
    distinct: dict[tuple, tuple[int, Texture]] = {}
    numbers, sizes = [], []
    for texture in map(surface.textures.read, slots):
        key = (id(texture.pixels), *texture[1:]) if texture else ()
        numbers.append(distinct.setdefault(key, (len(distinct), texture))[0] if texture else -1)
        sizes.append(texture.pixels.size / 4 if texture else 0)
    uv = np.concatenate([slot_uv(primitive, slot) for primitive, slot in zip(primitives, slots, strict=True)])
    pixel_areas = np.abs(uv_areas(uv[surface.faces])) * surface.per_face(sizes) if distinct else 0
    density = np.sqrt(pixel_areas / np.maximum(surface.areas, 1e-18))
    tint, cutoff = np.zeros((0, 4)), np.zeros(0)
    if name == "baseColor":
        tint = np.concatenate([base_tint(primitive) for primitive in primitives])
        cutoffs = [alpha_cutoff(primitive.material) for primitive in primitives]
        cutoff = surface.per_face(cutoffs) if any(cutoffs) else cutoff
    bank = bank_of([texture for _, texture in distinct.values()])
    return Layer(*bank, surface.faces, i32(surface.per_face(numbers)), f32(density), uv, f32(tint), f32(cutoff))


@inlined
def _mix(values: Array, column: int, faces: Array, face: int, weights: Vector) -> float:
    a, b, c = values[faces[face, 0], column], values[faces[face, 1], column], values[faces[face, 2], column]
    return weights[0] * a + weights[1] * b + weights[2] * c


@inlined
def texel(layer: Layer, face: int, weights: Vector, footprint: float) -> tuple[float, float, float, float]:
    """The texture's colour, and its alpha times the tint's."""
    opacity = _mix(layer.tint, 3, layer.faces, face, weights) if len(layer.tint) else 1.0
    if layer.texture[face] < 0:
        return 1.0, 1.0, 1.0, opacity
    u, v = _mix(layer.uv, 0, layer.faces, face, weights), _mix(layer.uv, 1, layer.faces, face, weights)
    level = mip_level(footprint * layer.density[face])
    r, g, b, a = fetch(layer.pixels, layer.table, layer.texture[face], level, u, v)
    return r, g, b, a * opacity


@inlined
def _tinted(srgb: float, tint: float) -> float:
    if tint > 0.9999:
        return srgb
    linear = tint * (srgb / 12.92 if srgb <= 0.04045 else ((srgb + 0.055) / 1.055) ** 2.4 if srgb < 1 else 1.0)
    return linear * 12.92 if linear <= 0.0031308 else 1.055 * math.pow(linear, 1 / 2.4) - 0.055


@kernel
def _read(layer: Layer, face: Array, weights: Array, footprint: Array, values: Array) -> None:
    last, last_tint, colour = (-1.0, -1.0, -1.0), (-1.0, -1.0, -1.0), (0.0, 0.0, 0.0)
    for i in range(len(face)):
        r, g, b, values[i, 3] = texel(layer, face[i], row(weights, i), footprint[i])
        tint = blend(layer.tint, layer.faces, face[i], row(weights, i)) if len(layer.tint) else (1.0, 1.0, 1.0)
        if gap2((r, g, b), last) + gap2(tint, last_tint) > 1e-12:  # flat colours are common, and powers are slow
            last, last_tint = (r, g, b), tint
            colour = _tinted(r, tint[0]), _tinted(g, tint[1]), _tinted(b, tint[2])
        put(values, i, colour)
