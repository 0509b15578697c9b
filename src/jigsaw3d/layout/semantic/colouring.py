"""The asset's colours from a picture of itself, and from a picture of a like thing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, f32, sum_by
from ...core.colour import from_lab
from ...geometry.surface import Points, Surface
from ..layout import Targets
from ..survey import borders_of, survey
from .analysis import Comparison
from .cells import cell_colouring, cells_of
from .contrast import balanced, contrasted, surroundings
from .details import decal_of, with_decals
from .matching import picture_votes, self_votes, token_histograms
from .palette import Merging, Palette, palette_of, without_gloss
from .projection import Projection, observed_votes, projection_of
from .propagation import Ties, graph_of, propagated
from .symmetry import mirrors_of

_PROJECTED_TIES = Ties(
    smooth=0.1,
    ridge=0.05,
    valley=0.002,
    mirror=0.05,
    segment=0.02,
    solid=0.01,
    body=0.002,
    like_parts=0.002,
    copied_cells=0.02,
    copied_segments=0.02,
    copied_solids=0.003,
)
_MATCHED_TIES = Ties(
    smooth=3,
    ridge=0.15,
    valley=0.01,
    mirror=1.5,
    segment=0.5,
    solid=0.05,
    body=0.01,
    like_parts=0.15,
    copied_cells=0.1,
    copied_segments=0.5,
    copied_solids=0.015,
)
"""Far stronger, since matches are far less sure than what a fitted camera sees."""
_SELF_ATTENTION = 0.015
"""The weight of a vote by likeness to the cells that the picture shows, against what it shows of the cell itself."""
_UNLIT, _LIT = Merging(lightness_weight=30, distance=10), Merging(lightness_weight=32, distance=13)
"""One material's colours spread further where the light has not been taken out."""
_UNTIED_VOTE = 1e-6
_RIDGE_CONTRAST = 0.1
"""How much two parts need to differ if they meet at a ridge, as the faces of one beam do."""


class Votes(NamedTuple):
    palette: Palette
    shares: Array  # (M, K) at each cell
    proportions: Array  # (K,) in the picture
    projections: list[Projection]


def votes_of(surface: Surface, comparison: Comparison) -> Votes:
    return (_projected_votes if comparison.cameras else _matched_votes)(surface, comparison)


def _projected_votes(surface: Surface, comparison: Comparison) -> Votes:
    cells, poses = cells_of(surface), zip(comparison.figures, comparison.cameras, strict=True)
    projections = [projection_of(surface, cells, figure, camera) for figure, camera in poses]
    lab = np.vstack([own.lab[own.sight.mask] for own in projections])
    palette = palette_of(lab, np.concatenate([own.weights for own in projections]), _UNLIT)
    observed = np.sum([observed_votes(own, cells, palette) for own in projections], axis=0)
    votes = observed + _SELF_ATTENTION * self_votes(comparison.asset, cells, observed)
    return Votes(palette, _spread(surface, votes, _PROJECTED_TIES), observed.sum(axis=0) / observed.sum(), projections)


def _matched_votes(surface: Surface, comparison: Comparison) -> Votes:
    (figure,) = comparison.figures
    palette = palette_of(figure.lab[figure.mask], figure.purity[figure.mask], _LIT)
    values = token_histograms(figure, palette)
    votes, proportions = picture_votes(comparison.asset, figure, values), np.average(values, 0, figure.tokens.cover)
    return Votes(palette, _spread(surface, votes, _MATCHED_TIES), proportions, [])


def _spread(surface: Surface, votes: Array, ties: Ties) -> Array:  # (M, K), twice
    """A piece that is tied to nothing, and that nothing shows, takes the commonest colour."""
    graph = graph_of(surface)
    return propagated(graph, votes + _UNTIED_VOTE * graph.area[:, None] * votes.sum(axis=0) / votes.sum(), ties)


def targets_by_shape(
    surface: Surface, comparison: Comparison, votes: Votes, strength: float
) -> Callable[[Points], Targets]:
    """Each cell takes one paint. A picture of the asset itself adds its details."""
    cells, paints, labels = cells_of(surface), without_gloss(votes.palette.colours), votes.shares.argmax(axis=1)
    if votes.projections:
        colours = paints[labels]
    else:
        areas, parts = comparison.asset.areas.sum(axis=1) + 1e-9, graph_of(surface).groups["like_parts"]
        colours = contrasted(
            balanced(votes.shares, areas, votes.proportions), paints, areas, parts, _part_borders(surface)
        )
    colouring = cell_colouring(surface, from_lab(colours))

    def at(points: Points) -> Targets:
        return Targets.of(colouring(points), strength)

    laid, mirrors = votes.palette.colours[labels], mirrors_of(surface)
    decals = [decal_of(own, cells, laid[cells.of_face[own.sight.face]]) for own in votes.projections]
    return with_decals(at, cells, decals, mirrors[0] if mirrors else None) if decals else at


def _part_borders(surface: Surface) -> Array:  # (G, G)
    """The `borders` for `contrasted`, between groups of like parts."""
    cells, parts, (points, seen, _, _) = cells_of(surface), graph_of(surface).groups["like_parts"], survey(surface)
    count, (_, pairs, lengths, bend) = parts.max() + 1, cells.borders
    edges = sum_by(parts[pairs] @ [count, 1], np.column_stack([lengths * (bend > 0), lengths]), count**2)
    ridges, total = (own + own.T for own in edges.T.reshape(2, count, count))
    apart = 1 - (1 - _RIDGE_CONTRAST) * ridges / (total + 1e-9)
    return f32(surroundings(borders_of(points, parts[cells.of_face[points.face]], seen, count), apart))
