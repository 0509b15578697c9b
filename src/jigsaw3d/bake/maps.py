"""Baking one page's PBR maps: the Paint at each texel, combined with the asset's resampled old maps."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..asset.document import Json
from ..asset.materials import SlotName, alpha_cutoff, occlusion_strength, roughness_factor, slot_of
from ..asset.vrm import toon_masks
from ..core.arrays import Array, f32
from ..core.colour import to_bytes
from ..core.threads import in_background, in_parallel
from ..geometry.analysis.duplicates import on_first_copies
from ..geometry.analysis.occlusion import ambient_occlusion
from ..geometry.surface import Piece, Points, Surface, per_asset
from ..geometry.texture_layers import Layer, emitted_shares, layer_of, material_layers, old_colours, values_at
from ..geometry.uv.page import Page
from ..image.png import encode_png, with_private_chunk
from ..image.resizing import resized
from .frames import TangentFrames
from .normals import NormalMap
from .paint import MATTE_ROUGHNESS, Paint
from .texels import Texels, store

_MIN_OCCLUSION = 0.25


class Map(NamedTuple):
    pixels: Array  # (H, W, C) bytes
    without_strokes: Array | None = None  # (h, w) roughness, or (h, w, 3) normals
    """The map without stroke relief. It is stored in the PNG, so that painting again replaces the relief."""

    def png(self) -> bytes:
        if self.without_strokes is None:
            return encode_png(self.pixels)
        if self.without_strokes.size <= 3:
            return with_private_chunk(encode_png(self.pixels), encode_png(self.without_strokes))
        Image.fromarray(self.without_strokes).save(stream := io.BytesIO(), "JPEG", quality=95, subsampling=0)
        return with_private_chunk(encode_png(self.pixels), stream.getvalue())


def bake_page(
    surface: Surface,
    page: Page,
    frames: list[TangentFrames],
    paint: Paint,
    stroke_size: float,
    advance: Callable[[int], None],
) -> dict[str, Map]:
    """The maps by name: base_color, normal, orm, and any that move to a new atlas.

    `advance` is called with each count of texels done.
    """
    with in_background(lambda: _bake_occlusion(surface, page)) as occlusion_job:
        texels = Texels(surface, page, page.size)
    ambient = occlusion_job.result()
    materials = [piece.primitive.material for piece in page.pieces]
    old = {name: layer for name, layer in _old_maps(surface).items() if any(slot_of(m, name) for m in materials)}

    def per_face(read: Callable[[Json], float]) -> Array:  # (M,) by row of the page
        return f32(np.repeat([read(m) for m in materials], [len(piece.primitive.faces) for piece in page.pieces]))

    roughness = per_face(roughness_factor)
    old_occlusion_strength = per_face(occlusion_strength)
    colour, orm = ColourMap(surface, page, texels), texels.image(255, 255, 255)
    orm[:, 0] = ambient
    resampled = {name: (layer, texels.image(0, 0, 0)) for name, layer in resampled_layers(surface, page).items()}
    base_roughness = texels.image(0) if "metallicRoughness" in old or np.ptp(roughness) else None
    normals = NormalMap(surface, page, frames, texels, old.pop("normal", None))
    old.pop("emissive", None)  # only `resampled` bakes it, so it is not sampled with the others

    def bake_texels(texel_ids: Array, rows: Array, points: Points) -> None:
        painted, texel_roughness = paint(on_first_copies(surface, points)), roughness.take(rows)
        colour.add(texel_ids, points, painted.colour)
        normals.add(texel_ids, rows, points, painted)
        for layer, image in resampled.values():
            store(image, texel_ids, layer.at(points))
        old_values = values_at(old, points)
        if "occlusion" in old:
            old_occlusion = 1 + old_occlusion_strength.take(rows) * (old_values["occlusion"][:, 0] - 1)
            store(orm, texel_ids, np.minimum(ambient.take(texel_ids) / np.float32(255), old_occlusion))
        if "metallicRoughness" in old:
            store(orm, texel_ids, old_values["metallicRoughness"][:, 2], 2)
            texel_roughness *= old_values["metallicRoughness"][:, 1]
        new = np.minimum(texel_roughness, MATTE_ROUGHNESS) if painted.roughness is None else painted.roughness
        texel_roughness = (
            new if painted.coverage is None else texel_roughness + painted.coverage * (new - texel_roughness)
        )
        if base_roughness is not None:
            store(base_roughness, texel_ids, texel_roughness)
        if painted.height is not None and painted.roughness is None:
            texel_roughness *= 1 - 0.12 * painted.height
        store(orm, texel_ids, texel_roughness, 1)
        advance(len(texel_ids))

    texels.visit(bake_texels)
    images = {"base_color": colour.image, "orm": orm} | {name: image for name, (_, image) in resampled.items()}
    maps = dict(zip(images, map(Map, in_parallel(texels.padded, images.values())), strict=True))
    roughness_without_strokes = (
        to_bytes(np.minimum(roughness[:1, None], MATTE_ROUGHNESS))
        if base_roughness is None
        else texels.padded(base_roughness)[..., 0]
    )
    normal = Map(*normals.finished(stroke_size))
    return (
        {"base_color": maps["base_color"], "normal": normal}
        | maps
        | {"orm": maps["orm"]._replace(without_strokes=roughness_without_strokes)}
    )


def resampled_layers(surface: Surface, page: Page) -> dict[str, Layer]:
    """The maps that are resampled into a new atlas unchanged: a lamp's emission, and toon masks."""
    if not page.why_new:
        return {}
    primitives, restyled = [piece.primitive for piece in page.pieces], emitted_shares(surface)
    has_lamp = any(slot_of(p.material, "emissive") and p.json["material"] not in restyled for p in primitives)
    return ({"emissive": _old_maps(surface)["emissive"]} if has_lamp else {}) | toon_layers(surface, page)


