"""One level of the synthesis: points at its scale, what the guide asks of them, and the discs that cover them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...arrays import Array, f32
from ...colour import FROM_OPPONENT, to_opponent
from ...geometry.curvature import convexity
from ...geometry.grid import grid_of
from ...geometry.lines import carving
from ...geometry.occlusion import openness
from ...geometry.sampling import sample
from ...geometry.surface import Points, Surface
from .attention import Members
from .coherence import members_of
from .discs import REACH, Discs, Ties, choose_centres, tie
from .exemplar import Exemplar
from .guide import Guide, visibility

SPACING = 3.0
"""Between discs, in the level's pixels."""
_FEWEST_POINTS = 400


@dataclass(frozen=True, eq=False)
class Level:
    side: int
    """The picture's resolution here, as the root of its area in pixels."""
    points: Points
    seen: Array  # (N,)
    colour: Array  # (N, 3) sRGB: the guide
    shaded: Array  # (N, 3) the same, with the shape's light and dark
    relief: Array  # (N, 1) how far to go towards paper on ridges of this scale, or below 0 towards ink in valleys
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
        points = sample(surface, min(pixel, (surface.painted_area / _FEWEST_POINTS) ** 0.5), rng)
        points = points.take(grid_of(points.position, spacing).order)
        colour, open_share = guide.colour(points), openness(surface, points)
        points.footprint[:] = pixel
        carved = f32(carving(surface, points.position) if guide.models_faces else np.zeros(len(colour)))[:, None]
        shading = guide.shading * (1 + carved)
        shaded = colour + 0.9 * carved * (exemplar.pale @ FROM_OPPONENT.T - colour)  # so that its lines show
        shelter = np.clip(open_share - 0.85, -0.6, 0.1)[:, None] * (0.8 if exemplar.square else 2.0)
        shaded += shading * shelter * (exemplar.contrast @ FROM_OPPONENT.T)
        bend = 0.8 * shading * convexity(points, 2 * pixel)[:, None] if guide.shading else shading
        relief = np.clip(bend + 0.03, -0.8, 0) + 0.4 * np.clip(bend - 0.1, 0, 0.6)
        centres = choose_centres(points, colour, spacing)
        position, normal = points.position[centres], points.normal[centres]
        tangent, pose = np.zeros_like(normal), np.zeros((len(centres), 4), np.float32)
        grid, block = grid_of(position, REACH * spacing), 0.7 * spacing * exemplar.square
        discs = Discs(position, normal, tangent, colour[centres], pose, grid, spacing, picture_size, block)
        return cls(
            side, points, visibility(surface, points, open_share), colour, f32(shaded), relief, carved, centres, discs
        )

    def modelled(self, colour: Array, exemplar: Exemplar) -> Array:  # (N, 3) sRGB -> (N, 3) opponent
        colour = to_opponent(colour)
        return f32(colour + np.abs(self.relief) * (np.where(self.relief > 0, exemplar.paper, exemplar.ink) - colour))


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
