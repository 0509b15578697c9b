"""The surface engine beside three other ways to put a picture on a mesh, in one run and on one atlas.

    python benchmarks/peers.py [PAIRS.tsv --corpus DIR] -o DIR [--vgg FOLDER] [--ebsynth BINARY]

Each time runs from reading the mesh to writing the GLB at 2048². The peers are our own plain versions of the methods,
except for Ebsynth's synthesis, and go through our reader, atlas and baker. The results stay in DIR, to be scored.
"""

import argparse
import functools
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image, ImageFilter
from scipy.ndimage import map_coordinates
from stylize import SAMPLE, add_pair_arguments, read_pairs

import jigsaw3d
from jigsaw3d.arrays import Array, f32
from jigsaw3d.asset.container import glb_bytes
from jigsaw3d.bake.paint import Paint, Painted
from jigsaw3d.bake.texels import Texels, store
from jigsaw3d.engines.surface.ink import draw, lines_of
from jigsaw3d.geometry.atlas import Page
from jigsaw3d.geometry.cameras import Camera
from jigsaw3d.geometry.occlusion import openness
from jigsaw3d.geometry.raster import seen_points, view
from jigsaw3d.geometry.surface import Points, Surface
from jigsaw3d.progress import silent
from jigsaw3d.workbench import Workbench

OPTIONS = jigsaw3d.Options(uv="new")
Method = Callable[[Surface, Page, Image.Image], Paint]


def lookup(image: Array, rows: Array, columns: Array) -> Array:  # (H, W, 3), (N,), (N,) -> (N, 3)
    planes = (image[..., c] for c in range(3))
    return np.stack([map_coordinates(p, [rows - 0.5, columns - 0.5], order=1, mode="mirror") for p in planes], axis=1)


def uv_reader(surface: Surface, page: Page) -> Callable[[Points], Array]:
    corners = np.zeros((len(surface.faces), 3, 2), np.float32)
    corners[page.faces] = page.uv
    return lambda points: np.einsum("nk,nkc->nc", points.weights, corners[points.face])


def from_atlas(surface: Surface, page: Page, image: Array) -> Paint:
    uv = uv_reader(surface, page)
    return lambda points: Painted(lookup(image, *(uv(points) * len(image)).T[::-1]))


def triplanar(surface: Surface, page: Page, picture: Image.Image) -> Paint:
    image, scale = f32(picture) / 255, (picture.width * picture.height) ** 0.5 / 1.1

    def paint(points: Points) -> Painted:
        weights = points.normal**4 / (points.normal**4).sum(axis=1, keepdims=True)
        x, y, z = (points.position * scale).T
        planes = ((-y, z), (z, x), (-y, x))
        seen = [lookup(image, down + picture.height / 2, right + picture.width / 2) for down, right in planes]
        return Painted(np.einsum("nk,knc->nc", weights, seen))

    return paint


def ebsynth(binary: Path, surface: Surface, page: Page, picture: Image.Image) -> Paint:
    """Its defaults, on the CPU, guided at weight 0.5 by occlusion and creases against the picture's lightness."""
    texels, lines = Texels(surface, page, page.size), lines_of(surface, 0.002)
    guide = texels.image(255)

    def shade(at: Array, _: Array, points: Points) -> None:
        shown = f32(openness(surface, points)[:, None] * [1, 1, 1, 0])
        draw(lines, f32([0, 0, 0]), 1.0, 1.0, points.position, points.footprint, shown)
        store(guide, at, shown)

    texels.visit(shade)
    with tempfile.TemporaryDirectory() as folder:
        style, source, target, out = (f"{folder}/{name}.png" for name in ("style", "source", "target", "out"))
        picture.save(style, compress_level=1)
        picture.convert("L").filter(ImageFilter.GaussianBlur(4)).save(source)
        Image.fromarray(texels.padded(guide)[..., 0]).save(target, compress_level=1)
        words = ["-style", style, "-guide", source, target, "-weight", "0.5", "-backend", "cpu", "-output", out]
        subprocess.run([binary, *words], check=True, stdout=subprocess.DEVNULL)
        return from_atlas(surface, page, f32(Image.open(out).convert("RGB")) / 255)


