"""A new atlas must fit the user's own polygons, or it cannot go back onto them."""

import json

import numpy as np
import pytest

from jigsaw3d.asset.blender.snapshots import read_snapshot
from jigsaw3d.blender.exchange import VERSION
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.geometry.uv.atlas import plan_pages

SIDE = 9


def torn_corners(folder, seed, *, polygons_known):
    """How many corners of a crumpled grid of quads get two UVs."""
    x, y = np.divmod(np.arange(SIDE**2), SIDE)
    firsts = np.flatnonzero((x < SIDE - 1) & (y < SIDE - 1))
    quads = np.arange(4 * len(firsts)).reshape(-1, 4)
    np.savez(
        folder / "control-0.npz",
        positions=np.float32([x, y, np.random.default_rng(seed).normal(0, 0.8, SIDE**2)]).T,
        vertices=(firsts[:, None] + [0, SIDE, SIDE + 1, 1]).ravel(),
        triangles=quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
        polygons=np.arange(len(quads)).repeat(2),
        slots=np.zeros(2 * len(quads), int),
        uvs=np.zeros(0),
    )
    placement = {"names": ["Grid"], "matrix": np.eye(4).tolist()}
    mesh = {"name": "Grid", "materials": [{"name": "Paint", "maps": {}}], "objects": [placement]}
    (folder / "control.json").write_text(
        json.dumps({"version": VERSION, "name": "control", "metres": 1, "meshes": [mesh]})
    )
    document, [[slot]], *_ = read_snapshot(folder)
    [page] = plan_pages(Surface.of(document if polygons_known else document.copy()), 256, "auto").pages
    uv = np.zeros((quads.size, 2), np.float32)
    uv[slot.corners] = page.uv
    return int((uv[slot.corners] != page.uv).any(axis=2).sum())


@pytest.mark.parametrize("seed", range(3))
def test_no_seam_crosses_a_quad(tmp_path, seed):
    assert torn_corners(tmp_path, seed, polygons_known=False) > 0
    assert torn_corners(tmp_path, seed, polygons_known=True) == 0
