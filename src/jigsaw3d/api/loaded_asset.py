"""An opened asset. It can be painted again and again, and keeps its analysis and its atlas in between."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..asset.document import Document
from ..asset.glossiness import forget_glossiness
from ..asset.names import Names, name_of, unknown_name
from ..asset.repainting import variants_of
from ..asset.storage import naming
from ..bake.baking import bake
from ..bake.copies import pages_in
from ..bake.frames import TangentFrames, page_frames
from ..bake.paint import Paint
from ..bake.retouching import Overlay, retouch
from ..bake.tiles import PaintedTile
from ..core.arrays import Array
from ..core.colour import is_hex
from ..core.limits import check_area
from ..core.memo import Memo
from ..core.progress import Progress, silent
from ..effects.pixel_atlas import pixel_atlas
from ..engines.options import MAX_SIZE, STROKE_SIZES
from ..errors import Jigsaw3DError
from ..geometry.surface import Surface, has_moving_map
from ..geometry.uv.atlas import MIN_AREA, Atlas, check_paintable, plan_pages, uv_faults
from ..geometry.uv.page import Page
from ..geometry.uv.tile_surface import tile_surface
from ..geometry.uv.tiles import Tile, find_tiles
from ..layout.colour_selection import has_colour, main_colours
from ..options import Options
from .look import Look
from .opening import open_asset
from .report import Report, describe
from .stroke_size import default_stroke_size, finest_affordable, visible_on_atlas
from .texel_facts import density_notes, new_texels, texel_facts, texture_memory

_MAX_SURFACES = 16
_MAX_FLAT_TILES = 16
_MAX_FRAMES = 2
_MAX_NAMED = 5


class Division(NamedTuple):
    """An asset as a look's locks and parts divide it."""

    unlocked: Surface
    parts: dict[str | None, Surface]
    """What each of the look's pictures paints, where that is anything."""
    notes: list[str]


class Baked(NamedTuple):
    document: Document
    """A copy that shows the paint."""
    maps: dict[str, bytes]
    report: Report


