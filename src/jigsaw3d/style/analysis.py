"""Everything that is measured from the picture, once. Places in it are in roots of its area.

The picture is split into a base, its median over a sixteenth of its side, and the detail on top: the brushwork.
"""

import functools
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from ..core.arrays import Array, f32, length, nearest_arm
from ..core.colour import to_opponent
from ..image.filters import gaussian_blur, local_quantile
from ..image.resizing import resized
from .gamut import Gamut
from .outliers import outlier_mask
from .reference import Reference
from .strokes import Strokes

_SIDES = (384, 112, 48)
"""The resolutions at which strokes, colours and outliers are measured."""
_MEDIAN_WINDOW = 7
_MIXTURE = 1.5
"""Times the picture's median: the variation within a pixel at which its colour counts as a mixture."""
_LINE_DEPTH = (10, 6)
"""How much darker than its sides a pixel must be to lie on a line, and the mean excess that makes a drawing."""


@dataclass(frozen=True, eq=False)
class Style:
    reference: Reference
    gamut: Gamut
    strokes: Strokes
    base: Array  # (h, w, 3) opponent
    usable: Array  # (h, w) bool: inside the mask, and no face, letter or other thing
    density: Array  # (h, w) how thickly strokes cover the surroundings; 1 on average
    direction: Array  # (h, w) of the strokes, in radians
    linework: float
    """From 0, for a picture with no dark lines, to 1 for a drawing."""
    rectilinearity: float
    """From 0 to 1, for a picture whose edges all meet at right angles, however it is turned."""

    @classmethod
    @functools.lru_cache(maxsize=8)
    def of(cls, reference: Reference) -> "Style":
        root = reference.mask.size**0.5
        fine_shape, shape, cell_shape = (
            [max(round(n * side / root), 4) for n in reference.mask.shape] for side in _SIDES
        )
        fine_mask, mask = (
            own if (own := resized(reference.mask, size)).any() else ~own for size in (fine_shape, shape)
        )
        image = Image.fromarray(reference.pixels).resize(
            (fine_shape[1], fine_shape[0]), Image.Resampling.BICUBIC, reducing_gap=3
        )
        small = image.resize((shape[1], shape[0]), Image.Resampling.BOX)
        median = np.array(small.filter(ImageFilter.MedianFilter(_MEDIAN_WINDOW)))
        fine, colours, base = (to_opponent(f32(own) / 255) for own in (image, small, median))

        down, across = np.gradient(gaussian_blur(fine[..., 0], 0.8))
        doubled = -((across + 1j * down) ** 2) * fine_mask  # the structure tensor, as twice the strokes' angle
        quadrupled, rectilinearity = doubled**2 / (np.abs(doubled) + 1e-6), _rectilinearity(doubled)
        lines, crosses = (resized(z.real, shape) + 1j * resized(z.imag, shape) for z in (doubled, quadrupled))
        energy = resized(np.abs(doubled), shape)
        corners = np.maximum(gaussian_blur(energy, 0.6) - np.abs(gaussian_blur(lines, 0.6)), 0)
        cell_colours, cell_corners, cell_energy = (resized(own, cell_shape) for own in (colours, corners, energy))
        outlying_cells = outlier_mask(cell_colours, cell_corners, cell_energy, rectilinearity)
        outliers = gaussian_blur(resized(f32(outlying_cells), shape), 1.5) > 0.15  # with a margin
        density = np.sqrt(resized(local_quantile(cell_energy, 5, 0.4), shape)) + 1e-3
        density /= density[mask].mean()

        mixed = resized(length(fine - resized(colours, fine_shape)), shape)
        purity = 1 / (1 + (mixed / (_MIXTURE * np.median(mixed[mask]) + 2)) ** 4)
        return cls(
            reference=reference,
            gamut=Gamut.of(f32(small)[mask] / 255, density[mask], purity[mask], f32(image)[fine_mask] / 255),
            strokes=Strokes(reference.pixels, median, outliers),
            base=base,
            usable=mask & ~outliers,
            density=f32(density),
            direction=f32(np.angle(nearest_arm(gaussian_blur(lines, 3), gaussian_blur(crosses, 3))) / 2),
            linework=_linework(fine[..., 0], fine_mask),
            rectilinearity=rectilinearity,
        )


def _rectilinearity(doubled: Array) -> float:
    """Edges that agree as crosses but not as lines."""
    energy = np.abs(doubled) + 1e-6
    return float(np.clip(5 * (abs((doubled**2 / energy).sum()) - abs(doubled.sum())) / energy.sum() - 0.5, 0, 1))


def _linework(lightness: Array, mask: Array) -> float:
    wide = np.pad(lightness, 4, mode="edge")
    sides = np.minimum(wide[:-8, 4:-4], wide[8:, 4:-4]), np.minimum(wide[4:-4, :-8], wide[4:-4, 8:])
    excess = np.maximum(np.maximum(*sides) - lightness - _LINE_DEPTH[0], 0)
    return min(float(np.sqrt(np.mean(excess[mask] ** 2))) / _LINE_DEPTH[1], 1.0)
