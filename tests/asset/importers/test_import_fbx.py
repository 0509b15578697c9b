import base64
import struct
import zlib

import numpy as np
import pytest
from imported import (
    BLUE,
    CORNERS_PNG,
    GREEN,
    RED,
    WHITE,
    areas,
    colours_shown,
    corners,
    load,
    names,
    optics,
    world_triangles,
)

from jigsaw3d.asset.blender import reading
from jigsaw3d.asset.importers import import_asset
from jigsaw3d.asset.scene import placements
from jigsaw3d.asset.storage import load_document
from jigsaw3d.core.arrays import length
from jigsaw3d.errors import Jigsaw3DError

TEXTURE = "C:\\Users\\someone\\corners.png"


class Id(int):
    """A 64-bit integer."""


def record(name, *values, children=()):
    return name, values, children


def fields(**values):
    return [record(name, value) for name, value in values.items()]


def settings(*rows):
    return record("Properties70", children=[record("P", name, kind, "", "A", *values) for name, kind, *values in rows])


def thing(kind, number, name, subkind="", *children):
    return record(kind, Id(number), (kind, name), subkind, children=children or fields(Version=100))


def scene(
    *extra,
    centimetres=100.0,
    z_up=False,
    content=b"",
    polygon=(0, 1, 2, -4),
    points=(0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0),
    uvs=None,
    texture=TEXTURE,
    translation=(0.0, 0.0, 2.0),
    board=(),
):
    layer = fields(
        MappingInformationType="ByVertice",
        ReferenceInformationType="Direct",
        UV=np.reshape(points, (-1, 3))[:, :2].ravel() * 1.0,
    )
    layer = fields(MappingInformationType="ByPolygonVertex", **uvs) if uvs else layer
    geometry = [
        *fields(Vertices=np.array(points, float), PolygonVertexIndex=np.array(polygon, np.int32)),
        record("LayerElementUV", 0, children=layer),
        record(
            "LayerElementMaterial",
            0,
            children=fields(
                MappingInformationType="AllSame",
                ReferenceInformationType="IndexToDirect",
                Materials=np.zeros(1, np.int32),
            ),
        ),
        record(
            "Layer",
            0,
            children=[
                record("LayerElement", children=fields(Type=f"LayerElement{kind}", TypedIndex=0))
                for kind in ("UV", "Material")
            ],
        ),
    ]
    placed = settings(
        ("Lcl Translation", "Lcl Translation", *translation), ("RotationPivot", "Vector3D", 1.0, 0.0, 0.0)
    )
    objects = [
        thing("Model", 1, "Étagère", "Null", placed),
        thing("Model", 2, "Board", "Mesh", settings(*board)),
        thing("Geometry", 3, "Plank", "Mesh", *geometry),
        thing("Material", 4, "Oak", "", *fields(ShadingModel="phong"), settings(("Maya|metallic", "float", 0.25))),
        thing("Texture", 5, "Grain", "", *fields(FileName=texture, RelativeFilename=texture)),
        thing(
            "Video", 6, "Grain", "Clip", *fields(RelativeFilename=texture, **({"Content": content} if content else {}))
        ),
    ]
    links = [record("C", "OO", Id(a), Id(b)) for a, b in [(1, 0), (2, 1), (3, 2), (4, 2), (6, 5)]]
    axes = [("UpAxis", "int", 2), ("FrontAxis", "int", 1), ("FrontAxisSign", "int", -1)] if z_up else []
    return [
        record("FBXHeaderExtension", children=fields(FBXVersion=7400)),
        record("GlobalSettings", children=[settings(("UnitScaleFactor", "double", centimetres), *axes)]),
        record("Objects", children=[*objects, *extra]),
        record("Connections", children=[*links, record("C", "OP", Id(5), Id(4), "DiffuseColor")]),
    ]


def as_text(records):
    def value(item):
        if isinstance(item, np.ndarray):
            return f"*{len(item)} {{\na: {','.join(map(str, item))}\n}}"
        item = "::".join(item) if isinstance(item, tuple) else item
        item = base64.b64encode(item).decode() if isinstance(item, bytes) else item
        return f'"{item}"' if isinstance(item, str) else str(item)

    return "".join(
        f"{name}: {', '.join(map(value, values))}" + (f" {{\n{as_text(children)}}}\n" if children else "\n")
        for name, values, children in records
    )


