"""Label propagation (Zhu et al. 2003) over the cells, so that the views agree and what none shows is filled in.

Cells are tied to their neighbours, to their mirror images, and through a hub to each group that they belong to.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import splu

from ...core.arrays import Array, distinct_rows, sum_by
from ...core.clusters import components
from ...geometry.analysis.parts import parts_of
from ...geometry.surface import Surface, per_asset
from ..survey import survey
from .cells import SMOOTH_DEGREES, Cells, cells_of
from .symmetry import mirrors_of

_CONGRUENT = 0.004
"""The relative difference in area and perimeter within which two things are copies."""
_MIRRORED_AREA = 0.1
"""The same for the areas of two facets that mirror each other."""
_PURITY_POWER, _SYMMETRY_POWER = 4, 4
"""Ties weaken by these powers of the share of a group that agrees, and of the asset that a mirror maps."""
_ROUNDS = 2


class Ties(NamedTuple):
    """The strength of each kind of tie, against 1 for a cell's own evidence. All are in proportion to area."""

    smooth: float
    ridge: float
    valley: float
    """These three are between neighbours, by how their edge bends."""
    mirror: float
    segment: float = 0.0
    """Within a set that no crease divides."""
    solid: float = 0.0
    """Within one that no valley divides, such as a beam."""
    body: float = 0.0
    """Within a connected piece."""
    like_parts: float = 0.0
    copied_cells: float = 0.0
    copied_segments: float = 0.0
    copied_solids: float = 0.0
    """These three are among congruent copies."""


class Graph(NamedTuple):
    """Its keys are the fields of `Ties`."""

    links: dict[str, tuple[Array, Array]]  # (E, 2) cells, (E,) areas
    groups: dict[str, Array]  # (M,)
    area: Array  # (M,)


@per_asset
def graph_of(surface: Surface) -> Graph:
    cells = cells_of(surface)
    _, pairs, lengths, bend = cells.borders
    count = len(cells.area)
    perimeter = np.bincount(pairs.ravel(), lengths.repeat(2), count)
    strips = lengths * (cells.area / np.maximum(perimeter, 4 * np.sqrt(cells.area)))[pairs].min(axis=1)
    kinds = {
        "smooth": np.abs(bend) < SMOOTH_DEGREES,
        "ridge": bend >= SMOOTH_DEGREES,
        "valley": bend <= -SMOOTH_DEGREES,
    }
    links = {name: (pairs[own], strips[own]) for name, own in kinds.items()}
    links["mirror"] = _mirror_links(surface, cells)
    solid = components(pairs[~kinds["valley"]], count)
    groups = {
        "segment": cells.segment,
        "solid": solid,
        "body": components(pairs, count),
        "like_parts": parts_of(surface)[cells.face],
        "copied_cells": _copies(cells, np.arange(count), perimeter),
        "copied_segments": _copies(cells, cells.segment, perimeter),
        "copied_solids": _copies(cells, solid, perimeter),
    }
    return Graph(links, groups, cells.area)


def _mirror_links(surface: Surface, cells: Cells) -> tuple[Array, Array]:  # (E, 2), (E,)
    """A point's image may fall just over a border, so facets of unlike area are not linked."""
    mirrors, area = mirrors_of(surface), survey(surface).points.footprint[0] ** 2
    pairs = cells.of_face[np.vstack([np.zeros((0, 2), int), *(mirror.faces for mirror in mirrors)])]
    areas = np.repeat(
        [area * mirror.share**_SYMMETRY_POWER for mirror in mirrors], [len(mirror.faces) for mirror in mirrors]
    )
    alike = cells.merged[pairs].any(axis=1) | (np.ptp(np.log(cells.area[pairs]), axis=1) < _MIRRORED_AREA)
    return pairs[alike], areas[alike]


def _copies(cells: Cells, group: Array, perimeter: Array) -> Array:  # (M,) each
    """The same label for groups that are congruent."""
    measures = np.column_stack([np.bincount(group, own) for own in (cells.area, perimeter)])
    return distinct_rows(np.floor(np.log(measures + 1e-12) / _CONGRUENT))[1][group]


def propagated(graph: Graph, votes: Array, ties: Ties) -> Array:  # (M, K) in areas -> (M, K) shares
    """In rounds, so that a group's purity is judged again once the stray votes are smoothed away."""
    shares = votes
    for _ in range(_ROUNDS):
        shares = harmonic(graph, votes, votes.sum(axis=1), ties, shares.argmax(axis=1))
    return np.maximum(shares, 1e-9)


def harmonic(graph: Graph, sums: Array, weights: Array, ties: Ties, labels: Array | None = None) -> Array:
    """The values (M, C) that best fit both the ties and the evidence: its `weights` (M,) and weighted `sums` (M, C).

    A group ties its cells less if their `labels` (M,) differ.
    """
    links = [(pairs, getattr(ties, name) * areas) for name, (pairs, areas) in graph.links.items()]
    count = nodes = len(weights)
    for name, group in graph.groups.items():
        spokes = getattr(ties, name) * graph.area * (1 if labels is None else _purity(group, labels, weights))
        several = np.flatnonzero((np.bincount(group)[group] > 1) & (spokes > 0))
        hubs, hub = np.unique(group[several], return_inverse=True)
        links.append((np.column_stack([several, nodes + hub]), spokes[several]))
        nodes += len(hubs)
    pairs, strengths = (np.concatenate(own) for own in zip(*links, strict=True))
    affinity = coo_array((strengths, tuple(pairs.T)), shape=(nodes, nodes)).tocsc()
    affinity = affinity + affinity.T
    system = (diags_array(affinity.sum(axis=1) + np.pad(weights, (0, nodes - count)) + 1e-24) - affinity).tocsc()
    solver = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return solver.solve(np.pad(sums, ((0, nodes - count), (0, 0))))[:count]


def _purity(group: Array, labels: Array, weights: Array) -> Array:  # (M,) each
    """A power of the share of the evidence in each cell's group that is for its commonest label."""
    totals = sum_by(group, np.eye(labels.max() + 1)[labels] * weights[:, None], group.max() + 1)
    return (totals.max(axis=1) / (totals.sum(axis=1) + 1e-30))[group] ** _PURITY_POWER
