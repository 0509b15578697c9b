"""The brushwork at a point. Of its nearest discs, the one whose stroke stands highest shows (height blending)."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32
from ...core.compiled import kernel, unsigned
from ...core.vectors import Vector, column, cross, inner, madd, minus, put_column, row, scaled
from ...geometry.surface import Points
from ...image.texture_filtering import sample_textures
from ...style.strokes import Strokes
from .discs import Discs
from .nearest_discs import LAYERS, DiscSearch, Nearest

_OVERLAP, _BLEND = 0.4, 0.15
"""In shares of the nearest disc's score: how far a high stroke reaches into other discs, and how softly it ends."""


class Brushwork(NamedTuple):
    detail: Array  # (3, N) sRGB differences
    base: Array  # (3, N) sRGB: what lay under the detail in the picture
    wash: Array  # (3, N) sRGB: the same, but varying smoothly from patch to patch
    height: Array  # (N,) from -1 to 1


def brushwork_at(search: DiscSearch, strokes: Strokes, points: Points, guide: Array, freedom: Array) -> Brushwork:
    """From the guide colours (N, 3) and the layout's freedom (N,)."""
    discs, nearest = search.discs, search.nearest(points, guide)
    chains, roundness = strokes.chains(), 1 - discs.squareness
    overlap, blend = _OVERLAP * roundness, _BLEND * roundness + 1e-3
    shows = nearest.score > (1 - overlap - blend) * nearest.score[0]
    layers = shows.sum(axis=0, dtype=np.int8)
    uv, footprint = np.empty((2, count := np.count_nonzero(shows)), np.float32), np.empty(count, np.float32)
    extent = strokes.width, strokes.height, float(chains.table[0, 0, 1])
    _places_in_picture(discs, extent, points, nearest.disc, layers, uv, footprint)
    over, under = sample_textures(chains, 0, uv.T, footprint), sample_textures(chains, 1, uv.T, 0)
    found = Brushwork(np.zeros_like(nearest.base), guide.T.copy(), guide.T.copy(), np.zeros(len(guide), np.float32))
    _blend(discs.base, nearest, layers, over.T, under.T, f32(freedom), roundness, overlap, blend, *found)
    return found


@kernel
def _places_in_picture(
    discs: Discs, extent: Vector, points: Points, disc: Array, layers: Array, uv: Array, footprint: Array
) -> None:
    """Point by point, where each of its layers lies in the picture, and its footprint there in pixels.

    `extent` is the picture's width and height, and its width in pixels.
    """
    width, height, pixels = extent
    density, pair = pixels / width / discs.picture_size, 0
    for i in range(len(layers)):
        p, m = row(points.position, i), row(points.normal, i)
        for layer in range(layers[i]):
            j, k = unsigned(disc[layer, i]), unsigned(pair)
            n, u, d = row(discs.normal, j), row(discs.tangent, j), minus(p, row(discs.position, j))
            flat = madd(d, -inner(d, n) / max(1 + inner(m, n), 0.5), m)  # exact across a hinge
            dx, dy = inner(flat, u) / discs.picture_size, inner(flat, cross(u, n)) / discs.picture_size
            uv[0, k] = (discs.pose[j, 0] + discs.pose[j, 2] * dx - discs.pose[j, 3] * dy) / width
            uv[1, k] = (discs.pose[j, 1] + discs.pose[j, 3] * dx + discs.pose[j, 2] * dy) / height
            footprint[k], pair = points.footprint[i] * density, pair + 1


@kernel
def _blend(
    disc_base: Array,
    nearest: Nearest,
    layers: Array,
    over: Array,
    under: Array,
    freedom: Array,
    roundness: float,
    overlap: float,
    blend: float,
    detail: Array,
    base: Array,
    wash: Array,
    height: Array,
) -> None:
    """Height-based blending of each point's overlapping patches. Writes `detail`, `base`, `wash` and `height`."""
    first, standing = 0, np.empty(LAYERS)
    for i in range(len(layers)):
        top = -1e9
        for layer in range(layers[i]):
            standing[layer] = (
                overlap * abs(2 * over[3, unsigned(first + layer)] - 1) + nearest.score[layer, i] / nearest.score[0, i]
            )
            top = max(top, standing[layer])
        own, beneath, mean, raised, total = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0, 0.0
        for layer in range(layers[i]):
            k, w = unsigned(first + layer), max(standing[layer] - top + blend, 0.0)
            gain = under[3, k] + freedom[i] * (1 - under[3, k])
            own, beneath = (
                madd(own, w * gain, minus(column(over, k), column(under, k))),
                madd(beneath, w, column(under, k)),
            )
            mean = madd(mean, w, row(disc_base, unsigned(nearest.disc[layer, i])))
            raised, total = raised + w * (2 * over[3, k] - 1), total + w
        if layers[i]:
            put_column(detail, i, scaled(1 / total, own))
            put_column(base, i, scaled(1 / total, beneath))
            put_column(
                wash, i, madd(scaled(1 / total, madd(beneath, -roundness, mean)), roundness, column(nearest.base, i))
            )
            height[i], first = raised / total, first + layers[i]
