"""Assets in other formats, as glTF documents."""

from importlib import import_module
from pathlib import Path

import numpy as np

from ...core.files import read_file
from ...errors import Jigsaw3DError
from ..document import Document
from ..encodings import readable
from ..side_files import USD_SUFFIXES, SideFiles
from .builder import Builder

_NATIVE = {".fbx": "fbx", **dict.fromkeys(USD_SUFFIXES, "usd")}
_MODULES = {".obj": "obj", ".ply": "ply", ".stl": "stl", **_NATIVE}
SUFFIXES = frozenset(_MODULES)


def import_asset(path: Path, *, static: bool, side_files: SideFiles | None = None) -> Document:
    """Read a file whose suffix is in `SUFFIXES`. A rig or an animation is refused, unless `static` is set.

    Errors leave out the path, for the caller to put in front.
    """
    if path.suffix.lower() in _NATIVE:
        from .isolation import import_in_child

        return import_in_child(path, static=static, side_files=side_files)
    return import_here(path, static=static, side_files=side_files)


def import_here(path: Path, *, static: bool, side_files: SideFiles | None = None) -> Document:
    """`import_asset`, always in this process."""
    builder = Builder(side_files or SideFiles(path), static=static)
    try:
        # Imported here, since each format's library is slow to load.
        reader = import_module(f".{_MODULES[path.suffix.lower()]}", __name__)
        with np.errstate(over="ignore", invalid="ignore"):  # the builder deals with what is not finite
            reader.read(read_file(path), builder)
            return builder.finish()
    except Jigsaw3DError as error:
        raise type(error)(readable(str(error).removeprefix(f"{path}: "), builder.side_files.encoding)) from error
