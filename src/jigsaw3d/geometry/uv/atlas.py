"""Planning the texture pages: an asset's own UVs where they are valid, and otherwise a new atlas."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...asset.materials import alpha_cutoff, slot_of, slot_uv, texcoord_owner, texture_transform
from ...core.arrays import Array, f32
from ...core.progress import Progress, silent
from ...errors import Jigsaw3DError
from ..analysis.duplicates import exact_copies
from ..surface import Piece, Surface, why_unpainted
from ..texture_layers import uv_areas
from .density import ATLAS_FILL, UNDERSIDE_SCALE, floor_scales, undersides
from .faults import bleeds, layout_fault
from .page import MIN_PAGE_SIDE, Page, faces_of
from .sets import check_sets, new_page, pages_at_density, side_for

MIN_AREA = 1e-12
_MIN_CUTOUT_SIDE = 128
"""The side, in texels, below which a cut-out starts to lose its shape."""


class Atlas(NamedTuple):
    pages: list[Page]
    notes: list[str]


class Budget(NamedTuple):
    """An atlas before any unwrapping."""

    kept: list[Page]
    reasons: dict[Piece, str]
    """The pieces to be unwrapped, and why each cannot keep its UVs."""
    side: int
    """Of the new page, if no density is asked for."""
    scales: Array  # (F,) relative densities on the new pages
    notes: list[str]


def plan_pages(
    surface: Surface,
    size: int,
    mode: str,
    progress: Progress = silent,
    density: float | None = None,
    even: bool = False,
) -> Atlas:
    """Pages for all painted pieces. Depends on the asset alone, never the picture.

    They share about `size`² texels, or are as many as `density` needs, in texels per unit of the working frame.
    Small objects get more than their share, unless the atlas is to be `even`.
    """
    check_paintable(surface)
    kept, reasons, side, scales, notes = plan_budget(surface, size, mode, density, even)
    pieces, new = list(reasons), []
    if pieces and density:
        new = pages_at_density(surface, pieces, scales, size, density, progress)
    elif pieces:
        new = [new_page(surface, pieces, scales, side, progress)]
    why = sorted(set(reasons.values()))
    new = [replace(page, size=_side_with_gutters(surface, page, page.size, size), why_new=why) for page in new]
    return Atlas(kept + new, notes)


def check_paintable(surface: Surface) -> None:
    if not surface.painted_area > MIN_AREA:
        reason = next(filter(None, (why_unpainted(piece, surface.textures) for piece in surface.pieces)), "has no area")
        raise Jigsaw3DError(f"has nothing that can be painted: it {reason}; export it with a still PNG")


def plan_budget(surface: Surface, size: int, mode: str, density: float | None = None, even: bool = False) -> Budget:
    pages, reasons, notes = [], dict[Piece, str](), []
    painted = [piece for piece in surface.pieces if piece.painted]
    scales = np.ones(len(surface.faces)) if even or density else floor_scales(surface)

    def demand(page: Page) -> float:
        """Its texels at a density of 1. Where pages share a budget, loose or stacked UVs count only so far."""
        fill = np.clip(np.abs(uv_areas(page.uv)).sum(), *((1e-6, np.inf) if density else (0.2, 0.7)))
        return float(surface.areas[page.faces] @ scales[page.faces] ** 2 / fill)

    for page, fault in _existing_pages(surface, painted, mode, size, _groupings(surface)):
        if density and not fault and mode == "auto" and demand(page) * density**2 > size**2:
            fault = "too coarse for this density"
        if fault and mode == "keep":
            notes.append(_kept_uvs_note(page, fault))
        elif fault == "overlapping" and _too_many_cutouts(surface, page, size):
            notes.append(
                "Cut-outs too many to have texels of their own keep their shared UVs, and so share their paint."
            )
        elif fault:
            reasons |= dict.fromkeys(page.pieces, fault)
            continue
        pages.append(page)
    to_unwrap = list(reasons)
    faces = faces_of(to_unwrap)
    scales[faces[undersides(surface, faces)]] *= UNDERSIDE_SCALE
    new_demand = float(surface.areas[faces] @ scales[faces] ** 2) / ATLAS_FILL
    *sides, new_side = _page_sides(np.array([*map(demand, pages), new_demand]), size)
    if density:
        sides = [side_for(demand(page) * density**2, size) for page in pages]
        check_sets(sum(side**2 for side in sides) + new_demand * density**2, size, density / surface.world_size)
    pages = [
        replace(
            page, size=max(_side_with_gutters(surface, page, side, size), min(_cutout_side(surface, page.pieces), size))
        )
        for page, side in zip(pages, sides, strict=True)
    ]
    new_side = max(new_side, min(_cutout_side(surface, to_unwrap), size))
    return Budget(pages, reasons, new_side, scales, list(dict.fromkeys(notes)))


def _without_duplicates(surface: Surface, page: Page) -> Page:
    """The page without duplicate faces that also have the same UVs, so that they do not count as overlaps."""
    copies, first, corner = exact_copies(surface, page.faces)
    same = copies[(page.uv[copies] == page.uv[first[:, None], corner]).all(axis=(1, 2))]
    return replace(page, faces=np.delete(page.faces, same), uv=np.delete(page.uv, same, axis=0)) if len(same) else page


def _side_with_gutters(surface: Surface, page: Page, side: int, max_side: int) -> int:
    """`side`, doubled until the page's islands do not bleed into each other."""
    while side < max_side and bleeds(surface, page, side):
        side *= 2
    return min(side, max(max_side, MIN_PAGE_SIDE))


