"""The texels of a page, as points on the surface."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, f32, i32, planes
from ..core.compiled import kernel, single, unsigned
from ..core.threads import in_chunks
from ..geometry.surface import Points, Surface
from ..geometry.texture_layers import uv_areas
from ..geometry.uv.page import MARGIN, Page
from ..image.padding import nearest_filled, pad

_CHUNK = 1 << 15


class Texels:
    """The texels that a page's charts cover, with a margin."""

    def __init__(self, surface: Surface, page: Page, size: int) -> None:
        self._surface, self._page, self.size = surface, page, size
        raster, rows = page.rasterize(size, margin=MARGIN)
        self._raster = raster._replace(depth=np.zeros((0, 0), np.float32))
        self.triangle = raster.face  # (size, size); -1 between charts
        self.rows = i32(rows)  # each triangle's row in the page
        footprints = np.sqrt(surface.areas[page.faces] / np.maximum(np.abs(uv_areas(page.uv)), 1e-14)) / size
        self._footprints = f32(np.minimum(footprints, 0.05))
        self._nearest = nearest_filled(raster.face >= 0)

    def visit(self, work: Callable[[Array, Array, Points], None]) -> None:
        """Call `work` in parallel with flat texel indices, their rows in the page, and their points."""

        def visit_band(band_rows: slice) -> None:
            texels, triangles, weights = self._raster.covered(band_rows)
            if len(texels):
                rows = self.rows.take(triangles)
                faces, footprints = self._page.faces.take(rows), self._footprints.take(rows)
                work(texels, rows, self._surface.points(faces, weights, footprints))

        in_chunks(visit_band, self.size, max(_CHUNK // self.size, 1))

    def image(self, *fill_value: int) -> Array:  # (size², C) bytes
        line = np.tile(np.array(fill_value, np.uint8), self.size)
        return np.broadcast_to(line, (self.size, len(line))).copy().reshape(-1, len(fill_value))

    def padded(self, image: Array) -> Array:  # (size², C) -> (size, size, C)
        """The image as a square, padded in place: each texel between charts copies the nearest covered one."""
        square = image.reshape(self.size, self.size, -1)
        pad(square, self._nearest)
        return square


def store(image: Array, texel_ids: Array, values: Array, first: int = 0) -> None:  # (size², C), (N,), (N,) or (N, C')
    """Write values from 0 to 1 as bytes, into as many channels as fit from `first` on."""
    _store(image, texel_ids, np.atleast_2d(planes(values)), first)


@kernel
def _store(image: Array, texel_ids: Array, values: Array, first: int) -> None:
    for c in range(min(len(values), image.shape[1] - first)):
        for i in range(len(texel_ids)):
            value = values[c, i] * single(255) + single(0.5)
            image[unsigned(texel_ids[i]), first + c] = min(value, single(255)) if value > 0 else single(0)
