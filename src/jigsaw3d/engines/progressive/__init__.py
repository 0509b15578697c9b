"""The report's engine: SDXL paints one view after another, each starting from what the earlier ones show."""

from typing import TYPE_CHECKING

from ...geometry.surface import Surface
from ...options import Options
from ...progress import Progress
from ...style.reference import Reference
from ...views.rendering import PaintedView
from ..diffusion import require_extra

if TYPE_CHECKING:
    from .loading import Models


def load(options: Options, progress: Progress) -> "Models":
    """Find and download the models that `options` name. They serve any number of assets and pictures."""
    progress("loading models", 0)
    require_extra("progressive", "peft")
    from .loading import fetch_models

    return fetch_models(options, progress)


def paint_views(
    surface: Surface, reference: Reference, options: Options, progress: Progress, models: "Models | None" = None
) -> list[PaintedView]:
    models = models or load(options, progress)
    from .job import run

    return run(surface, reference, options, progress, models)
