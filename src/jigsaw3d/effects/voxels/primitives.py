"""Writing quads in place of a mesh's primitives, each bound to one joint, with plain materials."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...asset import vrm
from ...asset.document import Document, Json
from ...asset.links import dropping_orphans
from ...asset.repainting import MaterialChange, repaint
from ...asset.rest_frames import still_target
from ...asset.scene import Placement, Primitive
from ...asset.stripping import stripping_materials
from ...bake.copies import twins_in
from ...bake.paint import MATTE_ROUGHNESS
from ...core.arrays import Array, f32, unit
from ...geometry.surface import Piece
from ..asset_job import AssetJob
from .quads import FRAMES, Quads

VOXEL_POSITIONS = "jigsaw3d voxels"
"""The name of the accessor of a primitive that is all rectangles along the world's axes, which share no vertices."""
_TRIANGLES = np.array([[0, 1, 2], [0, 2, 3]])


class Lattice(NamedTuple):
    origin: Array  # (3,) in world space
    voxel: float


def has_weights(primitive: Primitive, number: int) -> bool:
    return {f"JOINTS_{number}", f"WEIGHTS_{number}"} <= primitive.json["attributes"].keys()


def has_skin(primitive: Primitive, placement: Placement) -> bool:
    return placement.joints is not None and has_weights(primitive, 0)


def replace_primitives(
    document: Document,
    job: AssetJob,
    instances: list[Placement],
    lattice: Lattice,
    quads: Quads,
    uv: Array,  # (Q, 4, 2)
    joint_count: int,
) -> None:
    """A primitive that is left with no voxel is removed, unless its whole mesh is."""
    surface = job.surface
    twins = twins_in(document, surface)
    (piece_of, joint), rebuilt = np.divmod(quads.label, joint_count), []
    order = np.argsort(piece_of, kind="stable")
    by_piece = np.split(order, np.searchsorted(piece_of[order], np.arange(1, len(surface.pieces))))
    painted = [(piece, own) for piece, own in zip(surface.pieces, by_piece, strict=True) if piece.painted]
    with dropping_orphans(document):
        for mesh, group in groupby(painted, lambda pair: pair[0].primitive.mesh):
            emptied = set()
            for piece, own in group:
                json = twins[id(piece.primitive.json)]
                if len(own):
                    placement = instances[piece.placement]
                    _set_quads(document, json, piece, placement, lattice, quads.take(own), joint[own], uv[own])
                    rebuilt.append(json)
                else:
                    emptied.add(id(json))
            primitives = document.json["meshes"][mesh]["primitives"]
            primitives[:] = [json for json in primitives if id(json) not in emptied] or primitives
    with stripping_materials(document):
        texture = document.add_texture(job.maps["base_color.png"], "base_color")
        repaint(document, [(json, MaterialChange((("baseColor", texture),))) for json in rebuilt], surface.textures)
        for index in {json["material"] for json in rebuilt}:
            kept = {key: value for key, value in document.json["materials"][index].items() if key in ("name", "extras")}
            paint = {"baseColorTexture": {"index": texture}, "metallicFactor": 0.0, "roughnessFactor": MATTE_ROUGHNESS}
            document.json["materials"][index] = kept | {"pbrMetallicRoughness": paint}
            vrm.use_gltf_shader(document, index)


def _set_quads(
    document: Document,
    json: Json,
    piece: Piece,
    placement: Placement,
    lattice: Lattice,
    quads: Quads,
    joint: Array,  # (Q,)
    uv: Array,  # (Q, 4, 2)
) -> None:
    quad, is_skinned = np.arange(len(joint)).repeat(4), has_skin(piece.primitive, placement)
    to_world = placement.joints if placement.joints is not None and is_skinned else placement.matrix[None]
    linear, shift = to_world[:, :3, :3], to_world[:, :3, 3]
    world = lattice.origin + lattice.voxel * quads.positions(quad, quads.corners().reshape(-1, 2))
    positions = np.einsum("vij,vj->vi", np.linalg.pinv(linear)[joint[quad]], world - shift[joint[quad]])
    normals = unit(np.einsum("qji,qj->qi", linear[joint], FRAMES[quads.direction, 2]))
    normals[~normals.any(axis=1)] = 0, 1, 0  # on a joint that is scaled to nothing
    json["attributes"] = {
        "POSITION": document.add_attribute(f32(positions), bounds=True),
        "NORMAL": document.add_attribute(f32(normals[quad])),
        "TEXCOORD_0": document.add_attribute(f32(uv.reshape(-1, 2))),
    }
    document.json["accessors"][json["attributes"]["POSITION"]]["name"] = VOXEL_POSITIONS
    if is_skinned:
        json["attributes"]["JOINTS_0"] = document.add_attribute(np.outer(joint[quad], [1, 0, 0, 0]).astype(np.uint16))
        json["attributes"]["WEIGHTS_0"] = document.add_attribute(f32(np.tile([1, 0, 0, 0], (len(quad), 1))))
    faces = 4 * np.arange(len(joint))[:, None, None] + (_TRIANGLES[:, ::-1] if piece.mirrored else _TRIANGLES)
    json["indices"] = document.add_indices(faces)
    if "targets" in json:
        json["targets"] = [still_target(document, len(quad)) for _ in json["targets"]]
    for key in ("mode", "extensions"):
        json.pop(key, None)
