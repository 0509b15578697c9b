"""Which paint each of an asset's old colours turns into. A look stores this, so that it serves many assets."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, f32, length
from ..core.clusters import squared_distances
from ..core.colour import from_hex, from_lab, to_bytes, to_hex, to_lab
from ..style.gamut import Gamut
from .assignment import SHADES, assign_palette, preferences_from_colours, skin_likeness
from .lookup import table_nodes
from .survey import SHADE_METRIC, Regions, shade_distance

_KNOWN = 12
"""The distance within which a colour counts as one that a mapping already has."""
_BLEND = 60
"""The squared distance over which one colour's paint gives way to another's."""
SHADE_GAIN = f32([1.0, 0.5, 0.5])
"""How much of an old colour's difference from its region's stays, in CIELAB."""


class Recolouring(NamedTuple):
    source: Array  # (A, 3) sRGB bytes
    paint: Array  # (A, 3) sRGB bytes
    share: Array  # (A,) of the asset that it was fitted to; 0 marks a guess, which counts for less
    interpolate: bool = False
    """Whether other colours take the paints of the nearest of these, and none of their own."""

    @classmethod
    def of_hex_rows(cls, rows: Iterable[tuple[str, str, float]], interpolate: bool = False) -> "Recolouring":
        old, new, shares = zip(*rows, strict=True)
        source, paint = (to_bytes(np.array([from_hex(colour) for colour in own])) for own in (old, new))
        return cls(source, paint, np.array(shares, float), interpolate)

    def hex_rows(self) -> list[tuple[str, str, float]]:
        """Each old colour and its paint, as '#rrggbb', with its share."""
        columns = zip(self.source / 255, self.paint / 255, self.share, strict=True)
        return [(to_hex(old), to_hex(new), float(share)) for old, new, share in columns]

    def with_contrast(self, factor: float) -> "Recolouring":
        """With the paints this many times as far from their mean."""
        mean = np.average(self.paint, axis=0, weights=self.share + 1e-9)
        return self._replace(paint=to_bytes((mean + factor * (self.paint - mean)) / 255))

    def share_in(self, regions: Regions) -> float:
        """The share of the area that it was fitted to whose colours these regions have."""
        distances = shade_distance(to_lab(self.source / 255)[:, None], regions.colours)
        return float(np.average(distances.min(axis=1) < _KNOWN, weights=self.share + 1e-9))


NO_COLOURS = Recolouring(np.zeros((0, 3), np.uint8), np.zeros((0, 3), np.uint8), np.zeros(0))


def contrast_at(keep_content: float) -> float:
    """The share of the paints' differences that is shown."""
    return min(1.0, 2 * keep_content)


def fit_recolouring(regions: Regions, gamut: Gamut, seed: int, known: Recolouring = NO_COLOURS) -> Recolouring:
    """`known`, with paints added for the regions whose colours it lacks."""
    old, count = to_lab(known.source / 255), len(known.share)
    distances = shade_distance(regions.colours[:, None], old)
    is_new = distances.min(axis=1, initial=np.inf) > _KNOWN
    if known.interpolate or not is_new.any():
        return known
    label = np.where(is_new, count + np.cumsum(is_new) - 1, distances.argmin(axis=1) if count else 0)
    members = np.eye(count + is_new.sum())[label]
    shares = np.append(known.share, np.maximum(regions.shares[is_new], 1e-4).round(4))
    both = Regions(np.vstack([old, regions.colours[is_new]]), shares + 1e-4, members.T @ regions.borders @ members)
    fixed = to_lab(known.paint / 255)
    paints = assign_palette(both, preferences_from_colours(both, gamut, 0), gamut, fixed)
    if seed:  # another colourway
        paints = assign_palette(
            both, preferences_from_colours(both, gamut, seed)._replace(avoided=paints), gamut, fixed
        )
    source, paint = (to_bytes(from_lab(lab[count:])) for lab in (both.colours, paints))
    return Recolouring(np.vstack([known.source, source]), np.vstack([known.paint, paint]), shares)


def memberships(sources: Array, handicaps: Array | float = 0.0) -> Array:  # (A, 3) CIELAB, (A,) -> (nodes, A)
    """How far each node of a lookup table belongs to each of these colours."""
    gaps = squared_distances(sources * SHADE_METRIC, table_nodes()[1] * SHADE_METRIC).T + handicaps  # column-major
    weights = np.exp(np.maximum((gaps.min(axis=1, keepdims=True) - gaps) / _BLEND, -20))
    return weights / weights.sum(axis=1, keepdims=True)


def recolouring_table(recolouring: Recolouring, keep_content: float) -> Array:  # (nodes, 4)
    """The paint in sRGB, and the likeness to skin. Shades of one colour stay lighter and darker than each other."""
    source = to_lab(recolouring.source / 255)
    paint = to_lab(recolouring.with_contrast(contrast_at(keep_content)).paint / 255)
    weights = memberships(source, f32(recolouring.share == 0) * SHADES**2)
    shade = table_nodes()[1] - weights @ source
    shade[:, 1:] /= np.maximum(length(shade[:, 1:]) / _KNOWN, 1)[:, None]
    lab = weights @ paint + 2 * keep_content * SHADE_GAIN * shade
    return f32(np.column_stack([from_lab(lab), weights @ skin_likeness(source, recolouring.share)]))
