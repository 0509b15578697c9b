"""Looks as TOML files. docs/looks.md describes the format."""

import base64
import math
import re
import tomllib
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import tomli_w

from .asset.storage import naming
from .engines.surface.recolouring import Recolouring
from .errors import Jigsaw3DError
from .files import IMAGE_SUFFIXES, PathLike, find_side_file, read_file
from .look import Look
from .options import Options
from .style.picture import File, Picture

VERSION = 1
_MOST_COLOURS = 256
_NOT_A_LOOK = {"up", "static", "device", "offload", "compile", "cache"}
"""These options describe one asset or one machine."""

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
        except ValueError as error:
            raise Jigsaw3DError(f"is not a look: it is not TOML in UTF-8 ({error})") from error
        if tree.get("format") != "jigsaw3d-look" or type(tree.get("version")) is not int:
            raise Jigsaw3DError('is not a look: it lacks format = "jigsaw3d-look" or a version')
        if tree["version"] > VERSION:
            raise Jigsaw3DError(f"is a look of version {tree['version']}; upgrade jigsaw3d to read it")
        try:
            return _look(tree, path)
        except KeyError as error:
            raise Jigsaw3DError(f"a picture, part or colour lacks its {error}") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise Jigsaw3DError(f"holds a value of the wrong kind ({error})") from error


def _look(tree: Table, path: Path) -> Look:
    _only(tree, {"format", "version", "lock", "stroke_size_world", "options", "picture", "parts", "files"})
    _only(tree.get("options", {}), {option.name for option in fields(Options)} - _NOT_A_LOOK)
    sources = [path]

    def file(name: str) -> File:
        if name in tree.get("files", {}):
            return File(name, base64.b64decode(tree["files"][name]))
        if (side := find_side_file(path, name, IMAGE_SUFFIXES)) is None:
            raise Jigsaw3DError(f"needs {name!r}, which is neither under [files] nor an image near the look")
        sources.append(side)
        return File(name, read_file(side))

    def picture(table: Table) -> Picture:
        _only(table, {"match", "file", "crop", "mask", "colours"})
        mask = file(table["mask"]) if "mask" in table else None
        return Picture.open(Picture(file(table["file"]), mask=mask), crop=table.get("crop"))

    tables = {None: tree["picture"]} | {str(part["match"]): part for part in tree.get("parts", [])}
    pictures = {key: picture(table) for key, table in tables.items()}
    world, lock = tree.get("stroke_size_world"), tree.get("lock", [])
    if world is not None and not 0 < world < math.inf:
        raise Jigsaw3DError(f"stroke_size_world must be above 0, not {world}")
    look = Look(
        pictures[None],
        {key: value for key, value in pictures.items() if key is not None},
        stroke_size_world=world,
        recolourings={key: _recolouring(table["colours"]) for key, table in tables.items() if table.get("colours")},
        sources=tuple(sources),
    )
    return Look.of(look, lock=lock if isinstance(lock, str) else map(str, lock), **tree.get("options", {}))


def _only(table: Table, known: set[str]) -> None:
    if unknown := sorted(table.keys() - known):
        raise Jigsaw3DError(f"has no setting called {unknown[0]!r}; here there are {', '.join(sorted(known))}")


def _hex(colour: np.ndarray) -> str:
    return "#" + colour.tobytes().hex()


def _recolouring(rows: list[Table]) -> Recolouring:
    shares = np.array([row.get("share", 0.01) for row in rows], float)
    if len(rows) > _MOST_COLOURS or not ((shares >= 0) & (shares <= 1)).all():
        raise Jigsaw3DError(f"may have up to {_MOST_COLOURS} colours a picture, each with a share from 0 to 1")
    for text in (row[key] for row in rows for key in ("from", "to")):
        if not re.fullmatch("#[0-9a-fA-F]{6}", text):
            raise Jigsaw3DError(f"{text!r} is not a colour such as '#c0ffee'")
    source, paint = (np.array([list(bytes.fromhex(row[key][1:])) for row in rows], np.uint8) for key in ("from", "to"))
    return Recolouring(source, paint, shares)
