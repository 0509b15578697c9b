"""The tables in a PLY file, whatever they mean."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import Jigsaw3DError
from ...limits import check_faces
from .polygons import ranks
from .text import decode, numbers

_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
_TYPES |= {np.dtype(code).name: code for code in "bBhHiIqQefd"}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CUT_SHORT = "holds less data than its header declares; the file may be cut short, so get it again"


class Column(NamedTuple):
    values: Array  # (rows,), or all the rows' lists end to end
    sizes: Array | None  # (rows,) for lists
    declared: np.dtype[Any]


class _Property(NamedTuple):
    name: str
    code: str  # the format that the values are stored in, as `struct` and NumPy both spell it
    size_code: str | None
    declared: str


def read_elements(data: bytes) -> tuple[dict[str, dict[str, Column]], list[str]]:
    """Each element's columns by name, and the header's comments."""
    end = re.search(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(\r\n|\n|\r)", data[: 2**20])
    lines = [line.strip() for line in decode(data[: end.start() if end else 0]).strip().splitlines()]
    if not end or not lines or lines[0].lower() != "ply":
        raise Jigsaw3DError("is not a PLY file, or its header is cut short; export it again")
    elements, is_text = _declarations(lines)
    check_faces(elements.get("face", (0, []))[0])
    # Once parsed, text is a binary file in which every value is a double.
    body = numbers(data[end.end() :]).tobytes() if is_text else memoryview(data)[end.end() :]
    tables, at = {}, 0
    for name, (count, properties) in elements.items():
        if count and properties:
            tables[name], at = _table(body, at, count, properties)
    return tables, [line[7:].strip() for line in lines if line.startswith("comment")]


def _declarations(lines: list[str]) -> tuple[dict[str, tuple[int, list[_Property]]], bool]:
    elements: dict[str, tuple[int, list[_Property]]] = {}
    properties: list[_Property] = []
    order = ""
    for line in lines:
        match line.lower().split():
            case ["format", encoding, *_] if encoding in _ORDERS:
                order = _ORDERS[encoding]
            case ["element", name, count] if order and count.isdecimal() and len(count) < 19:
                properties = []
                elements[name] = int(count), properties
            case ["property", kind, name] if kind in _TYPES:
                properties.append(_Property(name, _code(order, kind), None, _TYPES[kind]))
            case ["property", "list", size, kind, name] if size in _TYPES and kind in _TYPES:
                properties.append(_Property(name, _code(order, kind), _code(order, size), _TYPES[kind]))
            case ["format" | "element" | "property", *_]:
                raise Jigsaw3DError(f"the header line {line[:60]!r} is not valid PLY; export it again")
    return elements, order == "="


def _code(order: str, kind: str) -> str:
    return "=d" if order == "=" else order + _TYPES[kind]


def _table(body: bytes | memoryview, at: int, count: int, properties: list[_Property]) -> tuple[dict[str, Column], int]:
    """An element's columns, and where the next element starts."""
    if at + count * sum(struct.calcsize(p.size_code or p.code) for p in properties) > len(body):
        raise Jigsaw3DError(_CUT_SHORT)
    # Rows are nearly always as long as the first. Only otherwise must they be walked one by one.
    stride = _walk(body, at, 1, properties)[1] - at
    if at + count * stride <= len(body):
        columns = _columns(body, at + stride * np.arange(count), properties, even=True)
        if columns is not None:
            return columns, at + count * stride
    *rows, end = _walk(body, at, count, properties)
    return _columns(body, np.array(rows), properties, even=False) or {}, end


def _walk(body: bytes | memoryview, at: int, count: int, properties: list[_Property]) -> list[int]:
    """Where each row starts, and where the last ends."""
    steps = [(struct.calcsize(p.code), struct.Struct(p.size_code) if p.size_code else None) for p in properties]
    rows = [at]
    try:
        for _ in range(count):
            for width, size in steps:
                items = size.unpack_from(body, at)[0] if size else 1
                if not 0 <= items <= len(body):
                    raise Jigsaw3DError("has a list whose size is impossible; export it again")
                at += int(items) * width + (size.size if size else 0)
            rows.append(at)
    except struct.error as error:
        raise Jigsaw3DError(_CUT_SHORT) from error
    if at > len(body):
        raise Jigsaw3DError(_CUT_SHORT)
    return rows


def _columns(
    body: bytes | memoryview, at: Array, properties: list[_Property], *, even: bool
) -> dict[str, Column] | None:
    """The rows that start `at` these bytes. None if they were taken to be `even` and are not."""

    def gather(code: str, places: Array) -> Array:
        return np.ndarray(max(len(body) - struct.calcsize(code) + 1, 0), code, body, strides=1)[places]

    columns = {}
    for name, code, size_code, declared in properties:
        width = struct.calcsize(code)
        if size_code is None:
            columns[name], at = Column(gather(code, at), None, np.dtype(declared)), at + width
            continue
        sizes, at = gather(size_code, at).astype(np.int64), at + struct.calcsize(size_code)
        if even and (sizes != sizes[0]).any():
            return None
        columns[name] = Column(gather(code, np.repeat(at, sizes) + ranks(sizes) * width), sizes, np.dtype(declared))
        at = at + sizes * width
    return columns
