"""A document's default scene as Wavefront OBJ, at rest and in world space, with materials as Blender reads them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array, distinct_rows, f32
from ..colour import to_bytes, to_linear, to_srgb
from ..errors import Jigsaw3DError
from ..images import encode_png
from .document import CLAMP, MIRROR, Document, Json
from .materials import SlotName, Textures, metalness, pbr, slot_of, slot_uv, uv_set_holder
from .scene import Placement, Primitive, at_rest, placements, primitives_of

_SLOTS: tuple[SlotName, ...] = ("baseColor", "normal", "metallicRoughness", "emissive")
_KEYWORDS = {1: "p", 2: "l", 3: "f"}
_LEVELS = np.linspace(0, 1, 256)
_EMISSIVE_STRENGTH = "KHR_materials_emissive_strength"


def obj_files(document: Document, path: Path) -> dict[Path, bytes]:
    """The .obj, with its .mtl and textures beside it, named after it."""
    library = _Library(document, path)
    chunks = [f"mtllib {library.path.name}\n"]
    counts = np.zeros(3, int)  # of the v, vt and vn lines so far
    names: set[str] = set()
    meshes: dict[int, list[Primitive]] = {}
    for placement in placements(document):
        if not placement.shown:
            continue
        mesh = document.json["meshes"][placement.mesh]
        if placement.mesh not in meshes:
            meshes[placement.mesh] = [*primitives_of(document, placement.mesh), *_wires(document, placement.mesh)]
        chunks.append(f"o {_unique(placement.node.get('name') or mesh.get('name') or 'object', names)}\n")
        for primitive in meshes[placement.mesh]:
            chunks.append(f"usemtl {library.name(primitive)}\n")
            chunks += _geometry(primitive, placement, counts)
    return {path: "".join(chunks).encode(), library.path: "\n".join(library.lines).encode(), **library.images}


def lost_in_obj(document: Document) -> list[str]:
    """What the document has and `obj_files` cannot write."""
    primitives, materials, nodes = list(document.primitives()), document.all("materials"), document.all("nodes")
    used = document.json.get("extensionsUsed", [])
    extensions = sorted({name for m in materials for name in m.get("extensions", {})} - {_EMISSIVE_STRENGTH})
    found = {
        "the rig": document.all("skins"),
        "animation clips": document.all("animations"),
        "morph targets": any("targets" in primitive for primitive in primitives),
        "the node hierarchy": any(node.get("children") for node in nodes),
        "the other scenes": len(document.all("scenes")) > 1,
        "cameras": document.all("cameras"),
        "lights": "KHR_lights_punctual" in used,
        "material variants": "KHR_materials_variants" in used,
        "extra UV sets": any("TEXCOORD_1" in primitive["attributes"] for primitive in primitives),
        "maps that use other UVs": any(sum(bool(slot_of(m, n)) for n in _SLOTS) > len(_slots(m)) for m in materials),
        "occlusion maps": any("occlusionTexture" in material for material in materials),
        "mirrored texture wrapping": any(MIRROR in (s.get("wrapS"), s.get("wrapT")) for s in document.all("samplers")),
        f"material extensions ({', '.join(extensions)})": extensions,
    }
    return [phrase for phrase, present in found.items() if present]


def _wires(document: Document, mesh: int) -> Iterator[Primitive]:
    """Points and lines, as primitives whose faces have one or two corners."""
    for json in document.json["meshes"][mesh]["primitives"]:
        if (mode := json.get("mode", 4)) < 4 and "POSITION" in json["attributes"]:
            positions = document.floats(json["attributes"]["POSITION"])
            at = document.stored(json["indices"])[:, 0].astype(int) if "indices" in json else np.arange(len(positions))
            if at.min() < 0 or at.max() >= len(positions):
                raise Jigsaw3DError(f"mesh {mesh} has a vertex index out of range")
            loop = np.stack([at, np.roll(at, -1)], axis=1)
            yield Primitive(document, json, mesh, (at[:, None], loop[:-1:2], loop, loop[:-1])[mode], positions, None)


def _geometry(primitive: Primitive, placement: Placement, counts: Array) -> list[str]:
    """A primitive's lines. Adds its vertices, UVs and normals to `counts`."""
    positions, normals, mirrored = at_rest(primitive, placement)
    faces = primitive.faces[:, [0, 2, 1]] if mirrored and primitive.faces.shape[1] == 3 else primitive.faces
    colours = primitive.attribute("COLOR_0")
    if colours is not None and (colours[:, :3] < 1).any():
        positions = np.hstack([positions, to_srgb(colours[:, :3])])
    # Vertices that glTF splits at UV seams are joined again, so that the mesh can be edited as one piece.
    rows, welded = distinct_rows(positions if normals is None else np.hstack([positions, normals]))
    chunks, indices, corner = (
        [_lines("v" + " %.9g" * positions.shape[1], positions[rows])],
        [welded[faces] + counts[0]],
        "%d",
    )
    counts[0] += len(rows)
    if "TEXCOORD_0" in primitive.json["attributes"] and faces.shape[1] == 3:
        uvs = slot_uv(primitive, next(iter(_slots(primitive.material).values()), None))
        chunks.append(_lines("vt %.7g %.7g", uvs * [1, -1] + [0, 1]))
        indices.append(faces + counts[1])
        counts[1] += len(uvs)
        corner = "%d/%d"
    if normals is not None:
        chunks.append(_lines("vn %.5f %.5f %.5f", normals[rows]))
        indices.append(welded[faces] + counts[2])
        counts[2] += len(rows)
        corner += "/%d" if "/" in corner else "//%d"
    chunks.append("s off\n" if normals is None else "s 1\n")
    return [*chunks, _lines(_KEYWORDS[faces.shape[1]] + f" {corner}" * faces.shape[1], np.stack(indices, axis=2) + 1)]


