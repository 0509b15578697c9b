"""What a material had besides its colour means the same after painting."""

import io
import sys

import builders as b
import numpy as np
import pytest
import viewer as v
from PIL import Image

from jigsaw3d.asset.links import animation_pointers, references_to, texture_slots
from jigsaw3d.asset.storage import load_document
from jigsaw3d.errors import Jigsaw3DError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TURNED = {"offset": [0.3, 0.5], "rotation": 0.6, "scale": [0.4, 0.3]}
TILTS = np.dstack([64 + b.RAMP[..., :2] // 2, np.full((64, 64), 240)])


def undecodable(asset):
    """A slot whose image is KTX2 in name only."""
    image = asset.add("images", {"bufferView": asset.add_view(b"\xabKTX 20\xbb\r\n\x1a\n" + bytes(100))})
    asset.use_extension("KHR_texture_basisu")
    return {"index": asset.add("textures", {"extensions": {"KHR_texture_basisu": {"source": image}}})}


@pytest.mark.parametrize("uv", ["auto", "new"])
def test_every_core_map_is_carried_through_its_own_uv_set_and_transform(paint, grey_picture, uv):
    asset, mesh = b.Asset(), b.cube()
    material = asset.textured(np.dstack([b.RAMP, b.RAMP[..., 1]]), transform=TURNED, alphaMode="BLEND")
    material["pbrMetallicRoughness"] |= {
        "metallicRoughnessTexture": asset.slot(b.RAMP[..., ::-1], transform=TURNED | {"texCoord": 1}),
        "metallicFactor": 0.7,
        "roughnessFactor": 0.5,
        "baseColorFactor": [0.2, 0.4, 0.6, 0.5],
    }
    material["occlusionTexture"] = asset.slot(b.RAMP, texCoord=1, strength=0.6)
    material |= {"emissiveTexture": asset.slot(b.RAMP), "emissiveFactor": [0.004, 0.002, 0]}
    asset.mesh(mesh | {"TEXCOORD_1": mesh["TEXCOORD_0"][:, ::-1]}, material)
    out = paint(asset, grey_picture, uv=uv)
    pbr, old = v.material(out)["pbrMetallicRoughness"], v.shown(asset, "metallicRoughness")
    assert (pbr["metallicFactor"], pbr["baseColorFactor"]) == (0.7, [1, 1, 1, 0.5])
    assert np.abs(v.shown(out, "metallicRoughness")[:, 2] - old[:, 2]).max() < 3
    assert np.abs(v.shown(out, "metallicRoughness")[:, 1] * pbr["roughnessFactor"] - old[:, 1] * 0.5).max() < 3
    assert np.abs(v.shown(out, "occlusion") - (255 + 0.6 * (v.shown(asset, "occlusion") - 255)))[:, 0].mean() < 3
    assert np.abs(v.shown(out, "emissive") - v.shown(asset, "emissive")).max() < 3
    assert np.abs(v.shown(out) - v.shown(asset))[:, 3].max() < 3
    assert v.validator_errors(out.sources[0]) == [set()]


@pytest.mark.parametrize("uv", ["auto", "new"])
@pytest.mark.parametrize("tangent", [None, [0, 1, 0, -1]])
def test_a_normal_map_points_the_same_way_in_the_world(paint, grey_picture, uv, tangent):
    asset, mesh = b.Asset(), b.cylinder(32)
    mesh |= {"TANGENT": np.tile(tangent, (len(mesh["POSITION"]), 1))} if tangent else {}
    asset.mesh(mesh, {"normalTexture": asset.slot(TILTS, 33071, scale=0.8)}, scale=[-1, 2, 1])
    out = paint(asset, grey_picture, uv=uv)
    assert np.percentile(v.degrees_between(v.shading_normals(asset), v.shading_normals(out)), 99) < 3


@pytest.mark.parametrize("uv", ["auto", "new"])
def test_tangents_follow_their_definition(paint, uv):
    mesh = b.cube()
    mesh["TEXCOORD_0"][:4] = mesh["TEXCOORD_0"][[1, 0, 3, 2]]
    out = paint(b.asset_of(mesh), uv=uv)
    tangents, normals, (right, up) = v.corners(out, "TANGENT"), v.corners(out, "NORMAL"), v.uv_directions(out)
    assert np.allclose(np.linalg.norm(tangents[..., :3], axis=2), 1, atol=1e-5)
    assert v.degrees_between(tangents[..., :3], right[:, None]).max() < 10
    assert v.degrees_between(np.cross(normals, tangents[..., :3]) * tangents[..., 3:], up[:, None]).max() < 10


def test_clear_coat_normals_and_anisotropy_keep_their_frame(paint, grey_picture):
    asset = b.Asset()
    coat = {"clearcoatFactor": 1, "clearcoatNormalTexture": asset.slot(TILTS)}
    asset.mesh(b.cube(), {"normalTexture": asset.slot(TILTS[::-1]), "extensions": {"KHR_materials_clearcoat": coat}})
    asset.mesh(b.cube(0.5), {"extensions": {"KHR_materials_anisotropy": {"anisotropyStrength": 1}}})
    out = paint(asset, grey_picture, uv="new")
    for name in ("clearcoatNormal", "normal"):
        assert v.degrees_between(v.shading_normals(asset, name), v.shading_normals(out, name)).max() < 2
    assert v.degrees_between(v.corners(out, "TANGENT", 1)[..., :3], v.uv_directions(asset, 1)[0][:, None]).max() < 1


def test_other_variants_look_as_they_did(paint):
    asset = b.Asset()
    primitive = asset.mesh(b.grid(uv=(0, 3)), asset.textured(b.CORNERS, name="day"))
    night = asset.add("materials", asset.textured(b.RAMP, name="night", normalTexture=asset.slot(TILTS)))
    mappings = [{"material": 0, "variants": [0]}, {"material": night, "variants": [1]}]
    primitive["extensions"] = {"KHR_materials_variants": {"mappings": mappings}}
    asset.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "day"}, {"name": "night"}]}}
    asset.use_extension("KHR_materials_variants")
    out = paint(asset)
    assert v.primitive(out)["extensions"] == primitive["extensions"]
    v.primitive(out)["material"] = primitive["material"] = night
    assert np.array_equal(v.shown(out), v.shown(asset))
    assert v.degrees_between(v.shading_normals(out), v.shading_normals(asset)).max() < 0.1


