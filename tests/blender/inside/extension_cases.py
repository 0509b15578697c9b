"""What the extension must do. `main` installs the zip and runs every case; test_extension.py reports each."""

import os
import sys
import time
import traceback
import zipfile
from importlib import import_module
from pathlib import Path
from tempfile import gettempdir

import bpy
import models
import numpy as np

EXTENSION = "bl_ext.user_default.jigsaw3d"
FOLDER = Path(gettempdir())


def part(name):
    return import_module(f"{EXTENSION}.{name}")


def stylize(*objects, **settings):
    models.select(*objects)
    for name, value in settings.items():
        setattr(bpy.context.scene.jigsaw3d, name, value)
    assert bpy.ops.jigsaw3d.stylize("EXEC_DEFAULT", True) == {"FINISHED"}


def refusal(operator):
    try:
        operator()
    except RuntimeError as error:
        return str(error)
    raise AssertionError("it was not refused")


def inventory():
    kinds = ("objects", "meshes", "materials", "images", "scenes", "node_groups", "shape_keys")
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


def images_of(material):
    return [node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]


def greenness(pixels):
    return np.mean((pixels[:, 1] > 2 * pixels[:, 0]) & (pixels[:, 1] > 2 * pixels[:, 2]))


def case_a_rigged_quad_mesh_is_painted_in_place_and_undone():
    body = models.character(models.material("Skin"))
    twin = models.link("Twin", body.data, location=(3, 0, 0))
    before, data = models.structure(body), inventory()
    old = models.render(FOLDER / "render.exr")
    bpy.ops.ed.undo_push(message="Before")
    stylize(body, twin, keep_colour=0, use_keep_colour=True)

    assert models.structure(body) == before
    assert twin.data == body.data
    assert body.data.uv_layers.keys() == ["Jigsaw3D"]
    images = images_of(body.material_slots[0].material)
    assert len(images) == 3
    assert all(image.packed_file for image in images)
    added = {"materials": ["Skin", "Skin Painted"], "images": inventory()["images"]}
    assert inventory() == data | added
    new = models.render(FOLDER / "render.exr")
    assert greenness(old) > 0.99
    assert greenness(new) < 0.3
    assert new.std(axis=0).mean() > 2 * old.std(axis=0).mean()

    bpy.ops.jigsaw3d.show(paint=False)
    assert body.material_slots[0].material.name == "Skin"
    bpy.data.orphans_purge(do_recursive=True)
    bpy.ops.jigsaw3d.show(paint=True)
    assert body.material_slots[0].material.name == "Skin Painted"

    bpy.ops.ed.undo()
    body = bpy.data.objects["Body"]
    assert (body.material_slots[0].material.name, body.data.uv_layers.keys()) == ("Skin", [])
    assert models.structure(body) == before
    assert "Skin Painted" not in bpy.data.materials


def case_procedural_colours_count_and_good_uvs_are_kept():
    bpy.ops.mesh.primitive_cube_add(size=1.5, location=(0, 0, 0.9))
    cube = bpy.context.object
    cube.data.materials.append(models.checked("Checks"))
    uvs, old = [tuple(own.vector) for own in cube.data.uv_layers[0].uv], models.render(FOLDER / "render.exr")
    leaf = models.link("Leaf", models.half_tube("Leaf", 2, 2), location=(3, 0, 0))
    leaf.data.materials.append(models.cut_out("Holes"))
    stylize(cube, leaf, keep_colour=1, use_keep_colour=True, strength=0, shading="matte")
    new = models.render(FOLDER / "render.exr")
    assert [[tuple(own.vector) for own in layer.uv] for layer in cube.data.uv_layers] == [uvs]
    assert "Checker Texture" not in cube.material_slots[0].material.node_tree.nodes
    [link] = leaf.material_slots[0].material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].links
    assert link.from_node.type == "TEX_CHECKER"
    assert 0.3 < np.mean(old[:, 0] > old[:, 2]) < 0.7
    assert np.mean((old[:, 0] > old[:, 2]) == (new[:, 0] > new[:, 2])) > 0.9


def case_a_mesh_whose_faces_stay_gets_its_uvs_with_its_paint_or_nothing_changes():
    bpy.ops.mesh.primitive_cube_add(size=1.2, location=(0, 0, 0.9), rotation=(0, 0, 0.7), calc_uvs=False)
    cube = bpy.context.object
    for name, colour in (("Red", (1, 0, 0, 1)), ("Blue", (0, 0, 1, 1))):
        cube.data.materials.append(made := models.material(name))
        made.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = colour
    cube.data.polygons.foreach_set("material_index", [0, 0, 1, 1, 0, 1])
    cube.modifiers.new("Twist", "SIMPLE_DEFORM").angle = 0.2
    before, old = models.structure(cube), models.render(FOLDER / "render.exr")
    stylize(cube, keep_colour=1, use_keep_colour=True, strength=0, shading="matte")
    new = models.render(FOLDER / "render.exr")
    assert (models.structure(cube), cube.data.uv_layers.keys()) == (before, ["Jigsaw3D"])
    assert [slot.material.name for slot in cube.material_slots] == ["Red Painted", "Blue Painted"]
    is_red = old[:, 0] > old[:, 2]
    assert 0 < is_red.mean() < 1
    assert np.mean(is_red == (new[:, 0] > new[:, 2])) > 0.95

    full = models.link("Full", models.half_tube("Full", 2, 2), location=(3, 0, 0))
    for k in range(8):
        full.data.uv_layers.new(name=str(k))
    data = inventory()
    assert "allows only 8" in refusal(lambda: stylize(cube, full))
    assert inventory() == data


