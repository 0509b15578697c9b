import sys
import zipfile

import numpy as np
import pytest
import viewer as v
from imported import (
    BLUE,
    CORNERS_PNG,
    FAN,
    GREEN,
    RED,
    SQUARE,
    WHITE,
    areas,
    colours_shown,
    corners,
    load,
    names,
    optics,
    pixels,
    png,
    world_triangles,
)

from jigsaw3d.asset.container import glb_bytes
from jigsaw3d.asset.importers import import_asset, import_here, isolation
from jigsaw3d.asset.materials import slot_of, slot_uv
from jigsaw3d.asset.scene import placements, primitives_of
from jigsaw3d.errors import Jigsaw3DError

Sdf = pytest.importorskip("pxr.Sdf")

HEADER = "#usda 1.0\n(\nmetersPerUnit = 1\n)\n"
ST = 'texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")'
BOUND = '(prepend apiSchemas = ["MaterialBindingAPI"])'


def prim(head, *lines):
    return "\n".join([f"{head} {{", *lines, "}\n"])


def quad(*lines, name="Quad", meta="", counts=(4,), indices=(0, 1, 2, 3)):
    points = f"point3f[] points = {[tuple(point) for point in SQUARE]}"
    faces = f"int[] faceVertexCounts = {list(counts)}\nint[] faceVertexIndices = {list(indices)}"
    return prim(f'def Mesh "{name}" {meta}', points, faces, *lines)


def shader(name, kind, *lines):
    return prim(f'def Shader "{name}"', f'uniform token info:id = "{kind}"', *lines)


def material(*inputs, name="M", others=""):
    surface = shader("S", "UsdPreviewSurface", "token outputs:surface", *inputs)
    return prim(
        f'def Material "{name}"', f"token outputs:surface.connect = </{name}/S.outputs:surface>", surface, others
    )


def textured(file, *inputs, texture="", others=""):
    image = shader(
        "T", "UsdUVTexture", f"asset inputs:file = @{file}@", "float3 outputs:rgb", "float outputs:g", texture
    )
    look = material("color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>", *inputs, others=image + others)
    return HEADER + quad(ST, "rel material:binding = </M>", meta=BOUND) + look


def test_cameras_and_lights_are_in_metres_candela_and_lux(tmp_path):
    moved = ["double3 xformOp:translate = (0, 0, 200)", 'uniform token[] xformOpOrder = ["xformOp:translate"]']
    prims = [
        prim('def Camera "Eye"', "float focalLength = 10", "float verticalAperture = 20", *moved, quad()),
        prim('def Camera "Plan"', 'token projection = "orthographic"', "float verticalAperture = 4000"),
        prim('def SphereLight "Bulb"', "float intensity = 50", "float radius = 10", "float inputs:exposure = 1"),
        prim('def SphereLight "Spot"', "float inputs:shaping:cone:angle = 30", 'token visibility = "invisible"'),
        prim('def DistantLight "Sun"', "float inputs:intensity = 3", "bool inputs:normalize = 1"),
        prim('def RectLight "Panel"'),
    ]
    document = load(tmp_path / "a.usda", '#usda 1.0\n(\nupAxis = "Z"\n)\n' + "".join(prims))
    found = {own["name"]: own | {"pose": pose} for _, pose, own in optics(document)}
    assert np.allclose(found["Eye"]["pose"][:3], [[1, 0, 0, 0], [0, 0, 1, 2], [0, -1, 0, 0]])
    assert np.allclose(np.ptp(world_triangles(document), axis=(0, 1)), [0.01, 0, 0.01])
    assert (found["Eye"]["perspective"]["yfov"], found["Plan"]["orthographic"]["ymag"]) == pytest.approx((np.pi / 2, 2))
    assert (found["Bulb"]["intensity"], found["Sun"]["intensity"]) == pytest.approx((np.pi, 3))
    assert found["Spot"]["spot"]["outerConeAngle"] == pytest.approx(np.pi / 6)
    [hidden] = document.all("nodes")[document.all("scenes")[1]["nodes"][0]]["children"]
    assert names(document, "nodes")[hidden] == "Spot"
    assert "glTF has no others" in document.notes[0]
    (path := tmp_path / "a.glb").write_bytes(glb_bytes(document))
    assert v.validator_errors(path) == [set()]


