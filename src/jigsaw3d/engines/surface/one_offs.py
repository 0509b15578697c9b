"""Style repeats and content does not: a patch like no other in the picture is a face, a word or a thing."""

import numpy as np

from ...arrays import Array, f32
from ...clusters import squared_distances
from .exemplar import Exemplar

_RINGS = np.array([[1], [2.5], [4]]) * np.exp(2j * np.pi * np.arange(8) / 8)
"""Offsets, in pixels of the picture at a root area of 64."""
_APART = 10


def one_offs(exemplar: Exemplar) -> Array:  # (h, w) bool
    """At most a twentieth of the picture, and none of one in which everything recurs."""
    image = exemplar.blurred(32)
    rows, columns = image.shape[:2]
    y, x = np.mgrid[0:rows:2, 0:columns:2]
    around = (x + 1j * y).reshape(-1, 1, 1) + _RINGS
    ring_y, ring_x = np.rint(around.imag).clip(0, rows - 1), np.rint(around.real).clip(0, columns - 1)
    colours = image[ring_y.astype(int), ring_x.astype(int), :3]
    features = np.sort(colours, axis=2).reshape(len(colours), -1)  # sorted, so that turning a patch changes nothing
    places = f32(np.column_stack([x.ravel(), y.ravel()]))
    elsewhere = squared_distances(places, places) > _APART**2
    unlikeness = np.where(elsewhere, squared_distances(features, features), np.float32(1e12)).min(axis=1)
    return (unlikeness > max(np.quantile(unlikeness, 0.95), 8 * np.median(unlikeness))).reshape(y.shape)
