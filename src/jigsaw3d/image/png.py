"""Writing PNG files, and a private chunk in them."""

import functools
import struct

import numpy as np
from isal import isal_zlib

from ..core.arrays import Array
from ..core.threads import in_chunks

_PRIVATE_CHUNK = b"jiGS"
"""Its letter case marks it ancillary, private and unsafe to copy, so editors drop it and other tools keep it."""
_IEND_CHUNK = b"\0\0\0\0IEND\xaeB`\x82"
_UP_FILTER, _ZLIB_HEADER = 2, b"\x78\x01"
_BAND_BYTES = 1 << 20


def encode_png(pixels: Array) -> bytes:  # (H, W) or (H, W, 3 or 4) bytes, or (H, W) uint16
    """A PNG with the Up filter and ISA-L's deflate: as small as Pillow's fastest setting, in a tenth of the time.

    Bands of rows are deflated in parallel, and joined into one stream.
    """
    height, width, channels = np.atleast_3d(pixels).shape
    scanlines = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(height, -1)

    def deflate(rows: slice) -> tuple[Array, bytes]:
        filtered = np.empty((rows.stop - rows.start, 1 + scanlines.shape[1]), np.uint8)
        filtered[:, 0] = _UP_FILTER
        filtered[0, 1:] = scanlines[rows.start] - (scanlines[rows.start - 1] if rows.start else 0)
        np.subtract(scanlines[rows][1:], scanlines[rows][:-1], out=filtered[1:, 1:])
        stream = isal_zlib.compressobj(1, wbits=-isal_zlib.MAX_WBITS)
        end = isal_zlib.Z_FINISH if rows.stop == height else isal_zlib.Z_FULL_FLUSH
        return filtered, stream.compress(filtered.data) + stream.flush(end)

    bands, deflated = zip(*in_chunks(deflate, height, max(_BAND_BYTES // scanlines.shape[1], 1)), strict=True)
    checksum = functools.reduce(lambda value, band: isal_zlib.adler32(band.data, value), bands, 1)
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, {1: 0, 3: 2, 4: 6}[channels])
    chunks = [b"IHDR" + header, b"".join([b"IDAT", _ZLIB_HEADER, *deflated, struct.pack(">I", checksum)]), b"IEND"]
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
