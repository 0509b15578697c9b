"""Whether two charts overlap, or lie so close that one's texels would bleed into the other.

Points in the plane are complex numbers, and lengths are in texels.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.compiled import inlined, kernel, signed

_MAX_CROSSING = 0.1
"""Edges that cross by less than this only touch."""


class Outlines(NamedTuple):
    """The half-edges on the charts' outlines."""

    plane: Array  # (E, 3) complex: the start, the end, and a probe just inside its face
    space: Array  # (E, 2, 3) the start and the end
    chart: Array  # (E,)
    following: Array  # (E,) the next of its chart, or -1


@inlined
def _side(a: complex, b: complex, point: complex) -> float:
    """Twice the signed area of the triangle."""
    return (b.real - a.real) * (point.imag - a.imag) - (b.imag - a.imag) * (point.real - a.real)


@inlined
def _straddles(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether c and d lie clearly on opposite sides of the line through a and b."""
    one, other = _side(a, b, c), _side(a, b, d)
    return one * other < 0 and min(one * one, other * other) > _MAX_CROSSING**2 * squared_length(b - a)


@inlined
def squared_length(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def _ray_crosses(a: complex, b: complex, point: complex) -> bool:
    """Whether the ray from the point along +x crosses the segment."""
    return (a.imag > point.imag) != (b.imag > point.imag) and (_side(a, b, point) > 0) == (b.imag > a.imag)


@inlined
def _bleeds(space: Array, edge: Any, a: complex, b: complex, other: Any, point: complex, gutter: float) -> bool:
    """Whether the start of half-edge `other` is within a gutter of `edge` in the plane, but far from it in space."""
    t = min(max(((point - a) * (b - a).conjugate()).real / (squared_length(b - a) + 1e-30), 0.0), 1.0)
    apart = 0.0
    for c in range(3):
        apart += (space[edge, 0, c] + t * (space[edge, 1, c] - space[edge, 0, c]) - space[other, 0, c]) ** 2
    return squared_length(a + t * (b - a) - point) < gutter * gutter and apart > 4 * gutter * gutter


@kernel
def collides(outlines: Outlines, fixed: int, moving: int, moved: Array, box: tuple, gutter: float) -> bool:
    """Whether two charts, given by their first half-edges, overlap. `moved` and `box` are the new place of one."""
    inside, e = np.zeros(len(moved), np.int32), signed(fixed)
    while e >= 0:
        a, b, probe = outlines.plane[e, 0], outlines.plane[e, 1], outlines.plane[e, 2]
        if max(a.imag, b.imag, probe.imag) > box[1] - gutter and min(a.imag, b.imag, probe.imag) < box[3] + gutter:
            near = max(a.real, b.real) > box[0] - gutter and min(a.real, b.real) < box[2] + gutter
            f, k, covered = signed(moving), 0, False
            while f >= 0:
                c, d = moved[k, 0], moved[k, 1]
                inside[k] += _ray_crosses(a, b, moved[k, 2])
                covered ^= _ray_crosses(c, d, probe)
                if near and (
                    (_straddles(a, b, c, d) and _straddles(c, d, a, b))
                    or _bleeds(outlines.space, e, a, b, f, c, gutter)
                    or _bleeds(outlines.space, f, c, d, e, a, gutter)
                ):
                    return True
                f, k = outlines.following[f], k + 1
            if covered:
                return True
        e = outlines.following[e]
    odd = np.int32(0)
    for crossings in inside:
        odd |= crossings & 1
    return bool(odd)
