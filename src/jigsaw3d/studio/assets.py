"""The assets that the page names, opened once, and again whenever their files change."""

import copy
import hashlib
import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..api.loaded_asset import LoadedAsset
from ..asset.document import Document
from ..asset.links import animation_pointers, dropping_orphans
from ..asset.materials import pixel_budget
from ..core.memo import Memo
from ..errors import Jigsaw3DError
from ..image.decoding import image_size
from ..options import Options
from .errors import Incomplete
from .messages import Asset, Source
from .needs import missing_after, missing_in
from .uploads import Uploads

_MAX_OPEN = 3
Stamps = dict[Path, tuple[int, int] | None]
"""Each file's time of change and its size, or None if it is absent."""


class Opened(NamedTuple):
    loaded: LoadedAsset
    for_drafts: LoadedAsset
    """The same with empty clips."""
    stamps: Stamps

    @property
    def version(self) -> str:
        return _version(self.stamps)


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    opened: Opened | None = None


class Assets:
    def __init__(self, uploads: Uploads, encoding: str | None = None) -> None:
        self._uploads, self._encoding, self._slots = uploads, encoding, Memo(_MAX_OPEN)
        self._watched: dict[Source, list[Path]] = {}

    def open(self, asset: Asset, size: int = Options.size) -> Opened:
        """For painting at `size`. All sizes share one copy, unless they would reduce its textures differently."""
        usual = self._current(asset, Options.size)
        budgets = {pixel_budget(size), pixel_budget(Options.size)}
        return (
            usual if len(budgets) == 1 or _texels(usual.loaded.document) <= min(budgets) else self._current(asset, size)
        )

    def version(self, source: Source) -> str:
        """Of its files as they are now, to compare with `Opened.version`."""
        return _version(_stamps(self._watched.get(source) or [self._uploads.path(source)]))

    def _current(self, asset: Asset, size: int) -> Opened:
        path, slot = self._uploads.path(asset.source), self._slots.get((asset, size), _Slot)
        with slot.lock:
            if slot.opened is None or slot.opened.stamps != _stamps(slot.opened.stamps):
                slot.opened = self._load(asset, path, size)
            return slot.opened

    def _load(self, asset: Asset, path: Path, size: int) -> Opened:
        options = Options(size=size, up=asset.up, static=asset.static, encoding=self._encoding)  # type: ignore[arg-type]
        before = _stamps(self._watched.get(asset.source) or [path])  # so that a change while it is read is noticed
        try:
            loaded = LoadedAsset(path, options, confined=self._uploads.local_path(asset.source) is None)
        except Jigsaw3DError as error:
            needs = missing_after(error, path)
            self._watched[asset.source] = [*before, *(path.parent / name for name in needs)]
            if needs:
                raise Incomplete(str(error), needs) from error
            raise
        awaited = [path.parent / name for name in missing_in(loaded.document.notes)]
        self._watched[asset.source] = files = [path, *loaded.document.sources, *awaited]
        return Opened(
            loaded, _with_empty_clips(loaded), {file: before.get(file, now) for file, now in _stamps(files).items()}
        )


def _with_empty_clips(loaded: LoadedAsset) -> LoadedAsset:
    """It shares the analyses. Copying many clips would take half of a draft's time, and the page has them already."""
    clips = loaded.document.all("animations")
    if not clips or animation_pointers(loaded.document):  # clips that change materials affect the paint
        return loaded
    still = copy.copy(loaded)
    still.document = loaded.document.copy()
    with dropping_orphans(still.document):
        still.document.json["animations"] = [{"channels": [], "samplers": []} for _ in clips]
    return still


def _texels(document: Document) -> int:
    images = range(len(document.all("images")))
    return sum(math.prod(image_size(document.image_bytes(k), f"image {k}")) for k in images)


def _stamps(paths: Iterable[Path]) -> Stamps:
    def stamp(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        return status.st_mtime_ns, status.st_size

    return {path: stamp(path) for path in paths}


def _version(stamps: Stamps) -> str:
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]
