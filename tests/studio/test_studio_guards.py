"""What the studio refuses."""

import json
import os
import shutil
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from studio_client import JSON, Refused, running_studio, zipped

from jigsaw3d.asset.container import gltf_files
from jigsaw3d.asset.storage import load_document
from jigsaw3d.studio import app, guard, uploads


def stored(temp):
    return [path for path in temp.rglob("*") if path.is_file()]


def test_only_its_own_page_is_answered(studio):
    for headers in (
        {"host": "studio.example"},
        {"host": f"localhost.example:{studio.port}"},
        {"origin": "http://studio.example"},
        {"origin": f"http://127.0.0.1:{studio.port + 1}"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ):
        for method, path in (("GET", "/api/start"), ("GET", "/api/projects"), ("POST", "/api/uploads")):
            with pytest.raises(Refused, match="403"):
                studio.call(method, path, headers=headers)
    assert studio.call("POST", "/api/uploads", headers={"origin": studio.address, "sec-fetch-site": "same-origin"})
    with studio.opened("GET", "/", headers={"host": f"localhost:{studio.port}"}) as page:
        assert b"<title>jigsaw3d studio" in page.read()
        assert "default-src 'self'" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    "files",
    [
        {"declared.glb": bytes(10**6 + 1)},
        {"streamed.glb": [bytes(10**5)] * 10 + [b"1"]},
        {"a.bin": bytes(600_000), "b.bin": [bytes(400_001)]},
    ],
    ids=["declared", "streamed with no length", "in sum"],
)
def test_an_upload_over_the_limit_is_refused_and_removed(studio, temp, files):
    with pytest.raises(Refused, match=r"413 .* 1 MB"):
        studio.upload(files)
    assert not stored(temp)
    assert studio.upload({"fits.glb": [bytes(10**5)] * 10})


def test_other_requests_are_small(studio):
    with pytest.raises(Refused, match="413"):
        studio.call("POST", "/api/style", [b" " * 2**20, b"{}"], JSON)


def test_names_that_are_not_plain_are_refused(studio, temp, tmp_path):
    for name in ("../a.png", "a/../../b.png", str(tmp_path / "a.png"), "..\\a.png", "a\0.png", "", "a" * 300):
        with pytest.raises(Refused, match=r"400 .*(not a plain file name|cannot be stored)"):
            studio.upload({name: b"1"})
    assert not stored(tmp_path)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(["..", ".", "a", "é ü", "%2e%2e", "<b>", "~"]), min_size=1, max_size=4).map("/".join))
def test_a_name_is_stored_as_it_is_or_not_at_all(studio, temp, tmp_path, name):
    try:
        upload = studio.upload({name: b"1"})["upload"]
    except Refused:
        assert {".", ".."} & set(name.split("/"))
    else:
        [path] = stored(tmp_path)
        assert path.is_relative_to(temp)
        assert path.as_posix().endswith(f"/_/{name}")
        studio.call("DELETE", f"/api/uploads/{upload}")
    assert not stored(tmp_path)


def test_an_asset_or_a_look_reaches_only_the_files_that_came_with_it(studio, temp, scene, picture):
    gltf = scene.with_suffix(".gltf")
    files = gltf_files(load_document(scene), gltf)
    tree, buffer = json.loads(files[gltf]), files[scene.with_suffix(".bin")]

    def opened(name, **more):
        look = f'format = "jigsaw3d-look"\nversion = 1\n[picture]\nfile = {json.dumps(name)}'
        asset = json.dumps(tree | {"images": [{"uri": name}]})
        source = studio.upload({"a.gltf": asset, "scene.bin": buffer, "a.toml": look} | more)
        return [
            studio.events(*job)[-1] for job in [("asset", {"source": source}), ("style", source | {"name": "a.toml"})]
        ]

    for folder in (temp, *temp.iterdir()):
        (folder / "textures").mkdir()
        shutil.copy(picture, folder / "textures/private.png")
    for name in (str(temp / "textures/private.png"), *("../" * k + "textures/private.png" for k in range(7))):
        for outcome in opened(name):
            assert "needs" in outcome["error"]
            assert "studio-uploads" not in outcome["error"]
    assert all("result" in outcome for outcome in opened("maps/own.png", **{"maps/own.png": picture.read_bytes()}))