def test_units_and_axes_are_on_a_node(tmp_path):
    text = '#usda 1.0\n(\nupAxis = "Z"\n)\n' + prim(
        'def Xform "Shelf"',
        "double3 xformOp:translate = (0, 0, 2)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
        quad(),
    )
    document = load(tmp_path / "a.USDA", text)
    assert names(document, "nodes") == ["a", "Shelf", "Quad"]
    assert corners(document).tolist() == [SQUARE[k] for k in FAN]
    assert np.allclose(world_triangles(document).reshape(-1, 3) * 100, [[x, 2, -y] for x, y, _ in corners(document)])


@pytest.mark.parametrize("rows", [[[1, 2, 0], [0, 1, 0], [0, 3, -1]], [[1, 0, 0], [0, 2, 0], [0, 0, 0]]])
def test_shear_and_flattening_become_nodes_that_gltf_allows(tmp_path, rows):
    matrix = (*((*row, 0) for row in rows), (5, 6, 7, 1))
    text = quad(f"matrix4d xformOp:transform = {matrix}", 'uniform token[] xformOpOrder = ["xformOp:transform"]')
    document = load(tmp_path / "a.usda", HEADER + text)
    assert np.allclose(world_triangles(document).mean(axis=(0, 1)), np.array([0.5, 0.5, 0]) @ rows + [5, 6, 7])
    for node in document.all("nodes"):
        axes = np.reshape(node.get("matrix", np.eye(4)), (4, 4))[:3, :3]
        assert np.allclose(axes @ axes.T, np.eye(3))


