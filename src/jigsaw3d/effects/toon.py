"""Toon shading, as VRMC_materials_mtoon: the light picks between a lit painting and one in shadow."""

import copy

import numpy as np

from ..asset import vrm
from ..asset.document import Document
from ..asset.links import dropping_orphans
from ..asset.materials import slot_of
from ..asset.rest_frames import still_target
from ..asset.stripping import stripping_materials
from ..bake.paint import Paint
from ..bake.texels import Texels, store
from ..bake.tiles import bake_tile
from ..core.colour import to_hex
from ..geometry.analysis.duplicates import on_first_copies
from ..geometry.surface import Surface
from ..geometry.texture_layers import slots_named
from ..geometry.uv.page import Page
from ..image.png import encode_png
from ..layout.light import with_highlights
from ..style.analysis import Style
from .asset_job import AssetJob, painted_materials
from .matte import opaque_materials
from .options import EffectOptions
from .unlit import UNLIT

_SOFTEST, _HARDEST = 0.55, 0.97
"""MToon's shadingToonyFactor. The step is twice as wide as 1 less this, in cosines."""
_SHIFT = -0.35
"""Light ends where its cosine is minus this, on a surface in the open."""
_OCCLUSION = 0.9
"""How much sooner it ends where the surface is sealed in."""
_EDGE = 4.0
"""The step in lightness between pixels of the picture's base at which it has an edge, not a gradient."""


def with_toon_materials(document: Document, job: AssetJob, options: EffectOptions) -> Document:
    if options.shading != "toon":
        return document
    names, textures, toony = painted_materials(document, job), dict[str, int](), _hardness(job.style)
    has_normal_maps = any(slots_named(job.surface, "normal"))
    with stripping_materials(document):
        for index, material in opaque_materials(document, job).items():
            lit, name = slot_of(material, "baseColor") or {}, names[index].replace("base_color", "shade")
            if name not in textures:
                job.maps[name] = job.maps.get(name) or _shade_map(job, name)
                textures[name] = document.add_texture(job.maps[name], name.removesuffix(".png"))
                document.all("textures")[textures[name]]["sampler"] = document.all("textures")[lit["index"]]["sampler"]
            if not has_normal_maps:
                material.pop("normalTexture", None)
            occlusion = material.get("occlusionTexture")
            if occlusion and any(occlusion.get(key) != lit.get(key) for key in ("texCoord", "extensions")):
                occlusion = None  # a lightmap over a tile: toon.js reads all its maps at the colour's UVs
            mtoon = {
                "specVersion": "1.0",
                "shadeColorFactor": material["pbrMetallicRoughness"].get("baseColorFactor", [1.0] * 3)[:3],
                "shadeMultiplyTexture": copy.deepcopy(lit) | {"index": textures[name]},
                "shadingShiftFactor": _SHIFT - (_OCCLUSION if occlusion else 0.0),
                "shadingToonyFactor": toony,
            }
            if occlusion:
                mtoon["shadingShiftTexture"] = copy.deepcopy(occlusion) | {"scale": _OCCLUSION}
            vrm.set_toon_shading(document, index, mtoon)
            material["extensions"].pop(UNLIT, None)
            if isinstance(material.setdefault("extras", {}), dict):
                material["extras"]["ramp"] = list(map(to_hex, with_highlights(job.style).gamut.ramp))
    job.changed.append("toon materials (MToon, over a matte fallback), with a second painting for their shadows")
    return document


def without_toon_tangents(document: Document, job: AssetJob, options: EffectOptions) -> Document:
    """three-vrm fails to draw MToon with a normal map on a primitive that has tangents, so viewers derive them."""
    toons = {k for k in range(len(document.all("materials"))) if vrm.is_toon(document, k)}
    if toons := toons and toons & painted_materials(document, job).keys():
        with dropping_orphans(document):
            for primitive in (own for own in document.primitives() if own.get("material") in toons):
                for group in (primitive["attributes"], *primitive.get("targets", [])):
                    if len(group) > 1:
                        group.pop("TANGENT", None)
                    elif "TANGENT" in group:
                        group |= still_target(document, document.json["accessors"][group.pop("TANGENT")]["count"])
    return document


def _hardness(style: Style) -> float:
    """From how much of the picture's change in broad tone happens at edges, or from its being ink on paper."""
    steps = np.hypot(*np.gradient(style.base[..., 0]))
    at_edges = float(steps[steps > _EDGE].sum() / (steps.sum() + 1e-6))
    hard = max(min(1.5 * at_edges, 1.0), style.gamut.bimodality)
    return round(_SOFTEST + (_HARDEST - _SOFTEST) * hard, 3)


def _shade_map(job: AssetJob, name: str) -> bytes:
    """The PNG of that name: shade.png for the only page, or shade_2.png for the second. Tiles follow pages."""
    place = int(name.removesuffix(".png").partition("_")[2] or 1) - 1
    if place < len(job.pages):
        assert job.shade is not None
        return _bake_colour(job.surface, job.pages[place], job.shade)
    tile = job.tiles[place - len(job.pages)]
    assert tile.shade is not None
    return bake_tile(tile._replace(paint=tile.shade), lambda _: None)["base_color"].png()


def _bake_colour(surface: Surface, page: Page, paint: Paint) -> bytes:
    texels = Texels(surface, page, page.size)
    image = texels.image(0, 0, 0)
    texels.visit(lambda ids, _, points: store(image, ids, paint(on_first_copies(surface, points)).colour))
    return encode_png(texels.padded(image))
