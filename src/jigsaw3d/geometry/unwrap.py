"""New UVs. The only place that knows which library makes them."""

import time

import numpy as np
import uvunwrap

from ..arrays import Array
from ..errors import Jigsaw3DError
from ..progress import Progress, silent
from .edges import welded
from .surface import Surface

_BLOCK = 150_000
"""The most faces handed over as one mesh. The library gives each mesh one thread, and slows on large ones."""
_STAGES = {"segmenting": (0.0, 0.35), "parameterizing": (0.35, 0.55), "packing": (0.9, 0.0)}
"""Where each starts on the progress bar, and its share of it."""


def unwrap(surface: Surface, faces: Array, size: int, progress: Progress = silent) -> tuple[Array, int]:  # (M, 3, 2)
    """Corner UVs that give every face its own texels on one page, and its side: `size`, doubled until they fit."""
    positions, corners = welded(surface)
    uv = np.zeros((len(faces), 3, 2), np.float32)
    if not surface.areas[faces].sum() > 1e-12:
        return uv, size
    blocks, meshes = _blocks(np.arange(len(faces)), positions[corners[faces, 0]]), []
    for block in blocks:
        used, indices = np.unique(corners[faces[block]].ravel(), return_inverse=True)
        # The library takes tiny faces for degenerate ones, so the unit box is enlarged.
        meshes.append(uvunwrap.Mesh(positions[used] * np.float32(1000), indices.astype(np.uint32)))
    padding, failure = int(np.clip(size // 512, 2, 8)), "it is in too many pieces"
    for page in (size << doublings for doublings in range(6)):
        try:
            atlas = _wait(uvunwrap.start(meshes, page_size=page, padding=padding, packing="fast"), progress)
        except uvunwrap.UnwrapError as error:
            failure = str(error)
            continue
        if atlas.page_count == 1:
            for block, mesh in zip(blocks, atlas.meshes, strict=True):
                uv[block] = np.reshape(mesh.corner_uvs, (-1, 3, 2))
            return uv, page
    raise Jigsaw3DError(f"cannot be unwrapped onto {size} x {size} texels ({failure}); raise --size or weld it")


def _blocks(rows: Array, places: Array) -> list[Array]:  # (N,), (M, 3)
    """The rows, halved across their longest side until each part is small enough."""
    if len(rows) <= _BLOCK:
        return [rows]
    order = np.argsort(places[rows, np.ptp(places[rows], axis=0).argmax()], kind="stable")
    return [block for half in np.array_split(rows[order], 2) for block in _blocks(np.sort(half), places)]


def _wait(job: uvunwrap.Job, progress: Progress) -> uvunwrap.Atlas:
    """Waits in Python, where Ctrl-C is heard."""
    try:
        while not job.done:
            time.sleep(0.005)
            if (state := job.progress) and state.stage in _STAGES:
                start, share = _STAGES[state.stage]
                progress("unwrap", start + share * min(state.done / (state.total or 1), 1))
    finally:
        if not job.done:
            job.cancel()
    return job.result()