@pytest.mark.parametrize(
    ("interpolation", "indices", "expected"),
    [
        ("constant", [1], [1] * 6),
        ("uniform", [2, 0], [2, 2, 2, 0, 0, 0]),
        ("vertex", [0, 1, 2, 1], [0, 1, 2, 0, 2, 1]),
        ("faceVarying", [0, 1, 2, 2, 1, 0], [0, 1, 2, 2, 1, 0]),
    ],
)
def test_display_colours(tmp_path, interpolation, indices, expected):
    colours = (
        f'color3f[] primvars:displayColor = [(0.5, 0, 0), (0, 0.5, 0), (0, 0, 0.5)] (interpolation = "{interpolation}")'
    )
    text = quad(colours, f"int[] primvars:displayColor:indices = {indices}", counts=[3, 3], indices=FAN)
    assert np.array_equal(corners(load(tmp_path / "a.usda", HEADER + text), "COLOR_0"), np.eye(3)[expected] / 2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_from_windows(tmp_path, encoding):
    (tmp_path / "café.png").write_bytes(CORNERS_PNG)
    data = textured("café.png").replace("\n", "\r\n").encode(encoding)
    if encoding == "cp1252":
        with pytest.raises(Jigsaw3DError, match="is not UTF-8, as USD must be; pass --encoding"):
            load(tmp_path / "a.usda", data)
    document = load(tmp_path / "mon étagère.USD", data, encoding="cp1252")
    assert document.notes == []
    assert corners(document).tolist() == [SQUARE[k] for k in FAN]


def test_left_handed_faces_and_holes(tmp_path):
    text = quad(ST, 'uniform token orientation = "leftHanded"', "int[] holeIndices = [0]", counts=[3, 3], indices=FAN)
    document = load(tmp_path / "a.usda", HEADER + text)
    assert corners(document).tolist() == [SQUARE[k] for k in (0, 3, 2)]
    assert corners(document, "TEXCOORD_0").tolist() == [[0, 1], [0, 0], [1, 0]]


def test_subsets_have_their_own_materials(tmp_path):
    subset = prim(
        f'def GeomSubset "Top" {BOUND}',
        'uniform token familyName = "materialBind"',
        'uniform token elementType = "face"',
        "int[] indices = [1]",
        "rel material:binding = </Gold>",
    )
    gold = material("color3f inputs:diffuseColor = (1, 0.5, 0)", "float inputs:metallic = 1", name="Gold")
    document = load(tmp_path / "a.usda", HEADER + quad(subset, counts=[3, 3], indices=FAN) + gold)
    assert names(document, "materials") == ["default", "Gold"]
    assert corners(document, primitive=1).tolist() == [SQUARE[k] for k in (0, 2, 3)]
    expected = {"baseColorFactor": [1, 0.5, 0, 1], "metallicFactor": 1, "roughnessFactor": 0.5}
    assert document.all("materials")[1]["pbrMetallicRoughness"] == expected


def test_a_package_with_layers_and_textures(tmp_path):
    inner = Sdf.Layer.CreateAnonymous()
    inner.ImportFromString(textured("../0/c.png", "float inputs:roughness.connect = </M/T.outputs:g>"))
    inner.Export(str(tmp_path / "inner.usdc"))
    with zipfile.ZipFile(tmp_path / "a.usdz", "w") as package:
        package.writestr("root.usda", "#usda 1.0\n(\nsubLayers = [@./parts/inner.usdc@]\n)\n")
        package.write(tmp_path / "inner.usdc", "parts/inner.usdc")
        package.writestr("0/c.png", CORNERS_PNG)
    document = import_here(tmp_path / "a.usdz", static=False)
    assert colours_shown(document) == [[BLUE, WHITE, GREEN, RED][k] for k in FAN]
    assert pixels(document, "metallicRoughness")[..., 1].tolist() == [[0, 255], [0, 255]]
    assert (document.sources, document.notes) == ([tmp_path / "a.usdz"], [])


def test_texture_transform(tmp_path):
    (tmp_path / "c.png").write_bytes(CORNERS_PNG)
    inputs = "float inputs:rotation = 90", "float2 inputs:scale = (2, 3)", "float2 inputs:translation = (0.5, 0.25)"
    placing = shader("X", "UsdTransform2d", "float2 outputs:result", *inputs)
    document = load(
        tmp_path / "a.usda",
        textured("c.png", texture="float2 inputs:st.connect = </M/X.outputs:result>", others=placing),
    )
    [primitive] = primitives_of(document, 0)
    u, v, _ = primitive.positions.T
    expected = np.stack([0.5 - 3 * v, 1 - (0.25 + 2 * u)], axis=1)
    assert np.allclose(slot_uv(primitive, slot_of(primitive.material, "baseColor")), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "metal", "normal", "glow"),
    [
        ("standard_surface", "metalness", "normal", "emission = 0.25"),
        ("open_pbr_surface", "base_metalness", "geometry_normal", "emission_luminance = 250"),
        ("gltf_pbr", "metallic", "normal", "emissive = 0.25"),
    ],
)
def test_materialx_surfaces(tmp_path, kind, metal, normal, glow):
    (tmp_path / "c.png").write_bytes(CORNERS_PNG)
    file, out = "asset inputs:file = @c.png@", "float3 outputs:out"
    inputs = "color3f inputs:base_color.connect = </M/T.outputs:out>", f"float inputs:{metal} = 0.5"
    inputs += f"float3 inputs:{normal}.connect = </M/N.outputs:out>", f"float inputs:{glow}"
    look = prim(
        'def Material "M"',
        "token outputs:mtlx:surface.connect = </M/S.outputs:out>",
        shader("S", f"ND_{kind}_surfaceshader", "token outputs:out", *inputs),
        shader("T", "ND_tiledimage_color3", file, out, "float2 inputs:uvtiling = (2, 3)"),
        shader("N", "ND_normalmap_float", out, "float3 inputs:in.connect = </M/I.outputs:out>"),
        shader("I", "ND_image_vector3", file, out),
    )
    document = load(tmp_path / "a.usda", HEADER + quad(ST, "rel material:binding = </M>", meta=BOUND) + look)
    [primitive] = primitives_of(document, 0)
    found = primitive.material
    assert (found["pbrMetallicRoughness"]["metallicFactor"], found["emissiveFactor"]) == (0.5, [0.25] * 3)
    assert np.ptp(slot_uv(primitive, slot_of(found, "baseColor")), axis=0).tolist() == [2, 3]
    for slot in ("baseColor", "normal"):
        assert pixels(document, slot)[..., :3].tolist() == [[RED, GREEN], [BLUE, WHITE]]
    assert document.notes == []


