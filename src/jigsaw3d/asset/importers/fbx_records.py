"""The tree of records in a binary or text FBX file, for what assimp-py does not expose or cannot read."""

import base64
import re
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...errors import Jigsaw3DError
from ..encodings import decode
from .text import numbers

_MAGIC = b"Kaydara FBX Binary"
_SCALARS = {"Y": "<h", "C": "<?", "B": "<B", "I": "<i", "F": "<f", "D": "<d", "L": "<q"}
_ARRAYS = {"f": "<f4", "d": "<f8", "l": "<i8", "i": "<i4", "b": "u1", "c": "u1"}
_TOKEN = re.compile(
    rb';.*|"(?P<text>[^"]*)"|\*\d+\s*\{\s*(?:a:)?(?P<array>[^}]*)\}|(?P<brace>[{}])|(?P<word>[^\s,:{}";]+)(?P<colon>:?)'
)


@dataclass(frozen=True)
class _Packed:
    """An array, left as it is in the file until it is needed."""

    data: bytes | memoryview
    dtype: str | None = None  # None for text
    count: int = 0
    deflated: bool = False


@dataclass(eq=False)
class Record:
    name: str
    values: list[Any] = field(default_factory=list)
    children: list["Record"] = field(default_factory=list)
    opens: bool = False
    """It has a place for children, even if there are none."""

    def all(self, name: str) -> list["Record"]:
        return [child for child in self.children if child.name == name]

    def first(self, name: str) -> "Record":
        return next(iter(self.all(name)), Record(name))

    def text(self, place: int = 0) -> str:
        value = self.values[place] if place < len(self.values) else None
        return decode(bytes(value)) if isinstance(value, bytes | memoryview) else ""

    def label(self) -> str:
        """An object's name, less the class that text files put before it and binary files after."""
        name, binary, _ = self.text(1).partition("\0\1")
        return name if binary else name.split("::", 1)[-1]

    def content(self) -> bytes:
        """An embedded file, which text files hold as pieces of base64."""
        if any(isinstance(value, memoryview) for value in self.values):
            return bytes(self.values[0])
        try:
            return b"".join(base64.b64decode(value) for value in self.values if isinstance(value, bytes))
        except ValueError:
            return b""

    def properties(self) -> dict[str, list[float]]:
        """The named settings that are numbers."""
        found = {
            p.text(): [float(v) for v in p.values[4:] if isinstance(v, int | float)]
            for p in self.first("Properties70").children
        }
        return {name: values for name, values in found.items() if values}

    def array(self) -> Array:  # (N,)
        packed = next((value for value in self.values if isinstance(value, _Packed | np.ndarray)), _Packed(b""))
        if isinstance(packed, np.ndarray):
            return packed
        if packed.dtype is None:
            return numbers(bytes(packed.data).replace(b",", b" "))
        try:
            size = packed.count * np.dtype(packed.dtype).itemsize
            data = zlib.decompressobj().decompress(packed.data, size + 1) if packed.deflated else packed.data
            return np.frombuffer(data, packed.dtype, packed.count)
        except (zlib.error, ValueError) as error:
            raise Jigsaw3DError(f"its {self.name} data is damaged; export it again") from error


def read_records(data: bytes) -> Record:
    is_binary = data.startswith(_MAGIC)
    if not is_binary and b"FBXHeaderExtension" not in data[:4096]:
        raise Jigsaw3DError("is not an FBX file; export it again")
    try:
        if not is_binary:
            return _text(data)
        header = struct.Struct("<QQQB" if struct.unpack_from("<I", data, 23)[0] >= 7500 else "<IIIB")
        return Record("", children=_binary(memoryview(data), 27, len(data), header))
    except (struct.error, LookupError, RecursionError) as error:
        raise Jigsaw3DError("the FBX data is cut short or damaged; get it again") from error


