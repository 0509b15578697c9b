"""UsdPreviewSurface and MaterialX networks as materials."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from pxr import Usd, UsdShade

from ..document import CLAMP, MIRROR, REPEAT
from .builder import Builder
from .materials import Map, Material
from .usd_stage import Stage


class _Inputs(NamedTuple):
    """A surface shader's input for each role."""

    colour: str
    emission: str
    alpha: str
    roughness: str
    metal: str
    normal: str
    occlusion: str = "occlusion"


class _Shader(NamedTuple):
    inputs: _Inputs
    defaults: Material
    weights: Mapping[str, tuple[str, float, float]] = {}
    """By role: the input that multiplies its colour, that input's default, and its value for a factor of 1."""
    transmission: str = "transmission"


_WHITE_NITS = 1000
_SHADERS = {
    "UsdPreviewSurface": _Shader(
        _Inputs("diffuseColor", "emissiveColor", "opacity", "roughness", "metallic", "normal"),
        Material(colour=(0.18,) * 3, roughness=0.5),
    ),
    "ND_standard_surface": _Shader(
        _Inputs("base_color", "emission_color", "opacity", "specular_roughness", "metalness", "normal"),
        Material(colour=(0.8,) * 3, roughness=0.2, emission=(1, 1, 1)),
        {"colour": ("base", 1, 1), "emission": ("emission", 0, 1)},
    ),
    "ND_open_pbr_surface": _Shader(
        _Inputs(
            "base_color",
            "emission_color",
            "geometry_opacity",
            "specular_roughness",
            "base_metalness",
            "geometry_normal",
        ),
        Material(colour=(0.8,) * 3, roughness=0.3, emission=(1, 1, 1)),
        {"colour": ("base_weight", 1, 1), "emission": ("emission_luminance", 0, _WHITE_NITS)},
        "transmission_weight",
    ),
    "ND_gltf_pbr": _Shader(
        _Inputs("base_color", "emissive", "alpha", "roughness", "metallic", "normal"), Material(roughness=1, metal=1)
    ),
}
"""By the start of their ids, in order of preference."""
_MATERIALX_IMAGES = ("ND_image_", "ND_tiledimage_", "ND_gltf_image_", "ND_gltf_colorimage", "ND_gltf_normalmap")
_PRIMVAR_READERS = ("UsdPrimvarReader", "ND_geompropvalue")
_WRAPS = {"clamp": CLAMP, "black": CLAMP, "mirror": MIRROR}


@dataclass
class UsdMaterial:
    """A material, and the primvars that it reads from whichever mesh it is on."""

    material: Material
    uv_names: dict[str, str] = field(default_factory=dict)  # by role
    colour_name: str | None = None
    _fitted: dict[tuple[Any, ...], Material] = field(default_factory=dict)

    def on_mesh(self, uv_names: list[str], double_sided: bool) -> Material:
        sets = {role: uv_names.index(name) if name in uv_names else 0 for role, name in self.uv_names.items()}
        maps = {role: replace(image, uv_set=sets[role]) for role, image in self.material.maps.items()}
        fitted = replace(self.material, maps=maps, double_sided=double_sided)
        return self._fitted.setdefault((double_sided, *sets.values()), fitted)


def read_material(prim: Any, stage: Stage, builder: Builder) -> UsdMaterial:
    """A Material prim. With none, or none that we can read, a mesh shows its display colour."""
    if not prim:
        return UsdMaterial(Material(), colour_name="displayColor")
    surfaces = [UsdShade.Material(prim).ComputeSurfaceSource(context)[0] for context in ("", "mtlx")]
    known = [(surface, shader) for kind, shader in _SHADERS.items() for surface in surfaces if _is(surface, kind)]
    if not known:
        builder.note(f"material {prim.GetName()} has no shader that can be read; the display colour stands in")
        return UsdMaterial(Material(prim.GetName()), colour_name="displayColor")

    surface, shader = known[0]
    names, material = shader.inputs._asdict(), Material(prim.GetName())
    for role in names.keys() - {"normal", "occlusion"}:
        setattr(material, role, _value(surface, names[role], getattr(shader.defaults, role)))
    material.cutoff = _value(surface, "opacityThreshold", 0)
    material.set_clear_coat(_value(surface, "clearcoat", 0), _value(surface, "clearcoatRoughness", 0.01))
    if (transmission := _value(surface, shader.transmission, 0)) > 0:
        material.extensions["KHR_materials_transmission"] = {"transmissionFactor": min(transmission, 1)}
    network = _connected(material, surface, names, stage, builder)
    for role, (name, default, unit) in shader.weights.items():
        weight = _value(surface, name, default) / unit
        setattr(material, role, [weight * value for value in getattr(material, role)])
        if role in material.maps:
            material.maps[role] = replace(material.maps[role], gain=(weight, weight, weight, 1))
    return network


