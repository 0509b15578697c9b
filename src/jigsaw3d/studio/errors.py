"""Errors and notes as the page shows them: in its own terms, and with a next step."""

import re
import traceback
from collections.abc import Callable
from typing import Any

from ..asset.encodings import GIVE_ENCODING
from ..errors import Jigsaw3DError

_REWORDINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"pass --static to paint": "paint",
    r"pass --allow-folder .*?(?= to have it read|$)": "copy it beside the asset",
    re.escape(GIVE_ENCODING): "save it as UTF-8, or start the studio with `--encoding`",
    r"use --uv auto": "click Fit to this asset",
    r"name it with --blender PATH|see --blender": "set JIGSAW3D_BLENDER to its path",
    r" or set --density": "",
    r"--semantic(?!-)": "Match by meaning",
    r"--stroke-size": "Stroke size",
    r"--size\b": "Texture",
    r"--shading (\w+) (?=--)": lambda flag: f"{flag[1].capitalize()} and ",
    r"--(shading|outline|pixels|voxels)\b": lambda flag: flag[1].capitalize(),
    r"(?<!\S)--([a-z]+)-([a-z]+)": r"\1 \2",
    r"(?<!\S)--(?=[a-z])": "",
    r" \(see `jigsaw3d inspect`\)": "",
}
"""From the command's flags to the page's controls."""
_LIBRARY_TEXT = re.compile(r"(cut short|damaged|not TOML|not a readable image) \(.*\)")


class Gone(Jigsaw3DError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the studio no longer holds this {what}; load it again")


class Incomplete(Jigsaw3DError):
    """An asset that cannot open without more files."""

    def __init__(self, text: str, needs: list[str]) -> None:
        super().__init__(text)
        self.needs = needs


def reworded(text: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)
    return _LIBRARY_TEXT.sub(r"\1", text)


def explained(error: Exception) -> dict[str, Any]:
    """The text under "error", and what the page needs to offer a remedy. A fault of ours is printed too."""
    if isinstance(error, MemoryError):
        return {"error": "ran out of memory; choose a smaller Texture"}
    if not isinstance(error, Jigsaw3DError):
        traceback.print_exception(error)
        return {"error": "jigsaw3d met a fault of its own; the terminal has the details, for a bug report"}
    return {
        "error": reworded(str(error)),
        "needs": error.needs if isinstance(error, Incomplete) else [],
        "at_rest": "pass --static" in str(error),
    }
