"""Texture filtering against SciPy's, and our PNG writer against Pillow's reader."""

import io
import zlib

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from jigsaw3d.image.mipmaps import CLAMP, MIRROR, REPEAT, Texture, mip_chains
from jigsaw3d.image.png import encode_png
from jigsaw3d.image.texture_filtering import sample_textures


@pytest.mark.parametrize(("wrap", "mode"), [(REPEAT, "grid-wrap"), (CLAMP, "nearest"), (MIRROR, "reflect")])
@pytest.mark.parametrize("nearest", [False, True])
def test_samples_are_those_of_scipy(wrap, mode, nearest):
    rng = np.random.default_rng(0)
    pixels, uv = rng.integers(0, 256, (5, 9, 4), np.uint8), rng.uniform(-2, 3, (700, 2)).astype("f4")
    chains = mip_chains([Texture(pixels[:1, :1], (wrap, wrap)), Texture(pixels, (wrap, wrap), nearest)])
    places = (uv * [9, 5] - 0.5).T[::-1]
    expected = [map_coordinates(pixels[..., c] / 255, places, order=1 - nearest, mode=mode) for c in range(4)]
    np.testing.assert_allclose(sample_textures(chains, 1, uv, 1.0).T, expected, atol=1e-5)


def test_a_wide_footprint_reads_the_mean_and_no_texture_reads_white():
    board = np.uint8(np.indices((8, 8, 4))[:2].sum(axis=0) % 2 * 200)
    found = sample_textures(mip_chains([Texture(board, (REPEAT, REPEAT))]), [0, -1], np.full((2, 2), 1 / 16), 4.0)
    np.testing.assert_allclose(found, [[100 / 255] * 4, [1] * 4], atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 1, 3), "u1"), ((1100, 701, 3), "u1"), ((900, 800), "u2"), ((3, 300_000, 4), "u1")]
)
def test_a_png_of_any_number_of_bands_reads_back(shape, dtype):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    png = encode_png(pixels)
    assert np.array_equal(Image.open(io.BytesIO(png)), pixels)
    stream = png[png.index(b"IDAT") + 4 : -16]
    assert len(zlib.decompress(stream)) == pixels.nbytes + len(pixels)  # zlib also checks the checksum
