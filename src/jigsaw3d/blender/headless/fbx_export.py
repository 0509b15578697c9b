"""Writing the scene as FBX. Blender's exporter is steered where it would rename clips, add a node or record paths."""

import struct
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.io_utils import axis_conversion
from io_scene_fbx import encode_bin, export_fbx_bin, fbx_utils
from mathutils import Matrix

from ..exchange import HIDDEN_PROPERTY, Json
from .calling import call, replacing
from .clips import Clips, playing

_ADDED_ROOT = "Armature"
"""The node that Blender's importer puts above a skeleton that has no node of its own, as Mixamo's has not."""
_DEFAULT_HEADER: Json = {"centimetres": 100, "axes": None, "has_armature_node": True}


def export_fbx(path: Path, clips: Clips, fbx: Json | None) -> None:
    """In the units and axes of `fbx`, the source's header, or else in metres with Y up."""
    header, units = fbx or _DEFAULT_HEADER, bpy.context.scene.unit_settings
    axes = {tuple(own for axis in key for own in axis): names for names, key in fbx_utils.RIGHT_HAND_AXES.items()}
    up, forward = axes.get(tuple(header["axes"] or ()), ("Y", "-Z"))
    scale = 100 * units.scale_length / header["centimetres"] if fbx else 1
    units.system, units.scale_length = "METRIC", units.scale_length / scale
    to_file = axis_conversion(to_forward=forward, to_up=up).to_4x4() @ Matrix.Scale(scale, 4)
    root = None if header["has_armature_node"] else bpy.data.objects.get(_ADDED_ROOT)
    if root and not np.allclose(
        root.matrix_local if root.parent else to_file @ root.matrix_world, np.eye(4), atol=1e-4
    ):
        root = None
    bpy.context.view_layer.update()
    for obj in (obj for obj in bpy.data.objects if obj.pop(HIDDEN_PROPERTY, False)):
        obj.hide_viewport = True
    write = encode_bin.write

    def edit_and_write(name: str, tree: Any, version: int) -> None:
        if root:
            _remove_model(tree, fbx_utils.ObjectWrapper(root).fbx_uuid)
        _remove_source_path(tree)
        write(name, tree, version)

    with (
        replacing(export_fbx_bin, "fbx_animations", partial(_takes, clips, root, start_at_zero=fbx is None)),
        replacing(export_fbx_bin, "_gen_vid_path", lambda image, _: (bpy.path.basename(image.filepath),) * 2),
        replacing(encode_bin, "write", edit_and_write),
    ):
        call(
            bpy.ops.export_scene.fbx,
            filepath=str(path),
            axis_up=up,
            axis_forward=forward,
            global_scale=scale,
            apply_scale_options="FBX_SCALE_UNITS",
            use_mesh_modifiers=False,
            use_mesh_edges=True,
            use_custom_props=fbx is not None,
            mesh_smooth_type="FACE",
            add_leaf_bones=False,
            bake_anim_simplify_factor=0.01,
            path_mode="COPY",
            embed_textures=True,
        )


def _takes(clips: Clips, root: Any, scene_data: Any, *, start_at_zero: bool) -> tuple[Any, ...]:
    """In place of the exporter's `fbx_animations`: one take for each clip, under the clip's name."""
    takes: list[Any] = []
    for name, channels in clips.items():
        owners = {channel.owner for channel in channels}
        moving = {
            wrapper
            for wrapper in scene_data.objects
            if wrapper.is_object and (wrapper.bdata in owners or wrapper.bdata.constraints or _is_driven(wrapper.bdata))
        }
        starts, ends = zip(*(channel.action.frame_range for channel in channels), strict=True)
        start, end = round(min(starts), 2), round(max(ends), 2)
        with playing(channels):
            take = export_fbx_bin.fbx_animations_do(
                scene_data, channels[0].action, start, end, start_at_zero, objects=moving, force_keep=True
            )
        if take:
            if root:
                take[1].pop(fbx_utils.ObjectWrapper(root).key, None)
            takes.append((*take[:3], name.encode(), *take[4:]))
    animated = {(key, field) for take in takes for key, (_, fields) in take[1].items() for field in fields}
    return takes, animated, min((take[4] for take in takes), default=0), max((take[5] for take in takes), default=0)


def _is_driven(obj: Any) -> bool:
    return bool(obj.pose) and any(bone.constraints for bone in obj.pose.bones)


def _child(element: Any, name: bytes) -> Any:
    return next(child for child in element.elems if child.id == name)


def _remove_model(tree: Any, model: int) -> None:
    """Remove a node that has no transform, and give its children to its parent."""
    key, objects, links = struct.pack("<q", model), _child(tree, b"Objects"), _child(tree, b"Connections")
    parent = next(link.props[2] for link in links.elems if link.props[1] == key)
    attributes = {item.props[0] for item in objects.elems if item.id == b"NodeAttribute"}
    gone = {key} | {link.props[1] for link in links.elems if link.props[2] == key and link.props[1] in attributes}
    objects.elems[:] = [item for item in objects.elems if item.props[0] not in gone]
    links.elems[:] = [link for link in links.elems if link.props[1] not in gone]
    for link in links.elems:
        if link.props[2] == key:
            link.props[2] = parent
    for pose in (item for item in objects.elems if item.id == b"Pose"):
        pose.elems[:] = [item for item in pose.elems if item.id != b"PoseNode" or item.elems[0].props[0] != key]
        _child(pose, b"NbPoseNodes").props[0] = struct.pack("<i", sum(item.id == b"PoseNode" for item in pose.elems))


def _remove_source_path(tree: Any) -> None:
    facts = _child(_child(_child(tree, b"FBXHeaderExtension"), b"SceneInfo"), b"Properties70")
    facts.elems[:] = [fact for fact in facts.elems if b"NativeFile" not in fact.props[0]]
