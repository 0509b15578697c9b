"""Patch-based synthesis: covering a surface with discs, and drawing a patch of the picture for each."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, dot, f32
from ...core.clusters import squared_distances
from ...core.colour import FROM_OPPONENT, to_opponent
from ...geometry.analysis.curvature import direction_field
from ...geometry.grid import grid_of
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface
from ...image.filters import gaussian_blur
from ...layout.layout import Targets
from ...layout.survey import survey
from ...style.analysis import Style
from .discs import REACH, Discs, choose_centres

_DISC_SPACING = 0.08
"""In sides of the picture. Freedom and rectilinearity each widen it, up to twice."""
_POINTS_PER_DISC, _MIN_POINTS = 40, 2000
_PATCHES = 1500
_R2_STEPS = (0.7548777, 0.5698403)
"""Of the R2 low-discrepancy sequence."""
_MAX_UNUSABLE = 0.15
"""The share of a patch that may be masked, or show an outlier."""
_TEMPERATURE = 50.0
"""The squared distance in colour that makes a patch e times less likely."""
_BATCH = 512


class Patches(NamedTuple):
    pose: Array  # (P, 4), as a disc's
    colour: Array  # (P, 3) opponent: the mean of its base
    variance: Array  # (P,) of its base
    prior: Array  # (P,)


def synthesise(
    surface: Surface, style: Style, targets_at: Callable[[Points], Targets], picture_size: float, seed: int
) -> Discs:
    rng, (surveyed, seen, _, _) = np.random.default_rng(seed), survey(surface)
    freedom = float(np.average(targets_at(surveyed.take(np.s_[::16])).freedom, weights=seen[::16]))
    radius = round(_DISC_SPACING * (1 + freedom) * (1 + style.rectilinearity), 2)
    spacing, patches = radius * picture_size, patches_of(style, radius)
    points = sample(surface, min(spacing**2 / _POINTS_PER_DISC, surface.painted_area / _MIN_POINTS) ** 0.5, rng)
    targets = targets_at(points)
    centres = choose_centres(points, targets.colour, spacing)
    points, guide = points.take(centres), f32(targets.colour[centres])
    chosen = _draw_patches(patches, to_opponent(guide), targets.freedom[centres], rng)
    return Discs(
        position=points.position,
        normal=points.normal,
        tangent=direction_field(surface, points.position, points.normal, spacing),
        guide=guide,
        base=f32(patches.colour[chosen] @ FROM_OPPONENT.T),
        pose=patches.pose[chosen],
        grid=grid_of(points.position, REACH * spacing),
        spacing=spacing,
        picture_size=picture_size,
        squareness=style.rectilinearity,
    )


@functools.lru_cache(maxsize=8)
def patches_of(style: Style, radius: float) -> Patches:
    """Spread evenly over the usable picture, and turned so that their strokes run along a disc's tangent."""
    extent, shape = np.array([style.strokes.width, style.strokes.height]), style.usable.shape
    inset, sigma = np.minimum(radius, extent / 3), radius / 2 * shape[1] / extent[0]
    places = inset + (extent - 2 * inset) * (np.arange(_PATCHES)[:, None] * _R2_STEPS % 1)
    cells = tuple((places / extent * shape[::-1]).astype(int).T[::-1])
    means = gaussian_blur(f32(np.dstack([style.base, dot(style.base, style.base), ~style.usable])), sigma)[cells]
    colour, squared, unusable = means[:, :3], means[:, 3], means[:, 4]
    angle = style.direction[cells] + np.pi * (np.arange(_PATCHES) % 2)
    patches = Patches(
        pose=np.column_stack([places, np.cos(angle), np.sin(angle)]),
        colour=colour,
        variance=np.maximum(squared - dot(colour, colour), 0),
        prior=np.sqrt(style.density[cells]),
    )
    kept = unusable <= max(_MAX_UNUSABLE, np.quantile(unusable, _MAX_UNUSABLE))
    return Patches(*(f32(values[kept]) for values in patches))


def _draw_patches(patches: Patches, wanted: Array, freedom: Array, rng: np.random.Generator) -> Array:
    """For opponent colours (D, 3), patch numbers (D,) from a softmin of the mean squared error of their bases."""
    firmness, draws = f32((1 - freedom[:, None]) ** 2 / _TEMPERATURE), rng.random((len(wanted), 1), np.float32)
    chosen = np.empty(len(wanted), int)
    for start in range(0, len(wanted), _BATCH):
        some = np.s_[start : start + _BATCH]
        costs = firmness[some] * (squared_distances(wanted[some], patches.colour) + patches.variance)
        running = (patches.prior * np.exp(np.maximum(costs.min(axis=1, keepdims=True) - costs, -30))).cumsum(axis=1)
        chosen[some] = (running < draws[some] * running[:, -1:]).sum(axis=1)
    return chosen
