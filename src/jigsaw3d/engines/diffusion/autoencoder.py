"""Pixels to latents and back."""

from typing import Any

import torch
from torch import Tensor

from .hardware import Hardware

PIXELS_PER_LATENT = 8
LATENT_CHANNELS = 4


class Autoencoder:
    """Takes and gives float32, whatever precision the VAE runs in. Decode one image a call to keep memory low."""

    def __init__(self, vae: Any, hardware: Hardware) -> None:
        self._dtype, self.device = vae.dtype, hardware.device
        self._scale = vae.config.scaling_factor
        self._vae = hardware.place(vae)
        self.channels: int = vae.config.latent_channels

    def encode(
        self,
        pixels: Tensor,  # (B, 3, S, S) sRGB from 0 to 1
        noise: Tensor,  # (B, 4, h, w) unit Gaussian
    ) -> Tensor:  # (B, 4, h, w)
        """A sample of the posterior, as in training, and not its mean."""
        posterior = self._vae.encode((2 * pixels - 1).to(self.device, self._dtype)).latent_dist
        deviation = torch.exp(posterior.logvar.float() / 2)
        return (posterior.mean.float() + deviation * noise.to(self.device)) * self._scale

    def decode(self, latents: Tensor) -> Tensor:  # (B, 4, h, w) -> (B, 3, S, S) sRGB from 0 to 1
        pixels = self._vae.decode((latents / self._scale).to(self.device, self._dtype)).sample
        return (pixels.float() / 2 + 0.5).clamp(0, 1)
