"""The jigsaw engine's options."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ..diffusion.options import DiffusionOptions, diffusion_field


@dataclass(frozen=True, kw_only=True)
class JigsawOptions(DiffusionOptions):
    DEFAULTS: ClassVar[dict[str, Any]] = {"prompt": "high quality", "guidance": 3.0}

    model: str | None = diffusion_field(None, "adapter: mini, a hub id or a folder (default: MV-Adapter's ig2mv)")
    sampler: Literal["euler", "ddpm", "dpm"] | None = diffusion_field(
        None, "the denoising method (default: set by the model and --quality)"
    )
    jigsaw: bool = diffusion_field(True, "shuffle the picture's patches before the model sees it")
    patch_size: int | None = diffusion_field(
        None, "side of a patch in pixels (default: a quarter of a view)", (1, 4096)
    )