def test_the_page_cannot_name_a_local_file_or_an_engine(studio, scene, picture):
    recipe = studio.recipe(scene, picture)
    sample = json.loads(studio.get("/api/start"))["sample"]["style"]
    for source in (sample, recipe["asset"]["source"]):
        with pytest.raises(Refused, match=r"no longer holds|not a plain file name"):
            studio.job("style", source | {"name": str(picture)})
    with pytest.raises(Refused, match=r"400 .*engine"):
        studio.job("paint/view", recipe | {"settings": recipe["settings"] | {"engine": "jigsaw"}})


def test_an_offered_file_opens_only_under_its_own_name(temp, scene, picture):
    with running_studio(temp, mesh=scene) as studio:
        source = json.loads(studio.get("/api/start"))["given"]["asset"]
        for name in (str(picture), "other.glb"):
            with pytest.raises(Refused, match="no longer holds"):
                studio.job("style", source | {"name": name})
        with pytest.raises(Refused, match="410"):
            studio.upload({"a.bin": b"1"}, base=source["upload"])


def test_only_ids_name_stored_things(studio, temp):
    (temp / "note").write_text("mine")
    for kind, method in (("projects", "GET"), ("projects", "DELETE"), ("pictures", "GET")):
        for key in ("..", "..%2Fnote", "%2E%2E", "note"):
            with pytest.raises(Refused, match=r"^4"):
                studio.call(method, f"/api/{kind}/{key}")
    assert (temp / "note").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs user ids")
def test_projects_are_private_to_their_user(studio, temp, tmp_path, monkeypatch):
    assert {path.stat().st_mode & 0o077 for path in temp.iterdir()} == {0}
    monkeypatch.setattr(guard, "_SOCKET_TABLE", table := tmp_path / "tcp")
    scope = {"client": ("127.0.0.1", 0xBEEF), "server": ("127.0.0.1", 7333)}
    assert not guard.is_another_user(scope)
    for uid, expected in ((os.getuid(), False), (os.getuid() + 1, True)):
        table.write_text(f"heading\n0: 0100007F:BEEF 0100007F:1CA5 01 0:0 0:0 0 {uid} 0 1\n")
        assert guard.is_another_user(scope) == expected
    studio.post("projects", {"summary": {"title": "mine"}, "steps": [{}], "position": 0})
    monkeypatch.setattr(app, "is_another_user", lambda _: True)
    assert studio.get("/api/projects") == b"[]"
    with running_studio(temp, mesh=table) as with_a_file:
        assert json.loads(with_a_file.get("/api/start"))["given"] == {}


@pytest.mark.parametrize(
    ("members", "method", "message"),
    [
        ({"a.bin": bytes(10**6)}, zipfile.ZIP_DEFLATED, "up to 1 MB"),
        ({f"{k}.bin": b"" for k in range(6)}, zipfile.ZIP_STORED, "5 files"),
        ({"../../a.png": b"1"}, zipfile.ZIP_STORED, "not a plain file name"),
        ({"/a.png": b"1"}, zipfile.ZIP_STORED, "not a plain file name"),
        ({"a.bin": b"1"}, zipfile.ZIP_BZIP2, "unpack it yourself"),
    ],
)
def test_an_archive_has_the_limits_of_a_drop(studio, tmp_path, monkeypatch, members, method, message):
    monkeypatch.setattr(uploads, "MAX_FILES", 5)
    upload = studio.upload({"a.zip": zipped(members, method)})["upload"]
    with pytest.raises(Refused, match=message):
        studio.job(f"uploads/{upload}/contents")
    assert not stored(tmp_path)