def vgg_optimisation(folder: Path, surface: Surface, page: Page, picture: Image.Image) -> Paint:
    """Adam on a 1024² texture pyramid, against Gram matrices, through 256 px windows of 200 random views."""
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional as nn

    from jigsaw3d.evaluation.vgg import BLOCKS, DEVIATION, MEAN

    weights, rng, uv = load_file(folder / "model.safetensors"), np.random.default_rng(0), uv_reader(surface, page)

    def grams(image: torch.Tensor, mask: torch.Tensor) -> list[torch.Tensor]:  # (3, H, W), (H, W)
        x, found = ((image - torch.tensor(MEAN)[:, None, None]) / torch.tensor(DEVIATION)[:, None, None])[None], []
        for block in BLOCKS:
            for place in block:
                x = nn.conv2d(
                    x, weights[f"features.{place}.weight"], weights[f"features.{place}.bias"], padding=1
                ).relu()
                if place == block[0]:
                    share, flat = nn.adaptive_avg_pool2d(mask[None], x.shape[2:]).flatten(), x[0].flatten(1)
                    found.append(flat * (share / share.sum()) @ flat.T)
            x = nn.max_pool2d(x, 2)
        return found

    shrink = 512 / (picture.width * picture.height) ** 0.5
    style = torch.tensor(f32(picture.resize([round(side * shrink) for side in picture.size])) / 255).permute(2, 0, 1)
    wanted, mean = grams(style, torch.ones(style.shape[1:])), style.mean((1, 2), keepdim=True)
    pyramid = [torch.zeros(1, 3, 1024 >> k, 1024 >> k, requires_grad=True) for k in range(5)]
    optimiser = torch.optim.Adam(pyramid, 0.02)

    def texture() -> torch.Tensor:  # (1, 3, 1024, 1024)
        return (mean + sum(nn.interpolate(level, 1024, mode="bilinear") for level in pyramid)).clamp(0, 1)

    for _ in range(200):
        camera = Camera(rng.uniform(0, 360), np.degrees(np.arcsin(rng.uniform(-1, 1))))
        pixels, points = seen_points(surface, camera, view(surface, camera, 512))
        grid, mask = torch.zeros(512**2, 2), torch.zeros(512**2)
        grid[pixels], mask[pixels] = torch.from_numpy(uv(points) * 2 - 1), 1
        top, left = np.clip(np.array(divmod(rng.choice(pixels), 512)) - 128, 0, 256)
        grid, mask = (values.reshape(512, 512, -1)[top : top + 256, left : left + 256] for values in (grid, mask))
        seen = torch.where(mask[..., 0] > 0, nn.grid_sample(texture(), grid[None], align_corners=False)[0], mean)
        pairs = zip(grams(seen, mask[..., 0]), wanted, strict=True)
        optimiser.zero_grad()
        sum((got - want).norm() / want.norm() for got, want in pairs).backward()
        optimiser.step()
    return from_atlas(surface, page, texture().detach()[0].permute(1, 2, 0).numpy())


def run_peer(method: Method, mesh: Path, style: Path, out: Path) -> None:
    bench = Workbench(mesh, OPTIONS)
    (page,) = bench.pages(bench.surface, OPTIONS)
    paint = method(bench.surface, page, Image.open(style).convert("RGB"))
    out.write_bytes(glb_bytes(bench.baked(bench.surface, paint, OPTIONS, silent)[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pair_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--vgg", type=Path, help="a folder with VGG-19 as model.safetensors, in timm's layout")
    parser.add_argument("--ebsynth", type=Path)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    methods = {
        "jigsaw3d": lambda mesh, style, out: jigsaw3d.stylize(mesh, style, uv=OPTIONS.uv).save(out),
        "triplanar": functools.partial(run_peer, triplanar),
    }
    for name, method, path in (("ebsynth", ebsynth, args.ebsynth), ("vgg", vgg_optimisation, args.vgg)):
        if path:
            methods[name] = functools.partial(run_peer, functools.partial(method, path))
    jigsaw3d.stylize(SAMPLE / "lighthouse.glb", SAMPLE / "harbour.jpg", size=256)
    seconds: dict[str, list[float]] = {name: [] for name in methods}
    for mesh, style in read_pairs(args):
        for name, run in methods.items():
            start = time.perf_counter()
            run(mesh, style, args.output / f"{mesh.stem}.{name}.glb")
            seconds[name].append(time.perf_counter() - start)
            print(f"{mesh.name:<24}{name:<12}{seconds[name][-1]:7.2f} s", flush=True)
    for name, times in seconds.items():
        ratio = median(times) / median(seconds["jigsaw3d"])
        print(f"{'median':<24}{name:<12}{median(times):7.2f} s, {ratio:.1f} times ours")


if __name__ == "__main__":
    main()
