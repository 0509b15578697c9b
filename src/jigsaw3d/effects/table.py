"""The effects, in the order in which they apply. Each returns its input if nothing calls for it."""

from collections.abc import Callable
from typing import Any

from ..asset.document import Document
from ..bake.paint import Paint
from ..engines.protocol import Engine, Job, Painting
from .asset_job import AssetJob
from .cavity_shading import with_cavity_shading
from .colour_locks import with_colour_locks
from .crease_lines import with_crease_lines
from .light import lit_painting, with_longer_ramp, without_relief
from .matte import with_matte_materials
from .options import EffectOptions
from .outline import with_outline
from .pixels import with_calm_layout, with_nearest_filtering, with_palette
from .toon import with_toon_materials, without_toon_tangents
from .unlit import with_lamps, with_unlit_materials
from .voxels.rebuild import with_voxels

JOB_EFFECTS = (with_longer_ramp, with_calm_layout)
PAINT_EFFECTS = (with_cavity_shading, with_crease_lines, without_relief, with_lamps, with_palette, with_colour_locks)
ASSET_EFFECTS = (
    with_voxels,
    with_nearest_filtering,
    with_matte_materials,
    with_unlit_materials,
    with_toon_materials,
    without_toon_tangents,
    with_outline,
)


def paint_with_effects(engine: Engine, job: Job, options: Any) -> Painting:
    """The engine's painting, lit and under the paint effects. `options` are the engine's, and `EffectOptions` too."""
    return painting_under_effects(lambda lit: engine.paint(lit, options), job, options)


def painting_under_effects(
    paint: Callable[[Job], Painting], job: Job, options: Any, metered: Job | None = None
) -> Painting:
    """`paint_with_effects`, for any function that paints. `metered` is as in `lit_painting`."""
    for effect in JOB_EFFECTS:
        job, metered = effect(job, options), metered and effect(metered, options)
    painting = lit_painting(paint, job, options, metered)
    shade = None if painting.shade is None else _with_paint_effects(painting.shade, job, options)
    return painting._replace(paint=_with_paint_effects(painting.paint, job, options), shade=shade)


def _with_paint_effects(paint: Paint, job: Job, options: Any) -> Paint:
    for effect in PAINT_EFFECTS:
        paint = effect(paint, job, options)
    return paint


def with_asset_effects(document: Document, job: AssetJob, options: EffectOptions) -> Document:
    """`document` is a painted copy of the asset, which is edited in place."""
    for effect in ASSET_EFFECTS:
        document = effect(document, job, options)
    return document
