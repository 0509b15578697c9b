""".blend and FBX files, read and written through Blender."""

import io

import numpy as np
import pytest
from PIL import Image

import jigsaw3d
from jigsaw3d.asset.container import glb_bytes
from jigsaw3d.asset.importers.fbx_records import read_records
from jigsaw3d.asset.storage import load_document
from jigsaw3d.geometry.sampling import sample
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.geometry.texture_layers import base_colours

SOURCES = {"mixamo": "mixamo.fbx", "statue": "statue.fbx", "hero": "hero.blend", "gltf": "gltf.glb"}


@pytest.fixture(scope="module")
def folder(in_blender, tmp_path_factory):
    folder, outside = tmp_path_factory.mktemp("assets"), tmp_path_factory.mktemp("private") / "secret.png"
    Image.new("RGB", (4, 4), "magenta").save(outside)
    in_blender("fixture_files", folder=folder, outside=outside)
    return folder


@pytest.fixture(scope="module")
def results(folder, blender, picture):
    """Each source, painted and saved as NAME-out.fbx."""
    results = {}
    for name, file in SOURCES.items():
        if name == "gltf":
            (folder / file).write_bytes(glb_bytes(results["mixamo"].document))
        options = {"keep_colour": 1, "strength": 0} if name == "hero" else {"outline": 1} if name == "gltf" else {}
        results[name] = jigsaw3d.stylize(folder / file, picture, size=256, stroke_size=4, blender=blender, **options)
        results[name].save(folder / f"{name}-out.fbx")
    return results


@pytest.fixture(scope="module")
def found(in_blender, folder, results):
    return in_blender("fbx_facts", paths={path.stem: path for path in folder.glob("*.fbx")})


def outline_of(path):
    """Read without Blender: units and axes, each node's kind and parent, and the takes."""
    root = read_records(path.read_bytes())
    settings, objects = root.first("GlobalSettings").properties(), root.first("Objects")
    models = {model.values[0]: model for model in objects.all("Model")}
    parents = {
        models[child].label(): models[parent].label() if parent else None
        for _, child, parent, *_ in (link.values for link in root.first("Connections").children)
        if child in models and parent in (0, *models)
    }
    return {
        "unit": round(settings["UnitScaleFactor"][0], 4),
        "axes": [settings[f"{axis}Axis{sign}"][0] for axis in ("Up", "Front", "Coord") for sign in ("", "Sign")],
        "nodes": {model.label(): (model.text(2), parents[model.label()]) for model in models.values()},
        "scales": {
            m.label(): np.round(m.properties().get("Lcl Scaling", [1] * 3), 3).tolist() for m in models.values()
        },
        "takes": sorted(take.label() for take in objects.all("AnimationStack")),
    }


def colours_at(surface, places):
    """The colour nearest to each place, in a surface's working frame."""
    points = sample(surface, 0.004, np.random.default_rng(0))
    nearest = [np.square(points.position - place).sum(axis=1).argmin() for place in places]
    return base_colours(surface).at(points.take(np.array(nearest))._replace(footprint=np.zeros(len(places), "f4")))


def test_a_mixamo_character_keeps_its_rig_names_units_and_motion(folder, found):
    before, after = outline_of(folder / "mixamo.fbx"), outline_of(folder / "mixamo-out.fbx")
    assert (before["unit"], before["takes"]) == (1, ["mixamo.com"])
    assert before["nodes"]["mixamorig:Hips"] == ("LimbNode", None)
    assert after == before
    old, new = found["mixamo"], found["mixamo-out"]
    for name, matrix in old["bones"].items():
        assert np.allclose(new["bones"][name], matrix, atol=1e-4)
    old_body, body = old["meshes"]["Body"], new["meshes"]["Body"]
    assert (body["polygons"], body["keys"], body["materials"]) == ([4] * 36, ["Basis", "Swell"], ["Skin"])
    assert body["uv_maps"] == ["Jigsaw3D", "map1"]
    assert np.abs(np.diff(old_body["frames"], axis=0)).max() > 0.1
    assert np.allclose(body["frames"], old_body["frames"], atol=1e-3)
    assert new["images"] == [256] * 3


def test_as_gltf_it_has_its_rig_and_one_clip_in_metres(results):
    document = results["mixamo"].document
    [clip], [skin] = document.all("animations"), document.all("skins")
    assert clip["name"] == "mixamo.com"
    assert {"rotation", "weights"} <= {channel["target"]["path"] for channel in clip["channels"]}
    assert [document.json["nodes"][k]["name"] for k in skin["joints"]] == ["mixamorig:Hips", "mixamorig:Spine"]
    assert Surface.of(document).world_size == pytest.approx(1.8, abs=0.01)
    assert [document.json["nodes"][k]["name"] for k in document.all("scenes")[1]["nodes"]] == ["Lamp"]  # hidden


