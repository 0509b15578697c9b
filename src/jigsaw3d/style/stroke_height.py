"""The height of a picture's strokes, guessed from its lightness."""

import numpy as np
from PIL import Image, ImageFilter

from ..core.arrays import Array
from ..core.colour import to_bytes


def stroke_height(pixels: Array) -> Array:  # (H, W, 3) bytes -> (H, W) bytes
    """Lighter strokes stand above their surroundings, and dark lines are grooves. 128 is level."""
    grey = Image.fromarray(pixels).convert("L")
    root = (grey.width * grey.height) ** 0.5
    fine, broad = (np.asarray(grey.filter(ImageFilter.GaussianBlur(root * radius))) for radius in (0.001, 0.005))
    detail = np.subtract(fine, broad, dtype=np.int16) + 255
    heights = to_bytes(0.5 + 0.5 * np.tanh(np.arange(-255, 256) / (2 * detail[::4, ::4].std() + 4)))
    return heights[detail]
