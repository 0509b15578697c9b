"""The material files of an OBJ, read as Blender reads them: colours are linear and a map replaces its value."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from ...core.files import folded
from ...errors import Jigsaw3DError
from ..document import CLAMP
from ..encodings import as_utf8, decode, spellings
from .builder import Builder
from .materials import Material
from .text import numbers

CONTINUATION = rb"\\(?<![\x80-\xff]\\) *\n"
"""A backslash at the end of a line, unless it is the second byte of a Shift JIS, GBK or Big5 character."""
_ROLES = {
    "map_kd": "colour",
    "map_d": "alpha",
    "map_ke": "emission",
    "map_ns": "roughness",
    "map_pr": "roughness",
    "map_pm": "metal",
    "bump": "bump",
    "map_bump": "bump",
    "norm": "normal",
    "map_kn": "normal",
}
_MAP_KEYWORDS = ("map_", "bump", "norm", "disp", "decal", "refl")
_CHANNELS = {"r": 0, "g": 1, "b": 2, "m": 3}
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(
    rf"-(?:([ost]|mm)((?:\s+{_NUMBER}){{1,3}})|(blend[uv]|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+))\s+"
)


def read_libraries(statements: list[str], wanted: set[str], builder: Builder) -> dict[str, Material]:
    """The wanted materials, from the files that the `mtllib` statements name."""
    paths = [path for statement in dict.fromkeys(statements) for path in _find(statement, builder)]
    if wanted and not paths:  # the pair of files was renamed, or the statement is missing
        paths = list(filter(None, [builder.side_files.find(builder.path, f"{builder.path.stem}.mtl", {".mtl"})]))
    defined: dict[str, tuple[dict[str, str], Path, bool]] = {}
    for path in dict.fromkeys(paths):
        try:
            text = as_utf8(builder.read_file(path))
        except Jigsaw3DError as error:
            builder.note(f"a material file is left out: {error}")
            continue
        for name, entries in _definitions(text, path, builder).items():
            defined.setdefault(name, (entries, path, text.startswith(b"# Blender")))
    respelt = _respelt(wanted - set(defined), set(defined) - wanted, builder.side_files.encoding)
    defined |= {name: defined[other] for name, other in respelt.items()}
    if missing := sorted(wanted - set(defined)):
        listed = ", ".join(missing[:5]) + (" and others" if len(missing) > 5 else "")
        builder.note(f"no material file defines {listed}; plain white stands in")
    return {
        name: _material(name, entries, path, builder, by_blender=by_blender)
        for name, (entries, path, by_blender) in defined.items()
        if name in wanted
    }


def _respelt(wanted: set[str], spare: set[str], encoding: str | None) -> dict[str, str]:
    """For each wanted name, the spare one that differs only in encoding or letter case, if exactly one does."""
    by_spelling = defaultdict[str, set[str]](set)
    for name in spare:
        for text in spellings(name, encoding):
            by_spelling[folded(text)].add(name)
    matches = {
        name: {other for text in spellings(name, encoding) for other in by_spelling[folded(text)]} for name in wanted
    }
    return {name: others.pop() for name, others in matches.items() if len(others) == 1}


def _find(statement: str, builder: Builder) -> list[Path]:
    """A statement names one file that may have spaces in its name, or several files."""
    files = builder.side_files
    if whole := files.find(builder.path, statement.strip('"'), {".mtl"}):
        return [whole]
    names = [name.strip('"').replace("\\ ", " ") for name in re.split(r'(?i)(?<=\.mtl)"?\s+', statement) if name]
    found = {name: files.find(builder.path, name, {".mtl"}) for name in names}
    for name in (name for name, path in found.items() if path is None):
        builder.note(f"material file {PureWindowsPath(name).name} {files.why_unread(builder.path, name, {'.mtl'})}")
    return list(filter(None, found.values()))


def _definitions(text: bytes, path: Path, builder: Builder) -> dict[str, dict[str, str]]:
    """For each material, what follows each keyword. Every map is recorded as a source, used or not."""
    definitions: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    lines = (line.strip() for line in text.replace(b"\t", b" ").splitlines())
    text = re.sub(CONTINUATION, b" ", b"\n".join(line for line in lines if not line.startswith(b"#")))
    for line in decode(text).split("\n"):
        keyword, _, rest = line.partition(" ")
        if keyword.lower() == "newmtl":
            entries = definitions.setdefault(rest.strip(), {})
        elif rest:
            entries[keyword.lower()] = rest.strip()
            if keyword.lower().startswith(_MAP_KEYWORDS):
                builder.record(_split_options(rest.strip())[1], path)
    return definitions


def _split_options(statement: str) -> tuple[dict[str, str], str]:
    """A map's options, which some exporters put last, and its file name."""
    options: dict[str, str] = {}
    statement = re.sub(r"(\.\w+\"?)\s+#.*", r"\1", statement) + " "
    while option := _OPTION.match(statement):
        options[option[1] or option[3]], statement = option[2] or option[4], statement[option.end() :]
    if last := re.search(r'\.\w+"?\s+(?=-)', statement):
        trailing, rest = _split_options(statement[last.end() :])
        if not rest:
            options, statement = options | trailing, statement[: last.end()]
    return options, statement.strip().strip('"')


