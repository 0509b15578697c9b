"""What every engine returns: a function from surface points to colour and relief, independent of files and UVs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..geometry.surface import Points

MATTE_ROUGHNESS = 0.8
"""The roughness of paint. A material that was smoother keeps its own."""


class Painted(NamedTuple):
    colour: Array  # (N, 3) sRGB
    height: Array | None = None  # (N,) of the strokes, from -1 to 1
    normal: Array | None = None  # (N, 3) unit, in the working frame; replaces the points' own normals
    roughness: Array | None = None  # (N,); replaces the material's
    coverage: Array | None = None  # (N,); where it is 0, the material keeps its own roughness

    def stacked(self) -> Array:  # (4, N): a copy of the colour's planes, and the height
        shown = np.empty((4, len(self.colour)), np.float32)
        shown[:3], shown[3] = self.colour.T, 0 if self.height is None else self.height
        return shown


Paint = Callable[[Points], Painted]
"""Called from several threads at once, with a few thousand points each time."""


def side_by_side(paints: Sequence[tuple[Array, Paint]]) -> Paint:  # each with its faces, (F,) bool
    """A Paint that evaluates each of these on its own faces. All must come from the same engine."""
    if len(paints) == 1:
        return paints[0][1]
    owner = np.argmax([faces for faces, _ in paints], axis=0)

    def paint(points: Points) -> Painted:
        owners = owner.take(points.face)
        order = np.argsort(owners, kind="stable")
        pieces = [paints[k][1](points.take(owners == k)) for k in np.unique(owners)]
        joined = (
            None if any(v is None for v in values) else np.concatenate(values) for values in zip(*pieces, strict=True)
        )
        inverse_order = np.argsort(order)
        return Painted._make(None if values is None else values[inverse_order] for values in joined)

    return paint
