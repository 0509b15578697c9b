"""Image files to pixels and back."""

import io
import warnings
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from .arrays import Array
from .errors import Jigsaw3DError
from .limits import MAX_PIXELS

REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
"""Wrap modes, by their numbers in glTF."""

_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "DDS", "PSD", "PPM", "JPEG2000", "TGA")
_KTX2 = b"\xabKTX 20\xbb"
_BROKEN = (OSError, ValueError, SyntaxError, EOFError, NotImplementedError)
_TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} megapixels"


class Texture(NamedTuple):
    pixels: Array  # (H, W, 4) bytes
    wrap: tuple[int, int]
    nearest: bool = False
    """Magnified without smoothing, as pixel art and palettes often are."""


def mime_type(data: bytes, name: str) -> str:
    """Reads only the header. `name` is for the error if this is no image."""
    return "image/ktx2" if data.startswith(_KTX2) else Image.MIME.get(_open(data, name).format or "", "image/unknown")


def decode_texture(data: bytes, name: str) -> Array | None:  # (H, W, 4) bytes
    """Pixels as stored, since glTF ignores profiles and rotation. None for a KTX2 file that cannot be decoded here."""
    if data.startswith(_KTX2):
        return _decode_ktx2(data, name)
    try:
        return np.array(_eight_bits(_open(data, name)).convert("RGBA"))
    except _BROKEN as error:
        raise Jigsaw3DError(f"{name}: the image is damaged ({error})") from error


def decode_picture(data: bytes, name: str, max_pixels: int | None = None) -> Image.Image:
    """An upright sRGB image in mode RGBA, as a photo viewer shows it, reduced to at most about `max_pixels`."""
    image = _open(data, name)
    try:
        shrink = min(1.0, ((max_pixels or MAX_PIXELS) / (image.width * image.height)) ** 0.5)
        size = (max(1, round(image.width * shrink)), max(1, round(image.height * shrink)))
        image.draft(None, size)
        profile = image.info.get("icc_profile")
        image = _eight_bits(image)
        if image.has_transparency_data or image.mode not in ("L", "RGB", "CMYK", "LAB"):
            image = image.convert("LA" if Image.getmodebase(image.mode) == "L" else "RGBA")
        image = ImageOps.exif_transpose(image)
        size = size if (image.width >= image.height) == (size[0] >= size[1]) else (size[1], size[0])
        return _in_srgb(image.resize(size, Image.Resampling.HAMMING, reducing_gap=2), profile)
    except _BROKEN as error:
        raise Jigsaw3DError(f"{name}: the image is damaged ({error})") from error


def encode_png(pixels: Array) -> bytes:  # (H, W) or (H, W, 3 or 4) bytes, or (H, W) uint16
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG", compress_level=1)
    return stream.getvalue()


def _open(data: bytes, name: str) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise Jigsaw3DError(f"{name}: {_TOO_LARGE}") from error
    except UnidentifiedImageError as error:
        raise Jigsaw3DError(f"{name}: is not a readable image (PNG, JPEG, WebP, TIFF and the like)") from error
    except _BROKEN as error:
        raise Jigsaw3DError(f"{name}: the image is damaged ({error})") from error
    if image.width * image.height > MAX_PIXELS:
        raise Jigsaw3DError(f"{name}: {image.width} x {image.height} {_TOO_LARGE}")
    return image


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow clips deep grey images when it converts them, so scale them first."""
    if image.mode[0] not in "IF":
        return image
    values = np.nan_to_num(np.asarray(image, np.float32))
    scale = 1 / 257 if image.mode != "F" else 255 if values.max() <= 1 else 1
    grey = Image.fromarray(np.clip(values * scale + 0.5, 0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    grey.getexif().update(image.getexif())
    return grey


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    colours = image.convert(image.mode[:-1]) if image.mode in ("RGBA", "LA") else image
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            colours = converted or colours
        except ImageCms.PyCMSError:
            pass  # viewers, too, ignore a profile that is broken or meant for another kind of image
    result = colours.convert("RGB")
    result.putalpha(image.getchannel("A") if image.has_transparency_data else 255)
    return result


def _decode_ktx2(data: bytes, name: str) -> Array | None:
    try:
        import opengl_basisu as basisu
    except ImportError:
        return None
    try:
        texture = basisu.open(data)
        if texture.width * texture.height > MAX_PIXELS:
            raise Jigsaw3DError(f"{name}: {_TOO_LARGE}")
        return np.array(texture.transcode(basisu.Target.RGBA8).data)
    except basisu.BasisuError:
        return None
