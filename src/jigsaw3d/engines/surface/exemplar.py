"""What the surface engine needs to know about the picture. Places in it are in roots of its area."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from ...arrays import Array
from ...clusters import cluster
from ...colour import to_opponent
from ...compiled import kernel
from ...images import MIRROR, Texture, resized
from ...style.reference import Reference
from ...style.relief import relief
from ...textures import bank_of, fetch, mip_level
from .interest import interest_of, sparseness
from .tones import Tones, gloom

_PALETTE = 18
_STUDY_SIDE = 384


class Strokes(NamedTuple):
    """The picture at full resolution, with the height of its strokes in place of alpha."""

    pixels: Array  # with `table`, a Bank
    table: Array
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Exemplar:
    strokes: Strokes
    counts: Array  # (H, W) bool
    palette: Array  # (K, 3) opponent: the mean colours of its regions, then ink and paper
    shares: Array  # (K,) of its area
    tones: Tones
    grain: Array  # (h, w) complex: the direction of its strokes as a doubled angle, longer where that is clearer
    interest: Array  # (h, w): how much each place counts in the balance
    linework: float
    """From 0, for a picture with no dark lines, to 1 for a drawing."""
    square: bool
    """Made of level and upright edges, like pixel art or bricks: patches may only turn by right angles."""
    blocks: bool
    """Square, and made of large, flat fields, like a Mondrian."""

    @classmethod
    @functools.lru_cache(maxsize=8)
    def of(cls, reference: Reference) -> "Exemplar":
        rows, columns = reference.counts.shape
        root = (rows * columns) ** 0.5
        image = Image.fromarray(reference.pixels)

        def shrunk(side: int) -> tuple[Array, Array]:
            size = (max(round(columns * side / root), 4), max(round(rows * side / root), 4))
            counts = np.asarray(Image.fromarray(reference.counts).resize(size, Image.Resampling.NEAREST))
            colours = np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3), np.float32) / 255
            return to_opponent(colours), counts if counts.any() else ~counts

        (fine, counts), (broad, counts_broadly) = shrunk(_STUDY_SIDE), shrunk(40)
        down, across = np.gradient(fine[..., 0])
        grain = -((across + 1j * down) ** 2) * counts
        interest = interest_of(fine, np.abs(grain), counts, counts_broadly.shape)
        palette, region = cluster(broad[counts_broadly], interest[counts_broadly], _PALETTE, apart=4)
        shares = np.bincount(region, interest[counts_broadly])
        tones = Tones.of(fine[counts][::7], resized(interest, counts.shape)[counts][::7])
        square = bool((grain**2 / (np.abs(grain) + 1e-6)).real.sum() > 0.3 * np.abs(grain).sum() + 1e-6)
        # Baking and the viewer each blur by a bilinear step; this makes up for them.
        crisp = image.filter(ImageFilter.UnsharpMask(root / 700, 35, 0))
        if dark := gloom(fine[counts, 0]):  # or its brushwork is lost under any light
            crisp = crisp.filter(ImageFilter.UnsharpMask(root / 50, round(75 * dark), 0))
        bank = bank_of([Texture(np.dstack([np.asarray(crisp), relief(reference.pixels)]), (MIRROR, MIRROR))])
        return cls(
            strokes=Strokes(*bank, columns / root, rows / root),
            counts=reference.counts,
            palette=np.vstack([palette, tones.ink, tones.paper]),
            shares=np.append(shares / shares.sum(), [0, 0]),
            tones=tones,
            grain=grain,
            interest=interest,
            linework=_linework(fine[..., 0], counts),
            square=square,
            blocks=square and sparseness(resized(np.abs(grain), counts_broadly.shape)) > 0.4,
        )

    @property
    def variance(self) -> float:
        """Of its regions' colours."""
        return float(self.shares @ ((self.palette - self.shares @ self.palette) ** 2).sum(axis=1))

    def blurred(self, side: int) -> Array:  # (h, w, 4)
        """Opponent colours as a footprint of 1 / `side` reads them, two pixels to each; then 1 where none count."""
        size = (max(round(2 * side * self.strokes.width), 2), max(round(2 * side * self.strokes.height), 2))
        image = np.empty((size[1], size[0], 4), np.float32)
        _resample(self.strokes, 1 / side, image)
        image[..., :3] = to_opponent(image[..., :3])
        image[..., 3] = ~np.asarray(Image.fromarray(self.counts).resize(size, Image.Resampling.NEAREST))
        return image

    def stroke_angles(self, places: Array, radius: float) -> Array:  # (N, 2) -> (N,)
        """The direction of the strokes around each place."""
        table = np.pad(self.grain.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        corners = [(places + reach) * _STUDY_SIDE for reach in (-radius, radius)]
        (x0, y0), (x1, y1) = (np.clip(corner, 0, self.grain.shape[::-1]).astype(int).T for corner in corners)
        return np.angle(table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]) / 2


def _linework(lightness: Array, counts: Array) -> float:
    """Lines are pixels much darker than those on both sides of them."""
    wide = np.pad(lightness, 4, mode="edge")
    depth = (
        np.maximum(np.minimum(wide[:-8, 4:-4], wide[8:, 4:-4]), np.minimum(wide[4:-4, :-8], wide[4:-4, 8:])) - lightness
    )
    return min(float(np.sqrt(np.mean(np.maximum(depth[counts] - 10, 0) ** 2))) / 6, 1.0)


@kernel
def _resample(strokes: Strokes, footprint: float, image: Array) -> None:
    level = mip_level(footprint * strokes.table[0, 0, 1] / strokes.width)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            u, v = (x + 0.5) / image.shape[1], (y + 0.5) / image.shape[0]
            image[y, x, 0], image[y, x, 1], image[y, x, 2], _ = fetch(strokes.pixels, strokes.table, 0, level, u, v)
