"""Painted views, read at surface points: a depth test, confidence weights, and blending that stays sharp."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..arrays import Array, f32
from ..compiled import in_chunks, in_parallel, kernel
from ..geometry.layers import old_colours
from ..geometry.raster import seen_points, view
from ..geometry.surface import Points, Surface
from ..vectors import inner, row
from .rendering import PaintedView
from .trust import trust_of

_GRAZING = 0.12
"""The cosine below which a view says nothing."""
SHARP = 4
"""Weights are squared this many times, so that one view gives the detail nearly everywhere."""
_LEVELLING_SIDE = 96


class _Stack(NamedTuple):
    """The views, end to end."""

    matrices: Array  # (views, 3, 4)
    places: Array  # (views, 2): first pixel, and side
    colour: Array  # (P, 4) bytes: sRGB, and trust
    nearness: Array  # (P,)


class Projection:
    """Each view is first shifted, smoothly, towards what the others show. The cuts between them then do not show."""

    def __init__(
        self, surface: Surface, views: Sequence[PaintedView], *, sharpness: int = SHARP, level: bool = True
    ) -> None:
        self._surface, self._sharpness = surface, sharpness
        old_colours(surface)
        nearness = in_parallel(lambda painted: view(surface, painted.camera, len(painted.image)).nearness, views)
        trust = in_parallel(lambda k: trust_of(views[k].image, nearness[k]), range(len(views)))
        sides = [len(painted.image) for painted in views]
        self._stack = _Stack(
            f32([painted.camera.matrix(side) for painted, side in zip(views, sides, strict=True)]),
            np.column_stack([np.cumsum([0, *np.square(sides)])[:-1], sides]).astype(np.int64),
            np.concatenate([painted.image.reshape(-1, 4) for painted in views]),
            np.concatenate([depths.ravel() for depths in nearness]),
        )
        self._stack.colour[:, 3] = np.concatenate([values.ravel() for values in trust]) * 255
        if level and len(views) > 1:
            shifts = in_parallel(lambda k: self._shift(k, views[k]), range(len(views)))
            in_parallel(lambda k: self._apply(k, shifts[k]), range(len(views)))

    def at(self, points: Points) -> tuple[Array, Array]:  # (N, 3) sRGB, (N,) confidence from 0 to 1
        return self._read(self._stack, points, self._sharpness)

    def _read(self, stack: _Stack, points: Points, sharpness: int) -> tuple[Array, Array]:
        result = np.empty((len(points.face), 4), np.float32)
        normals = self._surface.face_normals
        in_chunks(lambda s: _project(stack, normals, *points.take(s), sharpness, result[s]), len(result))
        result[~self._surface.shown[points.face], 3] = 0
        return result[:, :3], result[:, 3]

    def _shift(self, k: int, painted: PaintedView) -> Array:  # (side, side, 3)
        from scipy.ndimage import gaussian_filter

        side = _LEVELLING_SIDE
        pixels, points = seen_points(self._surface, painted.camera, view(self._surface, painted.camera, 2 * side))
        alone = self._stack._replace(matrices=self._stack.matrices[k : k + 1], places=self._stack.places[k : k + 1])
        (own, confidence), (together, _) = self._read(alone, points, 0), self._read(self._stack, points, 0)
        sums = np.zeros((4 * side * side, 4), np.float32)
        # Views that differ by more than this show different things, not one thing in different light.
        sums[pixels] = np.column_stack([np.clip(together - own, -0.25, 0.25), np.ones(len(own))]) * confidence[:, None]
        sums = gaussian_filter(sums.reshape(side, 2, side, 2, 4).sum(axis=(1, 3)), 1.5, axes=(0, 1))
        return sums[..., :3] / (sums[..., 3:] + 1e-3)

    def _apply(self, k: int, shift: Array) -> None:
        start, side = self._stack.places[k]
        pixels = self._stack.colour[start : start + side**2]
        for channel in range(3):
            wide = Image.fromarray(f32(shift[..., channel] * 255)).resize((side, side), Image.Resampling.BILINEAR)
            pixels[:, channel] = np.clip(pixels[:, channel] + np.asarray(wide).ravel() + 0.5, 0, 255)


@kernel
def _project(
    stack: _Stack,
    face_normals: Array,
    face: Array,
    weights: Array,
    footprint: Array,
    position: Array,
    normal: Array,
    sharpness: int,
    result: Array,
) -> None:
    matrices = stack.matrices.reshape(-1, 4)
    for i in range(len(face)):
        p, n, flat = row(position, i), row(normal, i), row(face_normals, face[i])
        r = g = b = total = best = 0.0
        for k in range(len(stack.places)):
            right, down, back = row(matrices, 3 * k), row(matrices, 3 * k + 1), row(matrices, 3 * k + 2)
            scale = 1 / math.sqrt(inner(back, back))
            square_on = inner(flat, back) * scale
            facing = (abs(square_on) + abs(inner(n, back)) * scale) / 2 - _GRAZING
            most = facing * (1.0 if square_on > 0 else 0.3)  # the back of a sheet counts, but less
            if abs(square_on) < _GRAZING or most <= best * (0.6 if sharpness >= SHARP else 0.0):
                continue
            start, side = stack.places[k, 0], stack.places[k, 1]
            x, y = inner(p, right) + matrices[3 * k, 3] - 0.5, inner(p, down) + matrices[3 * k + 1, 3] - 0.5
            if not (0 <= x < side - 1 and 0 <= y < side - 1):
                continue
            dx, dy = inner(flat, right) * scale / square_on, inner(flat, down) * scale / square_on
            slack = (0.6 + 0.5 * (abs(dx) + abs(dy))) if square_on > 0 else 0.1
            vr = vg = vb = passed = trust = 0.0
            for corner in range(4):
                column, line = int(x) + (corner & 1), int(y) + (corner >> 1)
                at = start + line * side + column
                expected = inner(p, back) - dx * (column - x) - dy * (line - y)
                if stack.colour[at, 3] and abs(stack.nearness[at] - expected) < slack:
                    w = (1 - abs(column - x)) * (1 - abs(line - y))
                    vr, vg, vb = (
                        vr + w * stack.colour[at, 0],
                        vg + w * stack.colour[at, 1],
                        vb + w * stack.colour[at, 2],
                    )
                    passed, trust = passed + w, trust + w * stack.colour[at, 3] / 255
            if passed > 0.01:
                weight = most * trust
                best = max(best, weight)
                for _ in range(sharpness):
                    weight *= weight
                share = weight / passed / 255
                r, g, b, total = r + share * vr, g + share * vg, b + share * vb, total + weight
        scale = 1 / total if total > 1e-280 else 0.0
        result[i, 0], result[i, 1], result[i, 2], result[i, 3] = (
            r * scale,
            g * scale,
            b * scale,
            min(best * 12, 1.0) * (scale > 0),
        )
