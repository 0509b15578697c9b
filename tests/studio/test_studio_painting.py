"""Painting through the studio's server."""

import io
import json
import re
import shlex
import threading
import time
import zipfile
from pathlib import Path

import builders as b
import numpy as np
import pytest
import viewer as v
from builders import SHARED
from studio_client import JSON, Refused

from jigsaw3d import Look, stylize
from jigsaw3d.api import opening
from jigsaw3d.api.look_file import look_bytes
from jigsaw3d.asset.container import read_gltf
from jigsaw3d.asset.storage import load_document
from jigsaw3d.cli import main
from jigsaw3d.core.colour import from_hex
from jigsaw3d.engines.surface import engine
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.studio import assets
from jigsaw3d.studio import paint_service as service
from jigsaw3d.studio.errors import reworded
from jigsaw3d.studio.viewing import viewer_glb

QUICK = {"size": 256, "stroke_size": 4.0}
PACKAGE = Path(service.__file__).parents[1]
KTX2_LAMP = SHARED / "corpus/formats/ktx2_lamp"


def with_look(studio, recipe, data):
    """The recipe that the page makes of a look, and the look's notes."""
    opened = studio.job("style", studio.upload({"a.toml": data}))
    notes = opened["look"].pop("notes")
    return recipe | opened["look"] | {"style": opened["style"]}, notes


@pytest.mark.parametrize("settings", [{"keep_content": 0.8, "strength": 0.5, "outline": 1}, {"material": True}])
def test_the_saved_look_makes_the_same_glb_in_the_command_and_in_the_studio(
    studio, scene, picture, monkeypatch, settings
):
    recipe = studio.recipe(scene, picture, **QUICK, seed=3, **settings)
    recipe["asset"]["up"] = "-z"
    plain = recipe | {"style": recipe["style"] | {"crop": [8, 8, 100, 90]}}
    opened = studio.job("asset", recipe["asset"])
    ball = {"pattern": opened["parts"][2]["pattern"], "style": recipe["style"] | {"crop": [0, 0, 64, 64]}}
    recipe = plain | {"parts": [ball], "lock": ["Crate"], "pins": {opened["colours"][1][0]: "#ffcc00"}}
    view, glb, look = (studio.job(f"paint/{kind}", recipe) for kind in ("view", "glb", "look"))
    assert "Crate (locked)" in view["kept"]

    monkeypatch.chdir(scene.parent)
    Path(look["name"]).write_bytes(look_data := studio.get(look["url"]))
    assert main(shlex.split(view["command"])[1:]) == 0
    assert Path(glb["name"]).read_bytes() == (glb_data := studio.get(glb["url"]))
    with pytest.raises(Refused, match="410"):  # or each result would stay in memory
        studio.get(glb["url"])
    reopened, _ = with_look(studio, plain, look_data)
    assert reopened["settings"]["stroke_size"] == QUICK["stroke_size"]
    assert studio.file("paint/glb", reopened) == glb_data


def test_an_engines_download_holds_what_the_command_writes(studio, scene, picture, monkeypatch):
    recipe = studio.recipe(scene, picture, **QUICK) | {"target": "unreal"}
    monkeypatch.chdir(scene.parent)
    Path("scene-look.toml").write_bytes(studio.file("paint/look", recipe))
    assert main([*shlex.split(studio.job("paint/view", recipe)["command"])[1:], "--target=unreal"]) == 0
    with zipfile.ZipFile(io.BytesIO(studio.file("paint/glb", recipe))) as archive:
        assert {"scene-painted.glb", "unreal/T_scene-painted_BaseColor_1.png"} <= set(archive.namelist())
        assert all(Path(name).read_bytes() == archive.read(name) for name in archive.namelist())


def test_large_old_textures_are_read_as_the_command_reads_them(studio, picture, tmp_path, monkeypatch):
    for module in (opening, assets):
        monkeypatch.setattr(module, "pixel_budget", lambda size: size)
    (asset := b.Asset()).mesh(b.cube(), {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}})
    asset.add_texture(picture.read_bytes(), "old")
    mesh = asset.save(tmp_path / "ball.glb")
    assert studio.file("paint/glb", studio.recipe(mesh, picture, **QUICK)) == stylize(mesh, picture, **QUICK).glb()


def test_drafts_name_their_stages_and_a_change_of_colour_reuses_the_brushwork(studio, scene, picture, monkeypatch):
    runs, synthesise = [], engine.synthesise
    monkeypatch.setattr(engine, "synthesise", lambda *arguments: runs.append(1) or synthesise(*arguments))
    recipe, drafts = studio.recipe(scene, picture, stroke_size=4) | {"draft_size": 256}, set()
    for change in ({}, {"strength": 0.5}, {"keep_colour": 1}):
        *progress, last = studio.events("paint/view", recipe | {"settings": recipe["settings"] | change})
        assert {"paint", "bake"} <= {event["stage"] for event in progress}
        drafts.add(studio.get(last["result"]["url"]))
    assert (len(drafts), len(runs)) == (3, 1)
    seeds = [recipe | {"settings": recipe["settings"] | {"seed": seed}} for seed in (1, 2)]
    assert len({studio.job("paint/variation", variation)["image"] for variation in seeds}) == 2