def as_binary(records):
    def value(item):
        if isinstance(item, np.ndarray):
            data = zlib.compress(item.tobytes())
            return item.dtype.char.encode() + struct.pack("<III", len(item), 1, len(data)) + data
        item = "\0\1".join(item[::-1]) if isinstance(item, tuple) else item
        if isinstance(item, str | bytes):
            kind, data = (b"S", item.encode()) if isinstance(item, str) else (b"R", item)
            return kind + struct.pack("<I", len(data)) + data
        kind, code = {Id: (b"L", "<q"), int: (b"I", "<i"), float: (b"D", "<d")}[type(item)]
        return kind + struct.pack(code, item)

    def pack(records, at):
        data = b""
        for name, values, children in records:
            own = b"".join(map(value, values))
            start = at + len(data) + 13 + len(name) + len(own)
            inner = pack(children, start) if children else b""
            data += (
                struct.pack("<IIIB", start + len(inner), len(values), len(own), len(name)) + name.encode() + own + inner
            )
        return data + bytes(13)

    return b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400) + pack(records, 27)


@pytest.fixture(params=[as_text, as_binary])
def save(request):
    return request.param


def test_names_hierarchy_and_materials(tmp_path, save):
    document = load(tmp_path / "shelf.FBX", save(scene()))
    assert names(document, "nodes") == ["shelf", "Étagère", "Board"]
    assert [node.get("children") for node in document.all("nodes")] == [[1], [2], None]
    assert names(document, "materials") == ["Oak"]
    assert document.all("materials")[0]["pbrMetallicRoughness"]["metallicFactor"] == 0.25
    assert document.notes == ["texture corners.png was not found; put it beside the asset to have it read"]


def test_units_and_axes_are_on_a_node(tmp_path, save):
    document = load(tmp_path / "a.fbx", save(scene(centimetres=10.0, z_up=True)))
    x, y, _ = corners(document).T
    assert set(x) == set(y) == {0, 1}
    assert np.allclose(world_triangles(document).reshape(-1, 3), np.stack([x, 0 * x + 2, -y], axis=1) / 10)


