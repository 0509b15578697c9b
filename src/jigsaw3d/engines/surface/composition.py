"""Laying brushwork over the layout's colour: detail transfer, with the detail's chroma turned to that colour's."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Array, planes
from ...core.colour import FROM_OPPONENT, TO_OPPONENT, to_opponent
from ...core.compiled import inlined, kernel
from ...core.vectors import Vector, column, inner, madd, minus, put_column, row
from ...layout.layout import Targets
from .brushwork import Brushwork

_TO_OPPONENT, _FROM_OPPONENT = (tuple(map(tuple, matrix.tolist())) for matrix in (TO_OPPONENT, FROM_OPPONENT))
_LATITUDE = 40.0
"""How far the picture's own base may pull a colour from the layout's at freedom 0.5, in opponent units."""
_NEUTRAL = 12.0
"""The chroma below which a colour has no hue to turn by."""
_NEUTRAL_SQUARED = _NEUTRAL**2


def compose(brushwork: Brushwork, targets: Targets, ramp: Array) -> Array:  # ramp (R, 3) sRGB -> (N, 3) sRGB
    result = np.empty_like(brushwork.base)
    _compose(*brushwork[:3], planes(targets.colour), *targets[1:], to_opponent(ramp[[0, -1]]), result)
    return result.T


@inlined
def _times(matrix: tuple[Any, ...], a: Vector) -> Vector:
    return inner(matrix[0], a), inner(matrix[1], a), inner(matrix[2], a)


@kernel
def _compose(
    detail: Array, base: Array, wash: Array, colour: Array, strength: Array, freedom: Array, ends: Array, result: Array
) -> None:
    ink, paper = row(ends, 0), row(ends, 1)
    for i in range(len(strength)):
        under, wanted = _times(_TO_OPPONENT, column(base, i)), _times(_TO_OPPONENT, column(colour, i))
        stray, limit = (
            minus(_times(_TO_OPPONENT, column(wash, i)), wanted),
            _LATITUDE * freedom[i] / (1.001 - freedom[i]),
        )
        ground = madd(wanted, limit / math.sqrt(limit**2 + inner(stray, stray) + 1e-9), stray)
        # A stroke goes as far towards ink, or paper, as it did in the picture.
        stroke = _times(_TO_OPPONENT, column(detail, i))
        end = paper if stroke[0] > 0 else ink
        had, room = minus(end, under), minus(end, ground)
        share = abs(stroke[0]) / (max(had[0] if stroke[0] > 0 else -had[0], 0.0) + _NEUTRAL)
        light, a, b = madd(stroke, -share, had)
        was, now = complex(under[1], under[2]), complex(ground[1], ground[2])
        turn = (now * was.conjugate() + _NEUTRAL_SQUARED) * (1 / (was.real**2 + was.imag**2 + _NEUTRAL_SQUARED))
        size = math.sqrt(turn.real**2 + turn.imag**2 + 1e-12)
        # Strong chroma fades where it is turned far, as under a pin, or it would show hues that the picture lacks.
        strayed = (a * a + b * b) * 2 * (1 - turn.real / size) / _NEUTRAL_SQUARED
        chroma = complex(a, b) * turn * (1 / (max(size, 1.0) * math.sqrt(1 + strayed)))
        stroke = madd((light, chroma.real, chroma.imag), share, room)
        put_column(result, i, _times(_FROM_OPPONENT, madd(ground, strength[i], stroke)))
