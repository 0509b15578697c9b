"""The form in which every importer describes a material, and its translation to glTF."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ...arrays import Array
from ...colour import to_bytes
from ...errors import Jigsaw3DError
from ...images import decode_texture, encode_png
from ..document import REPEAT, Document, Json


@dataclass(frozen=True)
class Map:
    """An image file and its place on the surface: UVs, with V up, are scaled, then turned, then offset."""

    name: str
    data: bytes = field(repr=False)
    wrap: tuple[int, int] = (REPEAT, REPEAT)
    scale: tuple[float, float] = (1, 1)
    radians: float = 0
    offset: tuple[float, float] = (0, 0)
    uv_set: int = 0
    channel: int | None = None
    """Which of RGBA holds a single value. By default red, or for opacity the alpha if there is any."""
    gain: float = 1
    bias: float = 0


@dataclass
class Material:
    """Colours are linear. As in glTF, a map multiplies the value of the same name."""

    name: str = "default"
    colour: Sequence[float] = (1, 1, 1)
    alpha: float = 1
    roughness: float = 0.6
    metal: float = 0
    emission: Sequence[float] = (0, 0, 0)
    normal_scale: float = 1
    cutoff: float | None = None
    double_sided: bool = True
    maps: dict[str, Map] = field(default_factory=dict)
    """By role: colour, alpha, roughness, metal, emission, occlusion, normal, or bump for one that may be heights."""
    extensions: Json = field(default_factory=dict)

    def set_map(self, role: str, image: Map) -> None:
        """Let a map take the place of its value, as it does outside glTF."""
        self.maps[role] = image
        if role in ("colour", "emission"):
            setattr(self, role, (1, 1, 1))
        elif role in ("alpha", "roughness", "metal"):
            setattr(self, role, 1)

    def set_clear_coat(self, strength: float, roughness: float) -> None:
        if strength > 0:
            coat = {"clearcoatFactor": min(strength, 1), "clearcoatRoughnessFactor": max(0, min(roughness, 1))}
            self.extensions["KHR_materials_clearcoat"] = coat


class MaterialWriter:
    """Adds materials to a document, storing each material and each image once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._materials: dict[tuple[int, int, bool], tuple[int, Material]] = {}
        self._textures: dict[tuple[bytes, tuple[int, int]], int] = {}
        # Many materials may share one large image.
        self._with_alpha, self._metal_roughness = functools.cache(_with_alpha), functools.cache(_metal_roughness)
        self._grey, self._is_normal_map = functools.cache(_grey), functools.cache(_is_normal_map)

    def index(self, material: Material, uv_sets: int, *, translucent: bool) -> int:
        """The glTF material for a primitive with this many UV sets, and perhaps translucent vertex colours."""
        maps = {role: image for role, image in material.maps.items() if image.uv_set < uv_sets}
        if len(maps) < len(material.maps):
            self._document.note(f"material {material.name}: its textures are left off the parts that have no UVs")
        key = (id(material), len(maps), translucent)
        if key not in self._materials:
            # Holding the material keeps its id from being reused.
            self._materials[key] = self._document.add("materials", self._json(material, maps, translucent)), material
        return self._materials[key][0]

    def _json(self, material: Material, maps: dict[str, Map], translucent: bool) -> Json:
        numbers = [*material.colour, material.alpha, material.roughness, material.metal, *material.emission]
        if not np.isfinite([*numbers, material.normal_scale, material.cutoff or 0]).all():
            raise Jigsaw3DError(f"material {material.name} has a value that is not a finite number; correct it")
        *colour, roughness, metal = np.clip(np.array(numbers[:6], float), 0, 1).tolist()
        pbr: Json = {"baseColorFactor": colour, "metallicFactor": metal, "roughnessFactor": roughness}
        result: Json = {"name": material.name, "pbrMetallicRoughness": pbr, "doubleSided": material.double_sided}
        extensions = dict(material.extensions)

        mode = "BLEND" if material.alpha < 1 or translucent else "OPAQUE"
        if "alpha" in maps:
            base = maps.get("colour")
            data, needed = self._with_alpha(base, maps["alpha"])
            pbr["baseColorTexture"] = self._texture(base or maps["alpha"], data)
            mode = needed if mode == "OPAQUE" else mode
        elif "colour" in maps:
            pbr["baseColorTexture"] = self._texture(maps["colour"])
        if material.cutoff:
            mode, result["alphaCutoff"] = "MASK", max(material.cutoff, 0)
        if mode != "OPAQUE":
            result["alphaMode"] = mode

        if either := maps.get("roughness") or maps.get("metal"):
            data = self._metal_roughness(maps.get("roughness"), maps.get("metal"))
            pbr["metallicRoughnessTexture"] = self._texture(either, data)
        if "occlusion" in maps:
            result["occlusionTexture"] = self._texture(maps["occlusion"], self._grey(maps["occlusion"]))
        if normal := maps.get("normal") or self._unless_heights(maps.get("bump")):
            result["normalTexture"] = {**self._texture(normal), "scale": material.normal_scale}
        if (strength := float(max(material.emission))) > 0:
            result["emissiveFactor"] = [max(float(value), 0) / max(strength, 1) for value in material.emission]
            if strength > 1:
                extensions["KHR_materials_emissive_strength"] = {"emissiveStrength": strength}
            if "emission" in maps:
                result["emissiveTexture"] = self._texture(maps["emission"])
        for name in extensions:
            self._document.use_extension(name)
        return {**result, "extensions": extensions} if extensions else result

    def _unless_heights(self, bump: Map | None) -> Map | None:
        if bump is None or self._is_normal_map(bump):
            return bump
        self._document.note(f"{bump.name} is a height map, which glTF cannot hold; it is left out")
        return None

    def _texture(self, image: Map, data: bytes | None = None) -> Json:
        """A reference to the image, or to another file in its place."""
        key = (data or image.data, image.wrap)
        if key not in self._textures:
            self._textures[key] = self._document.add_texture(key[0], image.name, image.wrap)
        info: Json = {"index": self._textures[key]}
        if image.uv_set:
            info["texCoord"] = image.uv_set
        (u, v), height, angle = image.offset, image.scale[1], image.radians
        if not np.isfinite([*image.scale, u, v, angle]).all():
            raise Jigsaw3DError(f"the placement of {image.name} is not a finite number; correct it")
        if (image.scale, angle, image.offset) != ((1, 1), 0, (0, 0)):
            offset = [u - height * math.sin(angle), 1 - v - height * math.cos(angle)]  # glTF's origin is at the top
            transform = {"offset": offset, "rotation": angle, "scale": list(image.scale)}
            info["extensions"] = {"KHR_texture_transform": transform}
            self._document.use_extension("KHR_texture_transform")
        return info


