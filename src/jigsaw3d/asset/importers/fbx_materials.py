"""FBX materials: what assimp reports, completed from the file's own records."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

from ...core.files import IMAGE_SUFFIXES
from ..document import CLAMP, REPEAT
from .builder import Builder
from .fbx_records import Record
from .materials import Map, Material

# By assimp's texture type. Where two share a role, the later wins.
_ROLES = {1: "colour", 4: "emission", 5: "bump", 6: "normal", 7: "roughness", 8: "alpha", 10: "occlusion"}
_ROLES |= {12: "colour", 13: "normal", 14: "emission", 15: "metal", 16: "roughness", 17: "occlusion"}
_SHININESS = 7
_PBR_SETTING = re.compile(
    r"(?:Maya|3dsMax\|\w+)\|(?:(?P<colour>base_?[cC]olor)|(?P<metal>metallic|metalness)|(?P<roughness>roughness|specularRoughness))"
)


class FbxMaterials:
    def __init__(self, root: Record, builder: Builder, name_of: Callable[[str], str]) -> None:
        """`name_of` turns a string from assimp into the one that the records have."""
        objects = root.first("Objects")
        self._builder, self._name_of = builder, name_of
        self.by_blender = "Blender" in root.first("FBXHeaderExtension").first("Creator").text()
        self._settings = {record.label(): record.properties() for record in objects.all("Material")}
        self._textures = {name: record for record in objects.all("Texture") for name in file_names(record)}
        videos = [(record, record.first("Content").content()) for record in objects.all("Video")]
        self._embedded = {
            name: functools.partial(bytes, data) for record, data in videos if data for name in file_names(record)
        }
        for record in (*objects.all("Texture"), *objects.all("Video")):
            for name in file_names(record):
                builder.record(name, builder.path)

    def convert(self, found: dict[str, Any]) -> Material:
        material = Material(self._name_of(found.get("NAME") or "default"), found.get("COLOR_DIFFUSE", [1, 1, 1])[:3])
        material.emission, material.alpha = found.get("COLOR_EMISSIVE", [0, 0, 0])[:3], found.get("OPACITY", 1)
        if "SHININESS" in found:
            material.roughness = 1 - math.sqrt(max(found["SHININESS"], 0)) / 10
        if self.by_blender:  # other programs mean a mirror's strength by this, and default it to 1
            material.metal, material.normal_scale = found.get("REFLECTIVITY", 0), found.get("BUMPSCALING", 1)
        for name, values in self._settings.get(material.name, {}).items():
            if (setting := _PBR_SETTING.fullmatch(name)) and setting.lastgroup:
                setattr(material, setting.lastgroup, (values * 3)[:3] if setting["colour"] else values[0])

        for kind, names in sorted(found.get("TEXTURES", {}).items()):
            if kind not in _ROLES or len(names) > 1:
                self._builder.note(f"material {material.name}: layered, specular and like textures are left out")
            if kind in _ROLES and (image := self._image(self._name_of(names[0]), int(found.get("UVWSRC_BASE", 0)))):
                glossy = kind == _SHININESS and not self.by_blender
                material.maps[_ROLES[kind]] = replace(image, gain=(-1,) * 4, bias=(1,) * 4) if glossy else image
        return material

    def _image(self, name: str, uv_set: int) -> Map | None:
        record = self._textures.get(name, Record(""))
        names, files, path = [name, *file_names(record)], self._builder.side_files, self._builder.path
        found = [key for key in names if key in self._embedded]
        found = found or [key for key in names if files.find(path, key, IMAGE_SUFFIXES)] or names
        if (image := self._builder.image(found[0], path, self._embedded)) is None:
            return None
        settings = record.properties()

        def pair(setting: str, older: str, default: float) -> tuple[float, float]:
            values: list[float] = settings.get(setting) or record.first(older).values
            first, second, *_ = [*values, default, default]
            return first, second

        u, v = (CLAMP if settings.get(f"WrapMode{axis}") == [1] else REPEAT for axis in "UV")
        scale, offset = pair("Scaling", "ModelUVScaling", 1), pair("Translation", "ModelUVTranslation", 0)
        if self.by_blender and all(scale):  # it writes the size of the image, not the number of repeats
            scale = 1 / scale[0], 1 / scale[1]
        radians = math.radians(settings.get("Rotation", [0])[-1])
        return replace(image, wrap=(u, v), scale=scale, offset=offset, radians=radians, uv_set=max(uv_set, 0))


def file_names(record: Record) -> list[str]:
    """Every way in which a texture or a video names its file."""
    names = [record.first(key).text() for key in ("RelativeFilename", "FileName", "Filename")]
    return [name for name in (*names, *(PureWindowsPath(name).name for name in names)) if name]
