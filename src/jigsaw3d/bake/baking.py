"""Baking a Paint into textures, and attaching those to the document."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..asset.document import Document
from ..asset.editing import divide_vertex_colours, set_atlas, set_tangents, set_vertices, whiten_vertex_colours
from ..asset.links import dropping_orphans
from ..asset.materials import SlotName, slot_of
from ..asset.repainting import MaterialChange, repaint, uv_sets_in_use
from ..asset.scene import Primitive
from ..core.arrays import Array, f32, row_hashes
from ..core.progress import Progress
from ..geometry.surface import Surface
from ..geometry.texture_layers import emitted_shares, uv_areas
from ..geometry.uv.page import Page, uvs_by_piece
from ..geometry.uv.tile_surface import slots_elsewhere
from ..geometry.uv.tiles import Tile
from ..image.mipmaps import CLAMP, REPEAT
from .copies import twins_in
from .frames import TangentFrames
from .maps import Map, bake_page
from .paint import Paint
from .tiles import PaintedTile, bake_tile

_SLOTS = {"base_color": ("baseColor",), "orm": ("metallicRoughness", "occlusion")}
"""The material slots of each map. Any other map has the name of its slot."""


def bake(
    document: Document,
    surface: Surface,
    pages: list[Page],
    frames: list[list[TangentFrames]],
    paint: Paint,
    stroke_size: float,
    progress: Progress,
    tiles: Sequence[PaintedTile] = (),
) -> dict[str, bytes]:
    """Edit the document to show the paint. Returns the new PNG files by name. The Surface is out of date after this."""
    expected = sum(min(np.abs(uv_areas(page.uv)).sum() * 1.1, 1) * page.size**2 for page in pages) + 1
    expected += sum(max(tile.size) ** 2 for tile in tiles)
    done = 0

    def advance(texels: int) -> None:
        nonlocal done
        done += texels
        progress("bake", min(done / expected, 1.0))

    advance(0)

    def maps() -> Iterator[dict[str, Map]]:
        """One set at a time, so that each is encoded and freed before the next."""
        of_pages = (bake_page(surface, *own, paint, stroke_size, advance) for own in zip(pages, frames, strict=True))
        for k, own in enumerate(chain(of_pages, (bake_tile(tile, advance) for tile in tiles)), 1):
            if k == len(pages) + len(tiles):
                progress("encode", 0.0)
            yield own

    return attach(document, surface, pages, maps(), frames, [painted.tile for painted in tiles])


def attach(
    document: Document,
    surface: Surface,
    pages: list[Page],
    maps: Iterable[dict[str, Map]],
    frames: list[list[TangentFrames]] | None = None,
    tiles: Sequence[Tile] = (),
) -> dict[str, bytes]:
    """Add the maps of each page and then each tile, any new UVs, and the tangents in `frames`.

    Returns the PNG files by name.
    """
    pngs = [{name: image.png() for name, image in own.items()} for own in maps]
    files, changes, emitted = {}, [], emitted_shares(surface)

    def add_textures(k: int, wrap: tuple[int, int], but: Collection[str] = ()) -> dict[str, int]:
        slots: dict[str, int] = {}
        for name, data in pngs[k].items():
            if own_slots := [slot for slot in _SLOTS.get(name, [name]) if slot not in but]:
                label = f"{name}_{k + 1}" if len(pngs) > 1 else name
                files[f"{label}.png"] = data
                slots |= dict.fromkeys(own_slots, document.add_texture(data, label, wrap))
        return slots

    with dropping_orphans(document):
        for k, page in enumerate(pages):
            slots = add_textures(k, (REPEAT, REPEAT) if page.wraps else (CLAMP, CLAMP))
            for j, (piece, uv) in enumerate(zip(page.pieces, uvs_by_piece(page), strict=True)):
                json = piece.primitive.json
                emitted_share = emitted.get(json.get("material"), 0.0)
                sets_in_use = uv_sets_in_use(
                    document, json, [*slots, "emissive"] if emitted_share else slots, surface.textures
                )
                moved = _update_vertices(
                    piece.primitive, uv if page.why_new else None, frames[k][j] if frames else None, sets_in_use
                )
                changes.append((json, MaterialChange(tuple(slots.items()), moved, page.transform, emitted_share)))
        twins = twins_in(document, surface) if tiles else {}
        for k, tile in enumerate(tiles, len(pages)):
            material = surface.pieces[tile.pieces[0]].primitive.material
            colour_slot: SlotName = "baseColor" if tile.slot == slot_of(material, "baseColor") else "emissive"
            slots = add_textures(k, tile.wrap, but=set(slots_elsewhere(material, tile)) - {"baseColor"})
            for primitive in (surface.pieces[index].primitive for index in tile.pieces):
                json, share = twins[id(primitive.json)], emitted.get(primitive.json.get("material"), 0.0)
                divide_vertex_colours(replace(primitive, document=document, json=json), tile.tint)
                changes.append((json, MaterialChange(tuple(slots.items()), (), (), share, colour_slot)))
        repaint(document, changes, surface.textures)
    return files


def _update_vertices(
    primitive: Primitive, new_uv: Array | None, frames: TangentFrames | None, sets_in_use: set[int]
) -> tuple[tuple[int, int], ...]:  # (F, 3, 2)
    """Write a primitive's new UVs and tangents, splitting vertices at seams, and whiten its vertex colours.

    Returns the old and new numbers of the UV sets that moved.
    """
    faces, count = primitive.faces, len(primitive.positions)
    moved: tuple[tuple[int, int], ...] = ()
    if new_uv is not None:
        corner_data = np.concatenate([new_uv, frames.tangents[..., 3:]], axis=2) if frames else new_uv
        hashes = row_hashes(corner_data.reshape(faces.size, -1))
        keys = faces.ravel().astype(np.uint64) << np.uint64(32) | hashes >> np.uint64(32)  # keeps the vertex order
        _, first, split = np.unique(keys, return_index=True, return_inverse=True)
        faces, count = split.reshape(-1, 3), len(first)
        set_vertices(primitive, primitive.faces.ravel()[first], faces)
        moved = set_atlas(primitive, new_uv.reshape(-1, 2)[first], sets_in_use)
    elif frames and primitive.rows is not None:  # or each would get tangents for all the others' vertices
        set_vertices(primitive, np.arange(count), faces)
    if frames and primitive.normals is not None and not frames.as_stored:
        tangents = np.tile(f32([1, 0, 0, 1]), (count, 1))
        tangents[faces] = frames.tangents
        set_tangents(primitive, tangents)
    whiten_vertex_colours(primitive)
    return moved
