"""Writing FBX through Blender, as one file with its textures inside."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ...blender.exchange import HIDDEN_PROPERTY
from ...core.arrays import Array, f32
from ...errors import Jigsaw3DError
from ..container import glb_bytes
from ..document import Document, Json
from ..exporters.mtl import MaterialLibrary, exported_uvs
from ..importers.hidden import HIDDEN, rejoin_hidden_objects
from ..links import dropping_orphans
from ..outlines import is_outline
from ..scene import Primitive, at_rest, placements, primitives_of
from ..side_files import SideFiles
from .fbx_header import fbx_header
from .locating import WAY_OUT, find_blender
from .process import run_task
from .snapshots import TO_Z_UP, flipped

_MTL_VALUES = {"Kd": "colour", "d": "alpha", "Pr": "roughness", "Pm": "metal", "Ke": "emission"}
_MTL_MAPS = {f"map_{keyword}": role for keyword, role in _MTL_VALUES.items()} | {"norm": "normal"}


def blender_for_fbx(path: Path, named: str | None) -> Path:
    if (blender := find_blender(named)) is None:
        raise Jigsaw3DError(f"{path}: FBX is written through Blender; {WAY_OUT}, or save it as .glb")
    return blender


class Fbx(NamedTuple):
    data: bytes
    lost_quads: bool
    """Whether the source's quads or n-gons are triangles in it."""


def fbx_of(document: Document, path: Path) -> Fbx:
    """The document as an FBX file.

    The paint goes onto the source's own meshes if Blender can open that and they are still its faces. Otherwise Blender
    imports the painted triangles.
    """
    blender, source = blender_for_fbx(path, document.blender), (document.sources or [path])[0].absolute()
    has_source = bool(document.sources) and source.suffix.lower() in (".blend", ".fbx")
    header, side_files = None, SideFiles(source)
    primitives = [primitives_of(document, mesh) for mesh in range(len(document.all("meshes")))]
    with TemporaryDirectory(prefix="jigsaw3d-") as name:
        folder = Path(name)
        numbers, materials = _write_materials(document, [own for mesh in primitives for own in mesh], folder)
        with suppress(Jigsaw3DError):
            header = fbx_header(source) if has_source else None
            if has_source and not any(is_outline(document, primitive) for primitive in document.primitives()):
                meshes = _write_meshes(document, primitives, numbers, folder)
                fields = {"source": str(source), "fbx": header, "materials": materials, "meshes": meshes}
                run_task(blender, folder, side_files, "paint_source", **fields)
                return Fbx((folder / "asset.fbx").read_bytes(), lost_quads=False)
        (folder / "asset.glb").write_bytes(glb_bytes(_with_numbered_materials(document, numbers)))
        nodes = (node for node in document.all("nodes") if node.keys() >= {"name", "mesh", "skin"})
        skinned = {document.json["meshes"][node["mesh"]].get("name"): node["name"] for node in nodes}
        run_task(blender, folder, side_files, "convert", fbx=header, materials=materials, skinned=skinned)
        return Fbx((folder / "asset.fbx").read_bytes(), lost_quads=document.had_quads)


def lost_in_fbx(document: Document) -> list[str]:
    """The document's features that FBX cannot hold."""
    materials = document.all("materials")
    extensions = {name for material in materials for name in material.get("extensions", {})}
    occlusion = ["occlusion maps"] if any("occlusionTexture" in material for material in materials) else []
    other_scenes = ["other scenes"] if sum(scene.get("name") != HIDDEN for scene in document.all("scenes")) > 1 else []
    return [*occlusion, *sorted(extensions), *other_scenes]