@pytest.mark.parametrize(("diffuse", "specular", "metal"), [(0.5, 0.04, 0), (0.0, 0.9, 1)])
@pytest.mark.parametrize("textured", [False, True])
def test_specular_glossiness_is_converted(paint, grey_picture, diffuse, specular, metal, textured):
    asset = b.Asset()
    old = {"diffuseFactor": [diffuse] * 3 + [1], "specularFactor": [specular] * 3, "glossinessFactor": 0.7}
    old |= {"diffuseTexture": asset.slot(np.full((4, 4, 3), 255))} if textured else {}
    asset.mesh(b.grid(), {"extensions": {"KHR_materials_pbrSpecularGlossiness": old}})
    out = paint(asset, grey_picture)
    pbr, maps = v.material(out)["pbrMetallicRoughness"], v.shown(out, "metallicRoughness").mean(axis=0) / 255
    assert "extensionsUsed" not in out.json
    assert (maps[1], maps[2] * pbr.get("metallicFactor", 1)) == pytest.approx((0.3, metal), abs=0.02)


def test_vertex_colours_turn_white_and_keep_their_alpha_and_a_new_material_is_not_metal(paint):
    out = paint(b.asset_of(b.grid() | {"COLOR_0": np.tile([0.9, 0.1, 0.1, 0.25], (4, 1))}))
    assert (v.corners(out, "COLOR_0") == [1, 1, 1, 0.25]).all()
    assert v.material(out)["pbrMetallicRoughness"]["metallicFactor"] == 0


def test_lines_that_share_a_material_with_triangles_keep_the_old_one(paint):
    asset = b.asset_of(b.grid(), b.coloured(1, 0, 0, name="red"))
    asset.mesh(b.grid(uv=None), 0)["mode"] = 1
    out = paint(asset)
    assert v.material(out, 1) == asset.json["materials"][0]
    assert v.material(out)["name"].startswith("red")
    assert "baseColorTexture" in v.material(out)["pbrMetallicRoughness"]


def test_painting_again_leaves_no_unreferenced_data(paint):
    asset = b.Asset()
    asset.mesh(b.grid(uv=(0, 3)), asset.textured(b.RAMP, transform=TURNED, normalTexture=asset.slot(TILTS)))
    once = paint(asset)
    twice = paint(once.sources[0])
    assert "extensionsUsed" not in once.json
    for kind in ("textures", "images", "samplers", "accessors", "bufferViews"):
        assert {holder[key] for holder, key in references_to(twice.json, kind)} == set(range(len(once.all(kind))))


