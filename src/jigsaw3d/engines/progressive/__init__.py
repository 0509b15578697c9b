"""The report's engine: SDXL paints one view after another, each starting from what the earlier ones show."""

from ...geometry.surface import Surface
from ...options import Options
from ...progress import Progress
from ...style.reference import Reference
from ...views.rendering import PaintedView
from ..diffusion import require_extra


def paint_views(surface: Surface, reference: Reference, options: Options, progress: Progress) -> list[PaintedView]:
    progress("loading models", 0)
    require_extra("progressive", "peft")
    from .job import run

    return run(surface, reference, options, progress)
