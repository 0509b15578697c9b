"""Painting an asset's tiles, with the colours and the stroke size of the rest of it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from ..bake.tiles import PaintedTile
from ..core.clusters import squared_distances
from ..core.colour import from_lab, to_bytes
from ..core.progress import silent
from ..effects.table import painting_under_effects
from ..engines.models import Models
from ..engines.options import STROKE_SIZES
from ..engines.protocol import Job, Painting
from ..engines.surface.tiles import paint_tile
from ..geometry.surface import Surface
from ..geometry.uv.page import faces_of
from ..geometry.uv.tiles import Tile, new_sizes
from ..layout.direction import ColourChoices, directed
from ..layout.layout import Layout
from ..layout.old_colours import layout_from_colours
from ..layout.pattern import with_pattern
from ..layout.recolouring import Recolouring, fit_recolouring
from ..layout.sources import layout_of, recolouring_for
from ..layout.survey import survey
from ..options import Options
from ..style.analysis import Style
from .loaded_asset import LoadedAsset
from .look import Look
from .stroke_size import finest_visible

_MAX_STROKE_SIZE = 3.0
"""In sides of the tile. Beyond it a tile holds too few patches, and each is a landmark."""
_SAMPLES = 500


def paint_tiles(
    loaded: LoadedAsset,
    look: Look,
    parts: Mapping[str | None, Surface],
    styles: Mapping[str | None, Style],
    note: Callable[[str], None],
) -> list[PaintedTile]:
    """Each tile, once for each of the look's pictures that paints any of it."""
    painted, limited = [], False
    sizes = new_sizes(loaded.tiles(look.options), look.options.size, loaded.working_density(look.options))
    for (key, part), (tile, size) in product(parts.items(), sizes.items()):
        if not (pieces := tuple(k for k in tile.pieces if part.pieces[k].painted)):
            continue
        options = replace(look.options, **look.part_settings.get(key or "", {}))
        flat = loaded.flattened(tile)
        wanted = loaded.stroke_size(look) / tile.extent.max()
        finest = max(finest_visible(flat.painted_area, size[0] * size[1]), STROKE_SIZES[0])
        shown = float(f"{min(max(wanted, finest), _MAX_STROKE_SIZE * flat.painted_area**0.5):.5g}")
        options, limited = replace(options, stroke_size=shown), limited or not np.isclose(shown, wanted, 0.01)
        style, choices = styles[key], look.colour_choices(key)
        known = _asset_colours(loaded.surface, tile, flat, style, options, choices)
        layout = _tile_layout(flat, known, style, options, choices)
        job = Job(flat, style, layout, silent, Models(), choices.locks)
        painting = _tile_painting(job, part, options, choices)
        painted.append(PaintedTile(replace(tile, pieces=pieces), flat, painting.paint, shown, size, painting.shade))
    if limited:
        note("A tiling texture is too small for strokes of this size, so it has the nearest that it can show.")
    return painted


def _tile_painting(job: Job, part: Surface, options: Options, choices: ColourChoices) -> Painting:
    def paint(lit: Job) -> Painting:
        assert lit.layout is not None
        return Painting(paint_tile(lit.surface, lit.style, lit.layout, options))

    metered = None
    if options.shading == "toon":
        metered = job._replace(surface=part, layout=layout_of(part, job.style, options, options.seed, choices))
    return painting_under_effects(paint, job, options, metered)


def _tile_layout(flat: Surface, known: Recolouring, style: Style, options: Options, choices: ColourChoices) -> Layout:
    """By the asset's colour mapping, with paints added for colours that show only this close. A tile has no creases."""
    recolouring = fit_recolouring(survey(flat).regions, style.gamut, options.seed, known)
    layout = with_pattern(layout_from_colours(flat, recolouring, options.keep_content), flat, options.keep_content)
    return directed(layout._replace(crease_lines=0.0), flat, style.gamut, options, choices.pins)


def _asset_colours(
    surface: Surface, tile: Tile, flat: Surface, style: Style, options: Options, choices: ColourChoices
) -> Recolouring:
    """If the asset's layout does not go by colour, the tile's main colour takes the medoid of its layout."""
    is_by_colour = options.keep_content and not options.semantic
    if is_by_colour and (known := recolouring_for(surface, style, options.seed, choices.recolouring)):
        return known
    rng, regions = np.random.default_rng(0), survey(flat).regions
    faces = faces_of([surface.pieces[k] for k in tile.pieces])
    areas = surface.areas[faces].astype(float)
    faces, weights = rng.choice(faces, _SAMPLES, p=areas / areas.sum()), rng.dirichlet([1] * 3, _SAMPLES)
    colours = (
        layout_of(surface, style, options, options.seed, choices).at(surface.points(faces, weights, tile.side)).colour
    )
    medoid = np.sqrt(squared_distances(colours, colours)).sum(axis=1).argmin()
    return Recolouring(
        to_bytes(from_lab(regions.colours[[regions.shares.argmax()]])), to_bytes(colours[[medoid]]), np.ones(1)
    )
