"""Sampling one view: block-wise RePaint (Lugmayr et al. 2022) round what is known, then a few free steps.

It works on x = latents + σ ε, in float32, and clips nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..diffusion.schedule import Schedule

Predictor = Callable[[Tensor, int], Tensor]
"""ε, from latents of unit variance and a training timestep."""

_BLOCK, _PASSES = 5, 2


class Pins(NamedTuple):
    latents: Tensor  # (1, 4, h, w)
    where: Tensor  # (1, 1, h, w) bool


@dataclass(frozen=True)
class Plan:
    schedule: Schedule
    free_steps: int

    def runs(self, pinned: bool) -> list[tuple[range, bool]]:
        """Stretches of steps, and whether each is pinned. A pinned block is taken, re-noised and taken again."""
        steps = len(self.schedule.timesteps)
        held = max(steps - self.free_steps, 0) if pinned else 0
        blocks = [range(first, min(first + _BLOCK, held)) for first in range(0, held, _BLOCK)]
        return [(block, True) for block in blocks for _ in range(_PASSES)] + [(range(held, steps), False)]

    def passes(self, pinned: bool) -> int:
        return sum(len(steps) for steps, _ in self.runs(pinned))


def repaint(
    predict: Predictor,
    draw: Callable[[], Tensor],  # (1, 4, h, w) unit Gaussian
    plan: Plan,
    pins: Pins | None,
    advance: Callable[[float], None],
) -> Tensor:  # (1, 4, h, w)
    sigmas: list[float] = plan.schedule.sigmas.tolist()
    x, level, done = draw() * sigmas[0], sigmas[0], 0
    for steps, pinned in plan.runs(pins is not None):
        if (start := sigmas[steps.start]) > level:
            x = x + math.sqrt(start**2 - level**2) * draw()
        # Euler's steps keep to one line through the noise, so the pinned pixels do too, for the length of a block.
        noise = draw() if pinned else None

        def pin(x: Tensor, sigma: float, noise: Tensor | None = noise) -> Tensor:
            return x if pins is None or noise is None else torch.where(pins.where, pins.latents + sigma * noise, x)

        x = pin(x, start)
        for step in steps:
            advance(done / plan.passes(pins is not None))
            sigma, level = sigmas[step], sigmas[step + 1]
            x = pin(x + (level - sigma) * predict(x / math.hypot(sigma, 1), int(plan.schedule.timesteps[step])), level)
            done += 1
    return x
