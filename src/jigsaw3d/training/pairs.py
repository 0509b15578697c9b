"""One asset's training pair (Jigsaw3D, section 3.1): six target views, and references from random directions."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..asset.storage import load_document, naming
from ..core.arrays import Array, f32
from ..core.colour import to_bytes
from ..core.threads import in_parallel
from ..errors import Jigsaw3DError
from ..geometry.cameras import SIX_VIEWS, Camera
from ..geometry.surface import Surface
from ..image.decoding import decode_texture
from ..image.png import encode_png
from ..views.rendering import BACKGROUND, Render, render
from .settings import DatasetSettings
from .shards import Record
from .stamps import stamps_of

REFERENCES = 4
_ELEVATIONS = (-20, 50)
_MARGIN = 1.05


class Pair(NamedTuple):
    colours: Array  # (6, S, S, 4) sRGB bytes; alpha is the mask
    positions: Array  # (6, S, S, 3) in the working frame
    normals: Array  # (6, S, S, 3)
    reference: Array  # (S, S, 4)
    caption: str | None

    @classmethod
    def decode(cls, files: Mapping[str, bytes], reference: int, name: str) -> "Pair":
        """Decode a record's files, taking the reference of that number. `name` is for errors."""

        def views(kind: str) -> Array:
            strip = decode_texture(files[f"{kind}.png"], name)
            assert strip is not None  # only KTX2 gives none
            return strip.reshape(-1, strip.shape[1], strip.shape[1], 4)

        positions, normals = (f32(views(kind)[..., :3]) / 255 - 0.5 for kind in ("position", "normal"))
        caption = files["txt"].decode() if "txt" in files else None
        return cls(views("color"), positions, 2 * normals, views(f"reference_{reference}")[0], caption)


def render_pair(root: Path, settings: DatasetSettings, source: str) -> Record:
    """`source` is the asset's path below `root`. With the seed, it alone decides the cameras."""
    path, key = root / source, hashlib.sha256(source.encode(errors="surrogateescape")).hexdigest()[:24]
    rng = np.random.default_rng([settings.seed, int(key, 16)])
    with naming(path):
        surface = Surface.of(document := load_document(path, static=True), settings.up)
        cameras = [*SIX_VIEWS.values(), *(_random_camera(surface, settings.zoom, rng) for _ in range(REFERENCES))]
        renders = render(surface, cameras, settings.size)
        targets, references = renders[:-REFERENCES], renders[-REFERENCES:]
        if not any(seen.mask.any() for seen in targets):
            raise Jigsaw3DError("shows in no view: it is transparent, or thinner than a pixel")
    images = {
        "color.png": np.concatenate([_with_mask(seen) for seen in targets]),
        "position.png": np.concatenate([to_bytes(seen.position + 0.5) for seen in targets]),
        "normal.png": np.concatenate([to_bytes(seen.normal / 2 + 0.5) for seen in targets]),
        **{f"reference_{number}.png": _with_mask(seen) for number, seen in enumerate(references)},
    }
    files = dict(zip(images, in_parallel(encode_png, images.values()), strict=True))
    files["json"] = json.dumps({"source": source, "cameras": [asdict(camera) for camera in cameras]}).encode()
    if (caption := path.with_suffix(".txt")).is_file():
        files["txt"] = caption.read_text(encoding="utf-8-sig", errors="replace").strip().encode()
    return Record(key, source, files, stamps_of([*document.sources, caption], root))


def over_background(colours: Array, alpha: Array) -> Array:  # (..., 3) from 0 to 1, (...) bytes -> (..., 3)
    return f32(np.where(alpha[..., None] > 0, colours, np.float32(BACKGROUND)))


def _random_camera(surface: Surface, zoom: float, rng: np.random.Generator) -> Camera:
    azimuth, elevation = rng.uniform(0, 360), rng.uniform(*_ELEVATIONS)
    half_extent = float(np.abs(surface.shown_positions @ f32(Camera(azimuth, elevation).axes[:2].T)).max())
    return Camera(azimuth, elevation, 2 * _MARGIN * half_extent / rng.uniform(1, zoom))


def _with_mask(seen: Render) -> Array:  # (S, S, 4) bytes
    return np.dstack([to_bytes(seen.colour), seen.mask * np.uint8(255)])
