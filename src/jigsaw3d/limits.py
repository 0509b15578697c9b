"""The largest inputs we accept. docs/formats.md lists them."""

from .errors import Jigsaw3DError

MAX_FACES = 5_000_000
MAX_PIXELS = 170_000_000
MAX_AREA = 2_000
"""Surface area, in squares of the asset's longest side, at stroke size 1. A cube has 6."""


def check_faces(count: int) -> None:
    if count > MAX_FACES:
        raise Jigsaw3DError(f"has {count:,} triangles, over the limit of {MAX_FACES:,}; decimate or split it")
