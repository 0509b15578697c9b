"""Stamps of the files that a record was rendered from, to tell later whether any has changed."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

Stamps = Mapping[str, list[int | str] | None]
"""By path relative to the assets' folder: size, modification time and SHA-256, or None if there was no such file."""


def stamps_of(paths: Iterable[Path], root: Path) -> Stamps:
    return {Path(os.path.relpath(path, root)).as_posix(): _stamp(path) for path in paths}


def has_changed(stamps: Stamps, root: Path) -> bool:
    """Content decides. A file is read only if its size or time is not what it was."""
    for name, old in stamps.items():
        new = _stamp(root / name, old)
        if (old and old[-1]) != (new and new[-1]):
            return True
    return False


def _stamp(path: Path, known: list[int | str] | None = None) -> list[int | str] | None:
    if not path.is_file():
        return None
    try:
        status = path.stat()
        if known and known[:2] == [status.st_size, status.st_mtime_ns]:
            return known
        with path.open("rb") as stream:
            return [status.st_size, status.st_mtime_ns, hashlib.file_digest(stream, "sha256").hexdigest()]
    except OSError:
        return None
