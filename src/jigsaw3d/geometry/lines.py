"""The lines that an artist would draw on a shape: its creases, and the floors of its narrow valleys."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, f32
from ..compiled import kernel
from ..vectors import along, inner, minus, normalized, put, row
from .edges import bends_of, components, edges_of, welded
from .field import Field
from .grid import Grid, cell_of, gather, grid_of
from .layout import clump_sizes
from .sampling import sample
from .surface import Surface, per_surface

DASH = 0.008
_VALLEY_DEGREES, _RIDGE_DEGREES = 32, 50
_SHORTEST_LINE = 0.04
_MOST_DASHES = 400_000
_VALLEY_WIDTH = 0.011
_GENTLEST_VALLEY = np.radians(17)
_CARVED = 5.5
"""The length of valleys, for each unit of area, at which a shape counts as finely modelled."""
_MOST_BENDS = 40_000


class Dashes(NamedTuple):
    middle: Array  # (S, 3)
    half: Array  # (S, 3) from the middle to one end
    strength: Array  # (S,) 1 for a crease, less for a valley


@per_surface
def dashes_of(surface: Surface) -> Dashes:
    """Creases count only if they are long enough not to be the noise of a scan."""
    edges = edges_of(surface)
    sharp = np.flatnonzero((edges.bend_degrees < -_VALLEY_DEGREES) | (edges.bend_degrees > _RIDGE_DEGREES))
    chain = components(edges.ends[sharp], len(welded(surface).positions))[edges.ends[sharp, 0]]
    on_a_lump = (edges.bend_degrees[sharp] > 0) & (edges.lengths[sharp] < _SHORTEST_LINE)
    creases = sharp[np.bincount(chain, edges.lengths[sharp])[chain] > _SHORTEST_LINE * (1 + 2 * on_a_lump)]
    gentle = np.abs(edges.bend_degrees) < 2 * _RIDGE_DEGREES
    gentle[creases] = False
    both = zip(_creases(surface, creases), _valleys(surface, gentle), strict=True)
    return Dashes(*(f32(np.concatenate(values)) for values in both))


def carving(surface: Surface, positions: Array) -> Array:  # (N, 3) -> (N,)
    """From 0 to 1: how finely modelled the shape is around each position, as a face or a head of hair is."""
    valleys, area = _carving(surface).at(positions).T
    return 1 - np.exp(-((valleys / (area + 1e-9) / _CARVED) ** 2))


@per_surface
def _carving(surface: Surface) -> Field:
    dashes = dashes_of(surface)
    points = sample(surface, np.sqrt(surface.painted_area / 10_000), np.random.default_rng(0))
    _, first = np.unique(
        ((dashes.middle[dashes.strength < 1] + 1) / DASH).astype(int) @ [2**20, 2**10, 1], return_index=True
    )
    values = np.repeat([[DASH, 0], [0, points.footprint[0] ** 2]], [len(first), len(points.face)], axis=0)
    return Field(np.vstack([dashes.middle[dashes.strength < 1][first], points.position]), values, 0.06)


def _creases(surface: Surface, creases: Array) -> Dashes:
    edges, vertices = edges_of(surface), welded(surface).positions
    cuts = np.ceil(edges.lengths[creases] / DASH).astype(int)
    cuts *= cuts.sum() < _MOST_DASHES
    edge = np.repeat(np.arange(len(cuts)), cuts)
    step = (np.arange(len(edge)) - (np.cumsum(cuts) - cuts)[edge])[:, None]
    start, end = vertices[edges.ends[creases[edge]]].swapaxes(0, 1)
    half = (end - start) / (2 * cuts[edge, None])
    bend, short = edges.bend_degrees[creases], edges.lengths[creases] < _SHORTEST_LINE
    is_valley = (bend < 0) & (bend > -80) & short  # on a coarse mesh, not a corner that was built
    return Dashes(start + (2 * step + 1) * half, half, np.where(is_valley, 0.9, 1)[edge])


def _valleys(surface: Surface, gentle: Array) -> Dashes:
    """A valley is a crease spread over several edges: gather its bending back to the middle."""
    bends = bends_of(surface, gentle, _MOST_BENDS, finest=0.08 * _VALLEY_WIDTH)
    middle, direction = np.empty_like(bends.position), np.empty_like(bends.position)
    depth = np.zeros(len(middle), np.float32)
    grid = grid_of(bends.position, 2.2 * _VALLEY_WIDTH)
    _gather_bends(grid, bends.position, bends.direction, bends.amount, middle, direction, depth)
    deep = np.flatnonzero(depth > _GENTLEST_VALLEY)
    pitch = 0.6 * DASH
    deep = deep[clump_sizes(((middle[deep] + 1) / pitch).astype(int)) * pitch > 0.7 * _SHORTEST_LINE]
    return Dashes(middle[deep], direction[deep] * (0.45 * DASH), np.minimum(depth[deep] / _GENTLEST_VALLEY - 0.6, 0.9))


@kernel
def _gather_bends(
    grid: Grid, position: Array, along_edge: Array, amount: Array, middle: Array, direction: Array, depth: Array
) -> None:
    found, count, cell = np.empty(len(position), np.int32), 0, -1
    for i in grid.order:
        if amount[i] > 0:
            continue
        p, axis = row(position, i), row(along_edge, i)
        if cell_of(grid, p) != cell:
            cell = cell_of(grid, p)
            count = gather(grid, cell, found)
        for _ in range(3):
            shift, summed, hollow, net, around = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 1e-12, 0.0, 0.0
            for k in range(count):
                d, edge = minus(row(position, found[k]), p), row(along_edge, found[k])
                weight = -amount[found[k]] * max(1 - inner(d, d) / _VALLEY_WIDTH**2, 0.0)
                net += weight
                around -= amount[found[k]] * max(1 - inner(d, d) / (2.2 * _VALLEY_WIDTH) ** 2, 0.0) / 2.2
                if weight > 0:
                    shift, hollow = along(shift, weight, d), hollow + weight
                    summed = along(summed, weight * inner(edge, axis), edge)
            axis = normalized(summed)
            p = along(along(p, 1 / hollow, shift), -inner(shift, axis) / hollow, axis)
            # The evenly hollow wall of a hole is no valley: it bends as much all around.
            depth[i] = 0.75 * min(2 * net - around, 1.3 * net) / _VALLEY_WIDTH
            if depth[i] < 0.5 * _GENTLEST_VALLEY:
                break
        put(middle, i, p)
        put(direction, i, axis)
