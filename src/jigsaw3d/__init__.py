"""Paint a 3D asset in the style of a picture.

    jigsaw3d.stylize("chair.glb", "starry_night.jpg").save("out.glb")

Names that need NumPy and Numba are imported when first used, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.progress import Progress
from .errors import Jigsaw3DError
from .options import Options

if TYPE_CHECKING:
    from .api.batch import stylize_batch
    from .api.inspection import inspect
    from .api.look import Look
    from .api.look_file import load_look
    from .api.rendering import render_views, save_preview
    from .api.report import Report
    from .api.result import Result
    from .api.stylize import bake_views, stylize
    from .api.tile import save_tile
    from .style.picture import Picture

__version__ = "0.3.1"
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
    "Look": "api.look",
    "Picture": "style.picture",
    "load_look": "api.look_file",
    "Report": "api.report",
    "Result": "api.result",
    "bake_views": "api.stylize",
    "inspect": "api.inspection",
    "render_views": "api.rendering",
    "save_preview": "api.rendering",
    "save_tile": "api.tile",
    "stylize": "api.stylize",
    "stylize_batch": "api.batch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jigsaw3d' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
