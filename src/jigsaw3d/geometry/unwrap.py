"""New UVs. The only place that knows which library makes them."""

import time

import numpy as np
import uvunwrap

from ..arrays import Array
from ..errors import Jigsaw3DError
from .edges import welded
from .surface import Surface


def unwrap(surface: Surface, faces: Array, size: int) -> tuple[Array, int]:  # (M,) -> (M, 3, 2)
    """Corner UVs that give every face its own texels on one page, and its side: `size`, doubled until they fit."""
    positions, corners = welded(surface)
    if not surface.areas[faces].sum() > 1e-12:
        return np.zeros((len(faces), 3, 2), np.float32), size
    used, indices = np.unique(corners[faces].ravel(), return_inverse=True)
    # The library takes tiny faces for degenerate ones, so the unit box is enlarged.
    mesh = uvunwrap.Mesh(positions[used] * np.float32(1000), indices.astype(np.uint32))
    padding, failure = int(np.clip(size // 512, 2, 8)), "it is in too many pieces"
    for page in (size << doublings for doublings in range(6)):
        try:
            atlas = _wait(uvunwrap.start([mesh], page_size=page, padding=padding, packing="fast"))
        except uvunwrap.UnwrapError as error:
            failure = str(error)
            continue
        if atlas.page_count == 1:
            return np.array(atlas.meshes[0].corner_uvs, np.float32).reshape(-1, 3, 2), page
    raise Jigsaw3DError(f"cannot be unwrapped onto {size} x {size} texels ({failure}); raise --size or weld it")


def _wait(job: uvunwrap.Job) -> uvunwrap.Atlas:
    """Waits in Python, where Ctrl-C is heard."""
    try:
        while not job.done:
            time.sleep(0.005)
    finally:
        if not job.done:
            job.cancel()
    return job.result()
