"""The layout: what each surface point should look like before any brushwork. Any source can supply it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, f32, planes
from ..geometry.surface import Points
from ..style.analysis import Style

MIN_FREEDOM, MAX_FREEDOM = 0.07, 0.45
"""For a surface whose regions make a design, and for a plain one."""


class Targets(NamedTuple):
    """The layout at some points."""

    colour: Array  # (N, 3) sRGB, column-major
    strength: Array  # (N,) how much of the brushwork shows
    freedom: Array  # (N,) from 0 to 1: how far the brushwork brings the picture's own colours with it

    @classmethod
    def of(cls, colour: Array, strength: Array | float = 1.0, freedom: Array | float = 0.0) -> "Targets":
        return cls(planes(colour).T, *(f32(np.broadcast_to(value, len(colour))) for value in (strength, freedom)))


class Layout(NamedTuple):
    at: Callable[[Points], Targets]
    """Brushwork is chosen to suit these, and its patches end where their colour changes."""
    crease_lines: float = 0.0
    cavity_shading: float = 0.0
    """How strongly the shape is to be drawn, by the effects of these names."""
    directed: Callable[[Points, Targets], Targets] = lambda _, targets: targets
    """What the brushwork is laid over. It can change without the brushwork being chosen again."""
    style: Style | None = None
    """That of a part of the picture, if the brushwork is to come from there alone."""
    notes: tuple[str, ...] = ()