def _lines(form: str, rows: Array) -> str:
    """One formatting call for many rows is several times faster than one for each."""
    blocks = (rows[start : start + 50_000] for start in range(0, len(rows), 50_000))
    return "".join(f"{form}\n" * len(block) % tuple(block.ravel().tolist()) for block in blocks)


def _unique(name: str, taken: set[str]) -> str:
    """A name that is one word, is safe in a file name, and differs from those taken in more than letter case."""
    name = re.sub(r"[^\w.+-]", "_", name)[:100]
    while name.casefold() in taken:
        name += f".{len(taken)}"
    taken.add(name.casefold())
    return name


def _slots(material: Json) -> dict[SlotName, Json]:
    """The texture slots that share the first one's UVs, since OBJ has one set."""

    def placing(slot: Json) -> tuple[int, Json]:
        transform = slot.get("extensions", {}).get("KHR_texture_transform", {})
        return uv_set_holder(slot).get("texCoord", 0), {k: v for k, v in transform.items() if k != "texCoord"}

    slots = {name: slot for name in _SLOTS if (slot := slot_of(material, name))}
    return {name: slot for name, slot in slots.items() if placing(slot) == placing(next(iter(slots.values())))}


class _Library:
    """The .mtl and its images. A map there replaces its value, so each factor is multiplied into the map."""

    def __init__(self, document: Document, obj: Path) -> None:
        self.path = obj.with_suffix(".mtl")
        self.lines: list[str] = []
        self.images: dict[Path, bytes] = {}
        self._textures = Textures(document)
        self._names: dict[int | None, str] = {}
        self._taken: set[str] = set()
        self._files: dict[tuple[object, ...], str] = {}

    def name(self, primitive: Primitive) -> str:
        index = primitive.json.get("material")
        if index not in self._names:
            self._names[index] = _unique(primitive.material.get("name") or "material", self._taken)
            self._add(primitive.material, self._names[index])
        return self._names[index]

    def _mean(self, material: Json, name: SlotName, levels: Array) -> Array:  # (256,) -> (3,)
        """Stands in for a map that OBJ cannot hold. Its factor alone would make the whole surface glow, or metal."""
        texture = self._textures.read(slot_of(material, name))
        return np.ones(3) if texture is None else f32(levels)[texture.pixels[..., :3]].mean(axis=(0, 1), dtype=float)

    def _add(self, material: Json, name: str) -> None:
        *colour, alpha = pbr(material).get("baseColorFactor", [1, 1, 1, 1])
        roughness, metal = pbr(material).get("roughnessFactor", 1), metalness(material)
        strength = material.get("extensions", {}).get(_EMISSIVE_STRENGTH, {}).get("emissiveStrength", 1)
        emission = f32(material.get("emissiveFactor", [0, 0, 0])) * strength
        slots = _slots(material)
        if "emissive" not in slots:
            emission *= self._mean(material, "emissive", to_linear(_LEVELS))
        if "metallicRoughness" not in slots:
            _, roughness, metal = self._mean(material, "metallicRoughness", _LEVELS) * [1, roughness, metal]
        mode, alphas = material.get("alphaMode", "OPAQUE"), _LEVELS * alpha
        if mode != "BLEND":
            alphas = f32((alphas >= material.get("alphaCutoff", 0.5)) | (mode == "OPAQUE"))
        values = {"Kd": colour, "Ks": [0.5] * 3, "Ke": emission, "Ns": [(1 - roughness) ** 2 * 1000], "Ni": [1.5]}
        values |= {"d": [alphas[-1]], "Pr": [roughness], "Pm": [metal], "illum": [2]}
        self.lines.append(f"newmtl {name}")
        self.lines += [" ".join([key, *(f"{value:.6g}" for value in numbers)]) for key, numbers in values.items()]

        def add_map(keyword: str, role: str, slot: SlotName, channels: list[int], levels: Array) -> None:
            """`levels` is (256, 1 or channels): what each stored byte becomes."""
            if (texture := self._textures.read(slots.get(slot))) is None:
                return
            table = to_bytes(np.broadcast_to(levels.reshape(256, -1), (256, len(channels))))
            key = (id(texture.pixels), *channels, table.tobytes())
            if key not in self._files:
                self._files[key] = f"{_unique(self.path.stem, set())}_{name}_{role}.png"
                pixels = [column[texture.pixels[..., k]] for k, column in zip(channels, table.T, strict=True)]
                image = np.stack(pixels, axis=2) if len(pixels) > 1 else pixels[0]
                self.images[self.path.with_name(self._files[key])] = encode_png(image)
            self.lines.append(f"{keyword} {'-clamp on ' * (texture.wrap == (CLAMP, CLAMP))}{self._files[key]}")

        rgb, linear = [0, 1, 2], to_linear(_LEVELS)[:, None]
        add_map("map_Kd", "colour", "baseColor", rgb, to_srgb(linear * colour))
        if alphas.min() < 1:  # Blender reads this image's alpha, and other programs its grey
            add_map("map_d", "alpha", "baseColor", [3, 3, 3, 3], alphas)
        add_map(f"map_Bump -bm {slots.get('normal', {}).get('scale', 1):.6g}", "normal", "normal", rgb, _LEVELS)
        add_map("map_Pr", "roughness", "metallicRoughness", [1], _LEVELS * roughness)
        if metal > 0:
            add_map("map_Pm", "metal", "metallicRoughness", [2], _LEVELS * metal)
        if emission.any():
            add_map("map_Ke", "emission", "emissive", rgb, to_srgb(linear * emission))
        self.lines.append("")
