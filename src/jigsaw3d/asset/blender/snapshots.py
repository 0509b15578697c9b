"""The objects that the Blender extension wrote into a job's folder, as a glTF document."""

import functools
import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...blender.exchange import SNAPSHOT, VERSION
from ...core.arrays import Array, f32, row_hashes
from ...core.files import read_file
from ...core.limits import check_faces
from ...errors import Jigsaw3DError
from ...image.padding import nearest_filled, pad
from ...image.png import encode_png
from ..document import Document, Json
from ..importers.builder import Builder
from ..importers.materials import Map, Material, MaterialWriter
from ..side_files import SideFiles

PAINT_UV = "_PAINT_UV"
"""The attribute that holds the UVs on which the paint must lie."""
TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
"""From glTF's axes to Blender's."""


class Slot(NamedTuple):
    """Where a primitive came from."""

    number: int
    corners: Array  # (F, 3) in Blender's mesh
    is_painted: bool


class Snapshot(NamedTuple):
    document: Document
    """It has a mesh for each of Blender's, in order."""
    slots: list[list[Slot]]
    """By mesh and primitive."""
    name: str
    """Before the modifiers it is "control", and after them "evaluated"."""
    render_uvs: list[Array]  # (C, 2)
    """By mesh, the UV map that its textures read by default, or zeros."""


def read_snapshot(folder: Path) -> Snapshot:
    """The latest that Blender has written."""
    scene = json.loads(read_file(folder / SNAPSHOT))
    if scene["version"] != VERSION:
        raise Jigsaw3DError("the extension and the command are of different versions; press Install in its preferences")
    name, render_uvs = scene["name"], []
    builder = Builder(SideFiles(folder / name), static=True)
    document, materials, slots, faces = builder.document, _Materials(builder.document, folder), [], 0
    to_gltf = np.eye(4)
    to_gltf[:3, :3] = TO_Z_UP.T * scene["metres"]
    root = builder.add_node("Blender", matrix=to_gltf)
    for index, mesh in enumerate(scene["meshes"]):
        with np.load(folder / f"{name}-{index}.npz") as file:
            arrays = dict(file)
        check_faces(faces := faces + len(arrays["triangles"]))
        if not len(arrays["triangles"]):
            raise Jigsaw3DError(f"the modifiers of {mesh['objects'][0]['names'][-1]} leave it no faces; deselect it")
        render_uvs.append(next(iter(arrays["uvs"]), np.zeros((len(arrays["vertices"]), 2), np.float32)))
        document.add("meshes", {"name": mesh["name"], "primitives": []})
        slots.append([_add_primitive(document, mesh, arrays, int(k), materials) for k in np.unique(arrays["slots"])])
        for placement in mesh["objects"]:
            parent = functools.reduce(lambda above, own: builder.add_node(own, above), placement["names"][:-1], root)
            builder.add_node(placement["names"][-1], parent, np.array(placement["matrix"]), index)
    return Snapshot(builder.finish(), slots, name, render_uvs)


class _Materials:
    """Adds each distinct description to the document once."""

    def __init__(self, document: Document, folder: Path) -> None:
        self._writer, self._folder = MaterialWriter(document), folder
        self._read, self._baked = functools.cache(read_file), functools.cache(self._baked_map)
        self._known: dict[str, Material] = {}

    def index(self, fields: Json, uv_sets: int) -> int:
        """A baked colour is on the last UV set."""
        if (key := json.dumps([fields, "baked" in fields and uv_sets])) not in self._known:
            maps = {role: self._map(**own) for role, own in fields["maps"].items()}
            if "baked" in fields:
                maps["colour"] = replace(self._baked(fields["baked"]), uv_set=uv_sets - 1)
            plain = {name: value for name, value in fields.items() if name not in ("maps", "baked")}
            self._known[key] = Material(**plain, maps=maps)
        return self._writer.index(self._known[key], uv_sets, translucent=False)

    def _map(self, name: str, file: str, **fields: Json) -> Map:
        hashable: Json = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
        return Map(name, self._read(Path(file)), **hashable)

    def _baked_map(self, page: str) -> Map:
        pixels = np.load(self._folder / f"baked-{page}.npy")
        pad(pixels, nearest_filled(pixels[..., 3] > 0))
        return Map("baked", encode_png(np.ascontiguousarray(pixels[..., :3])))


def _add_primitive(document: Document, mesh: Json, arrays: Json, slot: int, materials: _Materials) -> Slot:
    """Add one material slot's triangles to the last mesh."""
    rows, fields = arrays["slots"] == slot, mesh["materials"][slot]
    corners = arrays["triangles"][rows]
    uv_sets = [*arrays["uvs"], *([arrays["paint_uv"]] if "baked" in fields else [])]
    by_corner = {f"TEXCOORD_{k}": uv for k, uv in enumerate(uv_sets)}
    by_corner |= {PAINT_UV: arrays["paint_uv"]} if "paint_uv" in arrays else {}
    values = {name: f32(flipped(uv[corners.ravel()])) for name, uv in by_corner.items()}
    values |= {"NORMAL": arrays["normals"][corners.ravel()]} if "normals" in arrays else {}
    values["POSITION"] = arrays["positions"][arrays["vertices"][corners.ravel()]]
    _, first, faces = np.unique(row_hashes(np.hstack(list(values.values()))), return_index=True, return_inverse=True)
    primitive = {
        "attributes": {
            name: document.add_attribute(np.nan_to_num(own[first]), bounds=name == "POSITION")
            for name, own in values.items()
        },
        "indices": document.add_indices(faces),
        "material": materials.index(fields, len(uv_sets)),
        "mode": 4,
    }
    document.polygons[primitive["indices"]] = arrays["polygons"][rows]  # type: ignore[index]
    document.json["meshes"][-1]["primitives"].append(primitive)
    return Slot(slot, corners, slot in mesh.get("painted", [slot]))


def flipped(uv: Array) -> Array:  # (..., 2)
    """From Blender's UVs, where V runs up, to glTF's, or back."""
    return uv * f32([1, -1]) + f32([0, 1])