def _write_materials(
    document: Document, primitives: list[Primitive], folder: Path
) -> tuple[dict[int | None, int], list[Json]]:
    """Each glTF material's number, and the descriptions that Blender builds from.

    FBX holds what MTL does: one image or value for each role, on one UV set. So these are read off a material library.
    """
    library = MaterialLibrary(document, folder / "paint.obj")
    firsts = {library.name(primitive): primitive for primitive in primitives}
    files = library.files()
    described: dict[str, Json] = {}
    for keyword, *words in map(str.split, filter(None, files.pop(library.path).decode().splitlines())):
        if keyword == "newmtl":
            material = firsts[words[0]].material
            own = described[words[0]] = {"name": material.get("name") or words[0], "values": {}, "maps": {}}
            own |= {"double_sided": material.get("doubleSided", False), "emission_strength": 1}
        elif role := _MTL_VALUES.get(keyword):
            own["values"][role] = list(map(float, words)) if len(words) > 1 else float(words[0])
        elif role := _MTL_MAPS.get(keyword):
            is_colour = role in ("colour", "emission")
            own["maps"][role] = {"file": words[-1], "label": role, "srgb": is_colour, "clamped": False}
            own["maps"][role] |= {"channel": 3} if role == "alpha" else {}
            own["values"] |= {role: [1, 1, 1]} if is_colour else {}  # the image holds the factor
    for file, data in files.items():
        file.write_bytes(data)
    return {firsts[name].json.get("material"): k for k, name in enumerate(described)}, list(described.values())


def _write_meshes(
    document: Document, primitives: list[list[Primitive]], numbers: dict[int | None, int], folder: Path
) -> list[str]:
    """Write the fields of a `PaintedMesh` for each mesh, at its first placement. Returns their nodes' names."""
    firsts = {placement.mesh: placement for placement in reversed(list(placements(document)))}
    names: list[str] = []
    for mesh, placement in sorted(firsts.items()):
        if not (own := primitives[mesh]):
            continue
        unmorphed = replace(placement, node={"weights": []})
        starts = np.cumsum([0, *(len(primitive.positions) for primitive in own)])
        np.savez(
            folder / f"mesh-{len(names)}.npz",
            positions=np.concatenate([at_rest(primitive, unmorphed)[0] for primitive in own]) @ TO_Z_UP.T,
            faces=np.concatenate([primitive.faces + start for primitive, start in zip(own, starts, strict=False)]),
            uv=flipped(np.concatenate([exported_uvs(primitive)[primitive.faces] for primitive in own])),
            colours=np.concatenate([_corner_colours(primitive) for primitive in own]),
            materials=np.repeat([numbers[p.json.get("material")] for p in own], [len(p.faces) for p in own]),
        )
        names.append(placement.node.get("name", ""))
    return names


def _corner_colours(primitive: Primitive) -> Array:  # (F, 3, 3) linear
    """NaN unless COLOR_0 is known to be the source's first layer: Blender may put one of its own before several."""
    colours = primitive.attribute("COLOR_0")
    if colours is None or "COLOR_1" in primitive.json["attributes"]:
        return np.full((len(primitive.faces), 3, 3), np.nan, np.float32)
    return colours[primitive.faces, :3]


def _with_numbered_materials(document: Document, numbers: dict[int | None, int]) -> Document:
    """A copy with no images, whose materials are only their numbers, and whose first UVs are those of the maps."""
    bare = document.copy()
    with dropping_orphans(bare):
        for primitive in (own for mesh in range(len(bare.all("meshes"))) for own in primitives_of(bare, mesh)):
            whole = replace(primitive, rows=None)
            if "TEXCOORD_0" in primitive.json["attributes"]:
                primitive.json["attributes"]["TEXCOORD_0"] = bare.add_attribute(f32(exported_uvs(whole)))
        for primitive_json in bare.primitives():
            primitive_json["material"] = numbers.get(primitive_json.get("material"), 0)
            primitive_json.pop("extensions", None)
        bare.json["materials"] = [{"name": str(k)} for k in range(len(numbers))]
    if scenes := bare.all("scenes"):
        for index in rejoin_hidden_objects(bare):
            bare.json["nodes"][index]["extras"] = {HIDDEN_PROPERTY: True}
        bare.json["scenes"], bare.json["scene"] = [scenes[bare.json.get("scene", 0)]], 0
    bare.json.pop("extensionsRequired", None)
    return bare
