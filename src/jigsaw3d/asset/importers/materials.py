"""The form in which every importer describes a material, and its translation to glTF."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import Image

from ...core.arrays import Array, f32
from ...core.colour import to_linear
from ...errors import Jigsaw3DError
from ...image.decoding import apply_curves, decode_samples, implies_srgb, mime_type, srgb_from_linear
from ...image.normal_maps import normals_from_heights
from ...image.png import encode_png
from ..document import REPEAT, Document, Json

Tile = tuple[int, int]
"""The column and row of a unit square of UV space, from 0."""
_BUMP_HEIGHT = 0.005
"""From black to white in a height map, in sides of the image. The files give it no unit."""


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
    colour_space: str = ""
    """One of "sRGB", "raw" and USD's "auto". By default, colours are sRGB unless they are floats, and data is raw."""
    gain: tuple[float, ...] = (1, 1, 1, 1)
    bias: tuple[float, ...] = (0, 0, 0, 0)
    """Each channel's value is its linear sample times the gain, plus the bias."""
    tiles: Mapping[Tile, Callable[[], "Map | None"]] = field(default_factory=dict, compare=False, repr=False)
    """What reads each tile, if the name may stand for a UDIM set."""


@dataclass
class Material:
    """Colours are linear. A map takes the place of the value of the same name."""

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
        self._grey, self._bump_file = functools.cache(_grey), functools.cache(_bump_file)
        self._colour_file, self._normal_file = functools.cache(_colour_file), functools.cache(_normal_file)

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
        factors: dict[str, Any] = {role: 1 for role in ("alpha", "roughness", "metal") if role in maps}
        for role in {"colour", "emission"} & set(maps):
            factors[role], maps[role] = _split_factor(maps[role], math.inf if role == "emission" else 1)
        material = replace(material, **factors)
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
            pbr["baseColorTexture"] = self._texture(maps["colour"], self._colour_file(maps["colour"]))
        if material.cutoff:
            mode, result["alphaCutoff"] = "MASK", max(material.cutoff, 0)
        if mode != "OPAQUE":
            result["alphaMode"] = mode

        if either := maps.get("roughness") or maps.get("metal"):
            data = self._metal_roughness(maps.get("roughness"), maps.get("metal"))
            pbr["metallicRoughnessTexture"] = self._texture(either, data)
        if "occlusion" in maps:
            result["occlusionTexture"] = self._texture(maps["occlusion"], self._grey(maps["occlusion"]))
        if normal := maps.get("normal") or maps.get("bump"):
            data = self._normal_file(normal) if "normal" in maps else self._bump_file(normal)
            result["normalTexture"] = self._texture(normal, data) | {"scale": material.normal_scale}
        if (strength := float(max(material.emission))) > 0:
            result["emissiveFactor"] = [max(float(value), 0) / max(strength, 1) for value in material.emission]
            if strength > 1:
                extensions["KHR_materials_emissive_strength"] = {"emissiveStrength": strength}
            if "emission" in maps:
                result["emissiveTexture"] = self._texture(maps["emission"], self._colour_file(maps["emission"]))
        for name in extensions:
            self._document.use_extension(name)
        return {**result, "extensions": extensions} if extensions else result

    def _texture(self, image: Map, data: bytes) -> Json:
        """A reference to the file `data`, placed as `image` is."""
        key = (data, image.wrap)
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
    pixels = _pack(_colour_pixels(colour)[..., :3] if colour else None, _channel(opacity, opacity=True), (3, 1))
    alpha = pixels[..., 3]
    is_mask = alpha.min() <= 25 and np.mean((alpha > 25) & (alpha < 230)) < 0.1
    return encode_png(pixels), "OPAQUE" if alpha.min() == 255 else "MASK" if is_mask else "BLEND"


def _metal_roughness(roughness: Map | None, metal: Map | None) -> bytes:
    return encode_png(_pack(_channel(roughness) if roughness else None, _channel(metal) if metal else None, (2, 1)))


def _grey(image: Map) -> bytes:
    return encode_png(_channel(image)[..., 0])


