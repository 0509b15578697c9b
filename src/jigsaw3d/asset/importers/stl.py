"""STL. Its facet normals are not used: they would show every curved surface as facets.

trimesh reads the binary form. On text it loses a solid that is cut short without a word, and is several times slower.
"""

import io
import re

import numpy as np

from ...arrays import Array
from ...colour import to_linear
from ...errors import Jigsaw3DError
from ...limits import check_faces
from .builder import Builder
from .materials import Material
from .polygons import Indexed, Polygons, merged
from .text import decode, numbers

_HEADER, _FACET = 84, 50
_TITLE, _VERTEX, _END = map(re.compile, (rb"solid(.*)", rb"vertex(.*)", rb"end ?solid.*"))


def read(data: bytes, builder: Builder) -> None:
    # Binary files may start with "solid" too, but text has no zero byte where they keep the count.
    if b"\0" in data[:_HEADER]:
        (solids, colours), names = _binary(data), [builder.path.stem]
    else:
        (solids, names), colours = _text(data, builder.path.stem), None
    if solids:
        positions, corners = merged(np.concatenate(solids))
        objects = np.repeat(np.arange(len(solids)), [len(solid) // 3 for solid in solids])
        polygons = Polygons(positions, corners, np.full(len(objects), 3), colours=colours, objects=objects)
        builder.add_objects(polygons, [Material()], names)


def _binary(data: bytes) -> tuple[list[Array], Indexed | None]:
    count = int.from_bytes(data[80:_HEADER], "little")
    size = _HEADER + count * _FACET
    if len(data) < size:
        raise Jigsaw3DError(
            f"is too short for the {count:,} triangles that it declares: it is cut short, or is neither binary STL "
            "nor UTF-8 text; export it again"
        )
    if len(data) - size >= _FACET and data[size:].strip(b"\0"):
        raise Jigsaw3DError(f"holds more than the {count:,} triangles that it declares; export it again")
    check_faces(count)
    if count == 0:
        return [], None
    from trimesh.exchange.stl import load_stl_binary  # slow to load

    # trimesh guesses the header's encoding, and refuses padding after the last triangle.
    solid = load_stl_binary(io.BytesIO(bytes(80) + data[80:size]))
    return [solid["vertices"]], _colours(data[:80], solid["face_attributes"]["stl"])


def _colours(header: bytes, words: Array) -> Indexed | None:  # (F,) uint16
    """Five bits a channel. Magics marks its header, and differs from VisCAM in channel order and in the flag."""
    words, at = np.unique(words, return_inverse=True)
    colours, flagged = (words[:, None] >> [10, 5, 0] & 31) / 31, words[:, None] >= 0x8000
    if overall := re.search(rb"COLOR=(...)", header, re.DOTALL):
        own = ~flagged & words.any()
        colours = np.where(own, colours[:, ::-1], np.frombuffer(overall[1], np.uint8) / 255)
    elif flagged.any():
        colours = np.where(flagged, colours, 1)
    else:
        return None
    return Indexed(to_linear(colours), np.repeat(at, 3))


def _text(data: bytes, default_name: str) -> tuple[list[Array], list[str]]:
    check_faces(data.count(b"endfacet"))
    if decode(data[:1024]).lstrip()[:5].lower() != "solid":
        raise Jigsaw3DError("is not an STL file; export it again")
    text = data.translate(bytes.maketrans(b"\r", b"\n")).lower()
    solids, names, at = [], [], 0
    while title := _TITLE.search(text, at):
        if not (end := _END.search(text, title.end())):
            raise Jigsaw3DError("does not end with 'endsolid'; the file may be cut short, so get it again")
        vertices = _VERTEX.findall(text, title.end(), end.start())
        values, at = numbers(b"\n".join(vertices)), end.end()
        if not len(values) == 3 * len(vertices) == 9 * text.count(b"endloop", title.end(), end.start()):
            raise Jigsaw3DError("has a facet that is not three vertices of three numbers; export it again")
        if vertices:
            solids.append(values.reshape(-1, 3))
            names.append(decode(data[title.start(1) : title.end()]).strip() or default_name)
    return solids, names
