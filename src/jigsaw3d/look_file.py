"""Looks as TOML files. docs/looks.md describes the format."""

import base64
import functools
import re
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import Field, fields
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import tomli_w

from .asset.storage import naming
from .engines.surface.recolouring import Recolouring
from .errors import Jigsaw3DError
from .files import IMAGE_SUFFIXES, PathLike, find_side_file, read_file
from .look import Look
from .options import Options, kind_of
from .style.picture import File, Picture

VERSION = 1
_MOST_COLOURS = 256
_NOT_A_LOOK = {"up", "static", "device", "offload", "compile", "cache"}
"""These options describe one asset or one machine."""

_KINDS: dict[str, tuple[tuple[type, ...], tuple[type, ...]]] = {
    "text": ((str,), ()),
    "a number": ((int, float), ()),
    "a single value": ((str, int, float, bool), ()),
    "a table": ((dict,), ()),
    "a list of text": ((list,), (str,)),
    "a list of whole numbers": ((list,), (int,)),
    "a list of tables": ((list,), (dict,)),
}
"""By its name in errors: the types that a value may have, and those of its items."""
_TOP = {
    "format": "text",
    "version": "a number",
    "lock": "a list of text",
    "stroke_size_world": "a number",
    "options": "a table",
    "picture": "a table",
    "parts": "a list of tables",
    "files": "a table",
}
_PICTURE = {"file": "text", "crop": "a list of whole numbers", "mask": "text", "colours": "a list of tables"}
_COLOUR = {"from": "text", "to": "text", "share": "a number"}

Table = dict[str, Any]


def look_bytes(look: Look) -> bytes:
    """The pictures are inside, so the file can be moved and shared."""
    files: dict[bytes, str] = {}

    def stored(file: File) -> str:
        name = PureWindowsPath(file.name).name.encode(errors="replace").decode()
        return files.setdefault(file.data, f"{len(files)}-{name}" if name in files.values() else name)

    def entry(key: str | None) -> Table:
        picture = look.pictures[key]
        table: Table = {"file": stored(picture.image)}
        if picture.crop:
            table["crop"] = picture.crop
        if picture.mask:
            table["mask"] = stored(picture.mask)
        if key in look.recolourings:
            rows = zip(*look.recolourings[key], strict=True)
            table["colours"] = [{"from": _hex(a), "to": _hex(b), "share": float(share)} for a, b, share in rows]
        return table

    options = look.options
    # Defaults are written out, so that a later release may change its own.
    relevant = [f.name for f in fields(Options) if f.metadata["group"] == "painting" or options.engine != "surface"]
    values = {name: getattr(options, name) for name in relevant if name not in _NOT_A_LOOK}
    tree: Table = {"format": "jigsaw3d-look", "version": VERSION, "lock": list(look.lock)}
    if look.stroke_size_world:
        tree["stroke_size_world"] = look.stroke_size_world
    tree["options"] = {name: np.asarray(value).item() for name, value in values.items() if value is not None}
    tree["picture"] = entry(None)
    tree["parts"] = [{"match": pattern} | entry(pattern) for pattern in look.parts]
    tree["files"] = {name: base64.b64encode(data).decode() for data, name in files.items()}
    return tomli_w.dumps(tree).encode()


