"""Importing small files, and looking at the result corner by corner."""

import struct
from pathlib import Path

import numpy as np

from jigsaw3d.asset.importers import import_here
from jigsaw3d.asset.materials import Textures, slot_of
from jigsaw3d.asset.scene import at_rest, placements, primitives_of, world_matrices
from jigsaw3d.asset.side_files import SideFiles
from jigsaw3d.image.png import encode_png

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
FAN = [0, 1, 2, 0, 2, 3]
RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]
POINTS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
QUAD = f"mtllib m.mtl\n{POINTS}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl paint\nf 1/1 2/2 3/3 4/4\n"
CODES = {"float": "f", "double": "d", "uchar": "B", "int": "i"}
XYZ, RGB, INDICES = (
    ["float x", "float y", "double z"],
    ["uchar red", "uchar green", "uchar blue"],
    "list uchar int vertex_indices",
)


def png(rows) -> bytes:
    return encode_png(np.array(rows, np.uint8))


CORNERS_PNG = png([[RED, GREEN], [BLUE, WHITE]])


def load(path: Path, content: str | bytes, *, static=False, **rules):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return import_here(path, static=static, side_files=SideFiles(path, **rules))


def corners(document, name="POSITION", primitive=0):
    """An attribute at each corner of each face."""
    json = list(document.primitives())[primitive]
    return document.floats(json["attributes"][name])[document.stored(json["indices"])[:, 0]]


def world_triangles(document):  # (F, 3, 3), wound as a viewer shows them
    found = []
    for placement in placements(document):
        for primitive in primitives_of(document, placement.mesh):
            positions, _, mirrored = at_rest(primitive, placement)
            found.append(positions[primitive.faces[:, [0, 2, 1]] if mirrored else primitive.faces])
    return np.concatenate(found)


def optics(document):
    """The node's name, the world matrix and the settings of each camera and light."""
    found, lights = [], document.json.get("extensions", {}).get("KHR_lights_punctual", {}).get("lights")
    for index, pose in sorted(world_matrices(document).items()):
        node = document.all("nodes")[index]
        if "camera" in node:
            found.append((node["name"], pose, document.all("cameras")[node["camera"]]))
        elif "extensions" in node:
            found.append((node["name"], pose, lights[node["extensions"]["KHR_lights_punctual"]["light"]]))
    return found


def areas(triangles):  # (F, 3) vectors along the normals
    triangles = np.reshape(triangles, (-1, 3, 3))
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def names(document, kind):
    return [item["name"] for item in document.all(kind)]


def pixels(document, slot, material=0):
    return Textures(document).read(slot_of(document.all("materials")[material], slot)).pixels


def colours_shown(document):
    """The base colour texel at each corner of the first primitive."""
    image = pixels(document, "baseColor")
    column, row = np.minimum(corners(document, "TEXCOORD_0") * image.shape[1::-1], 1).astype(int).T
    return image[row, column, :3].tolist()


def ply(encoding="ascii", comment="", **elements):
    """Each element is its properties and its rows."""
    header, body = f"ply\nformat {encoding} 1.0\ncomment {comment}\n", b""
    for name, (properties, rows) in {"vertex": (XYZ, SQUARE), **elements}.items():
        header += f"element {name} {len(rows)}\n" + "".join(f"property {line}\n" for line in properties)
        for row in rows:
            codes, values = "", []
            for words, value in zip(map(str.split, properties), row, strict=True):
                is_list = words[0] == "list"
                codes += CODES[words[1]] + CODES[words[2]] * len(value) if is_list else CODES[words[0]]
                values += [len(value), *value] if is_list else [value]
            packed = struct.pack((">" if "big" in encoding else "<") + codes, *values)
            body += f"{' '.join(map(str, values))}\n".encode() if encoding == "ascii" else packed
    return f"{header}end_header\n".encode() + body
