"""Writes the files that the command is given."""

from pathlib import Path

import bpy
import models
import numpy as np
from io_scene_fbx import encode_bin
from mathutils import Matrix


def export(path, **options):
    bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, path_mode="COPY", embed_textures=True, **options)


def without_armature_node(tree):
    """Blender writes a node above the skeleton, and Mixamo does not."""
    objects, links = (next(own for own in tree.elems if own.id == name) for name in (b"Objects", b"Connections"))
    [model] = [own for own in objects.elems if own.id == b"Model" and b"Armature" in own.props[1]]
    objects.elems.remove(model)
    links.elems[:] = [link for link in links.elems if link.props[1] != model.props[0]]
    for link in links.elems:
        if link.props[2] == model.props[0]:
            link.props[2] = bytes(8)
    return tree


def mixamo(path):
    """In centimetres with Y up, with the hips at the root, its texture inside, and one take for bones and shapes."""
    body = models.character(models.textured("Skin"), modifiers=False)
    body.data.uv_layers.new(name="map1")
    models.link("Lamp", bpy.data.lights.new("Lamp", "POINT")).hide_viewport = True
    scene, write = bpy.context.scene, encode_bin.write
    scene.name, scene.frame_end, scene.render.fps = "mixamo.com", 11, 30
    to_file = Matrix.Scale(100, 4) @ Matrix.Rotation(-np.pi / 2, 4, "X")
    body.data.transform(to_file, shape_keys=True)
    body.parent.data.transform(to_file)
    body.parent.matrix_world = to_file.inverted()
    encode_bin.write = lambda name, tree, version: write(name, without_armature_node(tree), version)
    export(path, bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False, bake_anim_force_startend_keying=False)
    encode_bin.write = write


def statue(path):
    """No rig, in inches with Z up, and twisted so that seams cross its quads."""
    models.link("Statue", models.half_tube("Statue", rings=4, sides=3), location=(1, 2, 0))
    bpy.ops.mesh.primitive_monkey_add()
    bpy.context.object.data.uv_layers.remove(bpy.context.object.data.uv_layers[0])
    bpy.context.scene.unit_settings.scale_length = 0.0254
    export(path, axis_up="Z", axis_forward="Y", apply_scale_options="FBX_SCALE_UNITS")
    bpy.context.scene.unit_settings.scale_length = 1


def blend(path, outside):
    """With modifiers, procedural materials, an instance, a hidden object, a texture out of bounds, and scripts."""
    body = models.character(models.checked("Checks"))
    sign = models.link("Sign", models.half_tube("Sign", 2, 2), location=(2, 0, 0))
    sign.data.uv_layers.new()
    sign.data.materials.append(models.material("Private", "ShaderNodeTexImage"))
    sign.data.materials[0].node_tree.nodes["Image Texture"].image = bpy.data.images.load(outside)
    props, leaf = bpy.data.collections.new("Props"), bpy.data.objects.new("Leaf", models.half_tube("Leaf", 2, 2))
    props.objects.link(leaf)
    leaf.data.materials.append(models.cut_out("Holes"))
    models.link("Placed", None, instance_type="COLLECTION", instance_collection=props, location=(-1, 0, 0))
    models.link("Cutter", models.half_tube("Cutter"), hide_render=True)
    code = f"open({str(path.with_name('ran'))!r}, 'w').close()"
    script = bpy.data.texts.new("start.py")
    script.write(code)
    script.use_module = True
    sign.driver_add("location", 1).driver.expression = f"{code} or 0"
    body.parent.hide_viewport = True
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    path.with_name("ran").unlink(missing_ok=True)


def main(folder, outside):
    for write, name in ((mixamo, "mixamo.fbx"), (statue, "statue.fbx"), (lambda p: blend(p, outside), "hero.blend")):
        models.clear()
        write(Path(folder, name))
