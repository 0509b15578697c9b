"""One level of the synthesis: points at its scale, what the guide asks of them, and the discs that cover them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array, f32
from ...colour import FROM_OPPONENT, to_opponent
from ...geometry.curvature import curvatures
from ...geometry.grid import grid_of
from ...geometry.occlusion import openness
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface
from .attention import Members
from .coherence import members_of
from .discs import REACH, Discs, Ties, choose_centres, tie
from .exemplar import Exemplar
from .guide import Guide, visibility
from .tones import Tones

SPACING = 3.0
"""Between discs, in the level's pixels."""
_FEWEST_POINTS, _COARSEST_POINTS = 400, 32
"""Points in all, and across the picture, so that small parts get discs of their own."""
_SHARPEST_DEGREES = 115


@dataclass(frozen=True, eq=False)
class Level:
    side: int
    """The picture's resolution here, as the root of its area in pixels."""
    points: Points
    seen: Array  # (N,)
    colour: Array  # (N, 3) sRGB: the guide
    paled: Array  # (N, 3) the same, but pale where it is carved
    shaded: Array  # (N, 3) that, darker where it is sheltered
    hollow: Array  # (N, 1) how far to go towards ink, in valleys of this scale
    carved: Array  # (N, 1) from 0 to 1, on faces and the like
    centres: Array  # (D,) points
    discs: Discs
    """Their tangents and poses are for the synthesis to fill in."""

    @classmethod
    def of(
        cls, surface: Surface, exemplar: Exemplar, guide: Guide, picture_size: float, side: int, seed: int
    ) -> "Level":
        pixel = picture_size / side
        spacing, rng = SPACING * pixel, np.random.default_rng([seed, side])
        widest = min(picture_size / _COARSEST_POINTS, (surface.painted_area / _FEWEST_POINTS) ** 0.5)
        points = sample(surface, min(pixel, widest), rng)
        points = points.take(grid_of(points.position, spacing).order)
        colour, open_share = guide.colour(points), openness(surface, points)
        points.footprint[:] = pixel
        carved = f32(guide.relief.carving(points.position) if guide.relief else np.zeros(len(colour)))[:, None]
        tones, shading = exemplar.tones, guide.shading * (1 + carved)
        paled = f32(colour + (0.6 + 0.4 * tones.starkness) * carved * (tones.pale @ FROM_OPPONENT.T - colour))
        shelter = np.clip(open_share - 0.85, -0.6, 0.1)[:, None] * (0.8 if exemplar.square else 2.0)
        shaded = f32(paled + shading * shelter * (tones.contrast @ FROM_OPPONENT.T))
        bends = curvatures(points, 2 * pixel, _SHARPEST_DEGREES) if guide.shading else np.zeros_like(carved)
        hollow = np.clip(-0.27 * shading * bends.sum(axis=1, keepdims=True) - 0.03, 0, 0.8)
        centres = choose_centres(points, colour, spacing)
        position, normal = points.position[centres], points.normal[centres]
        tangent, pose = np.zeros_like(normal), np.zeros((len(centres), 4), np.float32)
        grid, block = grid_of(position, REACH * spacing), 0.5 * spacing * exemplar.square
        discs = Discs(position, normal, tangent, colour[centres], pose, grid, spacing, picture_size, block)
        seen = visibility(surface, points, open_share)
        return cls(side, points, seen, colour, paled, shaded, hollow, carved, centres, discs)

    def modelled(self, colour: Array, tones: Tones) -> Array:  # (N, 3) sRGB -> (N, 3) opponent
        colour = to_opponent(colour)
        return f32(colour + self.hollow * (tones.ink - colour))


class Cover:
    """How a level's discs hold its points. It needs their tangents."""

    def __init__(self, level: Level) -> None:
        self.ties: Ties = tie(level.discs, level.points.position, level.points.normal, level.colour)
        self.members: Members = members_of(self.ties, len(level.centres))
        shape = len(level.centres), len(level.colour)
        self._weights = csr_array((self.members.weight, self.members.point, self.members.starts), shape)
        self.mass = self._weights.sum(axis=1)[:, None] + np.float32(1e-9)  # (D, 1) in points

    def mean(self, values: Array) -> Array:  # (N, C) -> (D, C)
        return f32(self._weights @ values / self.mass)
