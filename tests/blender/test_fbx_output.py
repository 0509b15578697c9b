"""What an FBX file keeps of its source's quads, vertex colours and hidden objects."""

import numpy as np
import pytest

import jigsaw3d
from jigsaw3d.asset.importers.fbx_records import read_records


@pytest.fixture(scope="module")
def stylize(in_blender, blender, picture, tmp_path_factory):
    in_blender("tinted_file", path=(source := tmp_path_factory.mktemp("tinted") / "tinted.fbx"))
    return lambda **more: jigsaw3d.stylize(source, picture, size=256, stroke_size=4, blender=blender, **more)


def hidden_in(path):
    models = read_records(path.read_bytes()).first("Objects").all("Model")
    return [
        model.label() for model in models if model.text(2) == "Mesh" and model.properties().get("Visibility") == [0]
    ]


def test_vertex_colours_that_went_into_the_paint_do_not_tint_it_again(stylize, tmp_path):
    path = (result := stylize()).save(tmp_path / "out.fbx")
    geometries = read_records(path.read_bytes()).first("Objects").all("Geometry")
    layers = [layer for geometry in geometries for layer in geometry.all("LayerElementColor")]
    tint, wind = (layer.first("Colors").array().reshape(-1, 4) for layer in layers)
    assert np.allclose(tint, [1, 1, 1, 0.5], atol=0.01)
    assert np.allclose(wind, [0.35, 0.735, 0.35, 0.5], atol=0.01)
    assert "quads" not in str(result.report.notes)
    assert hidden_in(path) == ["Cube"]


def test_the_report_says_when_quads_are_lost(stylize, tmp_path):
    (result := stylize(voxels=4)).save(tmp_path / "out.fbx")
    assert result.report.notes[-1] == "out.fbx was written from the painted triangles, so the asset's quads are lost."
    assert hidden_in(tmp_path / "out.fbx") == ["Cube"]
