"""The picture's pixels, and the mask of those to use."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..core.arrays import Array
from ..core.files import read_file
from ..errors import Jigsaw3DError
from ..image.decoding import decode_picture
from ..image.padding import reflected_sources
from ..image.resizing import resized
from .backdrop import subject_of

MAX_WORKING_PIXELS = 2560**2
MIN_PIXELS = 768**2
MAX_ASPECT_RATIO = 16


@dataclass(frozen=True, eq=False)
class Reference:
    pixels: Array  # (H, W, 3) sRGB bytes; outside the mask, a mirror image of nearby ones inside it
    mask: Array  # (H, W) bool
    enlarged: int = 1
    """How many times a small picture was enlarged, each way."""
    with_backdrop: Array | None = None  # (H', W', 3) sRGB bytes
    """The whole picture, if `pixels` is a subject that was found on a plain backdrop."""

    @classmethod
    def load(cls, path: Path) -> "Reference":
        return cls.from_image(
            decode_picture(read_file(path), str(path), MAX_WORKING_PIXELS), str(path), find_subject=True
        )

    @classmethod
    def from_image(cls, image: Image.Image, name: str, *, find_subject: bool) -> "Reference":
        alpha = np.array(image.getchannel("A"))
        if not alpha.any():
            raise Jigsaw3DError(f"{name}: the picture is fully transparent")
        mask = alpha > 0 if alpha.min() == 255 else alpha >= np.percentile(alpha[alpha > 0], 90) * 0.75
        pixels = np.array(image.convert("RGB"))
        if find_subject and mask.all() and not (subject := subject_of(pixels)).all():
            return replace(cls.of(pixels, subject), with_backdrop=pixels)
        return cls.of(pixels, mask)

    @classmethod
    def of(cls, pixels: Array, mask: Array) -> "Reference":  # (H, W, 3) bytes, (H, W) bool
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        pixels, mask = pixels[box], mask[box]
        if max(mask.shape) > MAX_ASPECT_RATIO * min(mask.shape):  # a strip, such as a palette: widen it
            size = [min(max(side, max(mask.shape) // 4), 2560) for side in mask.shape]
            wide = [resized(image, size, Image.Resampling.NEAREST) for image in (pixels, mask)]
            if not wide[1].any():  # shortening it skipped the few pixels in the mask
                return cls.of(pixels[mask][None], mask[mask][None])
            pixels, mask = wide
        if not mask.all():
            pixels = _mirror_padded(pixels, mask)
        enlarged = int(np.ceil((MIN_PIXELS / mask.size) ** 0.5))
        if enlarged > 1:
            size = [side * enlarged for side in mask.shape]
            is_pixel_art = mask.size <= 256**2 and Image.fromarray(pixels).getcolors(64) is not None
            pixels = resized(pixels, size, Image.Resampling.NEAREST if is_pixel_art else Image.Resampling.BICUBIC)
            mask = resized(mask, size)
        return cls(np.ascontiguousarray(pixels), mask, enlarged)


def _mirror_padded(pixels: Array, mask: Array) -> Array:
    """Fill the outside of the mask by reflection about its edge, so that no filter reads the hidden colours."""
    source = reflected_sources(mask)
    return pixels[source[..., 0], source[..., 1]]
