"""Warming Numba's disk cache with the kernels that a painting calls last. A second process does this on a first run."""

import numpy as np

from ...core.arrays import f32, i32
from ...geometry.grid import grid_of
from ...geometry.surface import Points
from ...geometry.uv.stitching import stitched
from ...image.mipmaps import MIRROR, Texture, mip_chains
from ...layout.layout import Targets
from ...layout.lookup import look_up, table_nodes
from ...style.strokes import Strokes
from .brushwork import brushwork_at
from .composition import compose
from .discs import Discs, choose_centres


def compile_kernels() -> None:
    """Call each on two points or faces, with the types that a painting gives it, to fill the disk cache."""
    corners = np.array([[0, 1, 2], [2, 1, 3]])
    square = f32([[0, 0, 0], [9, 0, 0], [0, 9, 0], [9, 9, 0]])[corners]
    stitched(square @ np.array([1, 1j, 0]), corners, square, np.arange(2), 1.0)
    rows, values = np.zeros((2, 3), np.float32), np.zeros(2, np.float32)
    points = Points(i32(values), rows, values, rows, rows)
    strokes = Strokes(mip_chains([Texture(np.zeros((1, 1, 4), np.uint8), (MIRROR, MIRROR))] * 2), 1.0, 1.0)
    discs = Discs(rows, rows, rows, rows, rows, f32(np.zeros((2, 4))), grid_of(rows, 1.0), 1.0, 1.0, 0.0)
    brushwork = brushwork_at(discs, strokes, points, rows, values)
    choose_centres(points, rows, 1.0)
    look_up(table_nodes()[0], rows)
    compose(brushwork, Targets.of(rows), rows)
