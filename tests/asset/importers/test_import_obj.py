import unicodedata

import numpy as np
import pytest
from imported import (
    BLUE,
    CORNERS_PNG,
    FAN,
    GREEN,
    POINTS,
    QUAD,
    RED,
    SQUARE,
    WHITE,
    areas,
    colours_shown,
    corners,
    load,
    names,
    pixels,
    png,
)

from jigsaw3d.asset.document import CLAMP
from jigsaw3d.asset.materials import slot_uv
from jigsaw3d.asset.scene import primitives_of
from jigsaw3d.core import limits
from jigsaw3d.errors import Jigsaw3DError


def with_material(folder, lines, obj=QUAD, header=""):
    (folder / "m.mtl").write_text(f"{header}newmtl paint\n{lines}\n", "utf-8")
    (folder / "corners.png").write_bytes(CORNERS_PNG)
    return load(folder / "a.obj", obj)


def test_a_texture_keeps_its_corners(tmp_path):
    document = with_material(tmp_path, "Kd 0 0 0\nmap_Kd corners.png")
    assert corners(document).tolist() == [SQUARE[k] for k in FAN]
    assert colours_shown(document) == [[BLUE, WHITE, GREEN, RED][k] for k in FAN]
    pbr = document.all("materials")[0]["pbrMetallicRoughness"]
    assert (pbr["baseColorFactor"], pbr["metallicFactor"]) == ([1, 1, 1, 1], 0)
    assert [path.name for path in document.sources] == ["a.obj", "m.mtl", "corners.png"]
    assert document.notes == []


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b" ", b"\t"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.decode().encode("utf-16-be"),
        lambda data: data.decode().encode("cp1252"),
        lambda data: unicodedata.normalize("NFD", data.decode()).encode(),
        lambda data: data.replace(b"\n", b" \n\n  "),
        lambda data: data.rstrip(),
        lambda data: b"# caf\xe9 in C:\\models\\\n" + data,
        lambda data: data.replace(b"2/2 ", b"2/2 \\\n").replace(b"map_Kd ", b"map_Kd \\\n"),
        lambda data: data.replace(b"1/1 2/2 3/3 4/4", b"-4/-4 -3/-3/ -2/-2 -1/-1 # one face") + b"v 9 9 9\n",
        lambda data: data.replace(b"v 1 1 0", b"v +1. 1e0 -0 1.0 # weighted").replace(b"vt 0 0", b"vt 0"),
    ],
)
def test_files_as_people_save_them(tmp_path, resave):
    (tmp_path / "Textures").mkdir()
    (tmp_path / "Textures" / "bois doré.PNG").write_bytes(CORNERS_PNG)
    (tmp_path / "M.MTL").write_bytes(resave("newmtl paint\nmap_Kd textures\\bois doré.png\n".encode()))
    document = load(tmp_path / "ma chaise.OBJ", resave(QUAD.encode()))
    assert corners(document).tolist() == [SQUARE[k] for k in FAN]
    assert colours_shown(document) == [[BLUE, WHITE, GREEN, RED][k] for k in FAN]


def test_objects_materials_and_order_are_kept(tmp_path):
    faces = "o Tête\nusemtl b\nf 1 2 3 4\nusemtl a\nf 1 2 3\nusemtl b\nf 3 3 1\n"
    faces += "g lid\nf 4 1 2\no empty\no Foot #2\nf 1 2 4\n"
    document = load(tmp_path / "a.obj", POINTS + faces)
    assert names(document, "nodes") == names(document, "meshes") == ["Tête", "Tête/lid", "Foot #2"]
    assert [names(document, "materials")[p["material"]] for p in document.primitives()] == ["b", "a", "b", "b"]
    assert corners(document).tolist() == [SQUARE[k] for k in [*FAN, 2, 2, 0]]


def test_corners_may_mix_their_forms(tmp_path):
    document = load(tmp_path / "a.obj", POINTS + "vt .25 .25\nvn 0 2 0\nf 1//1 2//1 3//1\nf 1/1 3/1 4/1\n")
    assert corners(document, "NORMAL").tolist() == [[0, 1, 0]] * 3 + [[0, 0, 1]] * 3
    assert corners(document, "TEXCOORD_0")[3:].tolist() == [[0.25, 0.75]] * 3


@pytest.mark.parametrize("top", [1, 255])
def test_vertex_colours_become_linear(tmp_path, top):
    document = load(tmp_path / "a.obj", f"v 0 0 0 {top} {top / 2} 0\nv 1 0 0 0 0 {top}\nv 0 1 0\nf 1 2 3\n")
    assert np.allclose(corners(document, "COLOR_0"), [[1, 0.214, 0], [0, 0, 1], [1, 1, 1]], atol=1e-3)


