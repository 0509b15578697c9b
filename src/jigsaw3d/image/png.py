"""Writing PNG files, and a private chunk in them."""

import struct

import numpy as np
from isal import isal_zlib

from ..core.arrays import Array

_PRIVATE_CHUNK = b"jiGS"
"""Its letter case marks it ancillary, private and unsafe to copy, so editors drop it and other tools keep it."""
_IEND_CHUNK = b"\0\0\0\0IEND\xaeB`\x82"


def encode_png(pixels: Array) -> bytes:  # (H, W) or (H, W, 3 or 4) bytes, or (H, W) uint16
    """A PNG with the Up filter and ISA-L's deflate: as small as Pillow's fastest setting, in a tenth of the time."""
    height, width, channels = np.atleast_3d(pixels).shape
    scanlines = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)
    filtered = np.empty((height, 1 + scanlines.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = 2, scanlines[0]  # the Up filter
    np.subtract(scanlines[1:], scanlines[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, {1: 0, 3: 2, 4: 6}[channels])
    chunks = [b"IHDR" + header, b"IDAT" + isal_zlib.compress(filtered.data, 1), b"IEND"]
    return b"".join([b"\x89PNG\r\n\x1a\n", *(part for chunk in chunks for part in _framed(chunk))])


def with_private_chunk(png: bytes, payload: bytes) -> bytes:
    """The PNG with `payload` in our private chunk, just before its end."""
    return b"".join([png.removesuffix(_IEND_CHUNK), *_framed(_PRIVATE_CHUNK + payload), _IEND_CHUNK])


def read_private_chunk(data: bytes) -> bytes | None:
    """The payload of our private chunk; None if there is none, or if this is not a PNG."""
    offset = 8 if data.startswith(b"\x89PNG") else len(data)
    while offset + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, offset)
        if kind == _PRIVATE_CHUNK:
            return data[offset + 8 : offset + 8 + length]
        offset += 12 + length
    return None


def _framed(chunk: bytes) -> tuple[bytes, bytes, bytes]:
    """A chunk's type and data, between its length and its CRC."""
    return struct.pack(">I", len(chunk) - 4), chunk, struct.pack(">I", isal_zlib.crc32(chunk))
