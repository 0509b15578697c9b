"""Property tests of the jigsaw, the rasteriser, sampling, unwrapping and padding."""

import builders as b
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from jigsaw3d import Jigsaw3DError
from jigsaw3d.core.arrays import f32, i32
from jigsaw3d.geometry.raster import rasterize
from jigsaw3d.geometry.sampling import sample
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.geometry.uv.atlas import plan_pages
from jigsaw3d.image.padding import nearest_filled
from jigsaw3d.style.jigsaw import jigsaw

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
rngs, sides = st.integers(0, 2**32).map(np.random.default_rng), st.integers(1, 6)


def patches(image, side):
    return [
        image[y : y + side, x : x + side].tobytes()
        for y in range(0, len(image), side)
        for x in range(0, image.shape[1], side)
    ]


def weights_in(triangle, points):  # (3, 2), (N, 2) -> (N, 3)
    return np.linalg.solve(np.vstack([triangle.T, np.ones(3)]), np.vstack([points.T, np.ones(len(points))])).T


@seeded
@given(rngs, sides, sides, sides)
def test_the_jigsaw_moves_whole_patches_and_keeps_mean_and_variance(rng, side, rows, columns):
    """Jigsaw3D, Eq. 1 and appendix A.2."""
    image = rng.random((rows * side, columns * side, 3))
    before, shuffled = image.copy(), jigsaw(image, side, rng)
    assert np.array_equal(image, before)
    assert sorted(patches(shuffled, side)) == sorted(patches(image, side))
    assert np.allclose(shuffled.mean(axis=(0, 1)), image.mean(axis=(0, 1)))
    assert np.allclose(shuffled.var(axis=(0, 1)), image.var(axis=(0, 1)))
    assert rows * columns < 12 or not np.array_equal(shuffled, image)


@seeded
@given(rngs, st.floats(0, 1))
def test_the_jigsaw_masks_whole_patches_at_the_given_rate(rng, ratio):
    """Jigsaw3D, Eq. 2."""
    image = rng.random((80, 80, 3))
    after, blank = patches(jigsaw(image, 2, rng, mask_ratio=ratio, background=2), 2), np.full(12, 2.0).tobytes()
    assert set(after) - {blank} <= set(patches(image, 2))
    assert after.count(blank) / len(after) == pytest.approx(ratio, abs=0.06)


def test_the_jigsaw_refuses_patches_that_do_not_tile():
    with pytest.raises(Jigsaw3DError, match="does not divide"):
        jigsaw(np.zeros((10, 10, 3)), 3, np.random.default_rng(0))


@seeded
@given(rngs, st.integers(1, 30), st.sampled_from([7, 40]))
def test_the_rasteriser_agrees_with_a_brute_force_reference(rng, count, size):
    vertices = f32(rng.uniform(-0.3 * size, 1.3 * size, (count * 3, 3)))
    faces, centres = i32(np.arange(count * 3).reshape(-1, 3)), np.mgrid[:size, :size][::-1].reshape(2, -1).T + 0.5
    weights = np.array([weights_in(corners[:, :2], centres) for corners in vertices[faces]])
    depth = np.where(weights.min(axis=2) >= 0, np.einsum("fnk,fk->fn", weights, vertices[faces, 2]), -np.inf)
    expected = np.where(np.isfinite(depth).any(axis=0), depth.argmax(axis=0), -1)
    raster = rasterize(vertices, faces, size)
    assert np.array_equal(raster.face.ravel(), expected)
    pixels, face, found = raster.covered()
    assert np.allclose(found, weights[face, pixels], atol=2e-3)


@seeded
@given(rngs, st.integers(1, 6))
def test_a_margin_gives_each_empty_pixel_its_closest_face(rng, count):
    vertices, faces = f32(rng.uniform(0, 24, (count * 3, 3)) * [1, 1, 0]), i32(np.arange(count * 3).reshape(-1, 3))
    plain, wide = (rasterize(vertices, faces, 24, margin=margin).face.ravel() for margin in (0, 2))
    starts, centres = (
        vertices[faces, :2].astype(float),
        np.mgrid[:24, :24][::-1].reshape(2, -1, 1, 1).transpose(1, 2, 3, 0) + 0.5,
    )
    edges, offsets = np.roll(starts, 1, axis=1) - starts, centres - starts
    along = ((offsets * edges).sum(axis=3) / (edges**2).sum(axis=2)).clip(0, 1)
    distances = np.linalg.norm(offsets - along[..., None] * edges, axis=3).min(axis=2)
    closest = np.where(distances.min(axis=1) <= 2, distances.argmin(axis=1), -1)
    assert np.array_equal(wide, np.where(plain >= 0, plain, closest))


@seeded
@given(rngs, st.sampled_from([1, 5, 60]))
def test_samples_are_uniform_for_any_tessellation(rng, cells):
    mesh, spacing = b.grid(cells), 0.025
    mesh["POSITION"] = mesh["POSITION"] ** rng.uniform(1, 2, 3)
    points = sample(Surface.of(b.asset_of(mesh)), spacing, rng).position[:, :2]
    assert len(points) == round(spacing**-2)
    assert KDTree(points).query(rng.uniform(-0.45, 0.45, (2000, 2)))[0].max() < 2 * spacing
    counts = np.histogram2d(*points.T, bins=4, range=[[-0.5, 0.5]] * 2)[0]
    assert np.abs(counts / counts.mean() - 1).max() < 0.2


@pytest.mark.parametrize(
    "mesh", [b.sphere(600, bumps=0.2), b.finned(500), b.cylinder(), b.joined(b.cube(), b.cube(0.9))]
)
@pytest.mark.parametrize("block", [200, 150_000])
def test_a_new_atlas_gives_no_texel_to_two_faces(mesh, block, monkeypatch):
    monkeypatch.setattr("jigsaw3d.geometry.uv.unwrap.MAX_BLOCK_FACES", block)
    surface = Surface.of(b.asset_of(mesh))
    (page,) = plan_pages(surface, 256, "new").pages
    assert 0 <= page.uv.min() < page.uv.max() <= 1
    owners = np.zeros((257, 257), int)
    for corners in page.uv[surface.areas > 1e-7].astype(float) * 256:
        (left, top), (right, bottom) = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int) + 1
        centres = np.mgrid[top:bottom, left:right][::-1].reshape(2, -1).T + 0.5
        owners[top:bottom, left:right] += (weights_in(corners, centres).min(axis=1) > 1e-6).reshape(bottom - top, -1)
    assert owners.max() == 1
    assert owners.mean() > 0.1


@seeded
@given(rngs, st.floats(0.002, 0.5))
def test_padding_reads_from_a_filled_pixel_that_is_about_the_nearest(rng, share):
    filled = rng.random((40, 56)) < share
    filled[rng.integers(40), rng.integers(56)] = True
    row, column = nearest_filled(filled).transpose(2, 0, 1)
    assert filled[row, column].all()
    distance = np.hypot(*(np.indices(filled.shape) - [row, column]))
    assert (distance <= 1.5 * ndimage.distance_transform_edt(~filled) + 1).all()