@pytest.mark.parametrize("spelling", ["nan", "-nan(ind)", "-1.#IND00", "1.#QNAN0", "inf"])
def test_values_that_are_not_numbers_spoil_only_their_own_corner_or_face(tmp_path, spelling):
    text = "v 0 0 0 255 0 0\nv 1 0 0 ? ? ?\nv 0 1 0 0 0 255\nv ? 0 0\nvt ? ?\nf 1/1 2/1 3/1\nf 1/1 2/1 4/1\n"
    document = load(tmp_path / "a.obj", text.replace("?", spelling))
    assert corners(document, "COLOR_0").tolist() == [[1, 0, 0], [1, 1, 1], [0, 0, 1]]
    assert corners(document, "TEXCOORD_0").tolist() == [[0, 1]] * 3
    assert "are left out (1)" in document.notes[-1]


@pytest.mark.parametrize(
    "spelling", ["-0,5", "-5,0E-01", "-5.0D-01", "\u22120.5", "-.5f", "-0.5,", "-0.5\xa0", "-.5+e2"]
)
def test_spellings_of_numbers(tmp_path, spelling):
    document = with_material(tmp_path, f"Kd 1 {spelling[1:]} 0", QUAD.replace("v 0 0 0", f"v 0 {spelling} 0"))
    assert corners(document)[0].tolist() == [0, -0.5, 0]
    assert document.all("materials")[0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 0.5, 0, 1]


def test_a_polygon_keeps_a_corner_that_is_degenerate_only_in_projection(tmp_path):
    points = [(-1, 0, 1), (1, 0, 1), (1, 0, -1), (-1, 0, -1), (0, 1, -1)]
    document = load(tmp_path / "a.obj", "".join("v {} {} {}\n".format(*p) for p in points) + "f 1// 2// 3// 4// 5//")
    assert len(corners(document)) == 9
    assert set(map(tuple, corners(document).tolist())) == set(points)


@pytest.mark.parametrize("seed", range(20))
def test_any_polygon_becomes_triangles_with_its_outline(tmp_path, seed):
    points = np.random.default_rng(seed).permutation(np.indices((4, 4, 2)).reshape(3, -1).T)[: 5 + seed % 9]
    face = " ".join(str(k + 1) for k in range(len(points)))
    found = corners(load(tmp_path / "a.obj", "".join("v {} {} {}\n".format(*p) for p in points) + f"f {face}"))
    assert len(found) == 3 * (len(points) - 2)
    assert np.allclose(areas(found).sum(axis=0), np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0) / 2)


def test_points_and_lines_pass_through(tmp_path):
    document = load(tmp_path / "a.obj", POINTS + "f 1 2 3\nl 1 3 4\np 2 4\n")
    assert [primitive["mode"] for primitive in document.primitives()] == [4, 1, 0]
    assert corners(document, primitive=1).tolist() == [SQUARE[k] for k in (0, 2, 2, 3)]
    assert corners(document, primitive=2).tolist() == [SQUARE[1], SQUARE[3]]


def test_material_values(tmp_path):
    [material] = with_material(tmp_path, "Kd .1 .2 .3\nTr .25\nNs 250\nPm .5\nKe 4 2 0\nPc 1").all("materials")
    expected = {"baseColorFactor": [0.1, 0.2, 0.3, 0.75], "metallicFactor": 0.5, "roughnessFactor": 0.5}
    assert material["pbrMetallicRoughness"] == expected
    assert (material["alphaMode"], material["emissiveFactor"]) == ("BLEND", [1, 0.5, 0])
    assert material["extensions"]["KHR_materials_emissive_strength"] == {"emissiveStrength": 4}
    assert material["extensions"]["KHR_materials_clearcoat"]["clearcoatFactor"] == 1


@pytest.mark.parametrize(("header", "metal"), [("# Blender MTL File\n", 1), ("", 0)])
def test_only_blender_means_metal_by_reflection(tmp_path, header, metal):
    [material] = with_material(tmp_path, "Ka 1 1 1\nillum 3", header=header).all("materials")
    assert material["pbrMetallicRoughness"]["metallicFactor"] == metal


def test_single_value_maps_are_packed(tmp_path):
    for name, rows in {"cut": [[0, 255], [255, 0]], "rough": [[60]], "metal": [[200, 200]]}.items():
        (tmp_path / f"{name}.png").write_bytes(png(rows))
    document = with_material(tmp_path, "map_Kd corners.png\nmap_d cut.png\nmap_Pr rough.png\nmap_Pm metal.png")
    assert pixels(document, "baseColor").tolist() == [[[*RED, 0], [*GREEN, 255]], [[*BLUE, 255], [*WHITE, 0]]]
    assert pixels(document, "metallicRoughness")[..., 1:3].tolist() == [[[60, 200]] * 2]
    assert document.all("materials")[0]["alphaMode"] == "MASK"