def uv_faults(surface: Surface, size: int) -> Iterator[tuple[Page, str]]:
    """The painted pieces on their own UVs, and why `plan_pages` would by default replace those, if so."""
    painted = [piece for piece in surface.pieces if piece.painted]
    for page, fault in _existing_pages(surface, painted, "auto", size, _groupings(surface)):
        yield page, "" if fault == "overlapping" and _too_many_cutouts(surface, page, size) else fault


def _material_index(piece: Piece) -> object:
    return piece.primitive.json.get("material")


def _group_by(pieces: list[Piece], key: Callable[[Piece], object]) -> list[list[Piece]]:
    groups: dict[object, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault((key(piece), "TEXCOORD_0" in piece.primitive.json["attributes"]), []).append(piece)
    return list(groups.values())


def _groupings(surface: Surface) -> list[Callable[[Piece], object]]:
    """Keys that guess which pieces were unwrapped together, coarsest first: colour texture, mesh, material."""
    first_mesh = {_material_index(piece): piece.primitive.mesh for piece in reversed(surface.pieces)}

    def image(piece: Piece) -> object:
        texture = surface.textures.read(slot_of(piece.primitive.material, "baseColor"))
        return texture and id(texture.pixels)

    return [image, lambda piece: first_mesh[_material_index(piece)], _material_index]


def _existing_pages(
    surface: Surface, pieces: list[Piece], mode: str, size: int, groupings: list[Callable[[Piece], object]]
) -> Iterator[tuple[Page, str]]:
    """Pages on the asset's own UVs, each with its fault. A group with a fault is split, down to single materials."""
    for group in _group_by(pieces, groupings[0]):
        page, fault = _existing_page(surface, group, mode, size)
        if fault and len(_group_by(group, _material_index)) > 1:
            yield from _existing_pages(surface, group, mode, size, groupings[1:])
        else:
            yield page, fault


def _cutout_side(surface: Surface, pieces: list[Piece]) -> int:
    """The longest side of the pieces' cut-out maps; 0 if they have none."""
    materials = [piece.primitive.material for piece in pieces if alpha_cutoff(piece.primitive.material)]
    masks = [surface.textures.read(slot_of(material, "baseColor")) for material in materials]
    distinct = {id(mask.pixels): mask.pixels for mask in masks if mask}.values()
    return max((max(pixels.shape[:2]) for pixels in distinct if pixels[..., 3].min() < 128), default=0)


def _too_many_cutouts(surface: Surface, page: Page, size: int) -> bool:
    """Whether a new atlas has too few texels for the outlines of these cards, which share one alpha mask."""
    slot = slot_of(page.pieces[0].primitive.material, "baseColor") or {}
    needed = np.abs(uv_areas(page.uv)).sum() * min(_cutout_side(surface, page.pieces), _MIN_CUTOUT_SIDE) ** 2
    available = ATLAS_FILL * size**2 * surface.areas[page.faces].sum() / surface.painted_area
    return texcoord_owner(slot).get("texCoord", 0) == 0 and needed > max(available, 4 * _MIN_CUTOUT_SIDE**2)


def _existing_page(surface: Surface, pieces: list[Piece], mode: str, size: int) -> tuple[Page, str]:
    """A page on the pieces' own UVs, and why those are invalid; empty if they are valid."""
    sets = [piece.primitive.attribute("TEXCOORD_0") for piece in pieces]
    uv = [stored[piece.primitive.faces] for piece, stored in zip(pieces, sets, strict=True) if stored is not None]
    page = Page(pieces, faces_of(pieces), np.concatenate([f32(np.zeros((0, 3, 2))), *uv]), 0, [])
    if not uv or mode == "new":
        return page, "to be replaced" if uv else "missing"
    fault = layout_fault(surface, _without_duplicates(surface, page))
    if fault and (scaled := _dequantized(page)) and not layout_fault(surface, _without_duplicates(surface, scaled)):
        page, fault = scaled, ""
    return page, fault or (f"packed too tightly for {size}² texels" if bleeds(surface, page, size) else "")


def _dequantized(page: Page) -> Page | None:
    """The page with the texture transform that all its pieces share applied to its UVs; None if there is none.

    Optimisers store UVs as small integers, and give every map the transform that restores them.
    """
    slots = [slot_of(piece.primitive.material, "baseColor") or {} for piece in page.pieces]
    first, *others = map(texture_transform, slots)
    if (
        not first
        or first.get("rotation")
        or texcoord_owner(slots[0]).get("texCoord")
        or any(t != first for t in others)
    ):
        return None
    uv = [slot_uv(piece.primitive, slots[0])[piece.primitive.faces] for piece in page.pieces]
    return replace(page, uv=np.concatenate(uv), transform=(*first.get("offset", [0, 0]), *first.get("scale", [1, 1])))


def _kept_uvs_note(page: Page, fault: str) -> str:
    """The note for invalid UVs under `--uv keep`. Missing UVs are an error."""
    primitive = page.pieces[0].primitive
    if fault == "missing":
        name = primitive.document.json["meshes"][primitive.mesh].get("name", primitive.mesh)
        raise Jigsaw3DError(f"mesh {name!r} has no UVs to keep; use --uv auto")
    return f"UVs that are {fault} were kept as asked, so some paint is shared or stretched."


def _page_sides(demands: Array, size: int) -> list[int]:
    """Each page's side: `size`, halved until the page's fraction of the texels is about its fraction of `demands`."""
    shares = np.maximum(demands / max(demands.sum(), 1e-30), 1e-12)
    return [max(size >> int(halvings), MIN_PAGE_SIDE) for halvings in -np.log2(shares) / 2 + 0.3]