class LoadedAsset:
    """Nothing changes it once it is made, so threads can share it."""

    def __init__(self, path: Path, options: Options, *, confined: bool = False) -> None:
        self.path, self.up = path, options.up
        self.document, self.surface = open_asset(path, options, confined=confined)
        self.names = Names(self.document)
        self._matches, self._surfaces, self._atlases = Memo(), Memo(_MAX_SURFACES), Memo(_MAX_SURFACES)
        self._tiles, self._flat_tiles, self._frames = Memo(_MAX_SURFACES), Memo(_MAX_FLAT_TILES), Memo(_MAX_FRAMES)

    def check_names(self, patterns: Iterable[str]) -> None:
        if unmatched := self.unmatched(patterns):
            with naming(self.path):
                if is_hex(unmatched[0]):
                    colours = ", ".join(colour for colour, _ in main_colours(self.surface))
                    raise Jigsaw3DError(f"has no colour near {unmatched[0]}; its main colours are {colours}")
                raise unknown_name(unmatched[0], self.all_names())

    def all_names(self) -> list[str]:
        return self.names.among(piece.primitive for piece in self.surface.pieces)

    def unmatched(self, patterns: Iterable[str]) -> list[str]:
        """Those of these names and colours that the asset lacks."""

        def is_found(pattern: str) -> bool:
            return bool(self.matching([pattern]).any()) or (is_hex(pattern) and has_colour(self.surface, pattern))

        return [pattern for pattern in dict.fromkeys(patterns) if not is_found(pattern)]

    def matching(self, patterns: Iterable[str]) -> Array:  # (pieces,) bool
        def match(pattern: str) -> Array:
            return np.array([self.names.matches(pattern, piece.primitive) for piece in self.surface.pieces])

        chosen = np.zeros(len(self.surface.pieces), bool)
        for pattern in patterns:
            chosen |= self._matches.get(pattern, partial(match, pattern))
        return chosen

    def divided(self, look: Look) -> Division:
        locked = self.matching(look.lock)
        free = self.paintable(self.tiles(look.options)) & ~locked
        unlocked, notes = self._only(free), self._shared_meshes(look.lock, locked, "stays unpainted")
        if locked.any() and not unlocked.painted_area > 0:
            why = " ".join([f"{self.path}: all of it is locked, so there is nothing to paint.", *notes])
            raise Jigsaw3DError(why.removesuffix("."))
        self._check_not_all_moving(unlocked)
        owner = np.zeros(len(locked), int)
        for k, pattern in enumerate(look.parts, 1):
            owner[self.matching([pattern])] = k
        owner[~free] = -1
        for k, pattern in enumerate(look.parts, 1):
            notes += self._shared_meshes([pattern], owner == k, f"takes the picture for {pattern!r}")
        parts = {key: self._only(owner == k) for k, key in enumerate(look.pictures)}
        return Division(unlocked, {key: part for key, part in parts.items() if part.painted_area > 0}, notes)

    def paintable(self, tiles: Iterable[Tile]) -> Array:  # (pieces,) bool
        """A piece whose colour map moves can be painted only as one of the `tiles`."""
        chosen = np.array([not has_moving_map(piece, self.surface.textures) for piece in self.surface.pieces])
        chosen[[k for tile in tiles for k in tile.pieces]] = True
        return chosen

    def still(self) -> Surface:
        """All that can be painted without tiles."""
        self._check_not_all_moving(surface := self.without([], self.surface))
        return surface

    def _check_not_all_moving(self, left: Surface) -> None:
        if left is not self.surface and not self.paintable([]).all():
            with naming(self.path):
                check_paintable(left)

    @property
    def stroke_scale(self) -> float:
        return default_stroke_size(self.surface, self.tiles(Options()))

    def stroke_size(self, look: Look) -> float:
        """As the look asks for it, measured against the whole asset. `fitted_options` then applies the limits."""
        world = look.stroke_size_world
        return look.options.stroke_size * (world / self.surface.world_size if world else self.stroke_scale)

    def tiles(self, options: Options) -> list[Tile]:
        """The textures that are restyled in place. Only the surface engine does that, and not with every effect."""
        if options.engine_name != "surface" or options.needs_own_texels:
            return []
        return self._tiles.get((options.size, options.uv), lambda: find_tiles(self.surface, options.size, options.uv))

    def flattened(self, tile: Tile) -> Surface:
        return self._flat_tiles.get(tile, lambda: tile_surface(self.surface, tile))

    def without(self, tiles: Iterable[Tile], surface: Surface) -> Surface:
        """What is left of `surface` for an atlas."""
        chosen = self.paintable([]) & [piece.painted for piece in surface.pieces]
        chosen[[k for tile in tiles for k in tile.pieces]] = False
        return self._only(chosen)

    def working_density(self, options: Options) -> float | None:
        """`options.density`, in texels for the asset's longest side."""
        return options.density and options.density * self.surface.world_size

    def fitted_options(
        self, options: Options, stroke_size_world: float | None = None, note: Callable[[str], None] = lambda _: None
    ) -> Options:
        """With the stroke size measured against the whole asset, as the engines take it."""
        scale = stroke_size_world / self.surface.world_size if stroke_size_world else self.stroke_scale
        area = self.without(self.tiles(options), self.surface).painted_area
        if not area > 0:  # tiles have their own size, so fine strokes here would only cost time
            scale = max(scale, 1.0)
        finest = finest_affordable(self.surface)
        if (stroke_size_world or self.tiles(Options())) and (excess := finest / (options.stroke_size * scale)) > 1:
            scale *= excess  # a mug's look on a house, or a tile's strokes on a landscape
            if excess > 1.002 and area > 0:
                whose = "The look's" if stroke_size_world else "The atlas's"
                note(f"{whose} strokes are too fine for an asset this large, so they are {excess:.3g} times wider.")
        stroke_size = float(f"{np.clip(options.stroke_size * scale, *STROKE_SIZES):.5g}")
        with naming(self.path):
            check_area(self.surface.painted_area, stroke_size)
        if options.engine_name == "surface":
            stroke_size = visible_on_atlas(stroke_size, area, options.size, self.working_density(options), note)
        return replace(options, stroke_size=stroke_size)

    def atlas(self, surface: Surface, options: Options, progress: Progress = silent) -> Atlas:
        if surface.painted_area <= MIN_AREA < self.surface.painted_area:  # tiles took it all
            return Atlas([], [])
        size, uv, density = options.size, options.uv, self.working_density(options)
        with naming(self.path):
            if options.pixels:
                return self._atlases.get((surface, options.pixels), lambda: pixel_atlas(surface, options.pixels))
            return self._atlases.get(
                (surface, size, uv, density), lambda: plan_pages(surface, size, uv, progress, density)
            )

    def frames(self, atlas: Atlas) -> list[list[TangentFrames]]:
        """The tangent frames of each page's pieces."""
        pages = tuple(atlas.pages)
        return self._frames.get(pages, lambda: [page_frames(self.surface, page) for page in pages])

    def baked(
        self, surface: Surface, paint: Paint, options: Options, progress: Progress, tiles: Sequence[PaintedTile] = ()
    ) -> Baked:
        rest = self.without([painted.tile for painted in tiles], surface)
        atlas = self.atlas(rest, options)

        def edit(new: Document, pages: list[Page]) -> dict[str, bytes]:
            return bake(new, rest, pages, self.frames(atlas), paint, options.stroke_size, progress, tiles)

        return self._edited(surface, atlas, options, edit, tiles)

    def retouched(self, touched: Array, overlay: Overlay, options: Options) -> Baked:
        """Bake a touch-up of some pieces. Those that share a good texture with them go on sharing it."""
        primitives = {piece.primitive for piece in compress(self.surface.pieces, touched)}
        for page, fault in uv_faults(self.surface, MAX_SIZE):
            if not fault and primitives & (sharing := {piece.primitive for piece in page.pieces}):
                primitives |= sharing
        surface = self._only(self.paintable([]) & [piece.primitive in primitives for piece in self.surface.pieces])
        if not surface.painted_area > 0:
            report = describe(self.document, surface, [], {})
            report.notes.append("No view has been painted on, so the asset is as it was.")
            return Baked(self.document.copy(), {}, report)
        return self._edited(
            surface, self.atlas(surface, options), options, lambda new, pages: retouch(new, surface, pages, overlay)
        )

    def _edited(
        self,
        surface: Surface,
        atlas: Atlas,
        options: Options,
        edit: Callable[[Document, list[Page]], dict[str, bytes]],
        tiles: Sequence[PaintedTile] = (),
    ) -> Baked:
        old, new, (pages, notes) = self.document, self.document.copy(), atlas
        maps = edit(new, pages_in(new, surface, pages))
        spared = {p.primitive for p in surface.pieces} - {p.primitive for p in surface.pieces if p.painted}
        forget_glossiness(new, but={user.get("material") for p in spared for user in (p.json, *variants_of(p.json))})
        report = describe(old, surface, pages, maps, [painted.tile for painted in tiles])
        texels = new_texels(surface, pages, [(painted.tile, painted.size) for painted in tiles])
        report.texels = texel_facts(surface, texels, texture_memory(new))
        report.notes += notes
        if not options.pixels:
            report.notes += density_notes(surface, texels, options.density)
        elif options.density:
            report.notes.append("--density has no effect with --pixels.")
        return Baked(new, maps, report)

    def _shared_meshes(self, patterns: Collection[str], chosen: Array, fate: str) -> list[str]:
        """A mesh has one set of textures, so what is chosen for one of its nodes befalls them all."""
        notes = []
        for piece in compress(self.surface.pieces, chosen):
            if piece.painted and (others := self.names.bystanders(patterns, piece.primitive)):
                mesh = name_of(self.document, "meshes", piece.primitive.mesh)
                more = f" and {len(others) - _MAX_NAMED} more" if len(others) > _MAX_NAMED else ""
                nodes = ", ".join(map(repr, others[:_MAX_NAMED])) + more
                notes.append(f"The mesh {mesh!r} is shared, so it also {fate} at {nodes}; give them their own copy.")
        return list(dict.fromkeys(notes))

    def _only(self, chosen: Array) -> Surface:  # (pieces,) bool
        pieces = self.surface.pieces
        key = tuple(bool(piece.painted and flag) for piece, flag in zip(pieces, chosen, strict=True))
        if key == tuple(piece.painted for piece in pieces):
            return self.surface
        return self._surfaces.get(key, lambda: self.surface.only(key))