@pytest.mark.parametrize("name", SOURCES)
def test_the_paint_lies_where_it_does_in_the_gltf(folder, results, name):
    painted = Surface.of(results[name].document)
    again = Surface.of(load_document(folder / f"{name}-out.fbx", static=True))
    assert again.world_size == pytest.approx(painted.world_size, rel=0.01)
    places = painted.positions[painted.faces[painted.painted]].mean(axis=1)[::5]
    expected = colours_at(painted, places)
    assert expected.std(axis=0).max() > 0.05
    assert np.median(np.abs(colours_at(again, places) - expected).max(axis=1)) < 0.03


def test_a_static_fbx_keeps_its_units_axes_and_most_quads(folder, found):
    before = outline_of(folder / "statue.fbx")
    assert (before["unit"], before["axes"][0]) == (2.54, 2)
    assert outline_of(folder / "statue-out.fbx") == before
    old, new = found["statue"]["meshes"]["Suzanne"], found["statue-out"]["meshes"]["Suzanne"]
    assert np.allclose(new["frames"], old["frames"], atol=1e-5)
    assert sum(new["polygons"]) - 2 * len(new["polygons"]) == sum(old["polygons"]) - 2 * len(old["polygons"])
    assert new["polygons"].count(4) > old["polygons"].count(4) / 2


def test_a_blend_keeps_shape_keys_under_modifiers_and_every_action(folder, results, found):
    document = results["hero"].document
    assert sorted(clip["name"] for clip in document.all("animations")) == ["Bend", "Swell", "Twist"]
    assert outline_of(folder / "hero-out.fbx")["takes"] == ["Bend", "Swell", "Twist"]
    assert sorted(mesh["name"].partition(".")[0] for mesh in document.all("meshes")) == ["Body", "Leaf", "Sign"]
    assert [own["name"] for own in document.all("materials") if own.get("alphaMode") == "BLEND"] == ["Holes"]
    body = found["hero-out"]["meshes"]["Body"]
    assert (body["polygons"], body["keys"], body["materials"]) == ([4] * 36 * 2 * 4, ["Basis", "Swell"], ["Checks"])
    [primitive] = next(mesh for mesh in document.all("meshes") if mesh["name"] == "Body")["primitives"]
    positions, moves = (document.floats(own["POSITION"]) for own in (primitive["attributes"], *primitive["targets"]))
    assert np.allclose(moves, positions * [0.5, 0, 0], atol=1e-4)


def test_a_procedural_material_gives_the_old_colours(results):
    images = [Image.open(io.BytesIO(data)) for name, data in results["hero"].maps.items() if "base_color" in name]
    red, _, blue = np.concatenate([np.asarray(image.convert("RGB"), int).reshape(-1, 3) for image in images]).T
    assert min(np.mean(red > blue + 100), np.mean(blue > red + 100)) > 0.15


def test_a_blend_runs_no_script_and_leaks_no_file_or_path(folder, results):
    assert not (folder / "ran").exists()
    assert any("secret.png lies outside" in note for note in results["hero"].report.notes)
    assert "secret" not in str(results["hero"].document.json)
    written = (folder / "hero-out.fbx").read_bytes()
    assert not [word for word in (str(folder), "secret", "jigsaw3d-") if word.encode() in written]


def test_a_gltf_with_an_outline_becomes_an_fbx_that_moves(folder, found):
    assert outline_of(folder / "gltf-out.fbx")["takes"] == ["mixamo.com"]
    body, source = found["gltf-out"]["meshes"]["Body"], found["mixamo"]["meshes"]["Body"]
    assert (body["materials"], body["keys"]) == (["Skin", "jigsaw3d outline"], ["Basis", "Swell"])
    gaps = np.array(source["frames"][0])[:, None] - body["frames"][0]
    assert np.linalg.norm(gaps, axis=2).min(axis=1).max() < 0.1
    assert np.abs(np.diff(body["frames"], axis=0)).max() > 0.1


def test_a_damaged_blend_gets_one_line(folder, blender, refusal, tmp_path, picture):
    (tmp_path / "cut.blend").write_bytes((folder / "hero.blend").read_bytes()[:2000])
    assert "cut.blend: " in refusal(tmp_path / "cut.blend", picture, tmp_path / "out.glb", f"--blender={blender}")


def test_a_batch_writes_fbx(folder, blender, picture, tmp_path):
    options = {"size": 256, "stroke_size": 4, "blender": blender, "workers": 1}
    [item] = jigsaw3d.stylize_batch(folder / "mixamo.fbx", picture, tmp_path, format="fbx", **options).items
    assert item.status == "painted", item.error
    assert outline_of(item.output) == outline_of(folder / "mixamo.fbx")
