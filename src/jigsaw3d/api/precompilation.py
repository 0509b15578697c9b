"""Filling Numba's disk cache on a first run. A second process does this while the first paints."""

import gc

import numpy as np

from ..bake.normals import apply_bump
from ..bake.texels import store
from ..core.arrays import f32, i32
from ..effects.crease_lines import Lines, draw_lines
from ..engines.surface.brushwork import brushwork_at
from ..engines.surface.composition import compose
from ..engines.surface.discs import Discs, choose_centres
from ..engines.surface.nearest_discs import DiscSearch
from ..geometry.analysis.creases import CreaseSegments
from ..geometry.grid import grid_of
from ..geometry.raster import rasterize
from ..geometry.surface import Points
from ..image.padding import pad
from ..layout.layout import Targets
from ..layout.lookup import look_up, table_nodes
from ..style.strokes import Strokes


def compile_kernels() -> None:
    """Call each on two points, with the types that a painting gives it.

    Those that a painting calls last come first, so that the two processes meet halfway and seldom compile the same.
    """
    gc.disable()  # the compiler makes millions of objects
    rows, values, texels = np.zeros((2, 3), np.float32), np.zeros(2, np.float32), np.arange(2)
    points, grid = Points(i32(values), rows, values, rows, rows), grid_of(rows, 1.0)
    image, pixel = np.zeros((2, 3), np.uint8), np.zeros((1, 1, 4), np.uint8)
    apply_bump(image[:1, :1], i32([[0]]), i32([0]), f32(np.zeros((1, 2, 2))), image, False, 0, 1)
    draw_lines(Lines(CreaseSegments(rows, rows), grid, 1.0), rows[0], 1.0, rows, values, f32(np.zeros((4, 2))))
    discs = Discs(rows, rows, rows, rows, rows, f32(np.zeros((2, 4))), grid, 1.0, 1.0, 0.0)
    strokes = Strokes(pixel[..., :3].copy(), pixel[..., :3].copy(), np.zeros((1, 1), bool))
    compose(brushwork_at(DiscSearch(discs), strokes, points, rows, values), Targets.of(rows), rows)
    pad(pixel, np.zeros((1, 1, 2), np.int16))
    store(image, texels, rows)
    rasterize(rows, i32([[0, 0, 1]]), 1).covered()
    rasterize(rows, i32([[0, 0, 1]]), 1, margin=1.0)
    choose_centres(points, rows, 1.0)
    look_up(table_nodes()[0], rows)