def connections(root: Record, sources: Iterable[Record], setting: str = "") -> dict[Record, Record]:
    """By model, the one of `sources` that is connected to it, or to that setting of it."""

    def id_of(record: Record, place: int = 0) -> int | None:
        return next((value for value in record.values[place : place + 1] if isinstance(value, int)), None)

    by_id = {id_of(source): source for source in sources}
    models = {id_of(model): model for model in root.first("Objects").all("Model")}
    links = ((id_of(c, 1), id_of(c, 2)) for c in root.first("Connections").children if by_id and c.text(3) == setting)
    return {models[to]: by_id[source] for source, to in links if source in by_id and to in models}


def as_text(records: list[Record]) -> bytes:
    """A text FBX file, less embedded files. Unlike a binary one, it needs no type for each number.

    Its strings are valid UTF-8, as assimp-py needs: each byte becomes one Latin-1 character. `original` undoes that.
    """

    def word(value: Any) -> bytes:
        if isinstance(value, _Packed | np.ndarray):
            rows = Record("array", [value]).array()
            return b"*%d {\na: %s\n}" % (len(rows), b",".join(b"%.17g" % number for number in rows.tolist()))
        if isinstance(value, bytes | memoryview):
            text = b"::".join(bytes(value).split(b"\0\1")[::-1]).replace(b'"', b"&quot;")
            return b'"%s"' % text.decode("latin-1").encode()
        return b"%d" % value if isinstance(value, int) else b"%.17g" % value

    return b"".join(
        b"%s: %s" % (record.name.encode(), b", ".join(map(word, record.values)))
        + (b" {\n%s}\n" % as_text(record.children) if record.children or record.opens else b"\n")
        for record in records
        if record.name not in ("Content", "FileId")
    )


def original(name: str) -> str:
    """A string of an `as_text` file, as the records have it."""
    return decode(name.encode("latin-1", "replace"))


def _binary(data: memoryview, at: int, end: int, header: struct.Struct) -> list[Record]:
    records = []
    while at < end:
        stop, count, _, name_size = header.unpack_from(data, at)
        if stop == 0:
            break
        if not at < stop <= end:
            raise IndexError(stop)
        at += header.size + name_size
        record = Record(decode(bytes(data[at - name_size : at])))
        for _ in range(count):
            value, at = _value(data, at)
            record.values.append(value)
        record.children, record.opens = _binary(data, at, stop, header), at < stop
        records.append(record)
        at = stop
    return records


def _value(data: memoryview, at: int) -> tuple[Any, int]:
    kind, at = chr(data[at]), at + 1
    if kind in _SCALARS:
        return struct.unpack_from(_SCALARS[kind], data, at)[0], at + struct.calcsize(_SCALARS[kind])
    if kind in "SR":
        end = at + 4 + struct.unpack_from("<I", data, at)[0]
        return data[at + 4 : end], end
    count, deflated, size = struct.unpack_from("<III", data, at)
    return _Packed(data[at + 12 : at + 12 + size], _ARRAYS[kind], count, bool(deflated)), at + 12 + size


def _text(data: bytes) -> Record:
    record = Record("")
    stack = [record]
    for token in _TOKEN.finditer(data):
        if token["colon"]:
            record = Record(decode(token["word"]))
            stack[-1].children.append(record)
        elif token["brace"] == b"{":
            record.opens = True
            stack.append(record)
        elif token["brace"]:
            stack.pop()
        elif token["array"] is not None:
            record.values.append(_Packed(token["array"]))
        elif token["text"] is not None:
            record.values.append(token["text"])
        elif token["word"]:
            record.values.append(_word(token["word"]))
    if len(stack) != 1:
        raise IndexError(len(stack))
    return stack[0]


def _word(word: bytes) -> int | float | bytes:
    if re.fullmatch(rb"[-+]?\d{1,20}", word):  # a float would round an object's id
        return int(word)
    return float(word) if re.fullmatch(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word) else word