def with_map(folder, texel, connection, *settings):
    (folder / "c.png").write_bytes(png([[texel]]))
    return load(folder / "a.usda", textured("c.png", connection, texture="\n".join(settings)))


@pytest.mark.parametrize(
    ("scale", "bias", "expected"),
    [
        ((1, 1, 1, 1), (0, 0, 0, 0), [100, 200, 230]),
        ((2, 2, 2, 1), (-1, -1, -1, 0), [100, 200, 230]),
        ((2, -2, 2, 1), (-1, 1, -1, 0), [100, 55, 230]),
        ((-2, 2, 1, 1), (1, -1, 0, 0), [155, 200, 242.5]),
        ((4, 4, 2, 1), (-2, -2, -1, 0), [100, 200, 178.75]),
    ],
)
def test_normal_scale_and_bias(tmp_path, scale, bias, expected):
    settings = f"float4 inputs:scale = {scale}", f"float4 inputs:bias = {bias}"
    document = with_map(tmp_path, [100, 200, 230], "normal3f inputs:normal.connect = </M/T.outputs:rgb>", *settings)
    assert pixels(document, "normal")[0, 0, :3] == pytest.approx(expected, abs=0.51)


@pytest.mark.parametrize(
    ("space", "texel", "colour", "roughness"),
    [("raw", [128] * 3, 188, 128), ("sRGB", 128, 128, 55), ("auto", [128] * 3, 128, 55), ("auto", 128, 188, 128)],
)
def test_source_colour_space(tmp_path, space, texel, colour, roughness):
    connection = "float inputs:roughness.connect = </M/T.outputs:g>"
    document = with_map(tmp_path, texel, connection, f'token inputs:sourceColorSpace = "{space}"')
    assert (pixels(document, "baseColor")[0, 0, 0], pixels(document, "metallicRoughness")[0, 0, 1]) == (
        colour,
        roughness,
    )


def test_colour_scale_and_bias_are_linear(tmp_path):
    scaled = with_map(tmp_path, WHITE, "", "float4 inputs:scale = (0.5, 1, 1, 1)")
    assert scaled.all("materials")[0]["pbrMetallicRoughness"]["baseColorFactor"] == [0.5, 1, 1, 1]
    biased = with_map(
        tmp_path, RED, "", "float4 inputs:scale = (0.5, 1, 1, 1)", "float4 inputs:bias = (0, 0.216, 0, 0)"
    )
    assert biased.all("materials")[0]["pbrMetallicRoughness"]["baseColorFactor"] == [1, 1, 1, 1]
    assert pixels(biased, "baseColor")[0, 0, :3].tolist() == [188, 128, 0]


def test_a_missing_layer_beside_a_mesh_is_a_note(tmp_path):
    document = load(tmp_path / "a.usda", HEADER + quad() + prim('def "A" (references = @gone.usda@)'))
    assert "refers to gone.usda, which was not found" in document.notes[0]


