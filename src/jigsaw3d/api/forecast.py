"""What painting would do to an asset's UVs and textures, found without unwrapping or painting it."""

from typing import NamedTuple

import numpy as np

from ..asset.links import texture_slots
from ..asset.scene import Primitive
from ..core.arrays import Array
from ..geometry.uv.atlas import MIN_AREA, plan_budget
from ..geometry.uv.density import ATLAS_FILL
from ..geometry.uv.page import faces_of
from ..geometry.uv.tile_surface import slots_elsewhere
from ..geometry.uv.tiles import new_sizes
from ..options import Options
from .loaded_asset import LoadedAsset
from .texel_facts import BYTES_PER_TEXEL, new_texels, texture_memory

_MAPS_PER_SET = 3
_BAKED_SLOTS = ("baseColor", "metallicRoughness", "normal", "occlusion")


class Forecast(NamedTuple):
    uvs: dict[Primitive, tuple[str, str]]
    """For each painted primitive, "kept", "tiled" or "new", and why a new atlas is needed."""
    texels: Array  # (F,) how many each face would show
    memory: int


def forecast_of(loaded: LoadedAsset, options: Options) -> Forecast:
    surface, tiles = loaded.surface, loaded.tiles(options)
    rest, sizes = loaded.without(tiles, surface), new_sizes(tiles, options.size)
    tile_of = {surface.pieces[k].primitive: tile for tile in tiles for k in tile.pieces}
    uvs = {piece.primitive: ("kept", "") for piece in rest.pieces if piece.painted}
    uvs |= dict.fromkeys(tile_of, ("tiled", ""))
    texels, total = new_texels(surface, [], sizes.items()), sum(w * h for w, h in sizes.values())
    if rest.painted_area > MIN_AREA:
        budget = plan_budget(rest, options.size, options.uv)
        uvs |= {piece.primitive: ("new", why) for piece, why in budget.reasons.items()}
        texels += new_texels(surface, budget.kept, [])
        total += sum(page.size**2 for page in budget.kept) + (budget.side**2 if budget.reasons else 0)
        faces = faces_of(list(budget.reasons))
        demands = surface.areas[faces] * budget.scales[faces] ** 2
        texels[faces] = demands * (ATLAS_FILL * budget.side**2 / np.maximum(demands.sum(), MIN_AREA))

    def kept_textures(primitive: Primitive) -> list[int]:
        stay = slots_elsewhere(primitive.material, tile_of[primitive]) if primitive in tile_of else []
        replaced = [f"{name}Texture" for name in _BAKED_SLOTS if primitive in uvs and name not in stay]
        return [slot["index"] for key, slot in texture_slots(primitive.material) if key not in replaced]

    kept = {index for primitive in {piece.primitive for piece in surface.pieces} for index in kept_textures(primitive)}
    return Forecast(uvs, texels, texture_memory(loaded.document, kept) + round(BYTES_PER_TEXEL * _MAPS_PER_SET * total))
