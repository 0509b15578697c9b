"""Decoding image files: as textures, with their stored values, or as pictures, upright and in sRGB."""

import struct
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import Array
from ..core.colour import to_bytes, to_srgb
from ..core.limits import MAX_PIXELS
from ..errors import Jigsaw3DError
from .icc import convert_to_srgb
from .readers import TOO_LARGE, open_image

_BAND_PIXELS = 1 << 17
_KTX2_SIGNATURE = b"\xabKTX 20\xbb"


def mime_type(data: bytes, name: str) -> str:
    """The MIME type, from the header alone. `name` is for error messages."""
    if data.startswith(_KTX2_SIGNATURE):
        return "image/ktx2"
    with open_image(data, name, "format") as file:
        return file.mime


def image_size(data: bytes, name: str) -> tuple[int, int]:
    """The width and height, from the header alone."""
    if data.startswith(_KTX2_SIGNATURE):
        width, height = struct.unpack_from("<II", data.ljust(28, b"\0"), 20)
        return max(width, 1), max(height, 1)
    with open_image(data, name, "size") as file:
        return file.size


def implies_srgb(data: bytes, name: str) -> bool:
    """Whether USD's colour space "auto" is sRGB: the metadata says so, or an 8-bit colour image has none."""
    if data.startswith(_KTX2_SIGNATURE):
        return True
    with open_image(data, name, "format") as file:
        return file.srgb


def decode_texture(data: bytes, name: str, max_pixels: int | None = None) -> Array | None:  # (H, W, 4) bytes
    """Pixels as stored, since glTF ignores profiles and rotation. None for a KTX2 file that cannot be decoded here.

    Floating-point pixels are linear, so they are encoded as sRGB. Above `max_pixels`, each channel is box-filtered
    separately, with no premultiplication by alpha.
    """
    if data.startswith(_KTX2_SIGNATURE):
        pixels = _decode_ktx2(data, name)
        size = _fit_size(image_size(data, name), max_pixels)
        return None if pixels is None else _box_filtered(Image.fromarray(pixels), size)
    with open_image(data, name) as file:
        size = _fit_size(file.size, max_pixels)
        return _box_filtered(_to_srgb_image(file.load(size)), size)


def decode_samples(data: bytes, name: str) -> Array | None:  # (H, W, 4) bytes or float16
    """As `decode_texture`, but floating-point pixels keep their values."""
    if data.startswith(_KTX2_SIGNATURE):
        return _decode_ktx2(data, name)
    with open_image(data, name) as file:
        image = file.load(file.size)
        return image if isinstance(image, np.ndarray) else _rgba_pixels(image)


def apply_curves(samples: Array, curves: Callable[[Array], Array]) -> Array:  # (H, W, 4) bytes or float16 -> bytes
    """Map each channel through a lookup table. `curves` takes (N, 4) values to (N, 4) values from 0 to 1."""
    if samples.dtype == np.uint8:
        levels = np.linspace(0, 1, 256)
    else:
        levels, samples = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)), samples.view(np.uint16)
    tables = to_bytes(curves(np.tile(levels.astype(float)[:, None], 4))).T
    return np.dstack([table[samples[..., k]] for k, table in enumerate(tables)])


def srgb_from_linear(rgba: Array) -> Array:  # (N, 4)
    return np.c_[to_srgb(rgba[:, :3]), rgba[:, 3]]


def decode_picture(data: bytes, name: str, max_pixels: int | None = None) -> Image.Image:
    """An upright sRGB image in mode RGBA, as a photo viewer shows it, reduced to at most about `max_pixels`."""
    with open_image(data, name) as file:
        width, height = file.size
        scale = min(1.0, ((max_pixels or MAX_PIXELS) / (width * height)) ** 0.5)
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        image = _to_srgb_image(file.load(size))
        profile = image.info.get("icc_profile")
        if image.has_transparency_data or image.mode not in ("L", "RGB", "CMYK", "LAB"):
            image = image.convert("LA" if Image.getmodebase(image.mode) == "L" else "RGBA")
        image = image.resize(size, Image.Resampling.HAMMING, reducing_gap=2)
        with suppress(Exception):  # viewers show a photo whose EXIF data is broken
            image = ImageOps.exif_transpose(image)
        return convert_to_srgb(image, profile)


def _fit_size(size: tuple[int, int], max_pixels: int | None) -> tuple[int, int]:
    """The largest size of this aspect ratio that has at most `max_pixels`."""
    if max_pixels is None or size[0] * size[1] <= max_pixels:
        return size
    scale = (max_pixels / (size[0] * size[1])) ** 0.5
    width, height = (max(1, min(int(side * scale), int(max_pixels))) for side in size)
    return width, height


def _box_filtered(image: Image.Image, size: tuple[int, int]) -> Array:  # (H, W, 4) bytes
    """RGBA pixels at this size, with each channel box-filtered separately."""
    if image.size != size:
        if image.mode not in ("L", "RGB", "RGBA") or "transparency" in image.info:
            image = image.convert("RGBA")
        image = Image.merge(image.mode, [band.resize(size, Image.Resampling.BOX) for band in image.split()])
    return _rgba_pixels(image)


def _rgba_pixels(image: Image.Image) -> Array:  # (H, W, 4) bytes
    """Converted in bands that fit the processor's cache, which is three times as fast as all at once."""
    pixels, rows = np.empty((image.height, image.width, 4), np.uint8), max(_BAND_PIXELS // image.width, 1)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(band.convert("RGBA"))
    return pixels


def _to_srgb_image(decoded: Image.Image | Array) -> Image.Image:
    """An 8-bit image. Linear floats are encoded as sRGB, and clipped at white."""
    return Image.fromarray(apply_curves(decoded, srgb_from_linear)) if isinstance(decoded, np.ndarray) else decoded


def _decode_ktx2(data: bytes, name: str) -> Array | None:
    try:
        import opengl_basisu as basisu
    except ImportError:
        return None
    try:
        texture = basisu.open(data)
        if texture.width * texture.height > MAX_PIXELS:
            raise Jigsaw3DError(f"{name}: {TOO_LARGE}")
        return np.array(texture.transcode(basisu.Target.RGBA8).data)
    except basisu.BasisuError:
        return None
