"""Wavefront OBJ, parsed with NumPy. Face order, objects, smoothing groups, points and lines are kept."""

import re
from itertools import groupby
from operator import itemgetter

import numpy as np

from ...core.arrays import Array
from ...core.colour import to_linear
from ...core.limits import check_faces
from ...errors import Jigsaw3DError
from ..encodings import as_utf8, decode
from .builder import Builder
from .materials import Material
from .mtl import CONTINUATION, read_libraries
from .polygons import Indexed, Polygons, ranks, starts
from .text import numbers, words_by_line

_SPACE, _NEWLINE = b" \n"


class _Lines:
    """A file's lines, picked out by keyword without a loop over them."""

    def __init__(self, data: bytes) -> None:
        text = data.replace(b"\r\n", b"\n").translate(bytes.maketrans(b"\r\t\x1a", b"\n  "))
        text = re.sub(rb"\n +", b"\n", b"\n" + text + b"\n")
        text = re.sub(CONTINUATION, b" ", re.sub(rb"\n#.*", b"", text))
        self.text = text + b"\n"
        self._bytes = np.frombuffer(self.text + b"\n" * 8, np.uint8)
        ends = np.flatnonzero(self._bytes[: len(self.text)] == _NEWLINE) + 1
        self._sizes = np.diff(ends, prepend=0)
        self._starts = ends - self._sizes
        self._initials = self._bytes[self._starts]

    def find(self, keyword: str) -> Array:  # (N,) line numbers
        lines = np.flatnonzero(self._initials == ord(keyword[0]))
        for place, letter in enumerate(keyword[1:], 1):
            lines = lines[self._bytes[self._starts[lines] + place] == ord(letter)]
        return lines[self._bytes[self._starts[lines] + len(keyword)] <= _SPACE]

    def words(self, keyword: str) -> dict[int, str]:
        """What follows the keyword, by line number."""
        spans = ((line, self._starts[line], self._sizes[line]) for line in self.find(keyword).tolist())
        return {line: decode(self.text[at + len(keyword) : at + size]).strip() for line, at, size in spans}

    def block(self, lines: Array, keyword_size: int) -> bytes:
        """These lines, less their keywords and comments."""
        chosen = np.zeros(len(self._sizes), bool)
        chosen[lines] = True
        block = self._bytes[: len(self.text)][np.repeat(chosen, self._sizes)]
        block[starts(self._sizes[lines])[:, None] + np.arange(keyword_size)] = _SPACE
        text = block.tobytes() if block.max(initial=0) < 128 else re.sub(rb"\xc2?\xa0", b" ", block.tobytes())
        return re.sub(rb"#(?<!1\.#(?=[A-Z])).*", b"", text)  # 1.#IND is a number


def read(data: bytes, builder: Builder) -> None:
    data = as_utf8(data)
    if b"\0" in data[:1024].rstrip(b"\0"):
        raise Jigsaw3DError("is not OBJ text; export it again")
    check_faces(data.count(b"\nf "))
    lines = _Lines(data.replace(b"\n#MRGB ", b"\nMRGB "))
    places, sizes, indices = _elements(lines)
    if not len(places):
        raise Jigsaw3DError("has no triangles (no line starts with 'f'); check that it is a whole OBJ mesh")
    if len(lines.find("surf")) or len(lines.find("curv")):
        builder.note("free-form curves and surfaces are left out; export them as polygons")

    def indexed(keyword: str, column: int, required: int, width: int) -> Indexed:
        found, written = lines.find(keyword), indices[:, column]
        at = written - 1
        if (written < 0).any():  # counted back from the element's own line
            back = np.repeat(np.searchsorted(found, places), sizes) + written
            at = np.where(written < 0, np.where(back < 0, -2, back), at)
        return Indexed(_table(lines.block(found, len(keyword)), keyword, required, width), at)

    vertices, uvs, normals = indexed("v", 0, 3, 6), indexed("vt", 1, 1, 2), indexed("vn", 2, 3, 3)
    polygons = Polygons(vertices.values[:, :3], vertices.at, sizes)
    # Some exporters write indices for lists that they leave out altogether.
    polygons.uvs = [Indexed(np.where(np.isneginf(uvs.values), 0, uvs.values), uvs.at)] if len(uvs.values) else []
    polygons.normals = normals if len(normals.values) else None
    polygons.colours = _colours(vertices)

    groups, polygons.smoothing = _current_values(lines.words("s"), places, "")
    group_numbers = [-1 if name == "" else 0 if name in ("off", "0") else k + 1 for k, name in enumerate(groups)]
    polygons.smoothing = np.array(group_numbers)[polygons.smoothing]
    names, polygons.objects = _current_values(_object_names(lines, builder.path.stem), places, builder.path.stem)
    used, polygons.materials = _current_values(lines.words("usemtl"), places, "")
    library = read_libraries(list(lines.words("mtllib").values()), set(used) - {""}, builder)
    if polygons.colours is None and not any("colour" in material.maps for material in library.values()):
        polygons.colours = _polypaint(lines, vertices, builder)  # a texture would be a bake of the same paint
    builder.add_objects(polygons, [library.get(name) or Material(name or "default") for name in used], names)


