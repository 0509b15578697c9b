"""A document's triangle primitives, their instances in the scene, and their rest pose in world space."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, dot, f32, i32, unit
from ..errors import Jigsaw3DError
from .document import Document, Json

_MIN_VERTICES_TO_COMPACT = 1000


@dataclass(frozen=True, eq=False)
class Primitive:
    """One glTF triangle primitive, in its mesh's own space. `json` is the document's own object."""

    document: Document
    json: Json
    mesh: int
    faces: Array  # (F, 3)
    positions: Array  # (V, 3)
    normals: Array | None  # (V, 3); without them a viewer shades it faceted
    rows: Array | None = None  # (V,)
    """The accessor rows that these vertices are, if the primitive uses only a small part of its accessors. Some
    exporters give each material of a mesh the whole mesh's vertices."""

    @property
    def material(self) -> Json:
        return self.document.json["materials"][self.json["material"]] if "material" in self.json else {}

    def attribute(self, name: str) -> Array | None:  # (V, C)
        """A vertex attribute as floats, clamped to ±1e6. Exporters leave NaN in unused values, which reads as zero."""
        if name not in self.json["attributes"]:
            return None
        values = self.document.floats(self.json["attributes"][name], self.rows)
        return np.nan_to_num(values, posinf=0, neginf=0).clip(-1e6, 1e6)


@dataclass(frozen=True, eq=False)
class Placement:
    """One instance of a mesh: a node, or one of a node's GPU instances."""

    mesh: int
    node: Json
    matrix: Array  # (4, 4), to world space
    joints: Array | None  # (J, 4, 4), from the bind pose to world space
    shown: bool
    """Whether it is in the default scene."""
    index: int | None = None
    """The node's index."""


def primitives_of(document: Document, mesh: int) -> list[Primitive]:
    """The primitives that have triangles. Points and lines are left out."""
    primitives = []
    for json in document.json["meshes"][mesh]["primitives"]:
        attributes = json["attributes"]
        if json.get("mode", 4) < 4 or "POSITION" not in attributes:
            continue
        count, rows = document.json["accessors"][attributes["POSITION"]]["count"], None
        indices = document.stored(json["indices"]) if "indices" in json else np.arange(count)[:, None]
        if indices.dtype.kind == "f" or indices.shape[1] != 1 or indices.min() < 0 or indices.max() >= count:
            raise Jigsaw3DError(f"mesh {mesh} has a vertex index out of range")
        if count > max(len(indices), _MIN_VERTICES_TO_COMPACT):
            rows, inverse = np.unique(indices.ravel(), return_inverse=True)
            indices = inverse[:, None]
        positions = document.floats(attributes["POSITION"], rows)
        if not np.isfinite(positions).all():
            raise Jigsaw3DError(f"mesh {mesh} has a position that is NaN or infinite")
        normals = document.floats(attributes["NORMAL"], rows) if "NORMAL" in attributes else None
        normals = None if normals is None else unit(np.nan_to_num(normals, posinf=0, neginf=0))
        if len(faces := _triangles(i32(indices[:, 0]), json.get("mode", 4))):
            primitives.append(Primitive(document, json, mesh, faces, positions, normals, rows))
    return primitives


def world_matrices(document: Document) -> dict[int, Array]:  # (4, 4) each
    """By node, with parents before their children."""
    nodes, world = document.all("nodes"), dict[int, Array]()
    local = _local_matrices(nodes)
    stack = [(index, np.eye(4)) for index in document.roots()]
    for index, parent in stack:
        world[index] = parent @ local[index]
        stack += [(child, world[index]) for child in nodes[index].get("children", [])]
    return world


def placements(document: Document) -> Iterator[Placement]:
    """Every instance of every mesh. A mesh that no node uses gets one, at the origin, outside the scene."""
    nodes, scenes, world = document.all("nodes"), document.all("scenes"), world_matrices(document)
    shown = set(scenes[document.json.get("scene", 0)].get("nodes", []) if scenes else document.roots())
    for index in world:
        if index in shown:
            shown.update(nodes[index].get("children", []))
    for index, node in enumerate(nodes):
        if "mesh" in node:
            joints = _joint_matrices(document, node["skin"], world) if "skin" in node else None
            for matrix in world[index] @ _instance_matrices(document, node):
                yield Placement(node["mesh"], node, matrix, joints, index in shown, index)
    for mesh in sorted(set(range(len(document.all("meshes")))) - {node.get("mesh") for node in nodes}):
        yield Placement(mesh, {}, np.eye(4), None, not nodes)


