"""Visits in a browser. Software WebGL is slow to start, so they are few and long."""

import json
import shlex

import builders as b
import numpy as np
import pytest
import viewer as v
from studio_client import running_studio
from studio_page import PROGRAM, Tab, running_browser

from jigsaw3d import Look, load_look
from jigsaw3d.api.look_file import look_bytes
from jigsaw3d.asset.container import gltf_files
from jigsaw3d.asset.storage import load_document
from jigsaw3d.cli import main
from jigsaw3d.geometry.surface import Surface

pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs the browser on the PATH")

MARKUP = "<img src=x id=markup>"
SHOWN_BOX = """import('/vendor/three.min.js').then(({ Box3 }) => {
  const box = new Box3().setFromObject(m.models.after.root, true);
  const { min, max } = box.applyMatrix4(m.frame.matrix.clone().invert());
  return [[...min], [...max]];
})"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with running_browser(downloads) as browser:
        yield browser


@pytest.fixture
def open_tab(browser, downloads):
    context, tabs = browser.new_context(viewport={"width": 1030, "height": 480}), []
    yield lambda address: tabs.append(Tab(context, address, downloads)) or tabs[-1]
    context.close()
    assert not [fault for tab in tabs for fault in tab.faults]


def make_quick(tab):
    tab.ask("project/state", "m.changeSettings({ size: 256 })")  # smaller than the menu offers
    tab.fill("#stroke_size", "2")


def test_from_upload_to_download(open_tab, studio, scene, picture, grey_picture, tmp_path):
    make_quick(tab := open_tab(studio.address))
    files = gltf_files(load_document(scene), gltf := scene.with_suffix(".gltf"))
    tab.drop({f"{MARKUP}.gltf": files[gltf], "art.png": picture.read_bytes()})
    assert "needs these files to open: scene.bin" in tab.inner_text(".notice")
    tab.drop({"scene.bin": files[scene.with_suffix(".bin")]})
    tab.painted()
    assert (tab.inner_text("#asset-name"), tab.locator(".notice").count()) == (f"{MARKUP}.gltf", 0)

    tab.drag("#view", (0.5, 0.44), (0.5, 0.44))
    assert tab.inner_text("#part-name") == "Crate"
    green = tab.get_attribute(".swatch[aria-pressed=true]", "data-key")
    tab.locator("#part-mode").get_by_role("radio", name="Lock").check()
    tab.locator(".swatch[aria-pressed=false]").first.hover()
    tab.mouse.down()
    tab.ask("project/state", "m.redraw()")  # as when a draft arrives during a click
    tab.mouse.up()
    tab.drag("#main-crop .frame", (0.5, 0.5), (0.5, 0.5))
    held = []
    # Holds the first drop's request, so that the second drop comes during it.
    tab.route("**/api/style", lambda route: held.append(route), times=1)
    tab.drop({"art.png": picture.read_bytes()}, ".part:has-text('Ball[1]')")
    tab.wait_for(lambda: held)
    tab.drop({"grey.png": grey_picture.read_bytes()}, f".part:has-text('{MARKUP}')")
    held[0].continue_()
    tab.wait_until("project/state", "m.state.rules.length === 3")
    tab.locator("#part-crop").get_by_label("Crop width").fill("16")
    tab.keyboard.press("Enter")
    tab.locator("#part-crop").get_by_label("Crop height").fill("")
    for mode in ("Main", "Restyle"):
        tab.locator("#part-mode").get_by_role("radio", name=mode).check()
    tab.drag("#main-crop .frame", (0.25, 0.25), (1.2, 0.75))
    tab.press("Seed 2")
    tab.focus("#view")
    tab.wait_until("dom", "document.querySelectorAll('.seed:not(.stale) img').length === 5")
    assert (tab.evaluate("document.activeElement.id"), tab.locator("#markup").count()) == ("view", 0)
    tab.press("More seeds")
    tab.press("Earlier seeds")
    assert tab.locator(".seed:not(.stale) img").count() == 5

    tab.get_by_role("radio", name="Split").check()
    tab.press("Play")
    tab.wait_until("view/models", "Object.values(m.models).every(({ pieces }) => pieces[0].mesh.position.y > 0)")
    tab.press("Pause")
    tab.set_input_files("#asset-files", {"name": "cut.glb", "mimeType": "model/gltf-binary", "buffer": b"glTF"})
    assert "cut.glb: the file is cut short. Export it again" in tab.inner_text(".notice")
    tab.press("Dismiss")

    look = load_look(tab.download("Save look", tmp_path / "look.toml"))
    old, new = load_document(scene), load_document(tab.download("Download GLB", tmp_path / "out.glb"))
    assert (new.json["nodes"], new.json["animations"]) == (old.json["nodes"], old.json["animations"])
    assert v.material(new, 0) == v.material(old, 0)
    assert (look.lock, look.parts[MARKUP].crop, look.options.seed) == (("Crate",), (0, 0, 16, 32), 2)
    assert list(look.parts) == ["Ball[[]1]", MARKUP]
    assert (look.parts[MARKUP].image.name, len(look.pins), green in look.pins) == ("grey.png", 1, False)
    assert int(green[3:5], 16) > 150 > int(green[1:3], 16)
    assert look.picture.crop[2:] == pytest.approx((96, 64), abs=1)

    tab.drop({"look.toml": look_bytes(Look.of(look, uv="new", parts={MARKUP: {"strength": 0.5}}))})
    assert tab.inner_text("#look:visible").startswith("Scale and colours follow look.toml")
    assert tab.inner_text("#stroke_size-value") == "4.00×"
    assert "The look gave this strength 50%" in tab.inner_text("#part-overrides")
    tab.drop({"grey.png": grey_picture.read_bytes()})
    tab.wait_for_selector("#look", state="hidden")
    assert tab.state["settings"]["uv"] == "auto"

    for group in ("effects", "more"):
        tab.click(f"#{group} summary")
    tab.set_viewport_size({"width": 360, "height": 640})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.evaluate("for (const { style } of document.querySelectorAll('*')) style.font = '14px monospace'")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_work_survives_slips_a_reload_a_restart_and_a_second_tab(open_tab, temp, scene, picture, tmp_path):
    with running_studio(temp) as studio:
        make_quick(tab := open_tab(studio.address))
        tab.drop({"scene.glb": scene.read_bytes(), "art.png": picture.read_bytes()})
        tab.press("Crate")
        tab.locator("#part-mode").get_by_role("radio", name="Lock").check()
        tab.select_option("#up", "z")
        tab.press("material0 locked")
        assert "All of this is locked by the object Crate" in tab.inner_text("#part-overrides")
        before = tab.state
        tab.drop({"scene.glb": scene.read_bytes()})
        tab.wait_until("project/state", f"m.state.asset.source.upload !== '{before['asset']['source']['upload']}'")
        assert tab.state | {"asset": 0} == before | {"asset": 0}
        tab.drag("#main-crop .frame", (0.2, 0.2), (0.4, 0.4))
        cropped = tab.state
        for keys in ("Control+z", "Control+z"):
            tab.keyboard.press(keys)
        assert tab.state == before != cropped
        tab.reload()
        tab.ready()
        assert tab.state == before
        for keys in ("Control+Shift+z", "Control+y"):
            tab.keyboard.press(keys)
        assert tab.state == cropped
        tab.saved()
    tab.fill("#strength", "0.5")  # while the server is stopped
    work = tab.state

    with running_studio(temp, port=studio.port) as studio:
        tab.reload()
        tab.painted()
        tab.saved()
        other = open_tab(tab.url)
        assert other.state == tab.state == work
        for strength in ("0.1", "0.2", "0.3"):
            other.fill("#strength", strength)
        other.download("Download GLB", tmp_path / "other.glb")
        assert (tab.state, len(json.loads(studio.get("/api/projects")))) == (work, 2)
        other.press("Projects")
        other.click("#projects li:has-text('Open now') button")
        other.wait_for_timeout(1000)  # or the next click would be a double click
        other.press("Remove for good?")
        other.wait_for_selector("#recent li:only-child:visible")
        other.close()
        for _ in range(12):  # the server keeps no more results than this
            studio.job("asset", {"source": work["asset"]["source"]})
        look = tab.download("Save look", tmp_path / "look.toml", meanwhile=lambda: tab.fill("#strength", "0.9"))
        assert load_look(look).options.strength == 0.5


def test_a_local_file_is_followed_and_saved_as_it_is_shown(open_tab, temp, picture, tmp_path, monkeypatch):
    def export(*places):
        asset = b.Asset()
        for place in places:
            asset.mesh(b.cube(), b.coloured(0.8, 0.2, 0.1), translation=place)
        return asset.save(tmp_path / "my tower.glb")

    with running_studio(temp, mesh=export([0, 0, 0]), style=picture) as studio:
        make_quick(tab := open_tab(studio.address))
        tab.select_option("#up", "z")
        tab.painted()
        export([0, 0, 0], [0, 1.5, 4])
        tab.wait_until("view/models", "m.models.after?.pieces.length === 2")
        (low, high), saved = (
            np.array(tab.ask("view/models", SHOWN_BOX)),
            tab.download("Download GLB", tmp_path / "a.glb"),
        )
        surface = Surface.of(load_document(saved))
        assert surface.world_centre == pytest.approx((low + high) / 2, abs=1e-4) == [0, 2, -0.75]
        assert surface.box * surface.world_size == pytest.approx(high - low, abs=1e-4)

        monkeypatch.chdir(temp)
        tab.download("Save look", temp / "my tower-look.toml")
        assert main(shlex.split(tab.text_content("#report code"))[1:]) == 0
        assert (temp / "my tower-painted.glb").read_bytes() == saved.read_bytes()

        tab.ask("project/state", "m.change({ rules: [{ pattern: '*', mode: 'lock' }] })")
        tab.press("Retry")
        assert "all of it is locked" in tab.inner_text(".notice")
        tab.press("Undo")
        tab.click("#effects summary")
        tab.get_by_role("radio", name="Toon").check()
        tab.wait_until("view/models", "m.models.after.isToon")
        tab.drag("#light", (0.5, 0.5), (0.75, 0.25))
        assert (tab.state["settings"]["light"], tab.locator(".notice").count()) == ("90,45", 0)
