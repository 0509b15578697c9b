"""Paint a 3D asset in the style of a picture.

    jigsaw3d.stylize("chair.glb", "starry_night.jpg").save("out.glb")

Names that need NumPy and Numba are imported when first used, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import Jigsaw3DError
from .options import Options
from .progress import Progress

if TYPE_CHECKING:
    from .batch import stylize_batch
    from .inspection import inspect
    from .look import Look
    from .look_file import load_look
    from .pictures import render_views, save_preview
    from .pipeline import bake_views, stylize
    from .report import Report
    from .result import Result
    from .style.picture import Picture
    from .tiles import save_tile

__version__ = "0.2.0"
__all__ = [
    "Jigsaw3DError",
    "Look",
    "Options",
    "Picture",
    "Progress",
    "Report",
    "Result",
    "bake_views",
    "inspect",
    "load_look",
    "render_views",
    "save_preview",
    "save_tile",
    "stylize",
    "stylize_batch",
]

_HOMES = {
    "Look": "look",
    "Picture": "style.picture",
    "load_look": "look_file",
    "Report": "report",
    "Result": "result",
    "bake_views": "pipeline",
    "inspect": "inspection",
    "render_views": "pictures",
    "save_preview": "pictures",
    "save_tile": "tiles",
    "stylize": "pipeline",
    "stylize_batch": "batch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jigsaw3d' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
