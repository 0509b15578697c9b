"""What a base model's UNet predicts: the noise ε, as SDXL does, or v (Salimans and Ho 2022), as mini does."""

import math
from typing import Any

from torch import Tensor

from ...arrays import Array
from ...errors import Jigsaw3DError
from ..diffusion.schedule import noise_levels
from ..diffusion.sdxl import Base
from .settings import Prediction, Settings


def prediction_of(base: Base) -> Prediction:
    return "v_prediction" if _scheduler(base).get("prediction_type") == "v_prediction" else "epsilon"


def noise_levels_of(base: Base, settings: Settings) -> Array:  # (1000,)
    """Refuses a base that does not predict what the adapter was trained on."""
    if settings.prediction == "epsilon":
        return base.noise_levels()
    config = _scheduler(base)
    if prediction_of(base) != "v_prediction" or config.get("beta_schedule", "scaled_linear") != "scaled_linear":
        raise Jigsaw3DError(f"{base.files.name}: this adapter needs a base with v_prediction and scaled_linear betas")
    return noise_levels(**{k: config[k] for k in ("beta_start", "beta_end", "num_train_timesteps") if k in config})


def as_noise(output: Tensor, latents: Tensor, sigma: float, settings: Settings) -> Tensor:
    """ε, from the UNet's `output` for `latents` of unit variance."""
    return output if settings.prediction == "epsilon" else (output + sigma * latents) / math.hypot(sigma, 1)


def _scheduler(base: Base) -> dict[str, Any]:
    return base.files.read_json("scheduler/scheduler_config.json")
