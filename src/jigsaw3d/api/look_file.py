"""Looks as TOML files. docs/looks.md describes the format."""

import functools
import re
import sys
import tomllib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from ..asset.storage import naming
from ..core.files import IMAGE_SUFFIXES, PathLike, find_side_file, read_file
from ..core.settings import kind_of
from ..errors import Jigsaw3DError
from ..layout.recolouring import Recolouring, contrast_at
from ..options import Options, honoured
from ..style.picture import File, Picture
from .look import PART_SETTINGS, Look, parse_pins

VERSION = 2
_EMPTY_PARTS = re.compile(r"^parts = \[\]\s*$", re.MULTILINE)
"""Version 1 wrote this line, after which TOML allows no [[parts]]."""
_MAX_COLOURS = 256
_NOT_A_LOOK = {
    "up",
    "upright",
    "static",
    "allow_folder",
    "encoding",
    "blender",
    "device",
    "offload",
    "compile",
    "cache",
}
"""These options describe one asset or one machine."""

_KINDS: dict[str, tuple[tuple[type, ...], tuple[type, ...]]] = {
    "text": ((str,), ()),
    "a number": ((int, float), ()),
    "a single value": ((str, int, float, bool), ()),
    "true or false": ((bool,), ()),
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
    "pins": "a table",
    "picture": "a table",
    "parts": "a list of tables",
    "files": "a table",
}
_PICTURE = {
    "file": "text",
    "crop": "a list of whole numbers",
    "mask": "text",
    "colours": "a list of tables",
    "interpolate": "true or false",
}
_COLOUR = {"from": "text", "to": "text", "share": "a number"}

Table = dict[str, Any]


def look_bytes(look: Look) -> bytes:
    """The pixels that it paints from are inside, so the file can be moved and shared."""
    files: dict[bytes, str] = {}

    def entry(key: str | None) -> Table:
        if key not in look.own_pictures:
            return {}
        (name, data), crop = (picture := look.pictures[key].stripped()).image, picture.crop
        table: Table = {"file": files.setdefault(data, f"{len(files)}-{name}" if name in files.values() else name)}
        if crop:
            table["crop"] = crop
        if key in look.recolourings:
            if look.recolourings[key].interpolate:
                table["interpolate"] = True
            table["colours"] = [
                {"from": old, "to": new, "share": share} for old, new, share in look.recolourings[key].hex_rows()
            ]
        return table

    options = look.options
    # Defaults that hold for every engine are written out, so that a later release may change its own.
    names = [f.name for f in fields(Options) if f.metadata["group"] == "painting" or f.name in look.settings]
    values = {name: getattr(options, name) for name in names if name not in _NOT_A_LOOK}
    values = {name: np.asarray(value).item() for name, value in values.items() if value is not None}
    tree: Table = {"format": "jigsaw3d-look", "version": VERSION, "lock": list(look.lock)}
    if look.stroke_size_world:
        tree["stroke_size_world"] = look.stroke_size_world
    sections = [
        tomli_w.dumps(
            tree | {"options": honoured(values, options.engine_name), "pins": dict(look.pins), "picture": entry(None)}
        )
    ]
    # As tables, never as an inline array, so that another can be added by hand.
    for pattern in look.parts:
        own = {name: float(value) for name, value in look.part_settings.get(pattern, {}).items() if value is not None}
        sections.append("[[parts]]\n" + tomli_w.dumps({"match": pattern} | own | entry(pattern)))
    # As literal strings, which are parsed many times faster.
    lines = [
        tomli_w.dumps({name: ""}).replace('""\n', f"'{b64encode(data).decode()}'\n") for data, name in files.items()
    ]
    return "\n".join([*sections, "".join(["[files]\n", *lines])]).encode()


