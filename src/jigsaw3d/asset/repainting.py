"""Pointing materials at new textures, and cloning those whose users now need different things."""

import copy
from collections.abc import Collection
from typing import NamedTuple

from .clips import Heir, follow_materials
from .document import Document, Json
from .links import texture_slots
from .materials import SlotName, Textures, slot_of, uv_set_holder

_IN_TANGENT_SPACE = ("clearcoatNormalTexture", "coatNormalTexture")


class Change(NamedTuple):
    """What has happened to one primitive."""

    textures: tuple[tuple[SlotName, int], ...]
    """New textures on UV set 0, by slot."""
    moved_to: int | None
    """Where its old UV set 0 is now."""
    transform: tuple[float, ...] = ()
    """The offset and scale at which the new textures are read, if any."""


def variants_of(primitive: Json) -> list[Json]:
    """Objects whose `material` is an alternative to the primitive's own."""
    return primitive.get("extensions", {}).get("KHR_materials_variants", {}).get("mappings", [])


def needs_old_tangents(document: Document, primitive: Json, textures: Textures) -> bool:
    """Whether something that we do not bake again would change its meaning in a new tangent frame."""
    for user in (primitive, *variants_of(primitive)):
        material = document.json["materials"][user["material"]] if "material" in user else {}
        baked = user.get("material") == primitive.get("material") and textures.can_bake(user.get("material"), "normal")
        if (slot_of(material, "normal") and not baked) or "KHR_materials_anisotropy" in material.get("extensions", {}):
            return True
        if any(key in _IN_TANGENT_SPACE for key, _ in texture_slots(material)):
            return True
    return False


def repaint(document: Document, changes: list[tuple[Json, Change]], textures: Textures) -> None:
    """Give each changed primitive a material that shows its new textures and keeps everything else."""
    by_primitive = {id(primitive): change for primitive, change in changes}
    users: dict[int | None, dict[Change | None, list[Json]]] = {}
    for primitive in document.primitives():
        change = by_primitive.get(id(primitive))
        for user in (primitive, *variants_of(primitive)):
            need = change
            if change and user.get("material") != primitive.get("material"):
                need = None if change.moved_to is None else Change((), change.moved_to)
            users.setdefault(user.get("material"), {}).setdefault(need, []).append(user)
    heirs: dict[int, list[Heir]] = {}
    for index, needs in users.items():
        old = {"name": "paint", "pbrMetallicRoughness": {"metallicFactor": 0.0}}
        if index is not None:
            old = document.json["materials"][index]
        for k, need in enumerate(filter(None, needs)):
            staying = [name for name, _ in need.textures if name != "baseColor" and not textures.can_bake(index, name)]
            material = _changed(old, need, staying)
            if index is not None and None not in needs and k == 0:
                heir, document.json["materials"][index] = index, material
            else:
                if "name" in material and (index is not None or k):
                    material["name"] = f"{material['name']}.{k + 1}"
                heir = document.add("materials", material)
            for user in needs[need]:
                user["material"] = heir
            if index is not None:
                heirs.setdefault(index, []).append(Heir(heir, painted="baseColor" in dict(need.textures)))
    follow_materials(document, heirs)


def _changed(old: Json, change: Change, staying: Collection[SlotName]) -> Json:
    material = copy.deepcopy(old)
    if change.moved_to is not None:
        for _, slot in texture_slots(material):
            if uv_set_holder(slot).get("texCoord", 0) == 0:
                uv_set_holder(slot)["texCoord"] = change.moved_to
                slot["texCoord"] = change.moved_to
    for name, index in change.textures:
        was = slot_of(old, name)
        if name in staying or (name == "emissive" and was is None):
            continue
        pbr = material.setdefault("pbrMetallicRoughness", {})
        holder = pbr if name in ("baseColor", "metallicRoughness") else material
        holder[f"{name}Texture"] = {"index": index} | ({"extras": was["extras"]} if was and "extras" in was else {})
        if change.transform:
            transform = {"offset": list(change.transform[:2]), "scale": list(change.transform[2:])}
            holder[f"{name}Texture"]["extensions"] = {"KHR_texture_transform": transform}
        if name == "baseColor" and "baseColorFactor" in pbr:
            pbr["baseColorFactor"] = [1.0, 1.0, 1.0, pbr["baseColorFactor"][3]]
        if name == "metallicRoughness":
            pbr["roughnessFactor"] = 1.0
    return material
