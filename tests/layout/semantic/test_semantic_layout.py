"""Layout by meaning, on the real weights."""

from types import SimpleNamespace

import builders as b
import cottages
import numpy as np
import pytest
from cottages import CAMERA, COLOURS, cottage
from PIL import Image

import jigsaw3d
from jigsaw3d.api import batch
from jigsaw3d.api.loaded_asset import LoadedAsset
from jigsaw3d.api.look import Look
from jigsaw3d.api.stylize import paint_asset
from jigsaw3d.asset.storage import load_document
from jigsaw3d.core.colour import to_hex, to_lab, to_linear
from jigsaw3d.core.executors import Outcome
from jigsaw3d.core.progress import Stopwatch
from jigsaw3d.core.threads import running
from jigsaw3d.geometry.analysis.parts import parts_of
from jigsaw3d.geometry.sampling import sample
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.geometry.texture_layers import old_colours
from jigsaw3d.layout.semantic.analysis import compared
from jigsaw3d.layout.semantic.dinov2 import Dinov2, load_dinov2
from jigsaw3d.layout.semantic.feature_parts import feature_parts
from jigsaw3d.layout.survey import visibility

PALETTE = to_lab(np.array(list(COLOURS.values())))


@pytest.fixture(scope="module")
def concept(tmp_path_factory):
    """The cottage itself, on a busy sheet with a logo."""
    path = tmp_path_factory.mktemp("concept") / "cottage.png"
    cottages.on_busy_sheet(cottages.picture(cottage(COLOURS))).save(path)
    return path


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A taller and shallower cottage, from another side."""
    path = tmp_path_factory.mktemp("concept") / "other.png"
    cottages.picture(cottage(COLOURS, depth=0.85, height=1.05), CAMERA._replace(azimuth=-0.7)).save(path)
    return path


def painted(loaded, style, **options):
    with running(stopwatch := Stopwatch()):
        return paint_asset(loaded, Look.of(style, **{"semantic": True, "size": 256} | options), stopwatch)


def visible(result):
    """Places in the file's units, their colours in CIELAB, and the number of each one's part."""
    surface = Surface.of(result.document)
    points = sample(surface, 0.01, np.random.default_rng(0))
    points = points.take(visibility(surface, points) > 0.55)
    colours = to_lab(old_colours(surface).at(points)[:, :3])
    return points.position * surface.world_size + surface.world_centre, colours, surface.piece_of[points.face]


def part_colours(result):
    _, colours, part = visible(result)
    return np.array([np.median(colours[part == k], axis=0) for k in range(len(COLOURS))])


def test_a_picture_of_the_asset_colours_every_side_and_gives_its_details(bare, concept):
    places, colours, part = visible(painted(bare, concept))
    spots = np.linalg.norm(np.abs(places) - cottages.SPOT, axis=1)
    right = np.linalg.norm(colours - PALETTE[part], axis=1) < 15
    for k in range(len(COLOURS)):
        assert right[(part == k) & (spots > 0.13) & (places[:, 0] < 0)].mean() > 0.9  # the far side
    for side in (-1, 1):
        assert np.median(colours[(spots < 0.06) & (side * places[:, 0] > 0), 0]) < 25


def test_the_camera_is_found(bare, concept):
    (camera,) = compared(bare.surface, jigsaw3d.Picture.open(concept).reference, load_dinov2(), markings=False).cameras
    assert camera.axes[2] @ CAMERA.axes[2] > np.cos(np.radians(3))


def test_painting_again_reads_no_features(bare, concept, monkeypatch):
    first = part_colours(painted(bare, concept))
    monkeypatch.setattr(Dinov2, "features", None)
    assert np.allclose(part_colours(painted(bare, concept, seed=3, strength=0.5)), first, atol=3)


def test_locks_and_parts_leave_the_rest_as_it_was(bare, concept, picture):
    whole = part_colours(painted(bare, concept))
    colours = part_colours(painted(bare, concept, lock=["Roof"], parts={"Door": picture}))
    assert colours[1, 0] > 95
    assert colours[3, 1] > -10 > whole[3, 1]  # that picture has no green
    assert np.allclose(colours[[0, 2, 4]], whole[[0, 2, 4]], atol=3)


def test_a_saved_look_paints_the_same(bare, concept, tmp_path):
    result = painted(bare, concept)
    result.save(tmp_path / "out.glb", look=tmp_path / "look.toml")
    assert (look := jigsaw3d.load_look(tmp_path / "look.toml")).options.semantic
    assert np.allclose(part_colours(painted(bare, look)), part_colours(result), atol=3)


def test_a_like_thing_gives_roofs_to_roofs_and_walls_to_walls(bare, other):
    hues = np.angle(part_colours(painted(bare, other, crop=(40, 10, 400, 380)))[:2, 1:] @ [1, 1j], deg=True)
    assert np.allclose(hues, np.angle(PALETTE[:2, 1:] @ [1, 1j], deg=True), atol=12)


def test_a_coloured_asset_is_recoloured_by_meaning_and_pins_hold(small_views, concept, tmp_path):
    swapped = dict(zip(COLOURS, np.roll(list(COLOURS.values()), 2, axis=0), strict=True))
    loaded = LoadedAsset(cottage(swapped).save(tmp_path / "old.glb"), jigsaw3d.Options(size=256))
    colours = part_colours(painted(loaded, concept, pins={to_hex(swapped["Door"]): "#ff00ff"}))
    assert np.linalg.norm(colours - PALETTE, axis=1)[[0, 1, 2, 4]].max() < 15
    assert np.linalg.norm(colours[3] - to_lab(np.array([1.0, 0, 1]))) < 10


def test_an_unrelated_picture_gives_the_usual_painting_and_says_so(bare, picture):
    result = painted(bare, picture)
    assert result.maps == painted(bare, picture, semantic=False).maps
    assert any("nothing like the asset" in note for note in result.report.notes)


def test_a_flat_asset_and_a_picture_of_one_pixel_are_painted(small_views, tmp_path):
    Image.new("RGB", (1, 1), (200, 30, 30)).save(tmp_path / "red.png")
    mesh = b.asset_of(b.grid(uv=None)).save(tmp_path / "flat.glb")
    result = jigsaw3d.stylize(mesh, tmp_path / "red.png", semantic=True, size=256)
    assert np.median(visible(result)[1][:, 1]) > 40


def test_with_an_unrelated_picture_a_smooth_figure_gets_parts_from_its_features(small_views, picture):
    ball = b.without(b.sphere(2000), "NORMAL")
    height = ball["POSITION"][:, 1:2]
    ball["POSITION"] = ball["POSITION"] * np.where([1, 0, 1], 0.45 + 0.15 * np.cos(14 * height), 1)
    surface = Surface.of(b.asset_of(ball))
    comparison = compared(surface, jigsaw3d.Picture.open(picture).reference, load_dinov2(), markings=False)
    shares = np.bincount(feature_parts(surface, comparison.asset), surface.areas) / surface.areas.sum()
    assert np.bincount(parts_of(surface), surface.areas).max() > 0.95 * surface.areas.sum()
    assert (shares > 0.1).sum() >= 2


def test_a_close_crop_keeps_all_of_its_subject(bare, tmp_path):
    image = cottages.picture(cottage(COLOURS))
    left, top, right, bottom = Image.fromarray(np.ptp(np.array(image), axis=2) > 30).getbbox()
    image.crop((left + 25, top + 25, right - 10, bottom - 25)).save(tmp_path / "close.png")
    assert np.linalg.norm(part_colours(painted(bare, tmp_path / "close.png")) - PALETTE, axis=1)[[0, 1, 3]].max() < 15


def test_each_piece_of_an_asset_in_several_takes_its_own_colour(small_views, tmp_path):
    def pieces(*materials):
        asset = b.Asset()
        for mesh, x, material in zip((b.cube(0.7), b.sphere(200, 0.4)), (-0.8, 0.8), materials, strict=True):
            asset.mesh(mesh, material, translation=[x, 0, 0])
        return asset

    coloured = pieces(*(b.coloured(*to_linear(np.array(COLOURS[name]))) for name in ("Roof", "Window")))
    cottages.picture(coloured, CAMERA._replace(azimuth=0.4)).save(tmp_path / "pieces.png")
    mesh = pieces(None, None).save(tmp_path / "pieces.glb")
    _, colours, part = visible(jigsaw3d.stylize(mesh, tmp_path / "pieces.png", semantic=True, size=256))
    assert np.allclose([np.median(colours[part == k], axis=0) for k in (0, 1)], PALETTE[[1, 4]], atol=12)


def test_a_batch_matches_each_asset_on_its_own(small_views, concept, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "run_jobs", lambda work, jobs, **_: (Outcome(job, work(job), None) for job in jobs))
    too_thin_to_see = b.joined(*(cottages.box([1e-5] * 3, (x, 0.3 * x, 0)) for x in (0, 1)))
    assets = cottage().save(tmp_path / "cottage.glb"), b.asset_of(too_thin_to_see).save(tmp_path / "specks.glb")
    matched, unmatched = jigsaw3d.stylize_batch(assets, concept, tmp_path / "out", semantic=True, size=256).items
    assert [any("nothing like" in note for note in item.notes) for item in (matched, unmatched)] == [False, True]
    saved = SimpleNamespace(document=load_document(matched.output))
    assert np.linalg.norm(part_colours(saved) - PALETTE, axis=1).max() < 15