def load_look(path: PathLike) -> Look:
    """Read a file that `--save-look` or `Result.save(look=...)` wrote."""
    path = Path(path)
    with naming(path):
        try:
            tree = tomllib.loads(_EMPTY_PARTS.sub("", read_file(path).decode("utf-8-sig")))
        except UnicodeDecodeError as error:
            raise Jigsaw3DError("is not a look: it is not text in UTF-8") from error
        except (ValueError, RecursionError) as error:
            if "('parts',)" in str(error):
                raise Jigsaw3DError("has both `parts = [...]` and [[parts]]; write every part as [[parts]]") from error
            raise Jigsaw3DError(f"is not a look: it is not TOML ({error})") from error
        if tree.get("format") != "jigsaw3d-look" or "version" not in tree:
            raise Jigsaw3DError('is not a look: it lacks format = "jigsaw3d-look" or a version')
        if type(tree["version"]) is not int or tree["version"] < 1:
            raise Jigsaw3DError(
                f"version must be a whole number without quotes, such as 1, not {tree['version']!r:.20}"
            )
        if tree["version"] > VERSION:
            raise Jigsaw3DError(f"is a look of version {tree['version']}; upgrade jigsaw3d to read it")
        look = _look(tree, path)
        return _from_version_1(look) if tree["version"] == 1 else look


def _from_version_1(look: Look) -> Look:
    """Version 1 wrote out its engine's own defaults, and stored colours already flattened by `keep_content`."""
    options = look.options
    defaults = Options(engine=options.engine)
    derived = [name for name in ("prompt", "guidance") if getattr(options, name) == getattr(defaults, name)]
    settings = {name: value for name, value in look.settings.items() if name not in derived}
    if options.keep_content == 0:
        return replace(look, settings=settings, recolourings={})
    restored = {
        key: old.with_contrast(1 / contrast_at(options.keep_content))._replace(interpolate=True)
        for key, old in look.recolourings.items()
    }
    return replace(look, settings=settings, recolourings=restored)


def _look(tree: Table, path: Path) -> Look:
    _check(tree, "the top level", _TOP, needed=["picture"])
    options, files, parts = tree.get("options", {}), tree.get("files", {}), tree.get("parts", [])
    _check(options, "[options]", {f.name: _kind_of(f) for f in fields(Options) if f.name not in _NOT_A_LOOK})
    _check(pins := tree.get("pins", {}), "[pins]", dict.fromkeys(pins, "text"))
    _check(files, "[files]", dict.fromkeys(files, "text"))
    _check(tree["picture"], "[picture]", _PICTURE, needed=["file"])
    for k, part in enumerate(parts, 1):
        _check(
            part, f"part {k}", _PICTURE | {"match": "text"} | dict.fromkeys(PART_SETTINGS, "a number"), needed=["match"]
        )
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
                return File(name, b64decode("".join(files[name].split()), validate=True))
            except ValueError as error:
                raise Jigsaw3DError(f"{name!r} under [files] is not base64; save the look again") from error
        if (side := find_side_file(path, name, IMAGE_SUFFIXES)) is None:
            raise Jigsaw3DError(f"needs {name!r}, which is neither under [files] nor an image near the look")
        sources.append(side)
        return File(name, read_file(side))

    def picture(table: Table) -> Picture:
        table = {"file": tree["picture"]["file"]} | table
        mask = file(table["mask"]) if "mask" in table else None
        return Picture.open(Picture(file(table["file"]), mask=mask), crop=table.get("crop"))

    pictures = {key: picture(table) for key, table in tables.items() if table.keys() & _PICTURE}
    part_settings = {part["match"]: {name: part[name] for name in PART_SETTINGS if name in part} for part in parts}
    for own in part_settings.values():
        Options(**own)  # checks them
    return Look(
        pictures[None],
        {key: pictures.get(key) for key in tables if key is not None},
        lock=tuple(tree.get("lock", [])),
        settings=honoured(options, Options(**options).engine_name),
        stroke_size_world=world,
        recolourings={
            key: _recolouring(table["colours"])._replace(interpolate=table.get("interpolate", False))
            for key, table in tables.items()
            if table.get("colours")
        },
        sources=tuple(sources),
        pins=parse_pins(pins),
        part_settings=part_settings,
    )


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


def _recolouring(rows: list[Table]) -> Recolouring:
    for k, row in enumerate(rows, 1):
        _check(row, f"colour {k}", _COLOUR, needed=["from", "to"])
    shares = [row.get("share", 0.01) for row in rows]
    if len(rows) > _MAX_COLOURS or not all(0 <= share <= 1 for share in shares):
        raise Jigsaw3DError(f"may have up to {_MAX_COLOURS} colours a picture, each with a share from 0 to 1")
    return Recolouring.of_hex_rows((row["from"], row["to"], share) for row, share in zip(rows, shares, strict=True))
