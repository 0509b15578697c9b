"""Reading materials: their texture slots, and the UVs and pixels that a viewer would use for each."""

import re
from typing import Literal

import numpy as np
from PIL import Image

from ..arrays import Array, f32
from ..images import Texture, decode_texture
from .document import REPEAT, Document, Json
from .links import POINTERS, walk
from .scene import Primitive

SlotName = Literal["baseColor", "metallicRoughness", "normal", "occlusion", "emissive"]

_ANIMATED_MAP = re.compile(r"/materials/(\d+)/(?:pbrMetallicRoughness/)?(?:(\w+)Texture/|roughnessFactor)")
"""What baking would fold into a map: its transform, scale or strength, and the roughness factor."""
_PIXEL_BUDGET = 6 * 8192**2
"""Shared by all of an asset's images while we read them, so that hundreds of 4K maps still fit in memory."""


class Textures:
    """Decodes each of a document's images once, when it is first needed."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[int, Array | None] = {}
        self._most_pixels = _PIXEL_BUDGET / max(len(document.all("images")), 1)
        pointers = (holder[key] for holder, key in walk(document.json, POINTERS))
        found = filter(None, map(_ANIMATED_MAP.match, pointers))
        self._moving = {(match[1], match[2] or "metallicRoughness") for match in found}

    def can_bake(self, material: int | None, name: SlotName) -> bool:
        """Not if the slot's image cannot be decoded here, nor if a clip slides or scales it."""
        slot = None if material is None else slot_of(self._document.json["materials"][material], name)
        return not self.moves(material, name) and (slot is None or self.read(slot) is not None)

    def moves(self, material: int | None, name: SlotName) -> bool:
        return (str(material), name) in self._moving

    def read(self, slot: Json | None) -> Texture | None:
        """None if there is no such slot, or if none of its images can be decoded here."""
        if slot is None:
            return None
        texture = self._document.json["textures"][slot["index"]]
        sampler = self._document.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
        wrap = (sampler.get("wrapS", REPEAT), sampler.get("wrapT", REPEAT))
        for holder in (*texture.get("extensions", {}).values(), texture):
            if "source" in holder and (pixels := self._pixels(holder["source"])) is not None:
                return Texture(pixels, wrap, sampler.get("magFilter") == 9728)
        return None

    def _pixels(self, image: int) -> Array | None:
        if image not in self._images:
            name = ": ".join([*map(str, self._document.sources[:1]), f"image {image}"])
            pixels = decode_texture(self._document.image_bytes(image), name)
            while pixels is not None and pixels.size / 4 > self._most_pixels:
                pixels = np.dstack([np.asarray(band.reduce(2)) for band in Image.fromarray(pixels).split()])
            self._images[image] = pixels
        return self._images[image]


def pbr(material: Json) -> Json:
    return material.get("pbrMetallicRoughness", {})


def slot_of(material: Json, name: SlotName) -> Json | None:
    return (pbr(material) if name in ("baseColor", "metallicRoughness") else material).get(f"{name}Texture")


def uv_set_holder(slot: Json) -> Json:
    """The object whose `texCoord` counts: a texture transform may override the slot's."""
    transform = slot.get("extensions", {}).get("KHR_texture_transform", {})
    return transform if "texCoord" in transform else slot


def slot_uv(primitive: Primitive, slot: Json | None) -> Array:  # (V, 2)
    """The coordinates at which a slot's texture is read, after its transform. Zero where the set is missing."""
    slot = slot or {}
    uv = primitive.attribute(f"TEXCOORD_{uv_set_holder(slot).get('texCoord', 0)}")
    if uv is None:
        uv = np.zeros((len(primitive.positions), 2), np.float32)
    if transform := slot.get("extensions", {}).get("KHR_texture_transform"):
        cos, sin = np.cos(float(transform.get("rotation", 0))), np.sin(float(transform.get("rotation", 0)))
        scale, offset = np.array([transform.get("scale", [1, 1]), transform.get("offset", [0, 0])], float)
        uv = uv * scale @ [[cos, -sin], [sin, cos]] + offset
    return f32(np.clip(uv, -1e6, 1e6))


def base_tint(primitive: Primitive) -> Array:  # (V, 4) linear
    """The base colour factor times the vertex colour."""
    tint = np.tile(f32(pbr(primitive.material).get("baseColorFactor", [1, 1, 1, 1])), (len(primitive.positions), 1))
    if (colours := primitive.attribute("COLOR_0")) is not None:
        tint[:, : colours.shape[1]] *= colours.clip(0, 1)
    return np.clip(tint, 0, 1)


def metalness(material: Json) -> float:
    """A primitive with no material counts as paintable, though glTF's default is metal."""
    return pbr(material).get("metallicFactor", 1.0) if material else 0.0


def alpha_cutoff(material: Json) -> float:
    """The alpha below which a material does not hide what is behind it; 0 if it is opaque."""
    mode = material.get("alphaMode", "OPAQUE")
    return 0.0 if mode == "OPAQUE" else material.get("alphaCutoff", 0.5) if mode == "MASK" else 0.5


def transmission(material: Json) -> float:
    return material.get("extensions", {}).get("KHR_materials_transmission", {}).get("transmissionFactor", 0.0)