def _with_alpha(colour: Map | None, opacity: Map) -> tuple[bytes, str]:
    """A PNG of both, and the alpha mode that it needs: a mask if nearly every pixel is clear or solid."""
    pixels = _pack(_pixels(colour)[..., :3] if colour else None, _channel(opacity, opacity=True), (3, 1))
    alpha = pixels[..., 3]
    is_mask = alpha.min() <= 25 and np.mean((alpha > 25) & (alpha < 230)) < 0.1
    return encode_png(pixels), "OPAQUE" if alpha.min() == 255 else "MASK" if is_mask else "BLEND"


def _metal_roughness(roughness: Map | None, metal: Map | None) -> bytes:
    return encode_png(_pack(_channel(roughness) if roughness else None, _channel(metal) if metal else None, (2, 1)))


def _grey(image: Map) -> bytes:
    return encode_png(_channel(image)[..., 0])


def _is_normal_map(bump: Map) -> bool:
    """Files name normal maps and height maps alike, but only a normal map is blue."""
    red, green, blue = _pixels(bump)[::4, ::4, :3].mean(axis=(0, 1))
    return bool(blue >= max(red, green) + 30)


def _pixels(image: Map) -> Array:  # (H, W, 4) bytes
    pixels = decode_texture(image.data, image.name)
    if pixels is None:
        raise Jigsaw3DError(f"{image.name}: this KTX2 image cannot be decoded; save it as a PNG")
    return pixels


def _channel(image: Map, *, opacity: bool = False) -> Array:  # (H, W, 1) bytes
    pixels = _pixels(image)
    default = 3 if opacity and pixels[..., 3].min() < 255 else 0
    table = to_bytes(np.linspace(0, 1, 256) * image.gain + image.bias)
    return table[pixels[..., default if image.channel is None else image.channel, None]]


def _pack(first: Array | None, second: Array | None, widths: tuple[int, int]) -> Array:  # (H, W, sum of widths)
    """Two images as the channels of one, at the larger size. One that is absent is white."""
    height, width = np.max([part.shape[:2] for part in (first, second) if part is not None], axis=0)
    result = np.full((height, width, sum(widths)), 255, np.uint8)
    for part, channels in zip((first, second), np.split(result, [widths[0]], axis=2), strict=True):
        if part is not None:
            image = Image.fromarray(part[..., 0] if part.shape[2] == 1 else part)
            resized = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
            channels[:] = resized.reshape(height, width, -1)
    return result