def test_references_and_instances_share_a_mesh(tmp_path):
    (tmp_path / "part.usda").write_text(HEADER + prim('def Xform "Part"', quad()))
    text = "".join(prim(f'def "{name}" (\ninstanceable = true\nreferences = @part.usda@</Part>\n)') for name in "AB")
    document = load(tmp_path / "a.usda", HEADER + text)
    assert [node["mesh"] for node in document.all("nodes") if "mesh" in node] == [0, 0]
    assert [path.name for path in document.sources] == ["a.usda", "part.usda"]


def test_an_unrelated_layer_is_not_pulled_in(tmp_path):
    (folder := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    (tmp_path / "private.usda").write_text(HEADER + quad())
    with pytest.raises(Jigsaw3DError, match=r"refers to private\.usda, which lies outside .* --allow-folder"):
        load(folder / "a.usda", HEADER + prim(f'def "A" (references = @{tmp_path.as_posix()}/private.usda@</Quad>)'))


def test_point_instancer(tmp_path):
    lines = (
        "point3f[] positions = [(0, 0, 1), (0, 0, 2), (0, 0, 3)]",
        "int[] protoIndices = [0, 0, 0]",
        "int64[] invisibleIds = [1]",
    )
    text = prim(
        'def PointInstancer "I"',
        *lines,
        "rel prototypes = [</I/P/Leaf>]",
        prim('over "P"', prim('def Xform "Leaf"', quad())),
    )
    document = load(tmp_path / "a.usda", HEADER + text)
    assert world_triangles(document)[:, 0, 2].tolist() == [1, 1, 3, 3]
    assert len(document.all("meshes")) == 1


def test_invisible_prims_go_to_a_second_scene_and_proxies_are_left_out(tmp_path):
    hidden = prim('def Xform "H"', 'token visibility = "invisible"', quad()) + quad(
        'uniform token purpose = "proxy"', name="P"
    )
    document = load(tmp_path / "a.usda", HEADER + hidden + quad('uniform token purpose = "render"', name="Shown"))
    assert {own.node["name"]: own.shown for own in placements(document)} == {"Quad": False, "Shown": True}
    assert "guide and proxy prims are left out" in document.notes


@pytest.mark.parametrize(
    ("kind", "size", "volume"),
    [
        ("Cube", [2, 2, 2], 8),
        ("Sphere", [2, 2, 2], 4.19),
        ("Cylinder", [4, 2, 2], 12.57),
        ("Cone", [4, 2, 2], 4.19),
        ("Capsule", [5, 1, 1], 3.67),
        ("Plane", [0, 2, 2], 0),
    ],
)
def test_solids(tmp_path, kind, size, volume):
    triangles = world_triangles(
        load(tmp_path / "a.usda", HEADER + prim(f'def {kind} "S"', 'uniform token axis = "X"', "double height = 4"))
    )
    assert np.allclose(triangles.max(axis=(0, 1)) * 2, size, atol=0.02)
    assert (areas(triangles) * triangles[:, 0]).sum() / 3 == pytest.approx(volume, rel=0.02)


def test_points_and_lines_pass_through(tmp_path):
    points = "point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0)]"
    curves = prim('def BasisCurves "C"', points, 'uniform token type = "linear"', "int[] curveVertexCounts = [3]")
    document = load(tmp_path / "a.usda", HEADER + quad() + curves + prim('def Points "P"', points))
    assert [primitive["mode"] for primitive in document.primitives()] == [4, 1, 0]
    assert corners(document, primitive=1).tolist() == [SQUARE[k] for k in (0, 1, 1, 2)]


def test_a_rig_is_refused_or_posed_at_rest(tmp_path):
    skeleton = prim(
        'def Skeleton "S"',
        'uniform token[] joints = ["J"]',
        "uniform matrix4d[] bindTransforms = [((1,0,0,0), (0,1,0,0), (0,0,1,0), (0,0,0,1))]",
        "uniform matrix4d[] restTransforms = [((1,0,0,0), (0,0,1,0), (0,-1,0,0), (5,0,0,1))]",
    )
    skin = (
        "int[] primvars:skel:jointIndices = [0]",
        "float[] primvars:skel:jointWeights = [1]",
        "rel skel:skeleton = </R/S>",
    )
    mesh = quad(*skin, "normal3f[] primvars:normals = [(0, 0, 1)]", meta='(prepend apiSchemas = ["SkelBindingAPI"])')
    text = HEADER + prim('def SkelRoot "R"', skeleton, mesh)
    with pytest.raises(Jigsaw3DError, match=r"has a rig.*glTF.*--static"):
        load(tmp_path / "a.usda", text)
    document = load(tmp_path / "a.usda", text, static=True)
    assert corners(document).tolist() == [[SQUARE[k][0] + 5, 0, SQUARE[k][1]] for k in FAN]
    assert np.allclose(corners(document, "NORMAL"), [0, -1, 0])
    assert document.notes == ["dropped a rig; the asset is at rest"]


def test_a_frame_rate_of_zero(tmp_path):
    samples = "double3 xformOp:translate.timeSamples = {1: (0, 0, 1), 9: (0, 0, 2)}"
    (tmp_path / "b.usda").write_text(HEADER + quad(samples, 'uniform token[] xformOpOrder = ["xformOp:translate"]'))
    text = "#usda 1.0\n(\nmetersPerUnit = 1\ntimeCodesPerSecond = 0\nsubLayers = [@b.usda@]\n)\n"
    assert (world_triangles(load(tmp_path / "a.usda", text, static=True))[..., 2] == 1).all()


def test_only_samples_that_differ_are_animation(tmp_path):
    def moving(end):
        samples = f"double3 xformOp:translate.timeSamples = {{1: (0, 0, 1), 9: (0, 0, {end})}}"
        return HEADER + quad(samples, 'uniform token[] xformOpOrder = ["xformOp:translate"]')

    assert (world_triangles(load(tmp_path / "a.usda", moving(1)))[..., 2] == 1).all()
    with pytest.raises(Jigsaw3DError, match="has animation"):
        load(tmp_path / "a.usda", moving(2))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.usda", HEADER + quad().replace("int[] f", "?"), "damaged at line 7;"),
        ("a.usd", "v 0 0 0", "not USD"),
        ("a.usdc", "PXR-USDC", "damaged"),
        ("a.usdz", "PK", "not a USDZ"),
        ("a.usda", HEADER, "no triangles"),
        ("a.usda", HEADER + quad(indices=[0, 1, 2, 4]), "out of range"),
        ("a.usda", HEADER + quad(counts=[5]), "do not add up"),
        ("a.usda", HEADER + quad().replace("(1, 1, 0)", "(1, nan, 0)"), "not a finite number"),
    ],
)
def test_bad_input(tmp_path, name, content, cause):
    with pytest.raises(Jigsaw3DError, match=cause):
        load(tmp_path / name, content)


def test_the_library_says_nothing_on_stderr(tmp_path, capfd):
    (tmp_path / "a.usda").write_text(HEADER + prim('def "A" (references = @gone.usda@)'))
    with pytest.raises(Jigsaw3DError, match=r"^refers to gone\.usda"):
        import_asset(tmp_path / "a.usda", static=False)
    assert capfd.readouterr() == ("", "")


def test_a_reader_that_times_out_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "_TIMEOUT_SECONDS", 0)
    with pytest.raises(Jigsaw3DError, match="gave up"):
        import_asset(tmp_path / "a.usda", static=False)


def test_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pxr", None)
    monkeypatch.delitem(sys.modules, "jigsaw3d.asset.importers.usd", raising=False)
    with pytest.raises(Jigsaw3DError, match=r"jigsaw3d\[usd\]"):
        load(tmp_path / "a.usda", HEADER)
