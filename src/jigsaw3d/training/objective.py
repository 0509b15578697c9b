"""What the training loop needs of the thing it trains."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, TypeAlias

from torch import Tensor, nn

Batch: TypeAlias = Any
"""An Example whose fields are tensors on the device, with a first axis of G assets."""


class Objective(nn.Module, ABC):
    """The parameters that require gradients are those that learn."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """The loss."""

    @abstractmethod
    def show(self, batch: Batch) -> Tensor:  # (G, 6, 3, S, S) from 0 to 1
        """Its own version of the targets."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write the model, as users load it, into an empty folder."""
