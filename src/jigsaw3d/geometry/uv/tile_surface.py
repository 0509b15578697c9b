"""One repeat of a tile as a flat Surface, on which the layout, the engine and the bake work as on any other."""

import copy
from dataclasses import replace
from typing import get_args

import numpy as np

from ...asset.document import Document, Json
from ...asset.materials import SlotName, pbr, slot_of, texcoord_owner, texture_transform
from ...core.arrays import f32
from ..surface import Surface
from ..texture_layers import emitted_shares
from .tiles import Tile

CORNERS = f32([[0, 0], [1, 0], [0, 1], [1, 1]])
FACES = np.array([[0, 2, 3], [0, 3, 1]])


def tile_surface(surface: Surface, tile: Tile) -> Surface:
    """A rectangle in the XY plane, with the proportions that the tile has on the asset, and its material."""
    primitive = surface.pieces[tile.pieces[0]].primitive
    old, index = primitive.document, primitive.json.get("material")
    shared = {kind: list(old.all(kind)) for kind in ("bufferViews", "images", "samplers", "textures", "materials")}
    document = Document(shared | {"nodes": [{"mesh": 0}], "scenes": [{"nodes": [0]}]}, list(old.views))
    positions = np.column_stack([CORNERS * tile.extent * [1, -1] / tile.extent.max(), np.zeros(4)])
    attributes = {"POSITION": positions, "NORMAL": np.tile([0, 0, 1], (4, 1)), "TEXCOORD_0": CORNERS}
    attributes["COLOR_0"] = np.tile(tile.tint, (4, 1))
    quad: Json = {
        "attributes": {name: document.add_attribute(f32(rows)) for name, rows in attributes.items()},
        "indices": document.add_indices(FACES),
    }
    if index is not None:  # at its old index, by which the asset's decoded textures know it
        quad["material"] = index
        document.json["materials"][index] = _flat_material(primitive.material, tile, index in emitted_shares(surface))
    document.add("meshes", {"primitives": [quad]})
    return replace(Surface.of(document), textures=surface.textures)


def slots_elsewhere(material: Json, tile: Tile) -> list[SlotName]:
    """The maps that do not repeat with the colour, such as a lightmap or a detail normal map. They stay as they are."""

    def space(slot: Json) -> tuple[int, Json]:
        transform = {"offset": [0, 0], "scale": [1, 1], "rotation": 0} | texture_transform(slot) | {"texCoord": 0}
        return texcoord_owner(slot).get("texCoord", 0), transform

    if tile.moves:
        return ["metallicRoughness", "normal", "occlusion"]
    slots = {name: slot_of(material, name) for name in get_args(SlotName)}
    return [name for name, slot in slots.items() if slot and space(slot) != space(tile.slot or {})]


def _flat_material(material: Json, tile: Tile, is_emissive: bool) -> Json:
    flat, dropped = copy.deepcopy(material), slots_elsewhere(material, tile)
    if not is_emissive:  # a lamp would be all of this surface, and so be taken for its look
        flat.pop("emissiveFactor", None)
    for name in get_args(SlotName):
        owner = pbr(flat) if name in ("baseColor", "metallicRoughness") else flat
        if (slot := owner.pop(f"{name}Texture", None)) and name not in dropped:
            owner[f"{name}Texture"] = {key: slot[key] for key in ("index", "scale", "strength") if key in slot}
    return flat
