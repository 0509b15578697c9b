"""Names in any encoding, the folder rule, and the list of sources."""

import json
import os
import unicodedata

import builders as b
import pytest
import test_import_fbx as fbx
import test_import_usd as usd
from imported import CORNERS_PNG, POINTS, QUAD, RED, load, names, png

from jigsaw3d.asset.container import glb_bytes, gltf_files
from jigsaw3d.asset.names import Names
from jigsaw3d.asset.scene import primitives_of
from jigsaw3d.asset.storage import load_document
from jigsaw3d.errors import Jigsaw3DError


def write(path, data=CORNERS_PNG):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize(
    ("encoding", "first", "second"),
    [
        ("cp1251", "Стол", "Стул"),
        ("cp1252", "café", "cafè"),
        ("cp932", "テクスチャ表", "テクスチャ能"),
        ("gbk", "材质", "贴图"),
    ],
)
@pytest.mark.parametrize("same_in_mtl", [True, False])
def test_code_page_names_stay_distinct(tmp_path, encoding, first, second, same_in_mtl):
    library = f"newmtl {first}\nKd 1 0 0\nnewmtl {second}\nKd 0 0 1\n"
    write(tmp_path / "m.mtl", library.encode(encoding if same_in_mtl else "utf-8"))
    text = f"mtllib m.mtl\n{POINTS}o {first}\nusemtl {first}\nf 1 2 3\no {second}\nusemtl {second}\nf 1 3 4\n"
    told, untold = (load(tmp_path / "a.obj", text.encode(encoding), encoding=own) for own in (encoding, None))
    assert (names(told, "nodes"), told.notes) == ([first, second], [])
    assert [note.count("--encoding") for note in untold.notes] == [1]
    for document in (told, untold):
        assert (found := names(document, "nodes")) == names(document, "materials")
        assert [m["pbrMetallicRoughness"]["baseColorFactor"][0] for m in document.all("materials")] == [1, 0]
        assert [Names(document).matches(found[1], primitives_of(document, k)[0]) for k in (0, 1)] == [False, True]
        assert b"\\udc" not in glb_bytes(document)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *[("cp1252", "café"), ("cp1252", "pièce"), ("cp1250", "dřevo"), ("cp1251", "Куб"), ("cp1254", "ahşap")],
        *[("cp932", "木目"), ("gbk", "桌子"), ("cp949", "나무"), ("big5", "材質"), ("utf-8", "café")],
        *[("cp1251", "я"), ("cp1253", "ξύλο"), ("cp1257", "ąžuolas"), ("cp932", "猫")],
    ],
)
@pytest.mark.parametrize("on_disk", ["NFC", "NFD", "bytes"])
def test_files_are_found(tmp_path, encoding, word, on_disk):
    stem = os.fsdecode(word.encode(encoding)) if on_disk == "bytes" else unicodedata.normalize(on_disk, word)
    write(tmp_path / f"{stem}.mtl", f"newmtl paint\nmap_Kd {word}\\{word}.png".encode(encoding))
    write(tmp_path / stem / f"{stem}.png")
    document = load(tmp_path / "a.obj", QUAD.replace("m.mtl", f"{word}.mtl").encode(encoding))
    assert (document.notes, document.image_bytes(0)) == ([], CORNERS_PNG)


def test_a_name_that_fits_two_files_is_not_guessed(tmp_path):
    write(tmp_path / "m.mtl", b"newmtl paint\nmap_Kd \xe8.png")
    files = {write(tmp_path / "è.png", png([[RED]])), write(tmp_path / "и.png")}
    document = load(tmp_path / "a.obj", QUAD)
    assert (document.all("images"), files < set(document.sources)) == ([], True)
    assert "may be è.png or и.png, as its name is not UTF-8; pass --encoding" in document.notes[0]
    assert load_document(tmp_path / "a.obj", encoding="cp1251").image_bytes(0) == CORNERS_PNG


@pytest.mark.parametrize("encoding", ["nope", "", "utf-16", "base64", "idna"])
def test_an_encoding_must_be_a_code_page(tmp_path, encoding):
    with pytest.raises(Jigsaw3DError, match="is not a code page"):
        load_document(write(tmp_path / "a.obj", QUAD), encoding=encoding)


def test_an_fbx_in_a_code_page(tmp_path):
    write(tmp_path / "дерево.png")
    text = fbx.as_text(fbx.scene(texture="дерево.png")).replace("Étagère", "Стол").replace("Oak", "Материал")
    document = load(tmp_path / "a.fbx", text.encode("cp1251"), encoding="cp1251")
    assert [names(document, kind)[-1] for kind in ("materials", "images")] == ["Материал", "дерево.png"]
    assert "Стол" in names(document, "nodes")


