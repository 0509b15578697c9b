"""Pictures of an asset as it is: lit previews, and unlit views to paint over."""

from numbers import Integral
from pathlib import Path
from typing import Any

from ..asset.document import Document
from ..core.files import PathLike
from ..core.outputs import check_folder, check_output, check_replaceable, read_manifest, write_outputs
from ..core.progress import Progress, Stopwatch, silent
from ..core.threads import running
from ..errors import Jigsaw3DError
from ..geometry.surface import Surface
from ..options import PREVIEW_SIZE, VIEW_SIZE, Options
from ..views.folder import MAX_SIDE, existing_files, folder_files
from ..views.preview import preview_bytes
from ..views.rendering import render
from ..views.rigs import cameras_for
from .opening import open_asset


def save_preview(
    asset: PathLike,
    path: PathLike,
    *,
    size: int = PREVIEW_SIZE,
    up: str = "y",
    static: bool = False,
    allow_folder: PathLike | None = None,
    blender: PathLike | None = None,
    encoding: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a lit contact sheet (.png, .jpg) or a turntable (.gif, .webp). `size` is the side of one picture."""
    check_output(Path(path), [Path(asset)])
    check_replaceable([Path(path)], force=force)
    with running(stopwatch := Stopwatch(progress)):
        document, surface = _load(Path(asset), size, stopwatch, up, static, allow_folder, blender, encoding)
        data = preview_bytes(surface, Path(path), size, stopwatch)
        write_outputs({Path(path): data}, inputs=document.sources, force=force)
    return Path(path)


def render_views(
    asset: PathLike,
    folder: PathLike,
    *,
    size: int = VIEW_SIZE,
    views: str | int = 6,
    up: str = "y",
    static: bool = False,
    allow_folder: PathLike | None = None,
    blender: PathLike | None = None,
    encoding: str | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write unlit colour, position, normal, depth, edge and mask images, with cameras.json.

    `views` is 6, 16 or "auto".
    """
    rig = Options(views=views).views or "6"  # type: ignore[arg-type]
    check_folder(Path(folder))
    for path in existing_files(Path(folder)):
        if read_manifest(path).get("painted") and not force:
            raise Jigsaw3DError(f"{folder}: holds painted views; render into another folder, or use --force")
    with running(stopwatch := Stopwatch(progress)):
        document, surface = _load(Path(asset), size, stopwatch, up, static, allow_folder, blender, encoding)
        stopwatch("render", 0.0)
        renders = render(surface, cameras_for(surface, rig), size)
        write_outputs(folder_files(Path(folder), surface, up, renders), inputs=document.sources, force=force)
    return Path(folder)


def _load(
    asset: Path, size: int, progress: Progress, up: Any, static: bool, allow_folder: Any, blender: Any, encoding: Any
) -> tuple[Document, Surface]:
    """Open the asset. The options are as the caller gave them: `Options` checks and converts them."""
    options = Options(up=up, static=static, allow_folder=allow_folder, blender=blender, encoding=encoding)
    if not isinstance(size, Integral) or not 16 <= size <= MAX_SIDE:
        raise Jigsaw3DError(f"size must be from 16 to {MAX_SIDE} whole pixels, not {size!r}")
    progress("read", 0.0)
    return open_asset(asset, options)