@pytest.mark.parametrize("embedded", [True, False])
def test_textures(tmp_path, save, embedded):
    if not embedded:
        (tmp_path / "corners.png").write_bytes(CORNERS_PNG)
    document = load(tmp_path / "a.fbx", save(scene(content=CORNERS_PNG if embedded else b"")))
    assert colours_shown(document) == [[[BLUE, WHITE], [RED, GREEN]][y][x] for x, y, _ in corners(document).astype(int)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_from_windows(tmp_path, encoding):
    data = as_text(scene()).replace("\n", "\r\n").encode(encoding)
    document = load(tmp_path / "mon étagère.FBX", data, encoding="cp1252")
    assert names(document, "nodes") == ["mon étagère", "Étagère", "Board"]


def test_a_concave_polygon(tmp_path):
    points = (2, 0, 0, 2, 1, 0, 1, 1, 0, 1, 2, 0, 0, 2, 0, 0, 0, 0)
    found = areas(corners(load(tmp_path / "a.fbx", as_text(scene(points=points, polygon=(0, 1, 2, 3, 4, -6))))))
    assert found[:, 2].sum() == length(found).sum() == 3


SQUARE_UVS = np.array([0.0, 0, 1, 0, 1, 1, 0, 1])


@pytest.mark.parametrize(
    ("polygon", "reference", "lists"),
    [
        ((0, -3, 0, 1, 2, -4), "Direct", {"UV": np.r_[0, 0, 1, 1, SQUARE_UVS]}),
        ((0, -3, 0, 1, 2, -4), "IndexToDirect", {"UV": SQUARE_UVS, "UVIndex": np.int32([0, 2, 0, 1, 2, 3])}),
        ((0, 1, 2, -4, 0, -3), "Direct", {"UV": SQUARE_UVS}),
    ],
)
def test_loose_edges_become_lines_and_the_faces_keep_their_uvs(tmp_path, save, polygon, reference, lists):
    uvs = {"ReferenceInformationType": reference, **lists}
    loose = load(tmp_path / "a.fbx", save(scene(polygon=polygon, uvs=uvs, content=CORNERS_PNG)))
    plain = load(tmp_path / "a.fbx", save(scene(content=CORNERS_PNG)))
    assert all(np.array_equal(corners(loose, name), corners(plain, name)) for name in ("POSITION", "TEXCOORD_0"))
    assert [primitive["mode"] for primitive in loose.all("meshes")[0]["primitives"]] == [4, 1]
    assert (corners(loose, primitive=1).tolist(), loose.notes) == ([[0, 0, 0], [1, 1, 0]], [])


@pytest.mark.parametrize(("kind", "name"), [("Line", "PointsIndex"), ("Mesh", "PolygonVertexIndex")])
def test_an_object_that_is_only_a_line_keeps_it(tmp_path, save, kind, name):
    lists = {"Points" if kind == "Line" else "Vertices": np.arange(6.0), name: np.int32([0, -2])}
    wire = thing("Model", 2**60 + 1, "Wire", kind), thing("Geometry", 2**60 + 2, "Wire", kind, *fields(**lists))
    records = scene(*wire, content=CORNERS_PNG)
    records[-1][2].extend(record("C", "OO", Id(a), Id(b)) for a, b in [(2**60 + 1, 0), (2**60 + 2, 2**60 + 1)])
    document = load(tmp_path / "a.fbx", save(records))
    assert (document.all("nodes")[-1], document.notes) == ({"name": "Wire", "mesh": 1}, [])
    assert corners(document, primitive=1).tolist() == [[0, 1, 2], [3, 4, 5]]


def with_optic(kind, *rows, creator="Maya", target=False):
    """At 3 dm along X, and named as another model is."""
    placed = settings(("Lcl Translation", "Lcl Translation", 3.0, 0.0, 0.0))
    attribute = thing("NodeAttribute", 8, "", kind, settings(*((name, "Number", *values) for name, *values in rows)))
    records = scene(thing("Model", 7, "Board", kind, placed), attribute, centimetres=10.0, content=CORNERS_PNG)
    records[0][2].extend(fields(Creator=creator))
    records[-1][2].extend(record("C", "OO", Id(a), Id(b)) for a, b in [(7, 0), (8, 7)])
    records[-1][2].extend([record("C", "OP", Id(1), Id(7), "LookAtProperty")] * target)
    return records


@pytest.mark.parametrize(("target", "forward"), [(False, [1, 0, 0]), (True, np.array([-3, 0, 2]) / 13**0.5)])
def test_a_camera_keeps_its_lens_and_its_aim(tmp_path, save, target, forward):
    lens = [("ApertureMode", 3), ("GateFit", 3), ("FilmWidth", 2.0), ("FilmHeight", 1.5), ("FocalLength", 12.7)]
    document = load(tmp_path / "a.fbx", save(with_optic("Camera", *lens, ("AspectWidth", 400.0), target=target)))
    [(name, pose, camera)] = optics(document)
    assert (name, document.notes) == ("Board", [])
    assert np.allclose(pose[:3, 1:].T, [[0, 1, 0], np.negative(forward), [0.3, 0, 0]])
    assert camera["perspective"] == pytest.approx({"aspectRatio": 2, "yfov": np.pi / 2, "znear": 1, "zfar": 400})


@pytest.mark.parametrize(("creator", "candela"), [("Maya", 100), ("Blender", 5435.14)])
def test_a_spot_light_points_down(tmp_path, creator, candela):
    rows = [("LightType", 2), ("Intensity", 1e4), ("Color", 1.0, 0.5, 0.0), ("OuterAngle", 90.0), ("InnerAngle", 90.0)]
    [(_, pose, light)] = optics(load(tmp_path / "a.fbx", as_text(with_optic("Light", *rows, creator=creator))))
    assert np.allclose(pose[:3, 2], [0, 1, 0])
    assert (light["color"], light["intensity"]) == ([1, 0.5, 0], pytest.approx(candela))
    assert 0.78 < light["spot"]["innerConeAngle"] < light["spot"]["outerConeAngle"] == pytest.approx(np.pi / 4)


@pytest.mark.parametrize(
    ("kind", "row", "note"),
    [("Light", ("LightType", 3), "glTF has no others"), ("Camera", ("AspectHeight", 0), "valid")],
)
def test_what_gltf_cannot_hold_is_noted(tmp_path, kind, row, note):
    document = load(tmp_path / "a.fbx", as_text(with_optic(kind, row)))
    assert optics(document) == []
    assert note in document.notes[0]


@pytest.mark.parametrize("by_blender", [False, True])
@pytest.mark.parametrize("empty", ["Socket", "Board"])
def test_hidden_objects_keep_their_place_in_a_second_scene(tmp_path, save, by_blender, empty):
    def placed(visibility):
        others = thing("Model", 7, "Peg", "Mesh"), thing("Model", 8, "Spare", "Mesh"), thing("Model", 9, empty, "Null")
        records = scene(*others, board=[("Visibility", "Visibility", visibility)])
        records[0][2].extend(fields(Creator="Blender" if by_blender else "Maya"))
        records[-1][2].extend(record("C", "OO", Id(a), Id(b)) for a, b in [(7, 2), (8, 9), (9, 0), (3, 7), (3, 8)])
        return {own.node["name"]: own for own in placements(load(tmp_path / "a.fbx", save(records)))}

    shown, hidden = placed(1.0), placed(0.0)
    assert {name: own.shown for name, own in hidden.items()} == {"Board": False, "Peg": by_blender, "Spare": True}
    assert all(np.array_equal(own.matrix, hidden[name].matrix) for name, own in shown.items())


def curve(*keys):
    return thing("AnimationCurve", 9, "", "", *fields(KeyValueFloat=np.float32(keys)))


@pytest.mark.parametrize(
    ("extra", "what"),
    [
        (thing("Deformer", 9, "", "Skin"), "a rig"),
        (thing("Deformer", 9, "", "BlendShape"), "blend shapes"),
        (curve(0, 1), "animation"),
    ],
)
def test_motion_is_never_dropped_silently(tmp_path, save, extra, what):
    with pytest.raises(Jigsaw3DError, match=f"has {what}.*glTF.*--static"):
        load(tmp_path / "a.fbx", save(scene(extra)))
    assert f"dropped {what}" in load(tmp_path / "a.fbx", save(scene(extra)), static=True).notes[0]


def test_an_empty_take_is_no_animation(tmp_path, save):
    document = load(
        tmp_path / "a.fbx", save(scene(thing("AnimationStack", 8, "Take 001"), curve(2, 2), content=CORNERS_PNG))
    )
    assert document.notes == []


def test_bad_input(tmp_path, save):
    for content, cause in [
        (save(scene())[:-200], "cut short"),
        (save(scene(polygon=(0, 1, -9))), "cannot be read|no triangles"),
        (save(scene(polygon=(0, -2, 2, -4))), "cannot be read|no triangles"),
        (save(scene(points=(np.nan,) * 12)), "not a finite number|cannot be read"),
        ("v 0 0 0", "not an FBX"),
    ]:
        with pytest.raises(Jigsaw3DError, match=cause) as caught:
            load(tmp_path / "a.fbx", content)
        assert str(tmp_path) not in str(caught.value)


def test_the_child_process_gives_the_same_document(tmp_path):
    here = load(tmp_path / "a.fbx", as_binary(scene(content=CORNERS_PNG)))
    assert import_asset(tmp_path / "a.fbx", static=False) == here


def test_without_blender_a_rig_is_refused_with_the_ways_out(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "find_blender", lambda _: None)
    (path := tmp_path / "a.fbx").write_bytes(as_binary(scene(thing("Deformer", 9, "", "Skin"))))
    with pytest.raises(Jigsaw3DError, match=r"has a rig, .*--blender PATH.*glTF.*--static"):
        load_document(path)
