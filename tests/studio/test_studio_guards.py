"""What the studio refuses."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from studio_client import JSON, Refused

from jigsaw3d.asset.container import gltf_files
from jigsaw3d.asset.storage import load_document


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
        for method, path in (("GET", "/api/start"), ("POST", "/api/uploads")):
            with pytest.raises(Refused, match="403"):
                studio.call(method, path, headers=headers)
    assert studio.call("POST", "/api/uploads", headers={"origin": studio.address, "sec-fetch-site": "same-origin"})
    with studio.opened("GET", "/", headers={"host": f"localhost:{studio.port}"}) as page:
        assert b"<title>jigsaw3d studio" in page.read()
        assert "default-src 'self'" in page.headers["content-security-policy"]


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
        studio.call("POST", "/api/picture", [b" " * 2**20, b"{}"], JSON)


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
            studio.events(*job)[-1] for job in [("asset", {"source": source}), ("look", source | {"name": "a.toml"})]
        ]

    for folder in (temp, *temp.iterdir()):
        (folder / "textures").mkdir()
        shutil.copy(picture, folder / "textures/private.png")
    for name in (str(temp / "textures/private.png"), *("../" * k + "textures/private.png" for k in range(7))):
        for outcome in opened(name):
            assert "needs" in outcome["error"]
            assert "jigsaw3d-studio" not in outcome["error"]
    assert all("result" in outcome for outcome in opened("maps/own.png", **{"maps/own.png": picture.read_bytes()}))


def test_the_page_cannot_name_a_local_file_or_an_engine(studio, scene, picture):
    recipe = studio.recipe(scene, picture)
    sample = json.loads(studio.get("/api/start"))["sample"]["style"]
    for source in (sample, recipe["asset"]["source"]):
        with pytest.raises(Refused, match=r"no longer holds|was not uploaded"):
            studio.job("picture", source | {"name": str(picture)})
    with pytest.raises(Refused, match="400 engine"):
        studio.job("paint/draft", recipe | {"settings": recipe["settings"] | {"engine": "jigsaw"}})


def test_old_uploads_are_removed_but_not_the_one_in_use(studio, temp, scene):
    asset = {"source": studio.upload({"scene.glb": scene.read_bytes()})}
    for k in range(12):
        studio.upload({f"{k}.png": b"1"})
        assert studio.job("asset", asset)["triangles"]
    assert {path.stem for path in stored(temp)} == {"scene", *map(str, range(5, 12))}