def _bump_file(bump: Map) -> bytes:
    """As a normal map. Files name normal maps and height maps alike, but only a normal map is blue."""
    pixels = _converted(bump, samples_of(bump))
    red, green, blue = pixels[::4, ::4, :3].mean(axis=(0, 1))
    if blue >= max(red, green) + 30:
        return _normal_file(bump)
    heights = f32(pixels[..., :3]).mean(axis=2) if bump.channel is None else f32(pixels[..., bump.channel])
    relief = _BUMP_HEIGHT * heights.size**0.5 / 255
    return encode_png(normals_from_heights(np.pad(heights, ((1, 1), (0, 0)), "wrap"), relief))


def samples_of(image: Map) -> Array:  # (H, W, 4) bytes or float16
    samples = decode_samples(image.data, image.name)
    if samples is None:
        raise Jigsaw3DError(f"{image.name}: this KTX2 image cannot be decoded; save it as a PNG")
    return samples


def _is_srgb(image: Map, *, default: bool) -> bool:
    if image.colour_space == "auto":
        return implies_srgb(image.data, image.name)
    return image.colour_space == "sRGB" if image.colour_space else default


def _converted(
    image: Map, samples: Array, encode: Callable[[Array], Array] = np.asarray, *, colour: bool = False
) -> Array:  # (H, W, 4) bytes
    """The map's linear values, after `encode`."""
    srgb = _is_srgb(image, default=colour and samples.dtype == np.uint8)

    def curves(stored: Array) -> Array:  # (N, 4)
        linear = np.c_[to_linear(stored[:, :3]), stored[:, 3]] if srgb else stored
        return encode(linear * image.gain + image.bias)

    return apply_curves(samples, curves)


def _split_factor(image: Map, limit: float) -> tuple[Sequence[float], Map]:
    """A colour map's gain as a glTF factor, where one can hold it, and the map that is left."""
    gain = image.gain[:3]
    if image.channel is None and not any(image.bias[:3]) and min(gain) >= 0 and max(gain) <= limit:
        return gain, replace(image, gain=(1, 1, 1, 1), bias=(0, 0, 0, 0))
    return (1, 1, 1), image


def _is_core_image(image: Map) -> bool:
    return mime_type(image.data, image.name) in ("image/png", "image/jpeg")


def _colour_file(image: Map) -> bytes:
    """The image as glTF wants colours: 8-bit sRGB."""
    plain = (image.gain, image.bias, image.channel) == ((1, 1, 1, 1), (0, 0, 0, 0), None)
    if plain and _is_core_image(image) and _is_srgb(image, default=True):
        return image.data
    return encode_png(_colour_pixels(image))


def _colour_pixels(image: Map) -> Array:  # (H, W, 4) bytes
    pixels = _converted(image, samples_of(image), srgb_from_linear, colour=True)
    return pixels if image.channel is None else pixels[..., [*[image.channel] * 3, 3]]


def _normal_file(image: Map) -> bytes:
    """The image as glTF wants normals. With no gain or bias, it is taken to be in that form, unless it is signed."""
    mapping, unset, usual = (image.gain[:3], image.bias[:3]), ((1, 1, 1), (0, 0, 0)), ((2, 2, 2), (-1, -1, -1))
    if mapping in (unset, usual) and _is_core_image(image) and not _is_srgb(image, default=False):
        return image.data
    samples = samples_of(image)
    if mapping == unset and samples.min() > -0.01:
        image = replace(image, gain=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
    # Shortening every normal alike keeps its direction, which clipping would not.
    longest = np.abs([1, *image.bias[:3], *np.add(image.gain, image.bias)[:3]]).max()
    return encode_png(_converted(image, samples, lambda normals: normals / longest / 2 + 0.5)[..., :3])


def _channel(image: Map, *, opacity: bool = False) -> Array:  # (H, W, 1) bytes
    pixels = _converted(image, samples_of(image))
    default = 3 if opacity and pixels[..., 3].min() < 255 else 0
    return pixels[..., default if image.channel is None else image.channel, None]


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
