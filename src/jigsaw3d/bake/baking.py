"""Writing a Paint into the asset."""

import numpy as np

from ..arrays import Array, f32, row_hashes
from ..asset.document import Document
from ..asset.editing import set_atlas, set_tangents, set_vertices, whiten_vertex_colours
from ..asset.links import dropping_orphans
from ..asset.materials import SlotName
from ..asset.repainting import Change, repaint
from ..asset.scene import Primitive
from ..compiled import in_parallel
from ..geometry.atlas import Page
from ..geometry.layers import uv_areas
from ..geometry.surface import Surface
from ..images import CLAMP, REPEAT, encode_png
from ..progress import Progress
from .frames import Frames, frames_of
from .maps import bake_page
from .paint import Paint

_SLOTS: dict[str, tuple[SlotName, ...]] = {
    "base_color": ("baseColor",),
    "normal": ("normal",),
    "orm": ("metallicRoughness", "occlusion"),
    "emissive": ("emissive",),
}


def bake(
    document: Document, surface: Surface, pages: list[Page], paint: Paint, stroke_size: float, progress: Progress
) -> dict[str, bytes]:
    """Edit the document to show the paint. Returns the new PNG files by name. The Surface is out of date after this."""
    expected = sum(min(np.abs(uv_areas(page.uv)).sum() * 1.1, 1) * page.size**2 for page in pages) + 1
    done = 0

    def advance(texels: int) -> None:
        nonlocal done
        done += texels
        progress("bake", min(done / expected, 1.0))

    advance(0)
    frames = [
        [
            frames_of(surface, piece, uv, bool(page.why_new))
            for piece, uv in zip(page.pieces, _by_piece(page), strict=True)
        ]
        for page in pages
    ]
    images = {
        (k, name): image
        for k, page in enumerate(pages)
        for name, image in bake_page(surface, page, frames[k], paint, stroke_size, advance).items()
    }
    progress("encode", 0.0)
    encoded = dict(zip(images, in_parallel(encode_png, images.values()), strict=True))
    files, changes = {}, []
    with dropping_orphans(document):
        for k, page in enumerate(pages):
            slots: list[tuple[SlotName, int]] = []
            for name in (name for name in _SLOTS if (k, name) in encoded):
                label = f"{name}_{k + 1}" if len(pages) > 1 else name
                files[f"{label}.png"] = encoded[k, name]
                texture = document.add_texture(
                    encoded[k, name], label, (REPEAT, REPEAT) if page.wraps else (CLAMP, CLAMP)
                )
                slots += [(slot, texture) for slot in _SLOTS[name]]
            for piece, uv, frame in zip(page.pieces, _by_piece(page), frames[k], strict=True):
                moved_to = _edit(piece.primitive, uv if page.why_new else None, frame)
                changes.append((piece.primitive.json, Change(tuple(slots), moved_to, page.transform)))
        repaint(document, changes, surface.textures)
    return files


def _by_piece(page: Page) -> list[Array]:
    return np.split(page.uv, np.cumsum([len(piece.primitive.faces) for piece in page.pieces])[:-1])


def _edit(primitive: Primitive, new_uv: Array | None, frames: Frames) -> int | None:  # (F, 3, 2)
    faces, count, moved_to = primitive.faces, len(primitive.positions), None
    if new_uv is not None:
        hashes = row_hashes(np.concatenate([new_uv, frames.tangents[..., 3:]], axis=2).reshape(-1, 3))
        keys = faces.ravel().astype(np.uint64) << np.uint64(32) | hashes >> np.uint64(32)  # keeps the vertex order
        _, first, split = np.unique(keys, return_index=True, return_inverse=True)
        faces, count = split.reshape(-1, 3), len(first)
        set_vertices(primitive, primitive.faces.ravel()[first], faces)
        moved_to = set_atlas(primitive, new_uv.reshape(-1, 2)[first])
    elif primitive.rows is not None:  # or each such primitive would get tangents for all the others' vertices
        set_vertices(primitive, np.arange(count), faces)
    if primitive.normals is not None and not frames.as_stored:
        tangents = np.tile(f32([1, 0, 0, 1]), (count, 1))
        tangents[faces] = frames.tangents
        set_tangents(primitive, tangents)
    whiten_vertex_colours(primitive)
    return moved_to
