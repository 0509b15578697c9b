"""Assets in map coordinates stay within a millimetre of where they were."""

import numpy as np
import pytest
import test_import_fbx as fbx
from imported import INDICES, load, names, ply, world_triangles

from jigsaw3d.asset.exporters.obj import obj_files

SHAPE = np.array([[0.1234, 0.5678, 0], [3.9876, 0.4321, 0.25], [0.7654, 2.3456, 1]])
OFFSET = np.array([512345.678, 5412345.678, 310.5])
FAR = SHAPE + OFFSET


def rows(keyword, points):
    return "".join(f"{keyword} {x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in points)


def usda(points, *lines):
    faces = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]"
    body = "\n".join([faces, f"point3d[] points = {list(map(tuple, points.tolist()))}", *lines])
    return f'def Mesh "M" {{\n{body}\n}}'


def moved_fbx(step):
    board = [(step, step if " " in step else "Vector3D", *OFFSET.tolist())]
    return fbx.as_binary(fbx.scene(points=SHAPE.ravel(), polygon=(0, 1, -3), translation=(0.0,) * 3, board=board))


USD_HEADER = "#usda 1.0\n(\nmetersPerUnit = 1\n)\n"
MOVED = f"double3 xformOp:translate = {tuple(OFFSET.tolist())}", 'uniform token[] xformOpOrder = ["xformOp:translate"]'
DOUBLES = {"vertex": (["double x", "double y", "double z"], FAR.tolist()), "face": ([INDICES], [[[0, 1, 2]]])}
FILES = {
    "a.obj": rows("v", FAR) + "f 1 2 3",
    "text.ply": ply(**DOUBLES),
    "binary.ply": ply("binary_little_endian", **DOUBLES),
    "a.stl": f"solid\nfacet\nouter loop\n{rows('vertex', FAR)}endloop\nendfacet\nendsolid",
    "points.fbx": fbx.as_binary(fbx.scene(points=FAR.ravel(), polygon=(0, 1, -3), translation=(0.0,) * 3)),
    "node.fbx": fbx.as_text(fbx.scene(points=SHAPE.ravel(), polygon=(0, 1, -3), translation=OFFSET.tolist())),
    **{f"{step}.fbx": moved_fbx(step) for step in ("Lcl Translation", "GeometricTranslation", "RotationOffset")},
    "points.usda": USD_HEADER + usda(FAR),
    "node.usda": USD_HEADER + usda(SHAPE, *MOVED),
}


@pytest.mark.parametrize("name", FILES)
def test_every_importer_and_obj_output(tmp_path, name):
    if name.endswith("usda"):
        pytest.importorskip("pxr")
    document = load(tmp_path / name, FILES[name])
    assert np.abs(world_triangles(document) - FAR).max() < 1e-4
    again = load(tmp_path / "out.obj", obj_files(document, tmp_path / "out.obj")[tmp_path / "out.obj"])
    assert np.abs(world_triangles(again) - FAR).max() < 1e-4
    if name.endswith("fbx"):
        assert names(document, "nodes")[1:] + names(document, "meshes") == ["Étagère", "Board", "Plank"]


@pytest.mark.parametrize("seed", range(5))
def test_objects_far_apart_each_keep_their_shape(tmp_path, seed):
    places = np.random.default_rng(seed).uniform(-1, 1, (5, 1, 3)) * 10.0 ** np.arange(0, 10, 2)[:, None, None]
    triangles = (SHAPE + places).round(4)
    text = "".join(f"o part{k}\n{rows('v', points)}f -3 -2 -1\n" for k, points in enumerate(triangles))
    document = load(tmp_path / "a.obj", text)
    assert np.abs(world_triangles(document) - triangles).max() < 1e-3
    assert len(document.all("nodes")) == 5


def test_the_children_of_a_recentred_mesh_stay_in_place(tmp_path):
    pytest.importorskip("pxr")
    document = load(tmp_path / "a.usda", USD_HEADER + usda(FAR, usda(SHAPE)))
    assert np.abs(world_triangles(document) - [FAR, SHAPE]).max() < 1e-4


def test_an_ordinary_asset_gets_no_offset(tmp_path):
    document = load(tmp_path / "a.obj", rows("v", SHAPE + 100) + "f 1 2 3")
    assert document.all("nodes") == [{"name": "a", "mesh": 0}]
