"""What the command asks of Blender. A task takes the job's folder and the request's fields, and returns the reply."""

from pathlib import Path

import bpy
import numpy as np
from bpy.types import Material, Object

from ..exchange import HIDDEN_PROPERTY, Json
from ..scene.meshes import is_paintable, triangles
from ..scene.new_materials import MaterialBuilder
from .calling import call
from .clips import stash
from .fbx_export import export_fbx
from .matching import PaintedMesh, transfer
from .opening import open_blend, open_fbx, open_gltf
from .procedural import bake_procedural


def read(folder: Path, source: str, fbx: Json | None) -> Json:
    """Write a .blend or FBX file as asset.glb, and the polygon of each of its triangles as polygons.npz."""
    clips, notes = open_fbx(source, fbx) if fbx else open_blend(source)
    names = bake_procedural()
    stash(clips)
    call(
        bpy.ops.export_scene.gltf,
        filepath=str(folder / "asset.glb"),
        use_active_scene=True,
        export_cameras=True,
        export_lights=True,
        use_mesh_edges=fbx is not None,
        export_all_influences=True,
        export_anim_single_armature=False,
        export_anim_slide_to_zero=True,
        export_merge_animation="NLA_TRACK",
        export_current_frame=True,
    )
    primitives: list[list[object]] = []
    arrays = []
    for mesh in {obj.data for obj in filter(is_paintable, bpy.context.scene.objects)}:
        _, polygons, slots = triangles(mesh)
        if len(polygons) > len(mesh.polygons):
            for place, slot in enumerate(np.unique(slots)):
                primitives.append([mesh.name, place])
                arrays.append(polygons[slots == slot])
    np.savez(folder / "polygons.npz", *arrays)
    metres = bpy.context.scene.unit_settings.scale_length
    hidden = [obj.name for obj in bpy.context.scene.objects if fbx and _is_hidden(obj, inherits=not fbx["by_blender"])]
    return {"notes": notes, "material_names": names, "primitives": primitives, "metres": metres, "hidden": hidden}


def _is_hidden(obj: Object, *, inherits: bool) -> bool:
    """An armature hides nothing, since the importer puts skinned meshes under it wherever they were."""
    if HIDDEN_PROPERTY in obj:
        return True
    return bool(inherits and obj.parent and obj.parent.type != "ARMATURE" and _is_hidden(obj.parent, inherits=True))


def paint_source(folder: Path, source: str, fbx: Json | None, materials: list[Json], meshes: list[str]) -> Json:
    """Open the source again, put the paint on its own meshes, and write them as asset.fbx."""
    clips, _ = open_fbx(source, fbx, metres_per_unit=fbx["centimetres"] / 100) if fbx else open_blend(source)
    bpy.data.batch_remove([*bpy.data.materials, *bpy.data.images])
    bpy.context.view_layer.update()
    painted = [PaintedMesh(name, **np.load(folder / f"mesh-{k}.npz")) for k, name in enumerate(meshes)]
    transfer(painted, _build(folder, materials))
    export_fbx(folder / "asset.fbx", clips, fbx)
    return {}


def convert(folder: Path, fbx: Json | None, materials: list[Json], skinned: dict[str, str]) -> Json:
    """Write asset.glb, whose materials are named by their numbers, as asset.fbx."""
    clips, _ = open_gltf(folder / "asset.glb", skinned)
    numbered = {material: int(material.name.partition(".")[0]) for material in bpy.data.materials}
    for old in numbered:
        old.name = "replaced"
    built = _build(folder, materials)
    for old, number in numbered.items():
        old.user_remap(built[number])
    export_fbx(folder / "asset.fbx", clips, fbx)
    return {}


def _build(folder: Path, materials: list[Json]) -> list[Material]:
    builder = MaterialBuilder(folder)
    return [builder.build(paint["name"], paint, "") for paint in materials]
