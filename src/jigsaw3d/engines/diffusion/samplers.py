"""Solvers that take noise to clean latents. Each works on x = latents + σ ε, in float32, and clips nothing."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from torch import Tensor

from ...arrays import Array
from .schedule import Schedule, karras, leading

Sampler = Literal["euler", "ddpm", "dpm"]


def schedule_for(sampler: Sampler, levels: Array, steps: int) -> Schedule:
    return karras(levels, steps) if sampler == "dpm" else leading(levels, steps)


def sample(
    predict: Callable[[Tensor, int], Tensor],  # ε, from latents of unit variance and the number of the step
    draw: Callable[[], Tensor],  # (B, 4, h, w) unit Gaussian: the start, then DDPM's noise at each step
    schedule: Schedule,
    sampler: Sampler,
) -> Tensor:  # (B, 4, h, w)
    """Euler, DDPM with the posterior's variance, or DPM-Solver++ 2M (Lu et al. 2022)."""
    sigmas: list[float] = schedule.sigmas.tolist()
    x = draw() * math.hypot(sigmas[0], 1)
    earlier = None
    for step, (sigma, following) in enumerate(pairwise(sigmas)):
        clean = x - sigma * predict(x / math.hypot(sigma, 1), step)
        kept = following / sigma
        if following == 0:
            x = clean
        elif sampler == "ddpm":
            x = clean + kept**2 * (x - clean) + following * math.sqrt(1 - kept**2) * draw()
        else:
            target = clean
            if sampler == "dpm" and earlier is not None:
                target = clean + (clean - earlier) * (math.log(kept) / math.log(sigma / sigmas[step - 1]) / 2)
            x = target + kept * (x - target)
        earlier = clean
    return x
