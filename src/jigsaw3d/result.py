"""A painted asset, ready to be saved."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .asset.document import Document
from .asset.storage import document_files
from .compiled import running
from .files import PathLike, write_files
from .geometry.cameras import SIX_VIEWS
from .geometry.surface import Surface
from .options import PREVIEW_SIZE, VIEW_SIZE
from .preview import preview_bytes
from .progress import Progress, Stopwatch, silent
from .report import Report
from .views.folder import folder_files
from .views.rendering import PaintedView, render


@dataclass(frozen=True, eq=False)
class Result:
    report: Report
    maps: dict[str, bytes]
    """The new textures as PNG files, by name."""
    _document: Document
    _up: str
    _views: list[PaintedView]

    def save(
        self,
        path: PathLike,
        *,
        maps: PathLike | None = None,
        preview: PathLike | None = None,
        views: PathLike | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write a .glb, .gltf or .obj; if asked, also a `preview` picture, and the `maps` and `views` into folders.

        Either every file is written or none is, and never over an input.
        """
        path, stopwatch = Path(path), Stopwatch(progress)
        extras = {Path(maps, name): data for name, data in self.maps.items()} if maps is not None else {}
        with running(stopwatch):
            if preview is not None:
                stopwatch("preview", 0.0)
                extras[Path(preview)] = preview_bytes(self._surface, Path(preview), PREVIEW_SIZE, stopwatch)
            if views is not None:
                stopwatch("save", 0.0)
                cameras = [painted.camera for painted in self._views] or list(SIX_VIEWS.values())
                renders = render(self._surface, cameras, len(self._views[0].image) if self._views else VIEW_SIZE)
                extras |= folder_files(Path(views), self._surface, self._up, renders, self._views)
            stopwatch("save", 0.0)
            files, lost = document_files(self._document, path)
            write_files(extras | files, self._document.sources)
            stopwatch("save", 1.0)
        self.report.seconds |= stopwatch.seconds
        self.report.files += [str(file) for file in dict.fromkeys([path, *files, *extras])]
        if lost:
            self.report.notes.append(f"{path.name} cannot hold {', '.join(lost)}; a .glb keeps them.")
        return path

    @cached_property
    def _surface(self) -> Surface:
        return Surface.of(self._document, self._up)
