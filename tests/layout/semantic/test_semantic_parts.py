"""The steps of layout by meaning that need no weights."""

import builders as b
import cottages
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from jigsaw3d.core.colour import to_lab
from jigsaw3d.geometry.sampling import sample
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.layout.semantic.attention import centred, reference_attention
from jigsaw3d.layout.semantic.cells import cell_colouring, cells_of
from jigsaw3d.layout.semantic.contrast import contrasted
from jigsaw3d.layout.semantic.figure import Figure
from jigsaw3d.layout.semantic.palette import Merging, palette_of, relit
from jigsaw3d.layout.semantic.pinhole import Pinhole
from jigsaw3d.layout.semantic.pixels import bilinear
from jigsaw3d.layout.semantic.propagation import Ties, graph_of, propagated
from jigsaw3d.layout.semantic.symmetry import mirrors_of


@pytest.mark.parametrize("seed", range(5))
def test_attention_finds_the_values_whatever_the_order_of_the_keys(seed):
    rng = np.random.default_rng(seed)
    keys, values, order = centred(rng.normal(size=(40, 32))), rng.dirichlet(np.ones(5), 40), rng.permutation(40)
    queries = centred(keys + rng.normal(0, 0.03, keys.shape))
    found = reference_attention(queries, keys, values)
    assert np.allclose(found, values, atol=0.02)
    assert np.allclose(found, reference_attention(queries, keys[order], values[order]), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_unprojecting_undoes_projecting(seed):
    rng = np.random.default_rng(seed)
    camera, points = Pinhole(*rng.uniform(-1, 1, 3), 5, 100, 80, rng.uniform(0, 0.8)), rng.uniform(-0.5, 0.5, (50, 3))
    assert np.allclose(camera.unproject(camera.project(points)), points)


def test_a_mirror_is_found_off_the_centre_of_the_box():
    asset = cottages.cottage()
    asset.mesh(cottages.box((0.7, 0.04, 0.04), (0.85, 0.1, 0.2)))
    mirror = mirrors_of(surface := Surface.of(asset))[0]
    assert mirror.axis == 0
    assert mirror.offset * surface.world_size + surface.world_centre[0] == pytest.approx(0, abs=0.005)


def test_a_vote_on_one_face_spreads_over_its_solid_and_to_copies():
    asset = b.asset_of(cottages.box((2, 1, 1), (0, 0, 0)))
    for x in (-0.6, 0.3):
        asset.mesh(cottages.box((0.2, 0.3, 0.4), (x, 0.6, 0)))
    cells, graph = cells_of(surface := Surface.of(asset)), graph_of(surface)
    votes = np.full((len(cells.area), 2), 1e-9)
    votes[cells.of_face[[0, 12]], [0, 1]] = 1
    shares = propagated(graph, votes, Ties(0.1, 0.03, 0.002, 0, copied_solids=0.01))
    assert np.allclose(shares.sum(axis=1), 1)
    assert np.array_equal(shares.argmax(axis=1)[cells.of_face], surface.piece_of > 0)


def test_instances_share_their_cells():
    asset = b.asset_of(b.cube())
    asset.node(mesh=0, translation=[2, 0, 0])
    cells = cells_of(Surface.of(asset))
    assert len(cells.area) == 6
    assert np.array_equal(cells.of_face[:12], cells.of_face[12:])


def test_a_dense_mesh_has_few_cells_and_smooth_borders():
    cells = cells_of(surface := Surface.of(b.asset_of(b.sphere(60_000))))
    points, tilt = sample(surface, 0.02, np.random.default_rng(0)), np.array([0.3, 0.9, 0.3])
    colours = cell_colouring(surface, np.float32(cells.centre @ tilt > 0)[:, None].repeat(3, axis=1))(points)[:, 0]
    assert len(cells.area) <= 6000
    away = np.abs(points.position @ tilt) > 0.03
    assert np.allclose(colours[away], points.position[away] @ tilt > 0, atol=0.02)


def test_shades_of_one_colour_merge():
    rng, colours = np.random.default_rng(0), to_lab(np.array(list(cottages.COLOURS.values())))
    truth = rng.integers(len(colours), size=3000)
    lab = relit(colours[truth], rng.uniform(-0.15, 0.05, (3000, 1)))
    palette = palette_of(lab, np.ones(3000), Merging(32, 13))
    assert len(palette.colours) == len({*zip(truth, palette.labels(lab), strict=True)}) == len(colours)


def test_neighbours_that_match_one_colour_take_two_tones_of_it():
    colours, logits = np.array([[50.0, 40, 20], [50, -20, -20]]), np.log([[0.9, 0.1]] * 2)
    found = contrasted(logits, colours, np.array([0.8, 0.2]), np.arange(2), np.array([[0, 0.01], [0.5, 0]]))
    assert np.allclose(found[0], colours[0], atol=0.1)
    assert abs(found[1, 0] - 50) > 15
    assert found[1, 1] > 0


@pytest.mark.parametrize("seed", range(3))
def test_bilinear_sampling_is_scipys(seed):
    rng = np.random.default_rng(seed)
    image, places = rng.random((*rng.integers(2, 9, 2), 3)), rng.uniform(-2, 10, (2, 5, 20))
    expected = [ndimage.map_coordinates(image[..., c], places, order=1, mode="nearest") for c in range(3)]
    assert np.allclose(bilinear(image, *places), np.dstack(expected), atol=1e-5)


def test_a_busy_backdrop_outside_the_assets_outline_gives_no_brushwork():
    lab, outline = np.float32(np.random.default_rng(0).normal(50, 20, (60, 80, 3))), np.zeros((60, 80), bool)
    outline[20:40, 20:60], everywhere = True, np.ones_like(outline)
    lab[outline] = 50
    figure = Figure(
        lab, None, everywhere, everywhere, None, None, 1.0, np.ones((50, 70), bool), np.array([10, 5, 50, 35])
    )
    trimmed = figure.within(outline)
    assert trimmed.painterliness == 0
    assert Image.fromarray(trimmed.region).getbbox() == (20, 15, 40, 25)