def test_a_draft_has_the_paint_without_the_clips_and_a_look_is_saved_without_painting(
    studio, picture, tmp_path, monkeypatch
):
    recipe = studio.recipe(b.rigged_cylinder(uv=False).save(tmp_path / "arm.glb"), picture, **QUICK, outline=1)
    views = [studio.job("paint/view", recipe | {"draft_size": size}) for size in (QUICK["size"], None)]
    draft, full = (studio.get(view.pop("url")) for view in views)
    assert (views[0], b'"rotation"' in draft, b'"rotation"' in full) == (views[1], False, True)
    draft, full = (read_gltf(Path("a.glb"), data) for data in (draft, full))
    assert np.array_equal(v.shown(draft), v.shown(full))
    assert np.array_equal(Surface.of(draft).positions, Surface.of(full).positions)
    monkeypatch.delattr(service, "paint_asset")
    assert b"size = 8192" in studio.file("paint/look", recipe | {"settings": {"size": 8192}})


def test_swatches_show_the_paint_that_each_colour_gets(studio, scene, picture):
    recipe = studio.recipe(scene, picture, **QUICK, strength=0)
    clicks = ("#59cb59", "#e75959", "#5050d0")
    green, red, blue = (studio.job("asset/swatch", {"asset": recipe["asset"], "colour": c})["colour"] for c in clicks)
    assert [from_hex(colour).argmax() for colour in (red, green, blue)] == [0, 1, 2]
    recipe |= {"pins": {red: "#ffcc00"}, "lock": ["Ball[[]1]"]}
    paints = studio.job("paint/swatches", recipe)["paints"]
    assert paints[blue] == blue
    assert from_hex(paints[red]) == pytest.approx(from_hex("#ffcc00"), abs=0.03)
    crate = v.shown(read_gltf(Path("a.glb"), studio.file("paint/glb", recipe)), k=0)
    assert from_hex(paints[green]) * 255 == pytest.approx(np.median(crate, axis=0)[:3], abs=12)


def test_hanging_up_stops_the_work(studio, scene, picture, monkeypatch):
    stopped, finished = threading.Event(), threading.Event()

    def slow(loaded, look, progress):
        try:
            for _ in range(1000):
                progress("paint", 0.5)
                time.sleep(0.01)
            finished.set()
        finally:
            stopped.set()

    monkeypatch.setattr(service, "paint_asset", slow)
    with studio.opened("POST", "/api/paint/view", json.dumps(studio.recipe(scene, picture)), JSON) as response:
        assert any(json.loads(line)["stage"] == "paint" for line in response)
    assert stopped.wait(60)
    assert not finished.is_set()


def test_errors_are_one_line_about_the_users_own_file(studio, scene, picture):
    with pytest.raises(Refused, match=r"^models/cut\.glb: the file is cut short$"):
        studio.job("asset", {"source": studio.upload({"models/cut.glb": scene.read_bytes()[:99]})})
    with pytest.raises(Refused, match=r"^a\.gltf: is not glTF, or is cut short$"):
        studio.job("asset", {"source": studio.upload({"a.gltf": b"{"})})
    with pytest.raises(Refused, match=r"^notes\.png: is not a readable image"):
        studio.job("style", studio.upload({"notes.png": b"text"}))
    with pytest.raises(Refused, match=r"^scene\.glb: all of it is locked"):
        studio.job("paint/view", studio.recipe(scene, picture) | {"lock": ["*"]})


def test_no_flag_of_the_command_reaches_the_page():
    texts = [re.findall(r'"([^"]* --[a-z][^"]*)"', path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")]
    assert sum(map(len, texts)) > 10
    assert not [text for own in texts for text in own if re.search(r" --[a-z]", reworded(text))]
    assert reworded("raise --stroke-size or split a--b.glb") == "raise Stroke size or split a--b.glb"
    assert reworded("try --shading toon --outline 1") == "try Toon and Outline 1"


def test_a_look_for_a_diffusion_engine_is_painted_without_it(studio, scene, picture):
    data = look_bytes(Look.of(picture, engine="jigsaw", model="absent", refine=True, **QUICK))
    recipe, notes = with_look(studio, studio.recipe(scene, picture), data)
    assert "surface engine" in notes[0]
    assert b'engine = "surface"' in studio.file("paint/look", recipe)


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_the_view_stands_as_the_engine_sees_it_and_the_asset_is_untouched(up):
    asset = b.rigged_cylinder()
    asset.mesh(b.cube(), translation=[1, 2, 3])
    before = json.dumps(asset.json)
    shown = read_gltf(Path("shown.glb"), viewer_glb(asset, up))
    assert np.allclose(Surface.of(shown).positions, Surface.of(asset, up).positions, atol=1e-5)
    assert [material["name"] for material in shown.all("materials")] == ["0", "1"]
    assert json.dumps(asset.json) == before


@pytest.mark.skipif(not KTX2_LAMP.is_dir(), reason="needs the corpus")
def test_the_view_needs_no_ktx2_decoder():
    shown = read_gltf(Path("shown.glb"), viewer_glb(load_document(next(KTX2_LAMP.glob("*.gl*"))), "y"))
    assert "KHR_texture_basisu" not in json.dumps(shown.json)
    assert {shown.json["images"][texture["source"]]["mimeType"] for texture in shown.all("textures")} == {"image/png"}
