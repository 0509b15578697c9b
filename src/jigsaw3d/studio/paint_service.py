"""Opening and painting the assets that the page names."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ..api.look_file import look_bytes
from ..api.result import Result
from ..api.stylize import fitted_look, paint_asset
from ..core.memo import Memo
from ..core.progress import Stopwatch
from ..layout.colour_selection import main_colours
from ..layout.sources import is_clay
from ..layout.survey import survey
from ..options import Options
from .assets import Assets
from .downloads import asset_file, command_for, look_name
from .errors import reworded
from .looks import look_for
from .lru_store import LruStore
from .messages import Asset, Json, Recipe
from .needs import missing_in
from .parts import parts_of
from .pictures import Pictures
from .swatches import paints_of
from .uploads import Uploads
from .viewing import thumbnail, viewer_glb

_KEPT_FILES, _KEPT_RESULTS = 12, 2
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def fewer_collections() -> Iterator[None]:
    """Copying the JSON of an asset with many clips sets off the garbage collector, for a third of a draft's time."""
    old = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*old)


class PaintService:
    def __init__(self, uploads: Uploads, assets: Assets, pictures: Pictures) -> None:
        self._uploads, self._assets, self._pictures = uploads, assets, pictures
        self._results = Memo(_KEPT_RESULTS)
        self.files = LruStore[bytes]("result", _KEPT_FILES)
        """Each waits here until the page has fetched it."""

    def open(self, asset: Asset, stopwatch: Stopwatch) -> Json:
        stopwatch("read", 0.0)
        loaded = (opened := self._assets.open(asset)).loaded
        stopwatch("analyse", 0.0)
        local = self._uploads.local_path(asset.source)
        files = {} if local else self._uploads.files(asset.source.upload)
        return {
            "version": opened.version,
            "triangles": len(loaded.surface.faces),
            "world_size": float(loaded.surface.world_size),
            "parts": parts_of(loaded),
            "colours": main_colours(loaded.surface),
            "is_bare": is_clay(survey(loaded.surface).regions),
            "used": [name for name, path in files.items() if path in loaded.document.sources],
            "needs": missing_in(loaded.document.notes),
            "notes": self._worded(loaded.document.notes),
            "url": self._published(viewer_glb(loaded.document, asset.up)),
        }

    def view(self, recipe: Recipe, stopwatch: Stopwatch) -> Json:
        """With the command that makes the full-size GLB from the saved look."""
        result = self._paint(recipe, stopwatch)
        return {
            "url": self._published(viewer_glb(result.document)),
            "changed": result.report.changed,
            "kept": result.report.kept,
            "notes": self._worded(result.report.notes),
            "command": command_for(recipe, self._uploads.local_path(recipe.asset.source)),
        }

    def variation(self, recipe: Recipe, stopwatch: Stopwatch) -> Json:
        result = self._paint(recipe, stopwatch)
        stopwatch("preview", 0.0)
        return {"image": thumbnail(result.document)}

    def swatches(self, recipe: Recipe, stopwatch: Stopwatch) -> Json:
        stopwatch("analyse", 0.0)
        look = look_for(recipe, self._pictures)
        is_laid_out = look.options.engine_name == "surface"
        return {"paints": paints_of(self._assets.open(recipe.asset).loaded, look) if is_laid_out else {}}

    def glb(self, recipe: Recipe, stopwatch: Stopwatch) -> Json:
        result = self._paint(recipe, stopwatch)
        stopwatch("save", 0.0)
        name, data = asset_file(result, recipe)
        return {"name": name, "url": self._published(data)}

    def look(self, recipe: Recipe, stopwatch: Stopwatch) -> Json:
        stopwatch("analyse", 0.0)
        look = look_for(recipe, self._pictures)
        fitted = fitted_look(self._assets.open(recipe.asset, look.options.size).loaded, look)
        return {"name": look_name(recipe), "url": self._published(look_bytes(fitted))}

    def _paint(self, recipe: Recipe, stopwatch: Stopwatch) -> Result:
        """The latest full-size results are kept, so that a download need not repeat what the view has painted."""
        stopwatch("read", 0.0)
        look = look_for(recipe, self._pictures)
        if recipe.draft_size:
            return paint_asset(self._assets.open(recipe.asset).for_drafts, look, stopwatch)
        opened = self._assets.open(recipe.asset, look.options.size)

        def paint() -> Result:
            if look.options.size >= Options.size:  # the memory is needed, and the wait does not show
                gc.collect()
            return paint_asset(opened.loaded, look, stopwatch)

        return self._results.get((opened.version, recipe.model_dump_json(exclude={"target"})), paint)

    def _worded(self, notes: list[str]) -> list[str]:
        return [reworded(self._uploads.plain(note)) for note in notes]

    def _published(self, data: bytes) -> str:
        return f"/api/files/{self.files.put(data)}"
