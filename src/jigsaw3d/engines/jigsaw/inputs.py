"""Our renders and pictures, as the adapter was trained to see them."""

import numpy as np
from PIL import Image

from ...arrays import Array, f32, unit
from ...errors import Jigsaw3DError
from ...options import Options
from ...style.jigsaw import PIECES_PER_SIDE, jigsaw
from ..diffusion.pixels import fitting

BACKGROUND = 0.5
_WIDEST = 4  # the ends of a picture are cut off beyond this aspect ratio


def z_up(vectors: Array) -> Array:  # (..., 3) -> (..., 3)
    """From our frame, Y up with the front facing +Z, to the adapter's, Z up with the front facing -Y."""
    return np.stack([vectors[..., 0], -vectors[..., 2], vectors[..., 1]], axis=-1)


def control_images(
    positions: Array,  # (6, S, S, 3)
    normals: Array,  # (6, S, S, 3)
    mask: Array,  # (6, S, S)
) -> Array:  # (6, 6, S, S) from 0 to 1
    planes = np.concatenate([np.moveaxis(z_up(vectors), -1, 1) for vectors in (positions, unit(normals) / 2)], axis=1)
    return f32((f32(planes) * mask[:, None] + BACKGROUND).clip(0, 1))


def patch_size(options: Options, size: int) -> int:
    """With no jigsaw, the picture is one patch."""
    patch = (options.patch_size or size // PIECES_PER_SIDE) if options.jigsaw else size
    if patch > size:
        raise Jigsaw3DError(
            f"patch-size must be at most {size}, the side of this model's views, not {patch}; "
            f"the default is {size // PIECES_PER_SIDE}"
        )
    return patch


def reference_image(
    picture: Array,  # (H, W, 3) sRGB
    size: int,
    patch: int,
    rng: np.random.Generator,
) -> Array:  # (S, S, 3)
    """Shuffled patches, taken evenly from the whole picture, so that a wide one is neither squashed nor cropped."""
    fitted, count = _with_shorter_side(picture, size), -(-size // patch)

    def lines(length: int) -> Array:
        starts = np.linspace(0, length - patch, count).round() if count > 1 else np.array([(length - patch) // 2])
        return (starts.astype(int)[:, None] + np.arange(patch)).ravel()

    patches = fitted[np.ix_(lines(fitted.shape[0]), lines(fitted.shape[1]))]
    return f32(jigsaw(patches, patch, rng)[:size, :size])


def _with_shorter_side(picture: Array, size: int) -> Array:  # (H, W, 3) -> (S or more, S or more, 3)
    box, (width, height) = fitting(picture, size, _WIDEST)
    shape = round(width), round(height)
    planes = [Image.fromarray(f32(picture[..., c])).resize(shape, Image.Resampling.BICUBIC, box) for c in range(3)]
    return np.stack([np.asarray(plane) for plane in planes], axis=-1).clip(0, 1)
