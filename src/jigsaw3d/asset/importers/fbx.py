"""FBX, through assimp."""

import functools
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import assimp_py
import numpy as np

from ...core.arrays import Array
from ...core.colour import to_linear
from ...core.limits import check_faces
from ...errors import Jigsaw3DError
from ..encodings import as_utf8, is_legacy
from .builder import Builder
from .fbx_edges import lines_of, take_loose_edges
from .fbx_materials import FbxMaterials, file_names
from .fbx_optics import is_optic, read_optic
from .fbx_records import Record, as_text, connections, original, read_records
from .fbx_tags import TAG, Tagged, is_hidden, tag_objects, tag_of
from .materials import Material
from .polygons import Indexed, Polygons, merged

_PIVOT = "_$AssimpFbx$_"
"""In the names of the nodes that assimp makes up for each step of a node's transform."""
_NO_MODEL = Record("Model")


def read(data: bytes, builder: Builder) -> None:
    text = as_utf8(data)
    root = read_records(text)
    objects = root.first("Objects")
    _check_contents(root, builder)
    edges = take_loose_edges(objects)
    wires, optics = connections(root, edges), connections(root, filter(is_optic, objects.children))
    targets = connections(root, objects.all("Model") if optics else [], "LookAtProperty")
    metres = (root.first("GlobalSettings").properties().get("UnitScaleFactor", [1])[0] or 1) / 100
    tags = tag_objects(objects, metres, {*wires, *optics, *targets.values()})
    models = {tag_of(model.label()) or model.label(): model for model in objects.all("Model")}
    names = (name for record in objects.children for name in (record.label(), *file_names(record)))
    rewritten = bool(edges or tags or any(map(is_legacy, names)))
    if rewritten or text != data or is_legacy(str(builder.path)):  # assimp takes only UTF-8, with no byte-order mark
        scene = _load_copy(as_text(root.children) if rewritten else text)
    else:
        scene = _load(builder.path)

    def name_of(name: str) -> str:
        return TAG.sub("", original(name)) if rewritten else name

    converter = FbxMaterials(root, builder, name_of)
    materials = functools.cache(lambda index: converter.convert(scene.materials[index]))
    meshes: dict[tuple[tuple[int, ...], Record | None], int | None] = {}
    nodes: dict[Record, int] = {}
    wire_material = Material("lines")

    def add_mesh(indices: tuple[int, ...], wire: Record | None, default_name: str) -> int | None:
        """assimp makes a mesh of each material's faces; they become the primitives of one."""
        mesh = None
        for part in (scene.meshes[k] for k in indices):
            name, material = name_of(part.name) or default_name, materials(part.material_index)
            [mesh] = builder.add_meshes(_polygons(part), [material], [name], into=mesh)
            if mesh is not None and (origin := tags.get(tag_of(part.name), Tagged()).origin) is not None:
                builder.origins[mesh] = origin
        if wire:
            lines = lines_of(wire, edges[wire], beside_faces=mesh is not None)
            [mesh] = builder.add_meshes(lines, [wire_material], [TAG.sub("", wire.label()) or default_name], into=mesh)
        return mesh

    def add(node: Any, parent: int, above: Array, parent_tag: str, hidden_above: bool) -> None:
        tag, local = tag_of(node.name), np.array(node.transformation)
        facts = tags.get(tag, Tagged())
        step = node.name.partition(_PIVOT)[2] or ("Translation" if tag != parent_tag else "")  # with no pivot nodes
        local[:3, 3] = facts.translations.get(step, local[:3, 3])
        model = _NO_MODEL if _PIVOT in node.name else models.get(tag or name_of(node.name), _NO_MODEL)
        matrix, hidden = above @ local, hidden_above or is_hidden(model)
        if _PIVOT not in node.name or node.mesh_indices:
            if (key := (tuple(node.mesh_indices), wires.get(model))) not in meshes:
                meshes[key] = add_mesh(*key, name_of(node.name))
            parent, matrix = builder.add_node(name_of(node.name), parent, matrix, meshes[key]), np.eye(4)
            nodes[model] = parent
            if hidden:
                builder.hide(parent)
        for child in node.children:
            add(child, parent, matrix, tag, hidden and not converter.by_blender)  # Blender's do not inherit it

    # assimp turns the root to Y up. Only some versions scale it too, so its scale is set here.
    top: Any = scene.root_node
    to_gltf = np.array(top.transformation)
    to_gltf[:3, :3] = np.sign(to_gltf[:3, :3]) * metres
    parent = builder.add_node(builder.path.stem, matrix=to_gltf)
    for child in top.children:
        add(child, parent, np.eye(4), "", False)
    for model in filter(nodes.__contains__, optics):
        name = TAG.sub("", model.label())
        if optic := read_optic(name, optics[model], metres, builder, by_blender=converter.by_blender):
            builder.add_optic(
                nodes[model], optic._replace(target=nodes.get(targets[model]) if model in targets else None)
            )


