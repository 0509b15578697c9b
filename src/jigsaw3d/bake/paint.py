"""What every engine returns: a function from surface points to their looks. It knows nothing of files or UVs."""

from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Array
from ..geometry.surface import Points


class Painted(NamedTuple):
    colour: Array  # (N, 3) sRGB
    height: Array | None = None  # (N,) of the strokes, from -1 to 1
    normal: Array | None = None  # (N, 3) unit, in the working frame; stands in for the points' own normals
    roughness: Array | None = None  # (N,); stands in for the material's


Paint = Callable[[Points], Painted]
"""Called from several threads at once, with a few thousand points each time."""
