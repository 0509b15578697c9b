"""Words and numbers in text formats."""

import warnings
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import Jigsaw3DError


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def numbers(text: bytes, dtype: type[Any] = np.float64) -> Array:  # (N,)
    """Numbers between white space."""
    parsed = _parse(text, dtype)
    if parsed is not None:
        return parsed
    lines = text.splitlines()
    while len(lines) > 1:
        half = lines[: len(lines) // 2]
        lines = half if _parse(b" ".join(half), dtype) is None else lines[len(half) :]
    found = decode(b" ".join(lines[0].split())[:60])
    raise Jigsaw3DError(f"has {found!r} where numbers should be (with a point for decimals); export it again")


def _parse(text: bytes, dtype: type[Any]) -> Array | None:
    if not text or text.isspace():  # NumPy reads blank text as one number
        return np.zeros(0, dtype)
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):  # older NumPy only warns
            return np.fromstring(text, dtype, sep=" ")
    except (ValueError, DeprecationWarning):
        return None
