"""One view after another, each painted round what the earlier ones show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from ...arrays import Array
from ...colour import to_bytes
from ...geometry.surface import Surface
from ...options import Options
from ...progress import Progress
from ...views.flow import flow_between, moved_back
from ...views.rendering import PaintedView, Render
from ..diffusion.autoencoder import PIXELS_PER_LATENT, Autoencoder
from ..diffusion.pixels import as_batch, as_images
from .histogram import matched
from .repaint import Pins, Plan, Predictor, repaint
from .warping import Canvas, Prior

_ENOUGH_SHARED = 0.02


@dataclass(frozen=True)
class Painter:
    autoencoder: Autoencoder
    predictor: Callable[[Render], Predictor]
    """The denoiser, set up for one view."""
    plan: Plan
    foreground: Callable[[Array], Array] | None = None  # (S, S, 3) bytes -> (S, S) bool

    def paint(self, seen: Render, prior: Prior, rng: np.random.Generator, advance: Callable[[float], None]) -> Array:
        """(S, S, 3) sRGB."""
        predict, side = self.predictor(seen), len(seen.mask) // PIXELS_PER_LATENT
        shape = (1, self.autoencoder.channels, side, side)

        def draw() -> Tensor:
            return torch.from_numpy(rng.standard_normal(shape, np.float32)).to(self.autoencoder.device)

        pins, where = None, _pinned(prior.known, seen.mask)
        if where.any():
            latents = self.autoencoder.encode(as_batch(prior.colour), draw())
            pins = Pins(latents, where.to(latents.device))
        return as_images(self.autoencoder.decode(repaint(predict, draw, self.plan, pins, advance)), "--device cpu")[0]


def paint_in_turn(
    surface: Surface,
    renders: Sequence[Render],
    finished: Sequence[PaintedView],  # the first few, from a run that was interrupted
    painter: Painter,
    options: Options,
    keep: Callable[[int, PaintedView], None],
    progress: Progress,
) -> list[PaintedView]:
    views, canvas = list(finished), Canvas(surface)

    def advance(k: int, share: float) -> None:
        progress("painting views", (k + share) / len(renders))

    for k, seen in enumerate(renders):
        if k == len(views):
            rng = np.random.default_rng([options.seed, k])  # its own stream, so that resuming changes nothing
            prior = canvas.prior(seen.camera, len(seen.mask))
            colour = painter.paint(seen, prior, rng, partial(advance, k))
            image = _cut_out(PaintedView.of(seen.camera, colour).image, seen, painter, options)
            if k and options.histogram:
                anchor = views[0].image[_inside(views[0].image, renders[0]), :3]
                image[..., :3] = _like_the_anchor(image[..., :3], _inside(image, seen), prior, anchor)
            views.append(PaintedView(seen.camera, image))
            keep(k, views[k])
        canvas.add(views[k], seen.mask)
    return views


def _pinned(known: Array, mask: Array) -> Tensor:  # (S, S), (S, S) -> (1, 1, h, w)
    """The latents that are at least half on the asset, and all but wholly known there."""
    on_known, on_asset = (avg_pool2d(as_batch(part[..., None]), PIXELS_PER_LATENT) for part in (known, mask))
    return (on_asset >= 0.5) & (on_known >= 0.9 * on_asset)


def _cut_out(image: Array, seen: Render, painter: Painter, options: Options) -> Array:  # (S, S, 4) bytes
    """Aligned with the true outlines. What the segmenter takes for background becomes transparent."""
    flow = flow_between(seen, image) if options.flow else np.zeros((1, 1, 2), np.float32)
    if painter.foreground:
        found = painter.foreground(image[..., :3])
        if found[seen.mask].sum() > 0.5 * seen.mask.sum():  # or it has missed the asset
            image[..., 3] = 255 * found
    return moved_back(image, flow)


def _like_the_anchor(image: Array, inside: Array, prior: Prior, anchor: Array) -> Array:  # (S, S, 3), anchor (N, 3)
    """Histograms are compared on surface that earlier views have handed on from the anchor, if there is enough.

    Comparing whole views would force a truck's underside into the colours of its cab.
    """
    shared = inside & prior.known
    if shared.sum() > _ENOUGH_SHARED * inside.sum():
        return matched(image, shared, to_bytes(prior.colour[shared]))
    return matched(image, inside, anchor)


def _inside(image: Array, seen: Render) -> Array:  # (S, S) bool
    return seen.mask & (image[..., 3] >= 128)