def _connected(material: Material, surface: Any, names: dict[str, str], stage: Stage, builder: Builder) -> UsdMaterial:
    """The material with the textures and primvars that feed the surface shader's inputs, which `names` has by role."""
    network = UsdMaterial(material)
    for role, name in names.items():
        source, output = _source(surface, name)
        if _is(source, "ND_normalmap"):
            source, output = _source(source, "in")
        if _is(source, "UsdUVTexture", *_MATERIALX_IMAGES):
            file = _value(source, "file", None)
            if image := stage.image(getattr(file, "path", "")):
                add = _add_map if _is(source, "UsdUVTexture") else _add_materialx_map
                add(network, role, image, source, output)
            if (uv := _source(source, "texcoord")[0]) and not _is(uv, "ND_texcoord", *_PRIMVAR_READERS):
                builder.note(f"material {material.name}: the network that places {name} is left out")
        elif role == "colour" and _is(source, *_PRIMVAR_READERS):
            material.colour, network.colour_name = (1, 1, 1), _primvar_name(source)
        elif source:
            builder.note(f"material {material.name}: the network behind {name} is left out")
    return network


def _add_map(network: UsdMaterial, role: str, image: Map, texture: Any, output: str) -> None:
    u, v = (_WRAPS.get(_value(texture, f"wrap{axis}", ""), REPEAT) for axis in "ST")
    image, reader = replace(image, wrap=(u, v)), _source(texture, "st")[0]
    if _is(reader, "UsdTransform2d"):
        scale, offset = _value(reader, "scale", (1, 1)), _value(reader, "translation", (0, 0))
        image = replace(image, scale=scale, offset=offset, radians=math.radians(_value(reader, "rotation", 0)))
        reader = _source(reader, "in")[0]
    network.uv_names[role] = _primvar_name(reader)

    space = _value(texture, "sourceColorSpace", "auto")
    if space not in ("raw", "sRGB"):
        space = "raw" if role == "normal" else "auto"  # by the rule, most normal maps would be decoded as colours
    network.material.maps[role] = replace(
        image,
        channel={"r": 0, "g": 1, "b": 2, "a": 3}.get(output),
        colour_space=space,
        gain=_value(texture, "scale", (1, 1, 1, 1)),
        bias=_value(texture, "bias", (0, 0, 0, 0)),
    )


def _add_materialx_map(network: UsdMaterial, role: str, image: Map, node: Any, output: str) -> None:
    u, v = (_WRAPS.get(_value(node, f"{axis}addressmode", ""), REPEAT) for axis in "uv")
    across, up = _value(node, "uvoffset", (0, 0))
    network.uv_names[role] = _primvar_name(_source(node, "texcoord")[0])
    network.material.maps[role] = replace(
        image,
        wrap=(u, v),
        scale=_value(node, "uvtiling", (1, 1)),
        offset=(-across, -up),
        channel=3 if output == "outa" else None,
    )


def _primvar_name(reader: Any) -> str:
    return _value(reader, "varname", "") or _value(reader, "geomprop", "") if reader else ""


def _is(shader: Any, *kinds: str) -> bool:
    return bool(shader) and any(kind in (shader.GetShaderId() or "") for kind in kinds)


def _producer(shader: Any, name: str) -> Any:
    """The attribute at the end of an input's connections."""
    found = shader.GetInput(name)
    return next(iter(found.GetValueProducingAttributes()), None) if found else None


def _source(shader: Any, name: str) -> tuple[Any, str]:
    """The shader that feeds an input, and its output."""
    producer = _producer(shader, name)
    if producer and UsdShade.Output.IsOutput(producer):
        return UsdShade.Shader(producer.GetPrim()), producer.GetBaseName()
    return None, ""


def _value(shader: Any, name: str, default: Any) -> Any:
    """An input's value, with numbers in the shape of the default, since files are loose about types."""
    producer = _producer(shader, name)
    value = producer.Get(Usd.TimeCode.EarliestTime()) if producer else None
    if value is None or default is None or isinstance(default, str):
        return default if value is None else value
    numbers = np.resize(np.array(value, float), np.shape(default)).tolist()
    return tuple(numbers) if isinstance(default, tuple) else numbers
