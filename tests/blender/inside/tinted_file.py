"""Writes an FBX file of quads whose colour is in its vertices, and a hidden cube beside them."""

import bpy
import models


def main(path):
    models.clear()
    mesh = models.link("Tube", models.half_tube("Tube", rings=2, sides=2)).data
    for name in ("Tint", "Wind"):
        for item in mesh.color_attributes.new(name, "BYTE_COLOR", "CORNER").data:
            item.color = (0.1, 0.5, 0.1, 0.5)
    bpy.ops.mesh.primitive_cube_add(location=(3, 0, 1))
    bpy.context.object.hide_viewport = True
    bpy.ops.export_scene.fbx(filepath=path)