def load_look(path: PathLike) -> Look:
    """Read a file that `--save-look` or `Result.save(look=...)` wrote."""
    path = Path(path)
    with naming(path):
        try:
            tree = tomllib.loads(read_file(path).decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise Jigsaw3DError(f"is not a look: it is not TOML in UTF-8 ({error})") from error
        if tree.get("format") != "jigsaw3d-look" or type(tree.get("version")) is not int or tree["version"] < 1:
            raise Jigsaw3DError('is not a look: it lacks format = "jigsaw3d-look" or a version')
        if tree["version"] > VERSION:
            raise Jigsaw3DError(f"is a look of version {tree['version']}; upgrade jigsaw3d to read it")
        return _look(tree, path)


def _look(tree: Table, path: Path) -> Look:
    _check(tree, "the top level", _TOP, needed=["picture"])
    options, files, parts = tree.get("options", {}), tree.get("files", {}), tree.get("parts", [])
    _check(options, "[options]", {f.name: _kind_of(f) for f in fields(Options) if f.name not in _NOT_A_LOOK})
    _check(files, "[files]", dict.fromkeys(files, "text"))
    _check(tree["picture"], "[picture]", _PICTURE, needed=["file"])
    for k, part in enumerate(parts, 1):
        _check(part, f"part {k}", _PICTURE | {"match": "text"}, needed=["match", "file"])
    tables = {None: tree["picture"]} | {part["match"]: part for part in parts}
    if len(tables) <= len(parts):
        raise Jigsaw3DError("has two parts with the same match; remove one")
    world = tree.get("stroke_size_world")
    if world is not None and not 0 < world <= sys.float_info.max:
        raise Jigsaw3DError(f"stroke_size_world must be above 0, not {world}")
    sources = [path]

    @functools.cache
    def file(name: str) -> File:
        if name in files:
            try:
                return File(name, base64.b64decode("".join(files[name].split()), validate=True))
            except ValueError as error:
                raise Jigsaw3DError(f"{name!r} under [files] is not base64; save the look again") from error
        if (side := find_side_file(path, name, IMAGE_SUFFIXES)) is None:
            raise Jigsaw3DError(f"needs {name!r}, which is neither under [files] nor an image near the look")
        sources.append(side)
        return File(name, read_file(side))

    def picture(table: Table) -> Picture:
        mask = file(table["mask"]) if "mask" in table else None
        return Picture.open(Picture(file(table["file"]), mask=mask), crop=table.get("crop"))

    pictures = {key: picture(table) for key, table in tables.items()}
    look = Look(
        pictures[None],
        {key: value for key, value in pictures.items() if key is not None},
        stroke_size_world=world,
        recolourings={key: _recolouring(table["colours"]) for key, table in tables.items() if table.get("colours")},
        sources=tuple(sources),
    )
    return Look.of(look, lock=tree.get("lock", []), **options)


def _check(table: Table, where: str, kinds: dict[str, str], needed: Iterable[str] = ()) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise Jigsaw3DError(f"{where} has no setting called {key!r}; it takes {', '.join(sorted(kinds))}")
        types, item_types = _KINDS[kinds[key]]
        if type(value) not in types or (item_types and any(type(item) not in item_types for item in value)):
            raise Jigsaw3DError(f"{key} in {where} must be {kinds[key]}, not {value!r:.60}")
    for key in needed:
        if key not in table:
            raise Jigsaw3DError(f"{where} lacks {key!r}")


def _kind_of(option: Field[Any]) -> str:
    """Only enough to keep `true` from passing for 1: Options checks the rest."""
    return "a number" if kind_of(option)[0] in (int, float) else "a single value"


def _hex(colour: np.ndarray) -> str:
    return "#" + colour.tobytes().hex()


def _recolouring(rows: list[Table]) -> Recolouring:
    for k, row in enumerate(rows, 1):
        _check(row, f"colour {k}", _COLOUR, needed=["from", "to"])
    shares = [row.get("share", 0.01) for row in rows]
    if len(rows) > _MOST_COLOURS or not all(0 <= share <= 1 for share in shares):
        raise Jigsaw3DError(f"may have up to {_MOST_COLOURS} colours a picture, each with a share from 0 to 1")
    for text in (row[key] for row in rows for key in ("from", "to")):
        if not re.fullmatch("#[0-9a-fA-F]{6}", text):
            raise Jigsaw3DError(f"{text!r} is not a colour such as '#c0ffee'")
    source, paint = (np.array([list(bytes.fromhex(row[key][1:])) for row in rows], np.uint8) for key in ("from", "to"))
    return Recolouring(source, paint, np.array(shares, float))