def test_relative_layers_are_followed_unless_confined(tmp_path):
    write(tmp_path / "common/leg.usda", usd.textured("wood.png"))
    write(tmp_path / "common/wood.png")
    path = write(tmp_path / "props/chairs/oak/a.usda", "#usda 1.0\n(\nsubLayers = [@../../../common/leg.usda@]\n)\n")
    assert load_document(path).image_bytes(0) == CORNERS_PNG
    with pytest.raises(Jigsaw3DError, match=r"leg\.usda, which was not found; put it beside the asset$"):
        load_document(path, confined=True, allow_folder=tmp_path)


def test_a_held_back_file_names_the_flag_that_allows_it(tmp_path):
    texture, library = write(tmp_path / "my art/wood.png"), tmp_path / "a/b/c/m.mtl"
    write(library, "newmtl paint\nmap_Kd ../../../my art/wood.png")
    path = library.with_name("a.obj")
    document = load(path, QUAD)
    assert f"pass --allow-folder '{texture.parent}'" in document.notes[0]
    assert (document.all("images"), texture in document.sources) == ([], True)
    assert load_document(path, allow_folder=texture.parent).image_bytes(0) == CORNERS_PNG
    assert "was not found" in load_document(path, confined=True).notes[0]
    library.rename(tmp_path / "m.mtl")
    assert f"pass --allow-folder {tmp_path}" in load(path, QUAD.replace("m.mtl", "../../../m.mtl")).notes[0]
    with pytest.raises(Jigsaw3DError, match="is not a folder"):
        load_document(path, allow_folder=texture)


def test_a_confined_asset_learns_nothing_of_tiles_outside(tmp_path):
    write(tmp_path / "a/b/m.mtl", "newmtl paint\nmap_Kd ../../skin.<UDIM>.png")
    before = load(tmp_path / "a/b/a.obj", QUAD, confined=True)
    write(tmp_path / "skin.1001.png")
    assert load(tmp_path / "a/b/a.obj", QUAD, confined=True) == before
    assert "--allow-folder" in load(tmp_path / "a/b/a.obj", QUAD).notes[0]


def test_a_gltf_with_a_held_back_image_and_an_unused_buffer(tmp_path):
    asset, path = b.Asset(), tmp_path / "a/b/a.gltf"
    asset.mesh(b.grid(), asset.textured(b.RAMP))
    for file, data in gltf_files(asset, path).items():
        write(file, data)
    tree, texture, spare = json.loads(path.read_text()), write(tmp_path / "wood.png"), write(path.with_name("x.bin"))
    tree["images"][0]["uri"] = "../../wood.png"
    tree["buffers"].append({"uri": "x.bin", "byteLength": 1})
    write(path, json.dumps(tree))
    with pytest.raises(Jigsaw3DError, match="pass --allow-folder"):
        load_document(path)
    assert {texture, spare} < set(load_document(path, allow_folder=tmp_path).sources)


def test_sources_hold_every_file_that_is_named(tmp_path):
    files = {write(tmp_path / name) for name in ("a.png", "b.iff", "c.png", "d.1001.png", "d.1042.png")}
    write(tmp_path / "unrelated.png")
    library = "newmtl paint\nmap_Ks a.png\nmap_Ks -s 2 2 b.iff\nnewmtl unused\ndisp c.png\nmap_Kd d.<UDIM>.png"
    named = files | {write(tmp_path / "m.mtl", library), tmp_path / "a.obj"}
    assert set(load(tmp_path / "a.obj", QUAD).sources) == named

    paths = ("a.png", "b.iff", "c.png", "d.<UDIM>.png")
    unused = [fbx.thing("Texture", 20 + k, "T", "", *fbx.fields(FileName=name)) for k, name in enumerate(paths)]
    assert set(load(tmp_path / "a.fbx", fbx.as_binary(fbx.scene(*unused))).sources) == files | {tmp_path / "a.fbx"}

    layers = {write(tmp_path / "m.mtlx", '<input type="filename" value="a.png"/>'), write(tmp_path / "clip.usda")}
    clips = "clips = {\ndictionary default = {\nasset[] assetPaths = [@clip.usda@]\n}\n}"
    assets = "asset[] notes = [@b.iff@, @c.png@, @d.<UDIM>.png@]"
    text = usd.HEADER + usd.quad(assets, meta=f"(\n{clips}\n)") + usd.prim('def "L" (references = @m.mtlx@</M>)')
    assert set(load(tmp_path / "a.usda", text, static=True).sources) == files | layers | {tmp_path / "a.usda"}