def test_a_height_map_becomes_normals(tmp_path):
    (tmp_path / "normal.png").write_bytes(png([[[128, 128, 255]]]))
    (tmp_path / "height.png").write_bytes(png(np.pad(np.full((20, 20), 255), 90)))
    assert with_material(tmp_path, "map_Bump -bm 0.5 normal.png").all("materials")[0]["normalTexture"]["scale"] == 0.5
    normals = pixels(with_material(tmp_path, "bump height.png"), "normal")[..., :2] / 127.5 - 1
    lean = 0.5 / np.hypot(1, 0.5)  # the plateau is one texel high
    flat, left, top = normals[100, 100], normals[100, 90], normals[90, 100]
    assert np.r_[flat, left, top] == pytest.approx([0, 0, -lean, 0, 0, lean], abs=0.01)


def test_zbrush_polypaint_colours_the_vertices_before_it(tmp_path):
    text = f"{POINTS}#MRGB ffff0000ff00ff00\r\n#MRGB ff0000ffffbcbcbc\n{POINTS}#MRGB ff000000\nf 1 2 3\nf 4 7 8\n"
    expected = [*np.eye(3), [0.5] * 3, [1] * 3, [0] * 3]
    assert np.allclose(corners(load(tmp_path / "a.obj", text), "COLOR_0"), expected, atol=0.01)
    assert "polypaint does not fit" in load(tmp_path / "a.obj", text.replace("ffbc", "ffzz")).notes[0]


@pytest.mark.parametrize(
    "line", ["-s 2 3 1 -o .5 .25 -clamp on corners.png", "-s 2 3 corners.png -o 0,5 0,25 -clamp on"]
)
def test_map_options(tmp_path, line):
    document = with_material(tmp_path, f"map_Kd {line}")
    [primitive] = primitives_of(document, 0)
    uvs = slot_uv(primitive, primitive.material["pbrMetallicRoughness"]["baseColorTexture"])
    assert np.allclose(uvs * [1, -1] + [0, 1], primitive.positions[:, :2] * [2, 3] + [0.5, 0.25])
    assert document.all("samplers")[0]["wrapT"] == CLAMP


def test_a_texture_is_left_off_faces_without_uvs(tmp_path):
    document = with_material(tmp_path, "map_Kd corners.png", QUAD + "o bare\nf 1 2 3\n")
    assert ["baseColorTexture" in m["pbrMetallicRoughness"] for m in document.all("materials")] == [True, False]


def test_missing_side_files_are_notes(tmp_path):
    assert "m.mtl was not found" in load(tmp_path / "a.obj", QUAD).notes[0]
    assert "gone.png was not found" in with_material(tmp_path, "map_Kd gone.png").notes[0]
    (tmp_path / "text.png").write_text("no image")
    assert "not a readable image" in with_material(tmp_path, "map_Kd text.png").notes[0]


def test_one_statement_may_name_several_material_files(tmp_path):
    (tmp_path / "with space.mtl").write_text("newmtl paint\nKd 0 1 0")
    for statement in ("with space.mtl", "gone.mtl with\\ space.mtl"):
        [material] = load(tmp_path / "a.obj", QUAD.replace("m.mtl", statement)).all("materials")
        assert material["pbrMetallicRoughness"]["baseColorFactor"] == [0, 1, 0, 1]


def test_an_unrelated_image_is_not_pulled_in(tmp_path):
    (folder := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    (tmp_path / "private.png").write_bytes(CORNERS_PNG)
    assert with_material(folder, f"map_Kd {tmp_path / 'private.png'}").all("images") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "^the file is empty"),
        ("<html>Not found</html>", "no triangles"),
        (POINTS + "l 1 2", "no triangles"),
        (POINTS + "f 1 2 5", "vertex index out of range"),
        (POINTS + "f 0 1 2", "vertex index out of range"),
        (POINTS + "f -5 1 2", "vertex index out of range"),
        (POINTS + "f 1 2 99999999999999999999999", "vertex index out of range"),
        (POINTS + "vt 0 0\nf 1/1 2/1 3/2", "UV index out of range"),
        (POINTS + "v 0 1e99 0\nf 1 2 5", "not a finite number"),
        (POINTS + "v 1,234.5 1 0\nf 1 2 5", "'1,234.5 1 0' where numbers should be"),
        (POINTS + "f 1 2 3\nf 1 2", "cut short"),
        (POINTS + "f 1 2 3\nv 1 2", "cut short"),
        ("f 1 2 3", "vertex index out of range"),
        (CORNERS_PNG, "not OBJ text"),
    ],
)
def test_bad_input(tmp_path, content, cause):
    with pytest.raises(Jigsaw3DError, match=cause):
        load(tmp_path / "a.obj", content)


def test_the_face_limit_counts_triangles(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FACES", 3)
    with pytest.raises(Jigsaw3DError, match="has 4 triangles, over the limit"):
        load(tmp_path / "a.obj", POINTS + "f 1 2 3 4\n" * 2)