def _floats(text: str) -> list[float]:
    """Empty unless all are finite numbers."""
    try:
        found = numbers(text.encode(errors="replace")).tolist()
    except Jigsaw3DError:
        return []
    return found if all(map(math.isfinite, found)) else []


def _material(name: str, entries: dict[str, str], path: Path, builder: Builder, *, by_blender: bool) -> Material:
    def values(keyword: str, *defaults: float) -> list[float]:
        if keyword not in entries:
            return list(defaults)
        if not (found := _floats(re.split(r"(?<!1\.)#", entries[keyword])[0].removeprefix("-halo"))):
            builder.note(f"material {name}: {keyword} {entries[keyword]!r} is not understood and is left out")
            return list(defaults)
        return (found * 3)[: len(defaults)]

    def fraction(keyword: str, default: float = 0) -> float:
        return min(max(values(keyword, default)[0], 0), 1)

    material = Material(name, values("kd", 1, 1, 1), emission=values("ke", 0, 0, 0), metal=fraction("pm"))
    if by_blender and "pm" not in entries and entries.get("illum") in ("3", "6"):  # its way to say metal without Pm
        material.metal = fraction("ka")
    material.alpha = fraction("d", 1 - fraction("tr"))
    material.roughness = fraction("pr", 1 - math.sqrt(max(values("ns", 160)[0], 0) / 1000))
    material.set_clear_coat(fraction("pc"), fraction("pcr"))
    if fraction("ps"):
        sheen = {"sheenColorFactor": [fraction("ps")] * 3, "sheenRoughnessFactor": 0.5}
        material.extensions["KHR_materials_sheen"] = sheen

    # To other programs a reflection map is the surroundings, but Blender keeps metalness there.
    roles = {"map_refl": "metal", "refl": "metal", **_ROLES} if by_blender else _ROLES
    for keyword, role in roles.items():
        if keyword in entries:
            _add_map(material, role, entries[keyword], path, builder)
    for keyword in entries:
        if keyword.startswith(_MAP_KEYWORDS) and keyword not in roles:
            builder.note(f"{keyword} textures have no place in a PBR material and are left out")
    return material


def _add_map(material: Material, role: str, statement: str, path: Path, builder: Builder) -> None:
    options, name = _split_options(statement)
    image = builder.image(name, path)
    if image is None:
        return

    def pair(option: str, default: float) -> tuple[float, float]:
        first, second, *_ = [*_floats(options.get(option, "")), default, default]
        return first, second

    image = replace(image, scale=pair("s", 1), offset=pair("o", 0), channel=_CHANNELS.get(options.get("imfchan", "")))
    material.maps[role] = replace(image, wrap=(CLAMP, CLAMP)) if options.get("clamp") == "on" else image
    if "bm" in options:
        material.normal_scale = pair("bm", 1)[0]
