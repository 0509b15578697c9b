"""Image quilting into a tile, mapped onto charts of the surface."""

import numpy as np

from ...bake.paint import Paint, Painted
from ...core.arrays import f32, i32
from ...core.progress import Progress
from ...core.threads import in_background
from ...geometry.surface import Points, Surface
from ...image.mipmaps import REPEAT, Texture, mip_chains
from ...style.reference import Reference
from ..options import EngineOptions
from ..protocol import Job, Painting
from .charts import charts_of
from .exemplar import Exemplar
from .quilting import quilt
from .seams import sample_tile, seams_of

_TILE_WIDTH_RANGE = (1.3, 4.0)
"""In widths of the picture. Within this range, the tile is twice as wide as the asset."""
_TILE_SIDE_RANGE = (256, 2048)
_SEAM_RADIUS = 0.04
"""The distance from a seam within which low frequencies are blended, as a fraction of the picture."""

FOLLOWS_LAYOUT = False


def paint(job: Job, options: EngineOptions) -> Painting:
    return Painting(paint_material(job.surface, job.style.reference, options, job.progress))


def paint_material(surface: Surface, reference: Reference, options: EngineOptions, progress: Progress) -> Paint:
    progress("analyse", 0.0)
    tile_width = float(np.clip(2 / options.stroke_size, *_TILE_WIDTH_RANGE))
    span = tile_width * options.stroke_size
    texel_density = options.size / max(surface.painted_area, 1e-12) ** 0.5
    side = int(np.clip(min(span * texel_density, tile_width * reference.mask.size**0.5), *_TILE_SIDE_RANGE))
    seam_radius = _SEAM_RADIUS * min(options.stroke_size, 2)
    with in_background(lambda: seams_of(surface, charts_of(surface), seam_radius)) as found:
        exemplar = Exemplar.of(reference, side / tile_width)
        zoom = side / tile_width / exemplar.mask.size**0.5
        tile = quilt(exemplar, side, side, zoom, np.random.default_rng(options.seed), progress)
    chains = mip_chains([Texture(tile, (REPEAT, REPEAT))])
    charts = charts_of(surface)
    seams, in_tiles = found.result(), charts._replace(maps=f32(charts.maps / span))

    def paint_points(points: Points) -> Painted:
        sampled = np.empty((len(points.face), 4), np.float32)
        point_arrays = i32(points.face), f32(points.weights), f32(points.position), f32(points.footprint)
        sample_tile(*chains, in_tiles, seams, float(seam_radius), side / span, *point_arrays, sampled)
        return Painted(np.clip(sampled[:, :3], 0, 1), 2 * sampled[:, 3] - 1)

    return paint_points