def _table(block: bytes, keyword: str, required: int, width: int) -> Array:  # (N, width), -inf where a line is shorter
    values, counts = numbers(block), words_by_line(block)[1]
    if (counts < required).any() or len(values) != counts.sum():
        raise Jigsaw3DError(f"a '{keyword}' line lacks some of its numbers; the file may be cut short, so get it again")
    table = np.full((len(counts), width), -np.inf)
    for column in range(width):
        table[counts > column, column] = values[starts(counts)[counts > column] + column]
    return table


def _elements(lines: _Lines) -> tuple[Array, Array, Array]:  # (P,) lines, (P,) sizes, (C, 3) indices or 0
    """The faces, then each segment of each line, then each point."""
    found = []
    for keyword in "flp":
        places = lines.find(keyword)
        block = lines.block(places, 1).replace(b"//", b"/0/").replace(b"/ ", b" ").replace(b"/\n", b"\n")
        words, sizes = words_by_line(block)
        check_faces(int(np.maximum(sizes - 2, 0).sum()) if keyword == "f" else 0)  # before the slow part
        slashes = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("/"))
        widths = np.diff(np.searchsorted(slashes, words), append=len(slashes)) + 1
        values = numbers(block.replace(b"/", b" "), np.int64)
        if len(values) != widths.sum() or (widths > 3).any() or (keyword == "f" and (sizes[-1:] < 3).any()):
            raise Jigsaw3DError(f"an '{keyword}' line is incomplete; the file may be cut short, so get it again")
        indices = np.zeros((len(words), 3), np.int64)
        indices[np.arange(3) < widths[:, None]] = values
        if keyword != "f":
            size = 2 if keyword == "l" else 1
            firsts = np.flatnonzero(ranks(sizes) + size <= np.repeat(sizes, sizes))
            places, sizes = np.repeat(places, sizes)[firsts], np.full(len(firsts), size)
            indices = indices[(firsts[:, None] + np.arange(size)).ravel()]
        found.append((places, sizes, indices))
    places, sizes, indices = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return places, sizes, indices


def _colours(vertices: Indexed) -> Indexed | None:
    coloured = ~np.isneginf(vertices.values[:, 5])
    if not coloured.any():
        return None
    colours = np.where(coloured[:, None], vertices.values[:, 3:], 0)
    colours /= 255 if colours.max(initial=0, where=np.isfinite(colours)) > 2 else 1  # some scanners write bytes
    return Indexed(to_linear(colours), np.where(coloured.take(vertices.at, mode="clip"), vertices.at, -1))


def _polypaint(lines: _Lines, vertices: Indexed, builder: Builder) -> Indexed | None:
    """ZBrush's vertex colours: comments that hold MMRRGGBB in hexadecimal for each of the vertices before them."""
    if not (digits := lines.words("MRGB")):
        return None
    colours = np.ones((len(vertices.values), 3))
    ends = np.searchsorted(lines.find("v"), list(digits)).tolist()
    for end, block in groupby(zip(ends, digits.values(), strict=True), itemgetter(0)):
        try:
            rows = np.frombuffer(bytes.fromhex("".join(text for _, text in block)), np.uint8).reshape(-1, 4)
            colours[:end][-len(rows) :] = to_linear(rows[:, 1:] / 255)
        except ValueError:
            builder.note("the ZBrush polypaint does not fit the vertices, and is left out")
            return None
    return Indexed(colours, vertices.at)


def _object_names(lines: _Lines, default: str) -> dict[int, str]:
    """The object name that starts at each `o` or `g` line. A group inside an object is called "object/group"."""
    objects, names, current = lines.words("o"), {}, ""
    for line, name in sorted((objects | lines.words("g")).items()):
        current = name if line in objects else current
        names[line] = "/".join(filter(None, dict.fromkeys([current, name]))) or default
    return names


def _current_values(statements: dict[int, str], places: Array, default: str) -> tuple[list[str], Array]:
    """The distinct values of a statement, and which of them applies at each of these lines."""
    values: dict[str, int] = {}
    chosen = [values.setdefault(value, len(values)) for value in (default, *statements.values())]
    return list(values), np.array(chosen)[np.searchsorted(list(statements), places)]
