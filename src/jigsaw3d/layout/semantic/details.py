"""What a picture of the asset shows within its cells, such as eyes and windows: a decal, projected and mirrored."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, f32, length
from ...core.colour import from_lab
from ...geometry.surface import Points
from ...image.resizing import resized
from ..layout import Targets
from .cells import Cells
from .figure import FINE_ZOOM
from .palette import relit, without_gloss
from .pinhole import Pinhole
from .pixels import bilinear, feathered, padded_from
from .projection import Projection
from .symmetry import Mirror

_SLACK = 2
"""How many pixels the fitted camera may be out by."""
_SHADOW, _HIGHLIGHT = -0.4, 0.18
"""The range of log gains that light may have left."""
_FAINT, _CLEAR = 7.0, 13.0
"""A detail starts where a colour is unexplained by the second of these, in CIELAB, and spreads down to the first."""
_MIN_PIXELS = 8
_SPREAD = 3 * _SLACK
"""How many pixels a detail may spread from where it is clear."""
_GRAZING = (0.12, 0.3)
"""The cosines over which a surface turns to face the camera."""
_DEPTH_SLACK, _OUTLINE_DEPTH = 2.5, 12
"""In pixels: how far behind what a pixel shows a point still counts as seen, and the step that makes an outline."""
_NO_DEPTH = 1e6
_TRANSPARENT = 0.02


class Decal(NamedTuple):
    camera: Pinhole
    image: Array  # (2H, 2W, 4) sRGB and alpha
    alpha: Array  # (H, W)
    depth: Array  # (H, W); `_NO_DEPTH` off the figure, so that it sees no point there
    segments: Array  # (S,) bool: those that it marks


def decal_of(projection: Projection, cells: Cells, laid: Array) -> Decal:  # laid (N, 3) CIELAB
    """The colours that neither light nor a small misfit explains, given those `laid` at the covered pixels."""
    sight, figure, lab = projection.sight, projection.figure, projection.lab
    expected, shown = lab.copy(), ndimage.binary_erosion(projection.shown, iterations=_SLACK)
    expected[sight.mask] = laid
    tones = np.stack([relit(expected, _SHADOW), relit(expected, _HIGHLIGHT)])
    low, high, window = tones.min(axis=0), tones.max(axis=0), (2 * _SLACK + 1, 2 * _SLACK + 1, 1)

    def unexplained(low: Array, high: Array) -> Array:
        """With the light taken out or left in, whichever fits better."""
        return np.minimum(*(length(own - own.clip(low, high)) for own in (lab, figure.lab)))

    faint = unexplained(low, high)
    clear = unexplained(ndimage.minimum_filter(low, window), ndimage.maximum_filter(high, window))
    labels = ndimage.label((clear > _CLEAR) & shown)[0]
    core = (labels > 0) & (np.bincount(labels.ravel())[labels] >= _MIN_PIXELS)
    segment = sight.image(cells.segment_of(sight.face), -1)
    near = ndimage.binary_dilation(core, iterations=_SPREAD) & (segment == padded_from(core, segment))
    marked = ndimage.binary_propagation(core, mask=near & shown & (faint > _FAINT))
    depth = sight.image(sight.depth, -_NO_DEPTH)
    # Texture shows everywhere but beside an outline, where a misfit would lay one part's colours on another.
    outlines = ndimage.binary_dilation(ndimage.morphological_gradient(depth, 2) > _OUTLINE_DEPTH)
    alpha = np.maximum(
        feathered(marked, sigma=0.8, gain=4),
        figure.painterliness * feathered(shown & ~outlines, sigma=1.5, gain=2),
    )
    colours = figure.fine + resized(from_lab(without_gloss(lab)) - from_lab(figure.lab), figure.fine.shape)
    image = np.dstack([colours.clip(0, 1), resized(alpha, figure.fine.shape)])
    segments = np.bincount(segment[(alpha > _TRANSPARENT) & sight.mask], minlength=cells.segment.max() + 1) > 0
    return Decal(projection.camera, f32(image), alpha, np.where(shown, depth, _NO_DEPTH), segments)


def with_decals(
    under: Callable[[Points], Targets], cells: Cells, decals: list[Decal], mirror: Mirror | None
) -> Callable[[Points], Targets]:
    """A point takes the first decal that sees it; if none does, the first that sees its mirror image.

    A decal has brushwork of its own, so none is laid over it.
    """
    marked = np.any([decal.segments for decal in decals], axis=0)
    if mirror:
        one, other = cells.segment_of(mirror.faces).T
        marked[one[marked[other]]] = True
    faces = marked[cells.segment_of(slice(None))]

    def at(points: Points) -> Targets:
        targets, own = under(points), np.flatnonzero(faces.take(points.face))
        position, normal, unseen = points.position[own], points.normal[own], np.ones(len(own), np.float32)
        sides = [(position, normal)] + ([mirror.reflected(position, normal)] if mirror else [])
        for side, decal in product(sides, decals):
            seen, covered, found = _look_up(decal, *side, unseen)
            share, some = seen[covered] * found[:, 3], own[covered]
            targets.colour[some] += share[:, None] * (found[:, :3] - targets.colour[some])
            targets.strength[some] *= 1 - share
            unseen -= seen
        return targets

    return at


def _look_up(decal: Decal, position: Array, normal: Array, unseen: Array) -> tuple[Array, Array, Array]:
    """What it sees of each point's `unseen` share (N,); the points that it covers (M,); and its values there (M, 4)."""
    camera, (rows, columns) = decal.camera, decal.depth.shape
    (x, y, depth), facing = camera.project(position).T, camera.facing(position, normal)
    pixel = y.astype(np.int32).clip(0, rows - 1) * columns + x.astype(np.int32).clip(0, columns - 1)
    seen = unseen * np.clip((facing - _GRAZING[0]) / (_GRAZING[1] - _GRAZING[0]), 0, 1)
    seen *= np.abs(decal.depth.take(pixel) - depth) * facing < _DEPTH_SLACK
    covered = np.flatnonzero((seen > 0) & (decal.alpha.take(pixel) > _TRANSPARENT))
    return seen, covered, bilinear(decal.image, FINE_ZOOM * y[covered] - 0.5, FINE_ZOOM * x[covered] - 0.5)
