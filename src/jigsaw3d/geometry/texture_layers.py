"""Sampling an asset's existing textures at surface points, as a viewer would."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..asset.document import Json
from ..asset.materials import SlotName, alpha_cutoff, base_tint, emission, slot_of, slot_uv
from ..core.arrays import Array, f32, i32
from ..core.colour import to_linear
from ..core.compiled import inlined, kernel
from ..core.threads import in_parallel
from ..core.vectors import Vector, inner
from ..image.mipmaps import MipChains, Texture, mip_chains
from ..image.texture_filtering import fetch, mip_level, sample_textures
from .sampling import sample
from .surface import Piece, Points, Surface, per_asset
from .vertex_attributes import column_at_corners, interpolated

_MIN_EMISSION = 0.004
_MAX_LAMP_AREA = 0.3
"""If emissive materials cover less of the asset than this, they are lamps, and their emission is not repainted."""


class Layer(NamedTuple):
    """One texture slot over the whole surface."""

    chains: MipChains
    faces: Array  # (F, 3)
    texture: Array  # (F,) index in the mip chains, or -1
    density: Array  # (F,) the texture's texels per unit of length
    uv: Array  # (V, 2)
    tint: Array = np.zeros((0, 4), np.float32)  # (V, 4) linear, for base colour; (0, 4) if it is all white
    cutoff: Array = np.zeros(0, np.float32)  # (F,) alpha below which the face is cut out; (0,) if none is

    def at(self, points: Points) -> Array:  # (N, 4) column-major
        """Stored values from 0 to 1 (so sRGB for colours), and white where there is no texture."""
        face = points.face
        if len(self.chains.table):
            uv, footprint = interpolated(self.uv, self.faces, points), points.footprint * self.density.take(face)
            values = sample_textures(self.chains, self.texture.take(face), uv, footprint)
        else:
            values = np.ones((4, len(face)), np.float32).T
        if len(self.tint):
            _multiply_by_tint(interpolated(self.tint, self.faces, points).T, values.T)
        return values


@per_asset
def base_colours(surface: Surface) -> Layer:
    primitives = [piece.primitive for piece in surface.pieces]
    return _tinted_layer(surface, slots_named(surface, "baseColor"), list(map(base_tint, primitives)))


@per_asset
def old_colours(surface: Surface) -> Layer:
    """The colours that a viewer shows: the base colour, or the emission where that is most of a material's colour."""
    if not emitted_shares(surface):
        return base_colours(surface)
    tints = [base_tint(piece.primitive) for piece in surface.pieces]
    for piece, tint in zip(surface.pieces, tints, strict=True):
        if _shows_emission(surface, piece):
            emissive = emission(piece.primitive.material)
            tint[:, :3] = emissive / max(emissive.max(), 1)
    return _tinted_layer(surface, colour_slots(surface), tints)


@per_asset
def colour_slots(surface: Surface) -> list[Json | None]:
    """Each piece's texture in `old_colours`."""
    return [
        slot_of(piece.primitive.material, "emissive" if _shows_emission(surface, piece) else "baseColor")
        for piece in surface.pieces
    ]


def _shows_emission(surface: Surface, piece: Piece) -> bool:
    material = piece.primitive.material
    has_cut_outs = alpha_cutoff(material) and slot_of(material, "baseColor")
    return emitted_shares(surface).get(piece.primitive.json.get("material"), 0) > 0.5 and not has_cut_outs


@per_asset
def emitted_shares(surface: Surface) -> dict[int | None, float]:
    """By material, the fraction of its colour that is emitted.

    It lists only materials that emit over most of their area, and none if those are lamps.
    """
    materials = [piece.primitive.material for piece in surface.pieces]
    factors = f32(list(map(emission, materials)))
    if not factors.any() or not surface.painted_area > 0:
        return {}
    points = sample(surface, (surface.painted_area / 4000) ** 0.5, np.random.default_rng(0))
    emitted = to_linear(layer_of(surface, slots_named(surface, "emissive")).at(points)[:, :3])
    emitted = np.minimum(emitted * factors[surface.piece_of[points.face]], 1).max(axis=1)
    lit = to_linear(base_colours(surface).at(points)[:, :3]).max(axis=1)
    material = surface.per_face([piece.primitive.json.get("material", -1) for piece in surface.pieces])[points.face]
    is_emissive = emitted > np.maximum(0.1 * lit, _MIN_EMISSION)
    emissive_materials = [
        index for index in np.unique(material).tolist() if is_emissive[material == index].mean() > 0.5
    ]
    if np.isin(material, emissive_materials).mean() < _MAX_LAMP_AREA:
        return {}
    totals = {index: (emitted[material == index].sum(), lit[material == index].sum()) for index in emissive_materials}
    return {
        index: round(float(emitted_sum / (emitted_sum + lit_sum)), 3)
        for index, (emitted_sum, lit_sum) in totals.items()
    }


