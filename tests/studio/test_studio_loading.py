"""What the studio makes of a drop, and of an asset."""

import io
import json

import builders as b
import pytest
from PIL import Image
from studio_client import Refused, running_studio, zipped

from jigsaw3d.asset.container import gltf_files
from jigsaw3d.asset.storage import load_document

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl Wood\nf 1/1 2/1 3/1\n"
LOOK = 'format = "jigsaw3d-look"'


def contents(studio, files):
    return studio.job(f"uploads/{studio.upload(files)['upload']}/contents")


@pytest.mark.parametrize(
    ("files", "asset", "styles"),
    [
        (
            {"f/a.glb": "1", "f/Cargo.toml": "[package]", "f/old.toml": LOOK, "art.png": "1"},
            0,
            ["art.png", "f/old.toml"],
        ),
        ({"f/a-painted (1).glb": "1", "f/a-painted.glb": "1", "f/source/a.fbx": "1", "f/b.png": "1"}, 2, []),
        ({"a.obj": OBJ, "a.mtl": "map_Kd C:\\maps\\cart.png", "cart.png": "1", "art.png": "1"}, 0, ["art.png"]),
        ({"cow.obj": OBJ, "cow_2k.png": "1", "Diffuse.png": "1"}, 0, []),
        ({"hut.fbx": b"\x0c\0\0\0planks.png\0", "planks.png": "1"}, 0, []),
        ({"hut.glb": "1", "hut.jpg": "1", "mine.toml": LOOK}, 0, ["mine.toml", "hut.jpg"]),
    ],
)
def test_the_asset_and_the_style_are_told_from_other_files(studio, files, asset, styles):
    found = contents(studio, files)
    assert (found["assets"][0], found["styles"]) == (list(files)[asset], styles)


def test_a_texture_that_follows_its_obj_is_not_the_style(studio):
    cow = studio.upload({"cow.obj": OBJ})
    found = studio.job(f"uploads/{studio.upload({'cow_2k.png': '1', 'art.png': '1'})['upload']}/contents", cow)
    assert (found["textures"], found["styles"]) == (["cow_2k.png"], ["art.png"])


def test_a_zip_opens_as_a_folder(studio, temp, scene):
    members = {"m\\scene.glb": scene.read_bytes(), "__MACOSX/m/._scene.glb": "1", "run.exe": "1", "more.zip": "1"}
    source = studio.upload({"kit.zip": zipped(members)})
    [name] = studio.job(f"uploads/{source['upload']}/contents")["assets"]
    assert studio.job("asset", {"source": source | {"name": name}})["triangles"]
    assert [name, *(path.name for path in temp.rglob("*.*"))] == ["kit/m/scene.glb", "scene.glb"]
    with pytest.raises(Refused, match=r"cut\.zip: is damaged"):
        contents(studio, {"cut.zip": zipped(members)[:99]})


def test_a_gltf_lists_all_that_it_lacks_and_takes_it_in_pieces(studio, scene, picture):
    files = gltf_files(load_document(scene), gltf := scene.with_suffix(".gltf"))
    source = studio.upload({"a.gltf": json.dumps(json.loads(files[gltf]) | {"images": [{"uri": "maps/it's%20a.png"}]})})
    lacking = {"scene.bin": files[scene.with_suffix(".bin")], "it's a.png": picture.read_bytes()}
    for name in list(lacking):
        assert studio.events("asset", {"source": source})[-1]["needs"] == list(lacking)
        source["upload"] = studio.upload({name: lacking.pop(name)}, base=source["upload"])["upload"]
    assert studio.job("asset", {"source": source})["needs"] == []


def test_an_obj_lists_its_library_and_then_its_texture(studio, picture):
    first = source = studio.upload({"m/a.obj": OBJ})
    for name, data in {"a.mtl": "newmtl Wood\nmap_Kd ../maps/w.png", "w.png": picture.read_bytes()}.items():
        assert studio.job("asset", {"source": source})["needs"] == [name]
        source = source | {"upload": studio.upload({f"m/{name}": data}, base=source["upload"])["upload"]}
    opened = studio.job("asset", {"source": source})
    assert (opened["needs"], opened["used"]) == ([], ["m/a.mtl", "m/a.obj", "m/w.png"])
    studio.upload({"m/a.obj": "replaced"}, base=first["upload"])
    assert studio.job("asset", {"source": first, "up": "z"})["needs"] == ["a.mtl"]


def test_a_picture_that_cannot_paint_is_refused_as_it_loads(studio):
    Image.new("RGBA", (8, 8)).save(stream := io.BytesIO(), "PNG")
    with pytest.raises(Refused, match="fully transparent"):
        studio.job("style", studio.upload({"clear.png": stream.getvalue()}))


def test_a_local_asset_follows_its_side_files(temp, tmp_path):
    (mesh := tmp_path / "a.obj").write_text(OBJ)
    with running_studio(temp, mesh=mesh) as studio:
        source, colours = json.loads(studio.get("/api/start"))["given"]["asset"], []
        for library in ("newmtl Wood\nKd 1 0 0", "newmtl Wood\nKd 0 0.0 1"):
            version = studio.job("asset", {"source": source})["version"]
            assert studio.post("asset/version", source)["version"] == version
            mesh.with_suffix(".mtl").write_text(library)
            assert studio.post("asset/version", source)["version"] != version
            colours += studio.job("asset", {"source": source})["colours"]
    assert colours == [["#ff0000", 1], ["#0000ff", 1]]


def test_each_listed_part_selects_itself_alone_and_no_bone_is_listed(studio, tmp_path):
    asset = b.rigged_cylinder()
    asset.mesh(b.cube(), {"name": "Wood"}, name="Wood")
    asset.mesh(b.cube(), {"name": "Wood"}, name="Hat")
    hat, joints = asset.json["scenes"][0]["nodes"].pop(), asset.json["skins"][0]["joints"]
    body = next(node for node in asset.json["nodes"] if "skin" in node)
    bone = asset.json["nodes"][joints[-1]]
    bone.update(name="head", children=[hat])
    body["name"] = "head"
    query = {"asset": {"source": studio.upload({"a.glb": asset.save(tmp_path / "a.glb").read_bytes()})}}
    parts = {part["pattern"]: part["primitives"] for part in studio.job("asset", query["asset"])["parts"]}
    assert parts.items() >= {"object:head": [0], "object:Wood": [1], "Hat": [2], "Wood": [1, 2]}.items()
    assert [pattern for pattern, primitives in parts.items() if primitives == [2]] == ["Hat"]
    matches = studio.job("asset/matches", query | {"patterns": [*parts, "head", "material:w*", "material:Hat"]})
    assert matches["matches"] == parts | {"head": [0, 2], "material:w*": [1, 2], "material:Hat": []}


@pytest.mark.parametrize(("encoding", "expected"), [(None, "start the studio with `--encoding`"), ("cp1251", "стул")])
def test_names_in_a_code_page_are_read_if_it_is_given(tmp_path, encoding, expected):
    text = "o стул\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    with running_studio(tmp_path, encoding=encoding) as studio:
        facts = studio.job("asset", {"source": studio.upload({"a.obj": text.encode("cp1251")})})
    assert expected in json.dumps(facts, ensure_ascii=False)