def _check_contents(root: Record, builder: Builder) -> None:
    """Refuse or note what assimp would ignore silently, or take long to find."""
    version = root.first("FBXHeaderExtension").first("FBXVersion").values
    if any(isinstance(number, int | float) and number < 7100 for number in version):
        raise Jigsaw3DError("is in an FBX version from before 2011; export it again as a newer FBX or as glTF")
    objects = root.first("Objects")
    lists = [geometry.first("PolygonVertexIndex").array() for geometry in objects.all("Geometry")]
    polygon_count = sum(int((corners < 0).sum()) for corners in lists)  # negative ends a polygon
    check_faces(triangle_count := sum(map(len, lists)) - 2 * polygon_count)
    builder.document.had_quads = triangle_count > polygon_count  # assimp gives only triangles

    kinds = {(record.name, record.text(2)) for record in objects.children}
    curves = (curve.first("KeyValueFloat").array() for curve in objects.all("AnimationCurve"))
    moves = any(not np.allclose(keys, keys[:1], atol=1e-5) for keys in curves)
    builder.drop_motion(
        rig=bool(kinds & {("Deformer", "Skin"), ("Model", "LimbNode")}),
        blend_shapes=("Deformer", "BlendShape") in kinds,
        animation=moves or ("Deformer", "VertexCacheDeformer") in kinds,
    )
    if any(name == "Geometry" and kind not in ("Mesh", "Shape", "Line") for name, kind in kinds):
        builder.note("NURBS curves and surfaces are left out; export them as polygons")
    if not any(map(len, lists)):
        raise Jigsaw3DError("has no triangles to paint; export it again with its meshes")


def _load(path: Path) -> Any:
    try:
        return assimp_py.import_file(str(path), assimp_py.Process_Triangulate)
    except (RuntimeError, ValueError) as error:
        cause = re.sub(r"\s+", " ", str(error).replace(str(path), "").split("': ")[-1]).strip()
        raise Jigsaw3DError(f"the FBX data cannot be read ({cause[:120]}); export it again") from error


def _load_copy(data: bytes) -> Any:
    """assimp reads only from disk."""
    with TemporaryDirectory() as folder:
        (copy := Path(folder, "copy.fbx")).write_bytes(data)
        return _load(copy)


def _polygons(part: Any) -> Polygons:
    corners = np.asarray(part.indices)

    def at_corners(values: memoryview) -> Indexed:
        rows = merged(np.asarray(values).reshape(part.num_vertices, -1))
        return Indexed(rows.values, rows.at[corners])

    polygons = Polygons(*at_corners(part.vertices), np.full(len(corners) // 3, 3))
    polygons.normals = at_corners(part.normals) if part.normals else None
    polygons.uvs = [Indexed(values[:, :2], at) for values, at in map(at_corners, part.texcoords or [])]
    if part.colors:
        polygons.colours = at_corners(part.colors[0])
        polygons.colours.values[:, :3] = to_linear(polygons.colours.values[:, :3])
        polygons.colours.values[:, 3] = 1  # games keep masks there; no viewer shows it as opacity
    return polygons