def uv_areas(uv: Array) -> Array:  # (F, 3, 2) -> (F,), signed
    (du1, dv1), (du2, dv2) = (uv[:, 1] - uv[:, 0]).T, (uv[:, 2] - uv[:, 0]).T
    return (du1 * dv2 - du2 * dv1) / 2


def slots_named(surface: Surface, name: SlotName) -> list[Json | None]:
    """Each piece's texture slot of this name."""
    return [slot_of(piece.primitive.material, name) for piece in surface.pieces]


def layer_of(surface: Surface, slots: Sequence[Json | None], *, strokes: bool = True) -> Layer:
    """A Layer from one slot, or None, for each piece. `strokes` is as in `Textures.read`."""
    distinct: dict[tuple, tuple[int, Texture]] = {}
    texture_indices, sizes = [], []
    for texture in (surface.textures.read(slot, strokes=strokes) for slot in slots):
        key = (id(texture.pixels), *texture[1:]) if texture else ()
        texture_indices.append(distinct.setdefault(key, (len(distinct), texture))[0] if texture else -1)
        sizes.append(texture.pixels.size / 4 if texture else 0)
    uv = np.concatenate([slot_uv(piece.primitive, slot) for piece, slot in zip(surface.pieces, slots, strict=True)])
    pixel_areas = np.abs(uv_areas(uv[surface.faces])) * surface.per_face(sizes) if distinct else 0
    density = np.sqrt(pixel_areas / np.maximum(surface.areas, 1e-18))
    chains = mip_chains([texture for _, texture in distinct.values()])
    return Layer(chains, surface.faces, i32(surface.per_face(texture_indices)), f32(density), f32(uv))


def material_layers(surface: Surface, *, strokes: bool = True) -> dict[SlotName, Layer]:
    """A Layer for each map besides base colour that any of the asset's materials has. Packed maps share one."""
    names: tuple[SlotName, ...] = ("metallicRoughness", "normal", "occlusion", "emissive")
    slots = {name: own for name in names if any(own := slots_named(surface, name))}
    is_packed = "occlusion" in slots and slots["occlusion"] == slots.get("metallicRoughness")
    if is_packed:
        del slots["occlusion"]
    layers = dict(zip(slots, in_parallel(partial(layer_of, surface, strokes=strokes), slots.values()), strict=True))
    if is_packed:
        layers["occlusion"] = layers["metallicRoughness"]
    return layers


def values_at(layers: Mapping[SlotName, Layer], points: Points) -> dict[SlotName, Array]:  # (N, 4) each
    """`Layer.at` for each, with a shared Layer sampled once."""
    distinct = {id(layer): layer for layer in layers.values()}
    values = {key: layer.at(points) for key, layer in distinct.items()}
    return {name: values[id(layer)] for name, layer in layers.items()}


def _tinted_layer(surface: Surface, slots: Sequence[Json | None], tints: list[Array]) -> Layer:
    cutoffs = [alpha_cutoff(piece.primitive.material) for piece in surface.pieces]
    cutoff = surface.per_face(cutoffs) if any(cutoffs) else np.zeros(0)
    tint = f32(np.concatenate(tints))
    return layer_of(surface, slots)._replace(tint=tint if (tint != 1).any() else tint[:0], cutoff=f32(cutoff))


@inlined
def is_cut_out(layer: Layer, face: int, weights: Vector, footprint: float) -> bool:
    """The alpha test, at one point of the surface."""
    if layer.cutoff[face] <= 0:
        return False
    alpha = inner(column_at_corners(layer.tint, 3, layer.faces, face), weights) if len(layer.tint) else 1.0
    if layer.texture[face] >= 0:
        u = inner(column_at_corners(layer.uv, 0, layer.faces, face), weights)
        v = inner(column_at_corners(layer.uv, 1, layer.faces, face), weights)
        level = mip_level(footprint * layer.density[face])
        alpha *= fetch(layer.chains.pixels, layer.chains.table, layer.texture[face], level, u, v)[3]
    return alpha < layer.cutoff[face]


@inlined
def _tinted(srgb: float, tint: float, root: float) -> float:
    """An sRGB value multiplied by a linear tint, whose 2.4th `root` spares the powers outside sRGB's linear toe."""
    if tint > 0.9999:
        return srgb
    quick = (srgb + 0.055) * root - 0.055
    if min(srgb, quick) > 0.04045:
        return quick
    linear = tint * (srgb / 12.92 if srgb <= 0.04045 else ((srgb + 0.055) / 1.055) ** 2.4)
    return linear * 12.92 if linear <= 0.0031308 else 1.055 * math.pow(linear, 1 / 2.4) - 0.055


@kernel
def _multiply_by_tint(tint: Array, values: Array) -> None:  # (4, N) twice
    for channel in range(3):
        last, root = 1.0, 1.0
        for i in range(tint.shape[1]):
            if abs(tint[channel, i] - last) > 1e-6:  # flat tints are common, and powers are slow
                last, root = tint[channel, i], abs(tint[channel, i]) ** (1 / 2.4)
            values[channel, i] = _tinted(values[channel, i], last, root)
    for i in range(tint.shape[1]):
        values[3, i] *= tint[3, i]