def toon_layers(surface: Surface, page: Page) -> dict[str, Layer]:
    def masks(piece: Piece) -> dict[str, Json]:
        return toon_masks(piece.primitive.document, piece.primitive.json.get("material"))

    names = sorted({name for piece in page.pieces for name in masks(piece)})
    return {name: layer_of(surface, [masks(piece).get(name) for piece in surface.pieces]) for name in names}


class ColourMap:
    """A page's base colour, with the old alpha if any of its materials is a cut-out."""

    def __init__(self, surface: Surface, page: Page, texels: Texels) -> None:
        materials = [piece.primitive.material for piece in page.pieces]
        has_alpha = any(alpha_cutoff(material) and slot_of(material, "baseColor") for material in materials)
        self._alpha = old_colours(surface)._replace(tint=np.zeros((0, 4), np.float32)) if has_alpha else None
        self.image = texels.image(255, 255, 255, 255) if has_alpha else texels.image(255, 255, 255)

    def add(self, texel_ids: Array, points: Points, colour: Array) -> None:
        store(self.image, texel_ids, colour)
        if self._alpha:
            store(self.image, texel_ids, self._alpha.at(points)[:, 3], 3)


@per_asset
def _old_maps(surface: Surface) -> dict[SlotName, Layer]:
    return material_layers(surface, strokes=False)


def _bake_occlusion(surface: Surface, page: Page) -> Array:  # (size²,) bytes
    """Ambient occlusion. It varies slowly, so it is computed at a lower resolution and upsampled."""
    texels = Texels(surface, page, min(max(page.size // 3, 64), 1024))
    image = texels.image(255)

    def bake_texels(texel_ids: Array, _: Array, points: Points) -> None:
        occlusion = ambient_occlusion(surface, on_first_copies(surface, points))
        store(image, texel_ids, _MIN_OCCLUSION + (1 - _MIN_OCCLUSION) * occlusion)

    texels.visit(bake_texels)
    return resized(texels.padded(image)[..., 0], (page.size, page.size)).ravel()
