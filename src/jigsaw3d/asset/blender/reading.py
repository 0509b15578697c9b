"""Reading .blend files, and FBX files that have a rig, through Blender."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...core.files import read_file
from ...errors import Jigsaw3DError
from ..container import read_gltf
from ..document import Document
from ..importers import import_asset
from ..importers.builder import HasMotion
from ..importers.hidden import HIDDEN, move_hidden_objects
from ..side_files import SideFiles
from .fbx_header import fbx_header
from .locating import WAY_OUT, find_blender
from .process import run_task

_BLEND_STARTS = (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
"""Plain, gzip and Zstandard."""


def read_blend(side_files: SideFiles, named_blender: str | None) -> Document:
    if not read_file(side_files.asset).startswith(_BLEND_STARTS):
        raise Jigsaw3DError("is not a Blender file, or is damaged")
    if (blender := find_blender(named_blender)) is None:
        raise Jigsaw3DError(f"only Blender can read it; {WAY_OUT}")
    return _read(blender, side_files, None)


def read_fbx(side_files: SideFiles, named_blender: str | None, *, static: bool) -> Document:
    """Blender is needed only for a rig, blend shapes or animation."""
    try:
        return import_asset(side_files.asset, static=static, side_files=side_files)
    except HasMotion as motion:
        header, has = fbx_header(side_files.asset), str(motion).partition(",")[0]
    at_rest = "or pass --static to paint it at rest"
    if header and not header["is_binary"]:
        raise Jigsaw3DError(f"{has}, which is read only from binary FBX; export it as that or as glTF, {at_rest}")
    if (blender := find_blender(named_blender)) is None:
        raise Jigsaw3DError(f"{has}, which only Blender can carry over; {WAY_OUT}, export it as glTF, {at_rest}")
    return _read(blender, side_files, header)


def _read(blender: Path, side_files: SideFiles, fbx: dict[str, object] | None) -> Document:
    with TemporaryDirectory(prefix="jigsaw3d-") as name:
        folder = Path(name)
        reply = run_task(blender, folder, side_files, "read", source=str(side_files.asset.absolute()), fbx=fbx)
        document = read_gltf(folder / "asset.glb", read_file(folder / "asset.glb"))
        with np.load(folder / "polygons.npz") as arrays:
            polygons = {tuple(key): arrays[f"arr_{k}"] for k, key in enumerate(reply["primitives"])}
    for mesh in document.all("meshes"):
        for place, primitive in enumerate(mesh["primitives"]):
            if (key := (mesh.get("name"), place)) in polygons and "indices" in primitive:
                if primitive["indices"] in document.polygons:  # equal triangles may come from different polygons
                    shared = document.json["accessors"][primitive["indices"]]
                    primitive["indices"] = document.add("accessors", dict(shared))
                document.polygons[primitive["indices"]] = polygons[key]
    document.had_quads = bool(polygons)
    for material in document.all("materials"):
        material["name"] = reply["material_names"].get(material["name"], material["name"])
    if reply["metres"] != 1:
        for scene in (scene for scene in document.all("scenes") if scene.get("nodes")):
            units = {"name": "units", "scale": [reply["metres"]] * 3, "children": scene["nodes"]}
            scene["nodes"] = [document.add("nodes", units)]
    document.sources, document.notes = side_files.sources, list(dict.fromkeys(reply["notes"]))
    for node in document.all("nodes"):
        node[HIDDEN] = node.get("name") in reply["hidden"]
    move_hidden_objects(document)
    return document
