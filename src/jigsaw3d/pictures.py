"""Pictures of an asset as it is: lit previews, and unlit views to paint over."""

from pathlib import Path

from .asset.storage import load_document, naming
from .compiled import running
from .errors import Jigsaw3DError
from .files import PathLike, write_files
from .geometry.surface import Surface
from .options import PREVIEW_SIZE, VIEW_SIZE, Options
from .preview import preview_bytes
from .progress import Progress, Stopwatch, silent
from .views.folder import MAX_SIDE, check_unpainted, folder_files
from .views.rendering import render
from .views.rigs import cameras_for


def save_preview(
    asset: PathLike,
    path: PathLike,
    *,
    size: int = PREVIEW_SIZE,
    up: str = "y",
    static: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a lit contact sheet (.png, .jpg) or a turntable (.gif, .webp). `size` is the side of one picture."""
    with running(stopwatch := Stopwatch(progress)):
        surface, sources = _open(Path(asset), size, up, static, stopwatch)
        write_files({Path(path): preview_bytes(surface, Path(path), size, stopwatch)}, sources)
    return Path(path)


def render_views(
    asset: PathLike,
    folder: PathLike,
    *,
    size: int = VIEW_SIZE,
    views: str | int = 6,
    up: str = "y",
    static: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write unlit colour, position, normal, depth, edge and mask images, with cameras.json. `views`: 6, 16 or "auto"."""
    rig = Options(views=views).views or "6"  # type: ignore[arg-type]
    check_unpainted(Path(folder))
    with running(stopwatch := Stopwatch(progress)):
        surface, sources = _open(Path(asset), size, up, static, stopwatch)
        stopwatch("render", 0.0)
        write_files(folder_files(Path(folder), surface, up, render(surface, cameras_for(surface, rig), size)), sources)
    return Path(folder)


def _open(asset: Path, size: int, up: str, static: bool, progress: Progress) -> tuple[Surface, list[Path]]:
    options = Options(up=up, static=static)  # type: ignore[arg-type]
    if not 16 <= size <= MAX_SIDE:
        raise Jigsaw3DError(f"size must be from 16 to {MAX_SIDE}, not {size}")
    progress("read", 0.0)
    document = load_document(asset, static=options.static)
    with naming(asset):
        return Surface.of(document, options.up), document.sources
