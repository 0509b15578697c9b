"""The figures in docs/progressive-engine.md.

python benchmarks/progressive_engine.py loop ASSET...    the loop, with denoisers that need no weights
python benchmarks/progressive_engine.py gpu ASSET        time and memory at full size, with random weights
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKL, ControlNetModel, UNet2DConditionModel

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path[0] = str(TESTS)  # with this folder on the path, views.py would be taken for tests/views

from engines.diffusion.tiny_sdxl import FULL_UNET, TINY_UNET  # noqa: E402
from engines.progressive import oracles  # noqa: E402
from views import view_scenes as scenes  # noqa: E402

from jigsaw3d import Options  # noqa: E402
from jigsaw3d.engines.diffusion.autoencoder import Autoencoder  # noqa: E402
from jigsaw3d.engines.diffusion.hardware import Hardware  # noqa: E402
from jigsaw3d.engines.diffusion.prompts import Prompt  # noqa: E402
from jigsaw3d.engines.progressive import adapters, guidance, loop, networks, recipes, training, warping  # noqa: E402
from jigsaw3d.geometry.texture_layers import old_colours  # noqa: E402
from jigsaw3d.views.rendering import render  # noqa: E402
from jigsaw3d.views.rigs import cameras_for  # noqa: E402


def check_loop(asset: Path) -> None:
    surface = scenes.open_surface(asset)
    renders = render(surface, cameras := cameras_for(surface, "16"), 384)
    points = scenes.face_on(surface, scenes.points_on(surface, footprint=1 / 384), cameras, 1024)
    views = oracles.painted_in_turn(surface, renders, oracles.knowing, histogram=False)
    exact = scenes.psnr(scenes.painted(surface, views, points).colour, old_colours(surface).at(points)[:, :3])
    tinting = oracles.tinting(renders, 0.1)
    alone, unmatched, matched = (
        255 * oracles.disagreement(surface, views, points)
        for views in (
            oracles.painted_alone(surface, renders, tinting),
            *(oracles.painted_in_turn(surface, renders, tinting, histogram=on) for on in (False, True)),
        )
    )
    print(f"{asset.stem}: true texture {exact:.1f} dB; tinted views differ by {alone:.1f} levels alone,", end=" ")
    print(f"{unmatched:.1f} in turn, {matched:.1f} with histogram matching")


def time_networks(asset: Path, tiny: bool) -> None:
    device, dtype = (torch.device("cpu"), torch.float32) if tiny else (torch.device("cuda"), torch.float16)
    config, size, hardware = *((TINY_UNET, 64) if tiny else (FULL_UNET, 1024)), Hardware(device, dtype)
    with device:
        unet = UNet2DConditionModel(**config).to(dtype).requires_grad_(False)
        controlnets = [ControlNetModel.from_unet(unet).to(dtype).requires_grad_(False) for _ in range(2)]
        widths = [32] * 4 if tiny else [128, 256, 512, 512]
        vae = AutoencoderKL(3, 3, ["DownEncoderBlock2D"] * 4, ["UpDecoderBlock2D"] * 4, widths, 2).to(dtype)
    pooled = config["projection_class_embeddings_input_dim"] - 6 * config["addition_time_embed_dim"]
    prompt = Prompt(torch.randn(1, 77, config["cross_attention_dim"]).to(device), torch.randn(1, pooled).to(device))
    parts = adapters.Adapters(unet, device), Autoencoder(vae, hardware), lambda _: prompt, oracles.LEVELS, hardware
    loaded, surface = networks.Networks(unet, controlnets, *parts), scenes.open_surface(asset)
    (seen,) = render(surface, cameras_for(surface, "16")[:1], size)
    steps, style = 20, {}
    trainer = training.Trainer(
        loaded, recipes.Recipe((recipes.Phase(steps, 1e-4, True),), (), True), size, lambda _: None
    )
    options = Options(engine="progressive")
    painter = loop.Painter(
        loaded.autoencoder, lambda s: guidance.predictor(loaded, s, style, {}, options), oracles.PLAN
    )

    def measure(name: str, work: Callable[[], object], count: int = 1) -> None:
        if not tiny:
            torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        work()
        memory = "" if tiny else f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB at most"
        print(f"{name}: {(time.perf_counter() - start) / count:.2f} s{memory}")

    with hardware.running():
        style |= trainer.content(seen.shaded)  # also warms the device up
        measure("LoRA step", lambda: trainer.content(seen.shaded), steps)
        for name, known in (("first view", np.zeros_like(seen.mask)), ("later view", seen.mask)):
            prior = warping.Prior(seen.colour, known)
            measure(name, lambda prior=prior: painter.paint(seen, prior, np.random.default_rng(0), lambda _: None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["loop", "gpu"])
    parser.add_argument("assets", type=Path, nargs="+")
    parser.add_argument("--tiny", action="store_true", help="try the gpu measure on a CPU, with a tiny model")
    args = parser.parse_args()
    if args.measure == "gpu" and not (args.tiny or torch.cuda.is_available()):
        parser.exit(1, "not measured: torch finds no CUDA device\n")
    for asset in args.assets:
        check_loop(asset) if args.measure == "loop" else time_networks(asset, args.tiny)


if __name__ == "__main__":
    main()
