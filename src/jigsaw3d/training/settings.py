"""The settings of `dataset` and `train`. Each field is a flag, so this module imports nothing heavy."""

from dataclasses import dataclass
from typing import Any, Literal

from ..core.settings import Checked, option_field
from ..errors import Jigsaw3DError

VIEW_MULTIPLE = 32


def setting(group: str, default: Any, text: str, limits: tuple[float, float] | None = None) -> Any:
    return option_field(default, text, limits, group=group)


@dataclass(frozen=True, kw_only=True)
class DatasetSettings(Checked):
    size: int = setting("views", 512, "side of a view in pixels, a multiple of 32", (32, 2048))
    zoom: float = setting("views", 1.0, "magnify each reference by a random factor from 1 to this", (1, 8))
    up: Literal["x", "y", "z", "-x", "-y", "-z"] = setting("views", "y", "the assets' up axis")
    seed: int = setting("views", 0, "another seed gives other references", (0, 2**63 - 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % VIEW_MULTIPLE:
            raise Jigsaw3DError(f"size must be a multiple of {VIEW_MULTIPLE}, not {self.size}")


@dataclass(frozen=True, kw_only=True)
class Recipe(Checked):
    """The defaults are those of Jigsaw3D, section 4, and MV-Adapter's where the paper is silent."""

    part: Literal["adapter", "base", "autoencoder"] = setting(
        "model", "adapter", "what learns: the adapter; the UNet with it; or the autoencoder of a new small model"
    )
    model: str | None = setting("model", None, "start from this adapter: mini, a hub id or a folder (default: fresh)")
    base_model: str | None = setting("model", None, "a hub id or a folder (default: the adapter's own, or SDXL)")

    jigsaw: bool = setting("pairs", True, "shuffle and mask each reference")
    patch_size: int | None = setting("pairs", None, "in pixels (default: an eighth of a view)", (1, 2048))
    min_mask_ratio: float = setting("pairs", 0.0, "the least fraction of patches that is masked", (0, 1))
    mask_ratio: float = setting("pairs", 0.25, "the greatest fraction of patches that is masked", (0, 1))
    dropout: float = setting("pairs", 0.1, "chance of dropping the text, the reference, and both", (0, 1))
    recolour: float = setting("pairs", 0.0, "chance of giving a pair other colours, for small datasets", (0, 1))

    epochs: int = setting("optimiser", 10, "passes over the dataset", (1, 10**6))
    steps: int | None = setting("optimiser", None, "train for so many steps, in place of --epochs", (1, 10**9))
    batch_size: int = setting("optimiser", 1, "assets in one pass of one process", (1, 4096))
    accumulate: int = setting("optimiser", 1, "passes in a step", (1, 4096))
    optimiser: Literal["adamw", "muon"] = setting("optimiser", "adamw", "muon suits a small model's short run")
    learning_rate: float = setting("optimiser", 5e-5, "between warm-up and cool-down", (0, 1))
    warmup: int = setting("optimiser", 2000, "first steps, over which the rate rises from 0", (0, 10**9))
    cooldown: int = setting("optimiser", 0, "last steps, over which it falls to 0", (0, 10**9))
    seed: int = setting("optimiser", 0, "decides fresh weights, the order of assets and all noise", (0, 2**63 - 1))

    precision: Literal["no", "bf16", "fp16"] | None = setting(
        "running", None, "mixed precision (default: as Accelerate is configured)"
    )
    gradient_checkpointing: bool | None = setting(
        "running", None, "recompute activations, to save memory (default: if they do not fit)"
    )
    loaders: int = setting("running", 0, "processes that decode pairs, for each that trains", (0, 256))
    save_every: int = setting("running", 1000, "steps between checkpoints, each with a sample sheet", (1, 10**9))
    validation: str | None = setting("running", None, "a dataset for the validation loss and the sample sheets")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.part == "autoencoder" and (self.model or self.base_model):
            raise Jigsaw3DError("--part autoencoder starts a new model; leave out --model and --base-model")
        if self.min_mask_ratio > self.mask_ratio:
            raise Jigsaw3DError(f"min-mask-ratio must be at most mask-ratio, which is {self.mask_ratio}")
