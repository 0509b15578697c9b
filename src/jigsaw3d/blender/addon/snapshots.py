"""Writing the selected objects into a job's folder, for the command to read.

It reads them twice. From the control meshes it lays out any new UVs, which must fit the user's own faces. Blender then
carries those through the modifiers, and the command paints the evaluated meshes, which are what a render shows.
Where no modifier or bake has to carry the UVs, it reads only the evaluated meshes.
"""

import json
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Mesh, Modifier, Object

from ..exchange import SNAPSHOT, VERSION, Failure, Json
from ..scene.baking import bake_colours
from ..scene.meshes import Array, corner_vertices, positions, read, read_uvs, triangles, uv_names, write_uvs
from ..scene.old_materials import ImageFiles, describe
from ..scene.staging import Stage, shaping_modifiers, staged
from .targets import Target, originals

_MAX_BAKED_SIDE = 1024
_UV_FLIPS = ("use_mirror_u", "use_mirror_v")
_UV_OFFSETS = ("offset_u", "offset_v")
_MOVE_OR_SHADE = (
    *("CAST", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LATTICE", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH"),
    *("NORMAL_EDIT", "WEIGHTED_NORMAL"),
)
"""Modifiers that leave faces, UVs and materials as they are."""
_AUTO_SMOOTH = "Smooth by Angle"
"""The node group that Shade Auto Smooth adds, which does too."""


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files = ImageFiles(folder)
        self.unread: dict[tuple[int, int], set[str]] = {}
        """By mesh and slot, the roles that the command was not told about."""
        self._baked: dict[str, Array] = {}

    def needs_uvs_first(self, target: Target) -> bool:
        """Whether it has modifiers that make faces, or colours that must be baked."""
        obj = target.objects()[0]
        unread = (describe(material, uv_names(obj.data), self.files)[1] for material in originals(obj))
        return any(map(_may_change_faces, shaping_modifiers(obj))) or any("colour" in roles for roles in unread)

    def control(self, index: int, target: Target) -> Json:
        objects = target.objects()
        mesh = objects[0].data
        np.savez(self._folder / f"control-{index}.npz", **_arrays(mesh, uv_names(mesh)[:1]))
        materials: list[Json] = [
            {"name": material.name if material else "Paint", "maps": {}} for material in originals(objects[0])
        ]
        return {"name": mesh.name, "materials": materials, "objects": list(map(_placement, objects))}

    def evaluated(self, index: int, target: Target, pages: dict[int, Json]) -> Json:
        """`pages` holds the page of each slot that will be painted."""
        objects = target.objects()
        with staged(objects[0]) as stage:
            obj, own = stage.object, originals(objects[0])
            for slot, material in zip(obj.material_slots, own, strict=False):
                slot.material = material
            names = uv_names(obj.data)
            if target.new_uvs is not None:
                _check_keeps_uvs_in_place(obj, target.name)
                write_uvs(obj.data, target.uv_name, target.new_uvs)
            evaluated = stage.evaluated()
            mesh, shown = (
                evaluated.data,
                [slot.material and slot.material.original for slot in evaluated.material_slots],
            )
            if pages and not (target.uv_name in mesh.uv_layers and read_uvs(mesh, target.uv_name).any()):
                raise Failure(f"The modifiers of {target.name} discard its UVs. Apply them, then press Stylize again.")
            names = [name for name in names if name in mesh.uv_layers]
            arrays: Json = _arrays(mesh, names) | {"normals": read(mesh.corner_normals, "vector", 3)}
            if pages:
                arrays["paint_uv"] = read_uvs(mesh, target.uv_name)
            used = set(np.unique(arrays["slots"]).tolist())
            painted = [slot for slot in used & pages.keys() if (shown or own)[slot] == own[slot]]
            if pages and not painted:
                raise Failure(
                    f"The modifiers of {target.name} set its materials. Apply them, then press Stylize again."
                )
            np.savez(self._folder / f"evaluated-{index}.npz", **arrays)
            materials = []
            for slot, material in enumerate(shown or own):
                fields, self.unread[index, slot] = describe(material, names, self.files)
                materials.append(fields)
            if procedural := {slot: pages[slot] for slot in painted if "colour" in self.unread[index, slot]}:
                self._bake(stage, procedural, target.uv_name)
            for slot, page in procedural.items():
                materials[slot]["baked"] = page["name"]
        placements = list(map(_placement, objects))
        return {"name": objects[0].data.name, "materials": materials, "objects": placements, "painted": painted}

    def finish(self, name: str, meshes: list[Json]) -> None:
        """`name` is that of the method that made `meshes`."""
        for page, pixels in self._baked.items():
            np.save(self._folder / f"baked-{page}.npy", pixels[::-1])
        metres = bpy.context.scene.unit_settings.scale_length
        scene = {"version": VERSION, "name": name, "metres": metres, "meshes": meshes}
        (self._folder / SNAPSHOT).write_text(json.dumps(scene), encoding="utf-8")

    def _bake(self, stage: Stage, pages: dict[int, Json], uv_name: str) -> None:
        """Add these slots' colours to the image of each one's page."""
        images = {}
        for name, size in {page["name"]: page["size"] for page in pages.values()}.items():
            side = min(max(size // 2, min(size, 256)), _MAX_BAKED_SIDE)
            images[name] = stage.temporary(bpy.data.images.new("jigsaw3d colours", side, side, alpha=True))
            images[name].generated_color = (0, 0, 0, 0)
        bake_colours(stage, {slot: images[page["name"]] for slot, page in pages.items()}, uv_name, margin=0)
        for name, image in images.items():
            values = np.empty((*image.size, 4), np.float32)
            image.pixels.foreach_get(values.ravel())
            pixels = np.rint(values * 255).astype(np.uint8)
            self._baked[name] = np.where(pixels[..., 3:] > 0, pixels, self._baked.get(name, pixels))


def _may_change_faces(modifier: Modifier) -> bool:
    if modifier.type == "NODES" and modifier.node_group:
        return not modifier.node_group.name.startswith(_AUTO_SMOOTH)
    return modifier.type not in _MOVE_OR_SHADE


def _arrays(mesh: Mesh, uv_maps: list[str]) -> Json:
    corners, polygons, slots = triangles(mesh)
    return {
        "positions": positions(mesh),
        "vertices": corner_vertices(mesh),
        "triangles": corners,
        "polygons": polygons,
        "slots": slots,
        "uvs": np.array([read_uvs(mesh, name) for name in uv_maps]),
    }


def _placement(obj: Object) -> Json:
    """With its ancestors' names, which a look's patterns may match."""
    chain = [obj]
    while chain[-1].parent:
        chain.append(chain[-1].parent)
    matrix = obj.matrix_world
    for own in (own for own in chain[:-1] if own.parent_type == "BONE" and own.parent.pose):
        if bone := own.parent.pose.bones.get(own.parent_bone):  # a helmet goes back to where the head is at rest
            posed, rest = (own.parent.matrix_world @ frame for frame in (bone.matrix, bone.bone.matrix_local))
            matrix = rest @ posed.inverted_safe() @ matrix
    return {"names": [own.name for own in reversed(chain)], "matrix": np.array(matrix).tolist()}


def _check_keeps_uvs_in_place(obj: Object, name: str) -> None:
    for modifier in (own for own in obj.modifiers if own.type in ("MIRROR", "ARRAY")):
        if any(getattr(modifier, setting, 0) % 1 for setting in _UV_OFFSETS) or any(
            getattr(modifier, setting, False) for setting in _UV_FLIPS
        ):
            raise Failure(
                f"{name} needs a new UV map, which its modifier {modifier.name} would flip or shift. "
                "Reset that modifier's UV settings, or apply it."
            )
