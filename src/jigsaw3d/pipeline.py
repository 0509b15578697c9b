"""The one way through: an asset goes to an engine, which returns a Paint, which is baked back into the asset."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .asset.storage import load_document, naming
from .bake.baking import bake
from .compiled import running
from .engines.choice import Painting, run_engine
from .errors import Jigsaw3DError
from .files import PathLike
from .geometry.atlas import lay_out
from .geometry.surface import Surface
from .limits import check_area
from .options import Options
from .progress import Progress, Stopwatch, silent
from .report import describe
from .result import Result
from .style.reference import Reference
from .views.folder import read_folder


def stylize(mesh: PathLike, style: PathLike, *, progress: Progress = silent, **options: Any) -> Result:
    """Paint the asset at `mesh` in the style of the picture at `style`. The keywords are the fields of `Options`."""
    settings, stopwatch = Options(**options), Stopwatch(progress)
    with running(stopwatch):
        stopwatch("read", 0.0)
        reference = Reference.load(Path(style))
        return _repaint(
            Path(mesh), [Path(style)], settings, stopwatch, lambda s: run_engine(s, reference, settings, stopwatch)
        )


def bake_views(
    mesh: PathLike, views: PathLike, style: PathLike | None = None, *, progress: Progress = silent, **options: Any
) -> Result:
    """Bake a folder from `render_views`, painted in any tool. A `style` picture paints what no view shows."""
    from .engines.from_views import paint_from_views  # slow to import

    settings, stopwatch = Options(**options), Stopwatch(progress)
    if settings.detail and style is None:
        raise Jigsaw3DError("--detail adds a picture's strokes; name the picture with --style")
    with running(stopwatch):
        stopwatch("read", 0.0)
        folder = read_folder(Path(views))
        settings = replace(settings, up=folder.up)  # type: ignore[arg-type]
        reference = None if style is None else Reference.load(Path(style))

        def project(surface: Surface) -> Painting:
            if not np.allclose(surface.box, folder.box, atol=0.01):
                raise Jigsaw3DError(f"{mesh}: is not the asset that {views} was rendered from: its proportions differ")
            return Painting(paint_from_views(surface, folder.views, reference, settings, stopwatch), folder.views)

        return _repaint(
            Path(mesh), folder.sources + ([] if style is None else [Path(style)]), settings, stopwatch, project
        )


def _repaint(
    mesh: Path, inputs: list[Path], options: Options, stopwatch: Stopwatch, engine: Callable[[Surface], Painting]
) -> Result:
    document = load_document(mesh, static=options.static)
    document.sources += inputs
    with naming(mesh):
        surface = Surface.of(document, options.up)
        check_area(surface.painted_area, options.stroke_size)
        stopwatch("unwrap", 0.0)
        pages = lay_out(surface, options.size, options.uv)
    report = describe(document, surface, pages)
    painting = engine(surface)
    maps = bake(document, surface, pages, painting.paint, options.stroke_size, stopwatch)
    stopwatch("encode", 1.0)
    report.seconds = stopwatch.seconds
    return Result(report, maps, document, options.up, painting.views)