def at_rest(primitive: Primitive, placement: Placement) -> tuple[Array, Array | None, bool]:  # (V, 3), (V, 3)
    """World positions and normals after default morph weights, skin and node; and whether that mirrors the mesh."""
    document, positions, normals = primitive.document, primitive.positions, primitive.normals
    weights = placement.node.get("weights", document.json["meshes"][primitive.mesh].get("weights", []))
    for weight, target in zip(weights, primitive.json.get("targets", []), strict=False):
        if weight and "POSITION" in target:
            positions = positions + weight * document.floats(target["POSITION"], primitive.rows)
        if weight and "NORMAL" in target and normals is not None:
            normals = normals + weight * document.floats(target["NORMAL"], primitive.rows)
    skin = None if placement.joints is None else _skin_matrices(primitive, placement.joints)
    matrix = placement.matrix[None, :3] if skin is None else skin  # (1 or V, 3, 4)
    world = np.einsum("vij,vj->vi", matrix[..., :3], positions) + matrix[..., 3]
    if not np.isfinite(world).all():
        raise Jigsaw3DError(f"mesh {primitive.mesh} is moved by a transform, skin or morph that is NaN or infinite")
    cofactors = np.cross(matrix[:, [1, 2, 0], :3], matrix[:, [2, 0, 1], :3])
    mirrored = bool(np.median(dot(cofactors[:, 0], matrix[:, 0, :3])) < 0)
    if normals is not None:
        normals = f32(np.nan_to_num(unit(np.einsum("vij,vj->vi", -cofactors if mirrored else cofactors, normals))))
    return world, normals, mirrored


def _triangles(indices: Array, mode: int) -> Array:  # (N,) -> (F, 3)
    """The faces of a triangle list, strip or fan."""
    if mode == 4:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    k = np.arange(max(len(indices) - 2, 0))
    return indices[np.stack([k, k + 1 + k % 2, k + 2 - k % 2] if mode == 5 else [k + 1, k + 2, 0 * k], axis=1)]


def _trs_matrices(translation: Array, xyzw: Array, scale: Array) -> Array:  # (N, 3), (N, 4), (N, 3) -> (N, 4, 4)
    """Matrices from translations, rotation quaternions and scales."""
    x, y, z, w = unit(xyzw.astype(float)).T
    cross = np.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], axis=1).reshape(-1, 3, 3)
    matrix = np.tile(np.eye(4), (len(xyzw), 1, 1))
    matrix[:, :3, :3] = (np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross) * scale[:, None]
    matrix[:, :3, 3] = translation
    return matrix


_IDENTITY = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def _local_matrices(nodes: list[Json]) -> Array:  # (N, 4, 4)
    matrices = _trs_matrices(
        *(
            np.array([node.get(key, default) for node in nodes], float).reshape(-1, len(default))
            for key, default in _IDENTITY.items()
        )
    )
    for matrix, node in zip(matrices, nodes, strict=True):
        if "matrix" in node:
            matrix[:] = np.array(node["matrix"], float).reshape(4, 4).T
    return matrices


def _instance_matrices(document: Document, node: Json) -> Array:  # (N, 4, 4)
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes")
    if not attributes:
        return np.eye(4)[None]
    count = document.json["accessors"][next(iter(attributes.values()))]["count"]
    return _trs_matrices(
        *(
            document.floats(attributes[key.upper()]) if key.upper() in attributes else np.tile(default, (count, 1))
            for key, default in _IDENTITY.items()
        )
    )


def _joint_matrices(document: Document, skin: int, world: dict[int, Array]) -> Array:  # (J, 4, 4)
    spec = document.json["skins"][skin]
    joints = np.array([world[joint] for joint in spec["joints"]]).reshape(-1, 4, 4)
    if "inverseBindMatrices" not in spec:
        return joints
    inverse_binds = document.floats(spec["inverseBindMatrices"])
    if inverse_binds.shape[1] != 16 or len(inverse_binds) < len(joints):
        raise Jigsaw3DError(f"skin {skin} lacks an inverse bind matrix for some of its joints")
    return joints @ inverse_binds[: len(joints)].reshape(-1, 4, 4).swapaxes(1, 2)


def _skin_matrices(primitive: Primitive, joints: Array) -> Array | None:  # (J, 4, 4) -> (V, 3, 4)
    """Each vertex's matrix under linear blend skinning; None if no vertex has any weight."""
    blended, total = np.zeros((len(primitive.positions), 3, 4)), np.zeros(len(primitive.positions))
    for k in range(len(primitive.json["attributes"])):
        indices, weights = primitive.attribute(f"JOINTS_{k}"), primitive.attribute(f"WEIGHTS_{k}")
        if indices is None or weights is None:
            break
        indices = np.where(weights > 0, indices, 0)
        if indices.min() < 0 or indices.max() >= len(joints):
            raise Jigsaw3DError(f"mesh {primitive.mesh} has a joint index out of range")
        for index, weight in zip(i32(indices).T, weights.T, strict=True):
            blended += weight[:, None, None] * joints[index, :3]
            total += weight
    if not total.any():
        return None
    return np.where(total[:, None, None] > 0, blended / np.maximum(total, 1e-9)[:, None, None], joints[0, :3])
