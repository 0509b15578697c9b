"""The asset's main colours, and the paint that a look gives each."""

import numpy as np

from ..api.loaded_asset import LoadedAsset
from ..api.look import Look
from ..core.arrays import Array, length
from ..core.colour import from_hex, from_lab, to_hex, to_lab
from ..geometry.surface import Surface, per_asset
from ..layout.colour_selection import main_colours, selection_table
from ..layout.lookup import look_up
from ..layout.sources import layout_of
from ..layout.survey import survey
from ..options import Options
from ..style.analysis import Style

_MAX_SAMPLES = 1000
"""For each main colour."""


def swatch_of(surface: Surface, colour: str) -> str:
    """The main colour that selects this one, or else the nearest."""
    names, table = _selections(surface)
    weights = look_up(table, from_hex(colour)[None])[0]
    distances = length(to_lab(np.array([from_hex(name) for name in names])) - to_lab(from_hex(colour)))
    return names[weights.argmax() if weights.max() > 0.5 else distances.argmin()]


def paints_of(loaded: LoadedAsset, look: Look) -> dict[str, str]:
    """By main colour, the median of its layout. A colour that is locked wherever it lies stays itself."""
    surveyed, (names, table) = survey(loaded.surface), _selections(loaded.surface)
    rows = _stratified_rows(loaded.surface)
    points, old = surveyed.points.take(rows), from_lab(surveyed.colours[rows])
    paint, seen = old.copy(), np.zeros(len(old))
    for key, part in loaded.divided(look).parts.items():
        options = Options(**{**look.settings, **look.part_settings.get(key or "", {})})
        style = Style.of(look.pictures[key].reference)
        layout, own = layout_of(part, style, options, options.seed, look.colour_choices(key)), part.painted[points.face]
        if own.any():
            paint[own] = layout.directed(points.take(own), layout.at(points.take(own))).colour
            seen[own] = surveyed.visibility[rows][own]
    paints = dict(zip(names, names, strict=True))
    for name, weights in zip(names, look_up(table, old).T * seen, strict=True):
        if weights.any() and name not in look.lock:
            paints[name] = to_hex(np.quantile(paint, 0.5, axis=0, weights=weights, method="inverted_cdf"))
    return paints


@per_asset
def _stratified_rows(surface: Surface) -> Array:  # (N,)
    """Points of the survey, chosen colour by colour, so that the rarest has some."""
    weights = look_up(_selections(surface)[1], from_lab(survey(surface).colours))
    strata = map(np.flatnonzero, weights.T)
    return np.unique(np.concatenate([rows[:: 1 + len(rows) // _MAX_SAMPLES] for rows in strata]))


@per_asset
def _selections(surface: Surface) -> tuple[list[str], Array]:  # (nodes, K)
    names = [colour for colour, _ in main_colours(surface)]
    return names, np.column_stack([selection_table(surface, name) for name in names])
