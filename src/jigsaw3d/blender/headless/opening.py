"""Opening a .blend, FBX or glTF file as plain meshes at rest, with its clips set aside."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix

from ..exchange import HIDDEN_PROPERTY, Json
from ..scene.nodes import principled_of
from ..scene.outline import outline_of
from .calling import call, replacing
from .clips import Clips, spare_clips, take_clips
from .flattening import flatten_scene, leave_out
from .modifiers import apply_modifiers
from .side_files import confine

_GLTF_FPS = 30


class Opened(NamedTuple):
    clips: Clips
    notes: list[str]


def open_blend(path: str) -> Opened:
    """What the file's current scene renders. Its scripts and Python drivers never run."""
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)
    notes, scene = confine(), bpy.context.scene
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for obj in filter(outline_of, scene.objects):
        obj.modifiers.remove(outline_of(obj))
        notes.append("the extension's outlines are left out; pass --outline to draw them again")
    rendered = flatten_scene()
    clips = take_clips()
    clips |= spare_clips(clips)
    _clear_poses()
    meshes = [obj for obj in scene.objects if obj.type == "MESH" and obj in rendered]
    apply_modifiers(meshes)
    leave_out([obj for obj in scene.objects if obj not in rendered])
    return Opened(_in_scene(clips), notes)


def open_fbx(path: str, fbx: Json, *, metres_per_unit: float = 1) -> Opened:
    """`fbx` holds the facts that the command read from the file's header."""
    from io_scene_fbx import import_fbx

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.unit_settings.scale_length = metres_per_unit
    clips: Clips = {}
    notes, read_takes = [], import_fbx.blen_read_animations

    def read_each_take(stack_template: Any, layer_template: Any, stacks: dict[int, Any], *rest: Any) -> None:
        """The importer keeps no record of which actions made up a take, and cuts their names short."""
        for key, stack in stacks.items():
            read_takes(stack_template, layer_template, {key: stack}, *rest)
            name = stack[0][0].props[-2].partition(b"\0\1")[0].decode(errors="replace")
            if channels := [channel for own in take_clips().values() for channel in own]:
                clips[f"{name} {len(clips)}" if name in clips else name] = channels
            if sum(bool(layer[1]) for layer in stack[1].values()) > 1:
                notes.append(f"the clip {name} has several animation layers, and only the first is kept")

    light_settings = bpy.types.Light.bl_rna.properties.get("cycles")
    if light_settings and "cast_shadow" not in light_settings.fixed_type.properties:
        # Blender 5.0 removed this setting, but its importer still sets it for every light.
        type(light_settings.fixed_type).cast_shadow = bpy.props.BoolProperty()
    with replacing(import_fbx, "blen_read_animations", read_each_take):
        call(bpy.ops.import_scene.fbx, filepath=path, use_image_search=False, anim_offset=0)
    notes += confine()
    for obj in (obj for obj in bpy.data.objects if obj.hide_viewport):
        obj.hide_viewport, obj[HIDDEN_PROPERTY] = False, True  # Blender does not work out where a hidden object is
    for shader in filter(None, map(principled_of, bpy.data.materials)):
        if not fbx["by_blender"]:  # the importer takes reflectivity, which most tools leave high, for metalness
            shader.inputs["Metallic"].default_value = 0
    return Opened(clips, notes)


def open_gltf(path: Path, skinned: dict[str, str]) -> Opened:
    """`skinned` holds the name of each skinned mesh's node, by the mesh's name."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps, bpy.context.scene.frame_current = _GLTF_FPS, 0
    call(bpy.ops.import_scene.gltf, filepath=str(path), merge_vertices=True, disable_bone_shape=True)
    shapes = {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones}
    bpy.data.batch_remove(shapes - {None})
    for obj in [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.name in skinned]:
        # The importer moves an animated one to its armature, and leaves its name behind on an empty.
        left = bpy.data.objects.get(name := skinned[obj.data.name])
        if left and left.type == "EMPTY" and not left.children:
            if HIDDEN_PROPERTY in left:
                obj[HIDDEN_PROPERTY] = True
            bpy.data.objects.remove(left)
            obj.name = name
    clips = take_clips(by_track=True)
    _clear_poses()
    return Opened(_in_scene(clips), [])


def _clear_poses() -> None:
    for obj in bpy.context.scene.objects:
        for bone in obj.pose.bones if obj.pose else ():
            bone.matrix_basis = Matrix()
    bpy.context.view_layer.update()


def _in_scene(clips: Clips) -> Clips:
    objects = set(bpy.context.scene.objects)
    owners = objects | {obj.data.shape_keys for obj in objects if obj.type == "MESH"}
    kept = {name: [channel for channel in channels if channel.owner in owners] for name, channels in clips.items()}
    return {name: channels for name, channels in kept.items() if channels}
