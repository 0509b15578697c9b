"""Running a network on a device while its weights stay in main memory."""

from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def stream(network: Network, device: torch.device) -> Network:
    """Copy each module's own weights to the device for the length of its call. Nothing is ever copied back."""
    for module in network.modules():
        if own := dict(module.named_parameters(recurse=False)) | dict(module.named_buffers(recurse=False)):
            _hook(module, own, device)
    return network


def _hook(module: nn.Module, own: dict[str, Tensor], device: torch.device) -> None:
    def arrive(*_: Any) -> None:
        for name, tensor in own.items():
            copy = tensor.to(device)
            setattr(module, name, nn.Parameter(copy, False) if isinstance(tensor, nn.Parameter) else copy)

    def leave(*_: Any) -> None:
        for name, tensor in own.items():
            setattr(module, name, tensor)

    module.register_forward_pre_hook(arrive)
    module.register_forward_hook(leave, always_call=True)
