"""The last stages: the bake, then the asset effects, and what they mean for the report."""

from collections.abc import Sequence
from dataclasses import replace

from ..asset.document import Document
from ..asset.links import texture_slots
from ..asset.materials import emission, metalness, slot_of
from ..asset.storage import naming
from ..bake.paint import side_by_side
from ..bake.tiles import PaintedTile
from ..core.progress import Progress
from ..effects.asset_job import AssetJob, image_of
from ..effects.options import DEFAULT_LIGHT
from ..effects.suggestion import suggestion
from ..effects.table import with_asset_effects
from ..engines.protocol import Painting
from ..geometry.surface import Surface
from ..options import Options
from ..style.analysis import Style
from .loaded_asset import Baked, LoadedAsset
from .report import describe
from .texel_facts import texture_memory

_KINDS = {
    "shadeMultiplyTexture": "shadow colour",
    "normalTexture": "normal",
    "metallicRoughnessTexture": "roughness",
    "occlusionTexture": "occlusion",
}


def bake_with_effects(
    loaded: LoadedAsset,
    surface: Surface,
    parts: Sequence[tuple[Surface, Style, Painting]],
    options: Options,
    progress: Progress,
    tiles: Sequence[PaintedTile] = (),
) -> Baked:
    """`surface` is all that is not locked, and `parts` are what each picture paints of it."""
    paint, style = side_by_side([(part.painted, painting.paint) for part, _, painting in parts]), parts[0][1]
    shades = [(part.painted, painting.shade) for part, _, painting in parts if painting.shade]
    if options.voxels:
        document, maps, report = Baked(loaded.document.copy(), {}, describe(loaded.document, surface, [], {}))
        report.changed = []
    else:
        document, maps, report = loaded.baked(surface, paint, options, progress, tiles)
    rest = loaded.without([painted.tile for painted in tiles], surface)
    pages = loaded.atlas(rest, options).pages if shades and not options.voxels else []
    shade = side_by_side(shades) if shades else None
    if options.shading != "pbr" or options.outline or options.needs_own_texels:
        progress("effects", 0.0)
    with naming(loaded.path):
        job = AssetJob(surface, style, paint, shade, pages, maps, report.changed, report.notes, tiles)
        document = with_asset_effects(document, job, options)
    if options.shading != "pbr" or options.needs_own_texels:
        maps = _maps_in_use(document, maps)
        report.kept = [item for item in report.kept if _is_kept(item, document, options)]
        if not options.voxels:
            report.changed[0] = f"{_kinds_of(document, maps)}, in {report.changed[0].partition(', in ')[2]}"
    if report.texels:
        report.texels = replace(report.texels, memory_after=texture_memory(document))
    if options.light != DEFAULT_LIGHT and options.shading != "painted":
        report.notes.append("--light has no effect without --shading painted.")
    # With --semantic only the subject is used, and advice from its backdrop would mislead.
    if not (options.material or options.semantic) and (advice := suggestion(style, options)):
        report.notes.append(advice)
    return Baked(document, maps, report)


def _maps_in_use(document: Document, maps: dict[str, bytes]) -> dict[str, bytes]:
    used = {image_of(document, slot) for material in document.all("materials") for _, slot in texture_slots(material)}
    return {name: data for name, data in maps.items() if data in used}


def _kinds_of(document: Document, maps: dict[str, bytes]) -> str:
    """What the new maps are used for, as a phrase."""
    slots, new = (pair for material in document.all("materials") for pair in texture_slots(material)), {*maps.values()}
    used = {key for key, slot in slots if image_of(document, slot) in new}
    *others, last = ["base colour", *(kind for key, kind in _KINDS.items() if key in used)]
    return f"{', '.join(others)} and {last}" if others else last


def _is_kept(item: str, document: Document, options: Options) -> bool:
    """Whether something that the bake keeps is still there after the effects."""
    materials = document.all("materials")
    if item.startswith(("KHR_", "EXT_", "VRMC_")):
        return any(item in material.get("extensions", {}) for material in materials)
    if options.voxels and any(word in item for word in ("triangle", "UVs", "morph target")):
        return False
    present = {
        "metalness": any(map(metalness, materials)),
        "normal maps": any(slot_of(material, "normal") for material in materials),
        "emission": any(emission(material).any() for material in materials),
        "alpha": any(material.get("alphaMode", "OPAQUE") != "OPAQUE" for material in materials),
    }
    return present.get(item, True)
