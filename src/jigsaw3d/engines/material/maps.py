"""A tile's colour, normal and roughness maps."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.arrays import Array, f32
from ...core.colour import to_bytes
from ...core.threads import in_chunks
from ...image.normal_maps import normals_from_heights

_RELIEF_HEIGHT = 0.0025
"""The height of the relief, as a fraction of the picture's side."""
_MEAN_ROUGHNESS, _ROUGHNESS_PER_DEPTH = 0.78, 0.16
_MARGIN = 4


def tile_maps(tile: Array, picture_side: float) -> list[Array]:  # (H, W, 4) -> (H, W, 3), (H, W, 3), (H, W) bytes
    """The colour, normal and roughness maps, rolled so that their border is on a typical row and column.

    Normals have green up, as in glTF and OpenGL. `picture_side` is in pixels of the tile.
    """
    rows, columns = tile.shape[:2]
    normal, roughness = np.empty((rows, columns, 3), np.uint8), np.empty((rows, columns), np.uint8)

    def derive(band: slice) -> None:
        padded = tile[np.arange(band.start - _MARGIN, band.stop + _MARGIN) % rows, :, 3]
        height = gaussian_filter(f32(padded) / 127.5 - 1, 0.7, mode="wrap")  # softens the steps at cuts
        normal[band] = normals_from_heights(height[_MARGIN - 1 : 1 - _MARGIN], _RELIEF_HEIGHT * picture_side)
        roughness[band] = to_bytes(_MEAN_ROUGHNESS - _ROUGHNESS_PER_DEPTH * height[_MARGIN:-_MARGIN])

    in_chunks(derive, rows, 128)
    maps = [tile[..., :3], normal, roughness]
    shift = [-_typical_line(maps, axis) for axis in (0, 1)]
    return [np.roll(image, shift, axis=(0, 1)) for image in maps]


def _typical_line(maps: list[Array], axis: int) -> int:
    """The row or column whose difference from the one before is nearest the mean, in the map where it is largest.

    A border on a strong edge, such as a joint's, would look like a seam.
    """

    def relative_gradient(image: Array) -> Array:
        before = np.roll(image, 1, axis)
        difference = np.atleast_3d(np.maximum(image, before) - np.minimum(image, before))
        total = difference.sum(axis=1 - axis, dtype=np.uint32).sum(axis=1)
        return total / max(total.mean(), 1e-9)

    worst = np.max([relative_gradient(image) for image in maps], axis=0)
    return int(np.argmin(np.where(worst > 1.05, worst, np.abs(worst - 1))))
