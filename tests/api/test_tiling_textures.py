"""Tiling textures and trim sheets, restyled in place."""

from dataclasses import replace

import builders as b
import numpy as np
import pytest
import viewer as v
from hypothesis import given, settings
from hypothesis import strategies as st

import jigsaw3d
from jigsaw3d.api.loaded_asset import LoadedAsset
from jigsaw3d.asset.materials import Textures, slot_of
from jigsaw3d.engines.surface.tiles import paint_tile
from jigsaw3d.geometry.analysis import occlusion
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.geometry.uv.tile_surface import tile_surface
from jigsaw3d.geometry.uv.tiles import find_tiles
from jigsaw3d.image.borders import border_step
from jigsaw3d.layout.layout import Layout, Targets
from jigsaw3d.style.analysis import Style
from jigsaw3d.style.picture import Picture

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Y, X = np.mgrid[:256, :256]
MORTAR = ((Y + 16) % 32 < 4) | ((X + 8 + (Y + 16) // 32 * 32) % 64 < 4)
BRICKS = np.where(MORTAR[..., None], [170, 120, 100], [150, 90, 70])


def wall(pixels=BRICKS, repeats=40, **material):
    asset = b.Asset()
    asset.mesh(b.grid(uv=(0, repeats)), asset.textured(pixels, **material))
    return asset


def strips(count, height=0.25):
    """Long beams that each show one whole strip of a trim sheet."""
    beams = [b.grid(at=(0, 1.1 * k, 0)) for k in range(count)]
    uvs = [beam["TEXCOORD_0"] * [1, height] + [0, k * height % 1] for k, beam in enumerate(beams)]
    return b.joined(*(beam | {"TEXCOORD_0": uv} for beam, uv in zip(beams, uvs, strict=True)))


def lightness(document, k=0):
    return v.pixels(document, k=k)[..., :3].mean(axis=2)


def test_bricks_keep_their_uvs_density_and_courses_and_still_tile(picture, tmp_path):
    path = (asset := wall()).save(tmp_path / "wall.glb")
    result = jigsaw3d.stylize(path, picture, size=256)
    out, texels = result.document, result.report.texels
    assert np.array_equal(v.corners(out, "TEXCOORD_0"), v.corners(asset, "TEXCOORD_0"))
    assert (texels.density_before, texels.density_after) == (40 * 256, 40 * 256)
    assert texels.memory_after == pytest.approx(3 * texels.memory_before, abs=2)
    assert max(border_step(v.pixels(out, name), axis) for name in ("baseColor", "normal") for axis in (0, 1)) < 1.2
    assert lightness(out)[MORTAR].mean() - lightness(out)[~MORTAR].mean() > 15
    assert lightness(out)[~MORTAR].std() > 2
    assert v.validator_errors(result.save(tmp_path / "out.glb")) == [set()]
    found = jigsaw3d.inspect(path)
    assert (found.primitives[0].uvs, found.texels.density_before) == ("tiled", 40 * 256)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(0.3, 3), st.sampled_from([1, 0.75, 0.2]))
def test_the_paint_itself_is_periodic_and_has_no_blotch(picture, seed, stroke_size, aspect):
    surface = Surface.of(b.asset_of(b.grid(uv=(0, 3)), scale=[1, aspect, 1]))
    flat = tile_surface(surface, find_tiles(surface, 256, "keep")[0])
    layout = Layout(lambda points: Targets.of(np.full((len(points.face), 3), 0.5), freedom=0.45))
    options = jigsaw3d.Options(seed=seed, stroke_size=stroke_size * aspect**0.5)
    style = replace(Style.of(Picture.open(picture).reference), rectilinearity=0.0 if aspect < 1 else 0.8)
    paint = paint_tile(flat, style, layout, options)

    def at(x, y):
        position = np.float32(np.column_stack([x.ravel() - 0.5, (y.ravel() - 0.5) * aspect, 0 * x.ravel()]))
        return paint(flat.points(np.zeros(x.size), np.ones((x.size, 3)) / 3, 0.004)._replace(position=position)).colour

    along = np.linspace(0, 1, 200)
    for first, last in (
        (at(0 * along, along), at(0 * along + 1, along)),
        (at(along, 0 * along), at(along, 0 * along + 1)),
    ):
        assert np.abs(first - last).mean() < 1e-4
    colours = at(*(np.mgrid[:64, :64] + 0.5) / 64).reshape(2, 32, 2, 32, 3)
    assert colours.mean(axis=(1, 3)).std(axis=(0, 1)).max() < 0.2 * colours.std(axis=(0, 1, 2, 3)).max()


def test_only_what_an_atlas_would_rob_is_a_tile():
    def count(mesh, mode="auto", pixels=np.zeros((1024, 1024, 3)), **texture):  # noqa: B008
        asset = b.Asset()
        asset.mesh(mesh, asset.textured(pixels, **texture))
        return len(find_tiles(Surface.of(asset), 256, mode))

    assert [count(b.grid(uv=(0, 9)), mode) for mode in ("auto", "keep", "new")] == [1, 1, 0]
    assert [count(b.grid(uv=(0, 2)), mode) for mode in ("auto", "keep")] == [0, 1]
    assert count(b.grid(), transform={"scale": [9, 9]}) == count(strips(80)) == 1
    assert count(b.grid(uv=(0, 9)), wrap=33071) == count(strips(8), "keep") == 0
    assert count(strips(2000, height=1 / 64) | {"TEXCOORD_0": strips(2000)["TEXCOORD_0"] * [0.05, 1]}) == 0  # a palette


def test_a_module_that_shows_a_seamless_texture_once_is_a_tile():
    def sides(mesh, pixels=BRICKS, *, beside=None, copies=0):
        asset = b.Asset()
        asset.mesh(mesh, asset.textured(pixels))
        for k in range(copies):
            asset.node(mesh=0, translation=[k + 1, 0, 0])
        if beside:
            asset.mesh(beside)
        return [tile.new_size(2048)[0] for tile in find_tiles(Surface.of(asset), 2048, "auto")]

    assert (sides(b.grid()), sides(b.grid(uv=(0, 2)))) == ([2048], [1024])  # as sharp as an atlas
    assert sides(b.grid(), beside=b.cube(), copies=1) == [1024]
    assert sides(b.grid(), beside=b.cube()) == sides(b.grid(uv=(0, 0.9))) == []
    assert sides(b.grid(), b.RAMP) == sides(b.grid(), np.pad(BRICKS, ((8, 8), (8, 8), (0, 0)))) == []  # pictures
    assert sides(b.cube() | {"TEXCOORD_0": np.tile(b.grid()["TEXCOORD_0"], (6, 1))}) == []  # a crate
    assert sides(b.grid(), b.CORNERS[:1].repeat(32, axis=0)) == []  # a flag


@pytest.mark.parametrize("instanced", [True, False])
def test_blocks_are_modules_only_if_they_stand_face_to_face(instanced):
    def count(at, pixels=BRICKS):
        asset, block = b.Asset(), b.cube() | {"TEXCOORD_0": np.tile(b.grid()["TEXCOORD_0"], (6, 1))}
        asset.mesh(block, asset.textured(pixels))
        if instanced:
            asset.node(mesh=0, translation=at)
        else:
            asset.mesh(block | {"POSITION": block["POSITION"] + at}, 0)
        return len(find_tiles(Surface.of(asset), 2048, "auto"))

    assert [count(at) for at in ([1, 0, 0], [0, -1, 0], [1.2, 0, 0], [0.3, 1, 0], [1, 1, 0])] == [1, 1, 0, 0, 0]
    assert count([0, 1, 0], np.pad(BRICKS, ((8, 8), (8, 8), (0, 0)))) == 0  # stacked crates


def test_toon_shading_gives_a_tile_a_shadow_that_tiles_too(paint):
    asset = wall(transform={"scale": [2, 2]})
    asset.mesh(b.grid(at=(1, 0, 0), uv=None))
    out = paint(asset, shading="toon")
    assert np.array_equal(v.corners(out, "TEXCOORD_0"), v.corners(asset, "TEXCOORD_0"))
    material = out.all("materials")[0]
    slot = material["extensions"]["VRMC_materials_mtoon"]["shadeMultiplyTexture"]
    assert slot | {"index": 0} == slot_of(material, "baseColor") | {"index": 0}
    shade = Textures(out).read(slot).pixels[..., :3]
    assert max(border_step(shade, axis) for axis in (0, 1)) < 1.2
    assert shade[~MORTAR].mean() < min(shade[MORTAR].mean() - 5, lightness(out)[~MORTAR].mean() - 15)


def test_tiles_and_an_atlas_share_a_scene_with_its_pins_and_locks(paint):
    asset, green = wall(), np.full((256, 64, 3), (40, 160, 40))
    asset.mesh(b.grid(at=(1, 0, 0), uv=(0, 60)), asset.textured(green))
    asset.mesh(b.grid(at=(2, 0, 0), uv=None), b.coloured(0.0212, 0.3515, 0.0212))
    asset.mesh(b.grid(at=(3, 0, 0), uv=(0, 40)), 0, name="Locked")
    out = paint(asset, pins={"#28a028": "#2040c0"}, strength=0, lock=["Locked"])
    assert v.pixels(out, k=1).shape[:2] == (256, 64)
    for k in (1, 2):
        assert v.shown(out, k=k)[:, :3].mean(axis=0) == pytest.approx([0x20, 0x40, 0xC0], abs=6)
    assert np.array_equal(v.pixels(out, k=3)[..., :3], BRICKS)
    assert "2 tiling textures restyled in place" in out.notes


def test_other_maps_keep_their_place_and_vertex_colours_still_shade(paint):
    asset, move = b.Asset(), {"scale": [30, 40], "rotation": 0.3}
    material = asset.textured(BRICKS, transform=move)
    material["normalTexture"] = asset.slot(
        np.where(MORTAR[..., None], [170, 128, 245], [128, 128, 255]), transform=move
    )
    material["occlusionTexture"] = asset.slot(b.RAMP, texCoord=1)
    mesh = b.grid()
    asset.mesh(mesh | {"TEXCOORD_1": mesh["TEXCOORD_0"], "COLOR_0": np.outer([1, 1, 0.5, 0.5], [1, 1, 0.5])}, material)
    out = paint(asset, keep_colour=1, strength=0)
    assert np.array_equal(v.shown(out, "occlusion"), v.shown(asset, "occlusion"))
    assert np.abs(v.shown(out, "normal") - v.shown(asset, "normal")).mean() < 1
    before, after = ((v.shown(own)[:, :3] / 255) ** 2.2 * v.inside(own, "COLOR_0") for own in (asset, out))
    assert np.abs(after - before).mean() < 0.005


def test_a_tile_is_open_and_holds_no_shadow_maps():
    surface = Surface.of(wall())
    flat = tile_surface(surface, find_tiles(surface, 256, "keep")[0])
    assert occlusion.ambient_occlusion(flat, flat.points(np.arange(2), np.full((2, 3), 1 / 3), 0)).tolist() == [1, 1]
    assert occlusion._shadow_maps(flat)[1] == []


def test_a_level_takes_its_stroke_size_from_its_tiles(tmp_path):
    loaded = LoadedAsset(wall(repeats=20).save(tmp_path / "wall.glb"), jigsaw3d.Options())
    assert 1 / 20 <= loaded.stroke_scale * 1.001 < 2 / 20
