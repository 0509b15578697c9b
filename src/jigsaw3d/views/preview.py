"""Previews of an asset: a contact sheet, a turntable or a single picture."""

import io
import itertools
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.outputs import PREVIEW_OUTPUTS, check_suffix
from ..core.progress import Progress
from ..core.threads import in_parallel
from ..geometry.cameras import Camera
from ..geometry.surface import Surface
from ..image.png import encode_png
from .preview_renderer import PreviewRenderer

_SHEET_POSES: list[tuple[float, float]] = [(30, 18), (0, 0), (90, 0), (210, 18), (300, 45), (150, -30)]
_TURNTABLE_FRAMES = 36


def preview_bytes(surface: Surface, path: Path, size: int, progress: Progress) -> bytes:
    """A contact sheet of six views, or a turntable if `path` is a .gif or .webp. `size` is the side of one view."""
    check_suffix(path, PREVIEW_OUTPUTS)
    kind = PREVIEW_OUTPUTS[path.suffix.lower()]
    is_turntable = kind in ("GIF", "WEBP")
    poses = [(30 + 360 * k / _TURNTABLE_FRAMES, 15) for k in range(_TURNTABLE_FRAMES)] if is_turntable else _SHEET_POSES
    renderer, frames_done = PreviewRenderer(surface), itertools.count()

    def draw(camera: Camera) -> Image.Image:
        progress("preview", next(frames_done) / len(poses))
        return renderer.render(camera, size)

    frames = in_parallel(draw, renderer.fit_cameras(poses))
    stream = io.BytesIO()
    if is_turntable:
        frames[0].save(stream, kind, save_all=True, append_images=frames[1:], duration=90, loop=0, quality=88)
    else:
        sheet = Image.new("RGB", (3 * size, 2 * size))
        for k, frame in enumerate(frames):
            sheet.paste(frame, (k % 3 * size, k // 3 * size))
        if kind == "PNG":
            return encode_png(np.asarray(sheet))
        sheet.save(stream, kind, quality=92)
    return stream.getvalue()


def portrait(surface: Surface, size: int) -> Image.Image:
    """The contact sheet's first view, alone."""
    renderer = PreviewRenderer(surface)
    return renderer.render(renderer.fit_cameras(_SHEET_POSES[:1])[0], size)
