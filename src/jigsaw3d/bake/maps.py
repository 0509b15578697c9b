"""A page's images: the Paint at each texel, with the asset's other maps carried along."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from ..arrays import Array, f32
from ..asset.document import Json
from ..asset.materials import SlotName, alpha_cutoff, pbr, slot_of
from ..compiled import in_parallel, meanwhile
from ..geometry.atlas import Page
from ..geometry.layers import Layer, layer_of, old_colours
from ..geometry.occlusion import openness
from ..geometry.surface import Points, Surface, per_asset
from .frames import Frames
from .normals import NormalMap
from .paint import Paint
from .texels import Texels, store

_MATTE = 0.8
"""The roughness of paint. Smoother materials stay as smooth as they were."""
_DARKEST_OCCLUSION = 0.25


def bake_page(
    surface: Surface, page: Page, frames: list[Frames], paint: Paint, stroke_size: float, advance: Callable[[int], None]
) -> dict[str, Array]:
    """Images by name: base_color, normal, orm, and emissive where it has to move. `advance` hears of texels done."""
    with meanwhile(lambda: _ambient(surface, page)) as shade:
        texels = Texels(surface, page, page.size)
    ambient = shade.result()
    materials = [piece.primitive.material for piece in page.pieces]
    old = {name: layer for name, layer in old_maps(surface).items() if any(slot_of(m, name) for m in materials)}

    def setting(read: Callable[[Json], float]) -> Array:  # (M,) by row of the page
        return f32(np.repeat([read(m) for m in materials], [len(piece.primitive.faces) for piece in page.pieces]))

    roughness = setting(lambda material: pbr(material).get("roughnessFactor", 1.0))
    occlusion_strength = setting(lambda material: material.get("occlusionTexture", {}).get("strength", 1.0))
    has_alpha = any(alpha_cutoff(material) and slot_of(material, "baseColor") for material in materials)
    untinted = old_colours(surface)._replace(tint=np.zeros((0, 4), np.float32))
    images = {"base_color": texels.image(*[255] * (3 + has_alpha)), "orm": texels.image(255, 255, 255)}
    images["orm"][:, 0] = ambient
    if page.why_new and "emissive" in old:
        images["emissive"] = texels.image(0, 0, 0)
    normals = NormalMap(surface, page, frames, texels, old.get("normal"))

    def fill(at: Array, rows: Array, points: Points) -> None:
        painted, rough = paint(points), roughness.take(rows)
        store(images["base_color"], at, painted.colour)
        normals.add(at, rows, points, painted)
        if has_alpha:
            store(images["base_color"], at, untinted.at(points)[:, 3], 3)
        if "emissive" in images:
            store(images["emissive"], at, old["emissive"].at(points))
        if "occlusion" in old:
            own = 1 + occlusion_strength.take(rows) * (old["occlusion"].at(points)[:, 0] - 1)
            store(images["orm"], at, np.minimum(ambient.take(at) / np.float32(255), own))
        if "metallicRoughness" in old:
            carried = old["metallicRoughness"].at(points)
            store(images["orm"], at, carried[:, 2], 2)
            rough *= carried[:, 1]
        rough = np.minimum(rough, _MATTE) * (1 if painted.height is None else 1 - 0.12 * painted.height)
        store(images["orm"], at, rough if painted.roughness is None else painted.roughness, 1)
        advance(len(at))

    texels.visit(fill)
    padded = dict(zip(images, in_parallel(texels.padded, images.values()), strict=True))
    return padded | {"normal": normals.finished(stroke_size)}


@per_asset
def old_maps(surface: Surface) -> dict[SlotName, Layer]:
    """The maps besides base colour that any of the asset's materials has."""
    names: tuple[SlotName, ...] = ("metallicRoughness", "normal", "occlusion", "emissive")
    used = [name for name in names if any(slot_of(piece.primitive.material, name) for piece in surface.pieces)]
    return {name: layer_of(surface, name) for name in used}


def _ambient(surface: Surface, page: Page) -> Array:  # (size²,) bytes
    """Occlusion varies slowly, so it is worked out on fewer texels."""
    texels = Texels(surface, page, min(max(page.size // 3, 64), 1024))
    image = texels.image(255)
    texels.visit(
        lambda at, _, points: store(
            image, at, _DARKEST_OCCLUSION + (1 - _DARKEST_OCCLUSION) * openness(surface, points)
        )
    )
    small = Image.fromarray(texels.padded(image)[..., 0])
    return np.asarray(small.resize((page.size, page.size), Image.Resampling.BILINEAR)).ravel()