def test_an_unknown_extension_keeps_what_it_points_at(paint):
    asset = b.Asset()
    asset.mesh(b.grid(uv=(0, 3)), asset.textured(b.RAMP))
    asset.json["extensions"] = {"VENDOR_thumbnail": {"image": 0}}
    asset.use_extension("VENDOR_thumbnail")
    out = paint(asset)
    assert (out.json["extensions"], out.image_bytes(0)) == (asset.json["extensions"], asset.image_bytes(0))


def test_loading_and_saving_changes_nothing(tmp_path):
    asset = b.rigged_cylinder()
    asset.mesh(b.cube(), asset.textured(b.RAMP, transform=TURNED, extras={"empty": []}), name="größe")
    asset.mesh(b.grid(), {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": asset.slot(TILTS)}}})
    loaded = load_document(asset.save(tmp_path / "a.glb"))
    assert b.glb_bytes(loaded) == (tmp_path / "a.glb").read_bytes()


def test_a_phone_jpeg_with_extra_frames_is_still_a_jpeg():
    asset, stream, image = b.Asset(), io.BytesIO(), Image.fromarray(b.RAMP)
    image.save(stream, "MPO", save_all=True, append_images=[image])
    asset.add_texture(stream.getvalue(), "photo")
    assert (asset.json["images"][0]["mimeType"], asset.image_bytes(0)) == ("image/jpeg", stream.getvalue())


@pytest.mark.parametrize("decoder", [True, False])
def test_maps_that_cannot_be_decoded_stay_and_the_report_says_so(paint, monkeypatch, decoder):
    if not decoder:
        monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    asset = b.Asset()
    pbr = {"pbrMetallicRoughness": {"baseColorTexture": undecodable(asset)}}
    asset.mesh(b.grid(uv=(0, 3)), pbr | {"name": "bark", "normalTexture": undecodable(asset)})
    asset.mesh(b.grid(at=(2, 0, 0)), pbr | {"name": "leaf", "alphaMode": "MASK"})
    out = paint(asset)
    for name, k, uv_set in (("normal", 0, 1), ("baseColor", 1, 0)):
        assert "KHR_texture_basisu" in out.json["textures"][v.slot(out, name, k)["index"]]["extensions"]
        assert v.slot(out, name, k).get("texCoord", 0) == uv_set
    assert any("'bark'" in line and "shape alone" in line for line in out.notes)
    assert any("'mesh1'" in line and "unpainted" in line for line in out.notes)


@pytest.mark.parametrize("glossy", [False, True])
def test_an_asset_that_is_all_undecodable_cut_outs_is_refused(refusal, glossy):
    asset = b.Asset()
    material = {"pbrMetallicRoughness": {"baseColorTexture": undecodable(asset)}}
    if glossy:
        material = {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": undecodable(asset)}}}
    asset.mesh(b.grid(), material | {"alphaMode": "MASK"})
    assert "cut-out" in refusal(asset)


def with_moving_maps():
    asset = b.Asset()
    asset.mesh(b.grid(), asset.textured(b.RAMP, transform=TURNED, name="belt"))
    asset.mesh(b.grid(at=(2, 0, 0), uv=(0, 3)), {"normalTexture": asset.slot(TILTS, transform=TURNED)})
    sampler = {"input": asset.data([0, 1], "SCALAR"), "output": asset.data([[0, 0], [1, 0]], "VEC2")}
    for place in ("0/pbrMetallicRoughness/baseColorTexture", "1/normalTexture"):
        pointer = {"pointer": f"/materials/{place}/extensions/KHR_texture_transform/offset"}
        target = {"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}}
        asset.add("animations", {"samplers": [sampler], "channels": [{"sampler": 0, "target": target}]})
    asset.use_extension("KHR_animation_pointer")
    return asset


def test_a_colour_map_that_a_clip_moves_is_restyled_in_place(paint):
    out = paint(asset := with_moving_maps())
    assert not np.array_equal(v.shown(out), v.shown(asset))
    assert np.array_equal(v.corners(out, "TEXCOORD_0"), v.corners(asset, "TEXCOORD_0"))
    [(name, slot)] = texture_slots(out.all("materials")[0])  # any other map would stand still
    assert (name, slot["extensions"]) == ("baseColorTexture", v.slot(asset, "baseColor")["extensions"])
    assert animation_pointers(out) == animation_pointers(asset)
    assert np.array_equal(v.shown(out, "normal", 1), v.shown(asset, "normal", 1))
    assert not any("unpainted" in line for line in out.notes)
    assert v.validator_errors(out.sources[0]) == [set()]


def test_where_it_cannot_be_it_stays_as_it_is(paint):
    out = paint(asset := with_moving_maps(), uv="new")
    assert np.array_equal(v.shown(out), v.shown(asset))
    assert any("'mesh0'" in line and "animation" in line for line in out.notes)
    with pytest.raises(Jigsaw3DError, match="all of it is locked"):
        paint(asset, uv="new", lock=["mesh1"])


def colour_clip(asset, keys, interpolation="LINEAR"):
    """Drives the colour and the roughness of material 0."""
    times, paths = asset.data([0, 1], "SCALAR"), ("baseColorFactor", "roughnessFactor")
    samplers = [
        {"input": times, "output": asset.data(keys, "VEC4"), "interpolation": interpolation},
        {"input": times, "output": asset.data([1, 0.5], "SCALAR")},
    ]
    pointers = [{"KHR_animation_pointer": {"pointer": f"/materials/0/pbrMetallicRoughness/{p}"}} for p in paths]
    channels = [{"sampler": k, "target": {"path": "pointer", "extensions": p}} for k, p in enumerate(pointers)]
    asset.add("animations", {"samplers": samplers, "channels": channels})
    asset.use_extension("KHR_animation_pointer")


def driven(document):
    """The keys of each (material, property)."""
    clip, keys = document.json["animations"][0], {}
    for channel in clip["channels"]:
        steps = channel["target"]["extensions"]["KHR_animation_pointer"]["pointer"].split("/")
        keys[int(steps[2]), steps[-1]] = document.floats(clip["samplers"][channel["sampler"]]["output"]).tolist()
    return keys


@pytest.mark.parametrize("interpolation", ["LINEAR", "CUBICSPLINE"])
def test_a_clip_fades_the_paint_but_does_not_tint_it(paint, interpolation):
    keys, white = [[0.5, 0, 0, 1], [0, 0.5, 0, 0.25]], [[1, 1, 1, 1], [1, 1, 1, 0.25]]
    if interpolation == "CUBICSPLINE":
        keys = [row for key in keys for row in ([2, 2, 2, -1], key, [2, 2, 2, -1])]
        white = [row for key in white for row in ([0, 0, 0, -1], key, [0, 0, 0, -1])]
    asset = b.asset_of(b.grid(), b.coloured(0.5, 0, 0, alphaMode="BLEND"))
    colour_clip(asset, keys, interpolation)
    out = paint(asset)
    assert driven(out) == {(0, "baseColorFactor"): white, (0, "roughnessFactor"): [[1], [0.5]]}
    assert any("only its alpha" in line for line in out.notes)


def test_clips_drive_a_cloned_material_too_and_a_locked_one_as_before(paint):
    asset = b.asset_of(b.grid(), b.coloured(0.5, 0, 0), name="locked")
    asset.mesh(b.grid(at=(2, 0, 0)), 0)
    colour_clip(asset, [[0.5, 0, 0, 1], [0, 0.5, 0, 0.25]])
    out = paint(asset, lock=["locked"])
    assert [primitive["material"] for primitive in out.primitives()] == [0, 1]
    clone = {(1, "baseColorFactor"): [[1, 1, 1, 1], [1, 1, 1, 0.25]], (1, "roughnessFactor"): [[1], [0.5]]}
    assert driven(out) == driven(asset) | clone


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("pbrMetallicRoughness/roughnessFactor", "metallicRoughness"),
        ("normalTexture/scale", "normal"),
        ("occlusionTexture/strength", "occlusion"),
    ],
)
def test_an_animated_factor_is_not_also_baked_in(paint, path, name):
    asset = b.Asset()
    pbr = {"roughnessFactor": 0.5, "metallicRoughnessTexture": asset.slot(b.RAMP)}
    maps = {"normalTexture": asset.slot(TILTS, scale=0.5), "occlusionTexture": asset.slot(b.RAMP, strength=0.5)}
    asset.mesh(b.grid(uv=(0, 3)), {"pbrMetallicRoughness": pbr, **maps})
    sampler = {"input": asset.data([0, 1], "SCALAR"), "output": asset.data([0.5, 1], "SCALAR")}
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": f"/materials/0/{path}"}}}
    asset.add("animations", {"samplers": [sampler], "channels": [{"sampler": 0, "target": target}]})
    asset.use_extension("KHR_animation_pointer")
    out, (holder, factor) = paint(asset), path.split("/")
    assert np.array_equal(v.shown(out, name), v.shown(asset, name))
    assert (v.material(out)[holder][factor], driven(out)) == (0.5, driven(asset))
    assert v.validator_errors(out.sources[0]) == [set()]