def case_toon_and_outline_arrive_and_painting_again_replaces_them():
    body = models.character(models.textured("Skin"))
    body.data.uv_layers.new(name="Own")  # every face on the whole image
    before, covered = models.structure(body), len(models.render(FOLDER / "render.exr"))
    stylize(body, shading="toon", outline=8)
    toon = body.material_slots[0].material
    assert "SHADERTORGB" in {node.type for node in toon.node_tree.nodes}
    assert [own.type for own in body.modifiers] == ["MIRROR", "SUBSURF", "ARMATURE", "NODES"]
    pixels = models.render(FOLDER / "render.exr")
    assert len(pixels) > 1.1 * covered
    assert len(np.unique(pixels.round(2), axis=0)) > len(pixels) / 4  # the hull does not hide the paint

    stylize(body, shading="pbr", outline=0)
    assert models.structure(body) == before
    assert [(layer.name, layer.active_render) for layer in body.data.uv_layers] == [("Own", True), ("Jigsaw3D", False)]
    assert body.material_slots[0].material != toon
    bpy.ops.jigsaw3d.show(paint=False)
    assert (body.material_slots[0].material.name, body.data.uv_layers.active.name) == ("Skin", "Own")


def case_cancelling_or_editing_meanwhile_changes_nothing():
    body = models.character(models.material("Skin"))
    data, arguments = inventory(), bpy.context.scene.jigsaw3d.arguments()
    steps = part("addon.job").stylize([body], arguments)
    while not next(steps).waiting:
        pass
    [job] = FOLDER.glob("jigsaw3d-*")
    steps.close()
    assert not job.exists()
    assert inventory() == data

    steps = part("addon.job").stylize([body], arguments)
    while not next(steps).waiting:
        pass
    body.data.flip_normals()
    try:
        for _ in steps:
            time.sleep(0.05)
    except part("exchange").Failure as failure:
        message = str(failure)
    assert "Body was changed" in message
    assert (inventory(), body.data.uv_layers.keys()) == (data, [])


def case_failures_say_what_to_do():
    body = models.character(None)
    preferences = bpy.context.preferences.addons[EXTENSION].preferences
    (broken := FOLDER / "broken.toml").write_text("not a look")
    assert "Choose a look" in refusal(lambda: stylize(body, source="LOOK"))
    assert "was not found" in refusal(lambda: stylize(body, look=str(FOLDER / "gone.toml")))
    assert "broken.toml" in refusal(lambda: stylize(body, look=str(broken)))
    command, preferences.command = preferences.command, str(FOLDER / "nothing")
    message, preferences.command = refusal(lambda: stylize(body)), command
    assert "Press Install" in message
    words = part("addon.settings").in_sidebar_words("try --shading toon --outline 1, or raise --size")
    assert words == "try Shading: Toon, Outline 1, or raise Texture Size"
    assert body.data.uv_layers.keys() == []


def case_install_uses_the_bundled_wheel_and_only_when_online():
    preferences, command = bpy.context.preferences.addons[EXTENSION].preferences, part("addon.command")
    assert "Allow Online Access" in refusal(bpy.ops.jigsaw3d.install)
    assert not command.own_environment().exists()
    # A stand-in with no dependencies, so that nothing is downloaded.
    (wheels := Path(part("exchange").__file__).with_name("command")).mkdir()
    with zipfile.ZipFile(wheels / "jigsaw3d-0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("jigsaw3d-0.dist-info/METADATA", "Metadata-Version: 2.1\nName: jigsaw3d\nVersion: 0\n")
        wheel.writestr("jigsaw3d-0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("jigsaw3d-0.dist-info/entry_points.txt", "[console_scripts]\njigsaw3d = sys:exit\n")
        wheel.writestr("jigsaw3d-0.dist-info/RECORD", "")
    os.environ["PIP_NO_INDEX"], bpy.context.preferences.system.use_online_access = "1", True
    named, preferences.command = preferences.command, ""
    assert bpy.ops.jigsaw3d.install() == {"FINISHED"}
    found, preferences.command = command.find_command(), named
    assert Path(found).is_relative_to(command.own_environment())


def main(archive, command, picture, only=""):
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    bpy.context.preferences.addons[EXTENSION].preferences.command = command
    failures = {}
    for name, case in vars(sys.modules[__name__]).items():
        if name.startswith(f"case_{only}"):
            models.clear()
            settings = bpy.context.scene.jigsaw3d
            for own in settings.bl_rna.properties.keys():  # noqa: SIM118
                settings.property_unset(own)
            settings.picture, settings.size, settings.stroke_size = picture, "256", 2
            try:
                case()
                failures[name] = ""
            except Exception:
                failures[name] = traceback.format_exc()
    return failures
