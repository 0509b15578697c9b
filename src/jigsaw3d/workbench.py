"""An opened asset. It can be painted again and again, and keeps its analysis and its atlas in between."""

import pickle
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from .asset.document import Document
from .asset.names import Names
from .asset.storage import load_document, naming
from .bake.baking import bake
from .bake.paint import Paint
from .errors import Jigsaw3DError
from .geometry.atlas import Page, lay_out
from .geometry.layout import object_size
from .geometry.surface import Surface
from .limits import check_area
from .look import Look
from .options import STROKE_SIZES, Options
from .progress import Progress
from .report import Report, describe


class Workbench:
    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.up = path, options.up
        self.document = load_document(path, static=options.static)
        with naming(path):
            self.surface = Surface.of(self.document, options.up)
        self.names = Names(self.document)
        self._surfaces = {tuple(piece.painted for piece in self.surface.pieces): self.surface}
        self._pages: dict[tuple[Surface, int, str], list[Page]] = {}

    def check_names(self, patterns: Iterable[str]) -> None:
        with naming(self.path):
            for pattern in patterns:
                self.names.check(pattern, [piece.primitive for piece in self.surface.pieces])

    def matching(self, patterns: Iterable[str]) -> np.ndarray:  # (pieces,) bool
        patterns = list(patterns)
        return np.array(
            [any(self.names.matches(p, piece.primitive) for p in patterns) for piece in self.surface.pieces]
        )

    def unlocked(self, look: Look) -> Surface:
        surface = self._only(~self.matching(look.lock))
        if not surface.painted_area > 0:
            raise Jigsaw3DError(f"{self.path}: all of it is locked, so there is nothing to paint")
        return surface

    def parts(self, look: Look) -> dict[str | None, Surface]:
        """What each of the look's pictures paints, where that is anything."""
        patterns: list[str | None] = [None, *look.parts]
        owner = np.zeros(len(self.surface.pieces), int)
        for k, pattern in enumerate(look.parts, 1):
            owner[self.matching([pattern])] = k
        owner[self.matching(look.lock)] = -1
        surfaces = {pattern: self._only(owner == k) for k, pattern in enumerate(patterns)}
        return {pattern: surface for pattern, surface in surfaces.items() if surface.painted_area > 0}

    def fitted_options(self, options: Options, stroke_size_world: float | None = None) -> Options:
        """With the stroke size measured against the whole asset, as the engines take it."""
        if stroke_size_world:
            scale = stroke_size_world / self.surface.world_size
        else:  # between the scene's size and its objects', so that both read well
            scale = max(object_size(self.surface) ** 0.5, min(self.surface.painted_area / 20, 1) ** 0.5)
        stroke_size = float(f"{np.clip(options.stroke_size * scale, *STROKE_SIZES):.5g}")
        with naming(self.path):
            check_area(self.surface.painted_area, stroke_size)
        return replace(options, stroke_size=stroke_size)

    def pages(self, surface: Surface, options: Options) -> list[Page]:
        key = surface, options.size, options.uv
        if key not in self._pages:
            with naming(self.path):
                self._pages[key] = lay_out(surface, options.size, options.uv)
        return self._pages[key]

    def baked(
        self, surface: Surface, paint: Paint, options: Options, progress: Progress
    ) -> tuple[Document, dict[str, bytes], Report]:
        """A copy of the document that shows the paint, its new PNG files, and what changed."""
        old, pages = self.document, self.pages(surface, options)
        new = Document(pickle.loads(pickle.dumps(old.json)), list(old.views), list(old.sources), list(old.notes))
        twins = {id(a): b for a, b in zip(old.primitives(), new.primitives(), strict=True)}

        def in_the_copy(page: Page) -> Page:
            primitives = (replace(p.primitive, document=new, json=twins[id(p.primitive.json)]) for p in page.pieces)
            return replace(page, pieces=[replace(p, primitive=q) for p, q in zip(page.pieces, primitives, strict=True)])

        maps = bake(new, surface, list(map(in_the_copy, pages)), paint, options.stroke_size, progress)
        return new, maps, describe(old, surface, pages)

    def _only(self, chosen: np.ndarray) -> Surface:
        """The same surface with fewer pieces to paint. The rest still cast shade."""
        pieces = self.surface.pieces
        key = tuple(bool(piece.painted and flag) for piece, flag in zip(pieces, chosen, strict=True))
        if key not in self._surfaces:
            if len(self._surfaces) > 16:
                self._surfaces, self._pages = {}, {}
            flagged = [replace(piece, painted=flag) for piece, flag in zip(pieces, key, strict=True)]
            self._surfaces[key] = replace(self.surface, pieces=flagged, analyses={})
        return self._surfaces[key]
