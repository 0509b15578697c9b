"""The figures in docs/views.md.

python benchmarks/views.py speed|round-trip|cameras|flow|refine|delight ASSET...
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import run_command
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
sys.path.remove(str(Path(__file__).resolve().parent))  # or this file would be taken for tests/views

from views import view_scenes as scenes

import jigsaw3d
from jigsaw3d.geometry.texture_layers import old_colours
from jigsaw3d.views.rendering import PaintedView, render
from jigsaw3d.views.rigs import cameras_for, coverage


def bake_command(asset: Path, folder: Path, *flags: str) -> str:
    """The second of two runs, so that nothing is left to compile."""
    command = ["bake", asset, folder, "-o", folder / "out.glb", *flags]
    run_command(*command, "--size", "256")
    run = run_command(*command)
    return f"{run.seconds:.1f} s, with start-up; {run.output.splitlines()[-1]}"


def speed(asset: Path, folder: Path) -> str:
    """Six views of 1024 px, each warped and tinted so that nothing can be skipped, into 4096²."""
    rng = np.random.default_rng(0)
    jigsaw3d.render_views(asset, folder)
    scenes.edit_views(folder, lambda k, image, mask: scenes.warped(image * rng.uniform(0.7, 0.8, 3) + 50, rng))
    return bake_command(asset, folder, "--size", "4096")


def round_trip(asset: Path, folder: Path) -> str:
    """PSNR at points seen face-on, for each size of view."""
    surface, results = scenes.open_surface(asset), []
    points = scenes.face_on(surface, scenes.points_on(surface, 60_000, 1 / 1024), cameras_for(surface, "6"))
    for size in (512, 1024, 2048):
        jigsaw3d.render_views(asset, folder, size=size, static=True, force=True)
        scenes.edit_views(folder, lambda k, image, mask: 255 - image)  # only what was painted is baked
        out = jigsaw3d.bake_views(asset, folder, static=True).save(folder / "out.glb")
        results.append(
            f"{size}: {scenes.psnr(1 - scenes.colours_of(out, points), scenes.colours_of(asset, points)):.1f} dB"
        )
    return ", ".join(results)


def cameras(asset: Path, folder: Path) -> str:
    """The share of the area that each rig covers, at other points and a finer raster than chose the cameras."""
    surface = scenes.open_surface(asset)
    points, rigs = scenes.points_on(surface, 50_000), {rig: cameras_for(surface, rig) for rig in ("6", "16", "auto")}
    shares = {rig: coverage(surface, points, poses, 768).any(axis=0).mean() for rig, poses in rigs.items()}
    return ", ".join(f"{rig}: {share:.1%}" for rig, share in shares.items()) + f" with {len(rigs['auto'])} views"


def flow(asset: Path, folder: Path) -> str:
    """RMS difference from the bake of unwarped views of 1024 px, in levels, at points seen face-on."""
    surface, rng = scenes.open_surface(asset), np.random.default_rng(0)
    renders = render(surface, rig := cameras_for(surface, "6"), 1024)
    points = scenes.face_on(surface, scenes.points_on(surface, 60_000), rig)
    truth = scenes.painted(surface, [PaintedView.of(r.camera, r.colour) for r in renders], points, flow=False).colour
    views = [PaintedView.of(seen.camera, scenes.warped(seen.colour, rng)) for seen in renders]
    without, aligned = (
        255 * np.std(scenes.painted(surface, views, points, flow=on).colour - truth) for on in (False, True)
    )
    return f"{without:.1f} without flow, {aligned:.1f} with ({aligned / without:.2f})"


def refine(asset: Path, folder: Path) -> str:
    """Errors on a known material, plain then refined; and the time for 16 views of 1024 px into 1024²."""
    surface, lines = scenes.open_surface(asset), []
    for rig in ("6", "16"):
        poses, points = cameras_for(surface, rig), scenes.points_on(surface)
        points = points.take(coverage(surface, points, poses, 1024).any(axis=0))
        views = scenes.lit_views(render(surface, poses, 1024), np.random.default_rng(0))
        errors = [
            scenes.material_errors(scenes.painted(surface, views, points, refine=on), points) for on in (False, True)
        ]
        pairs = zip(("albedo", "normal", "roughness"), *errors, strict=True)
        lines.append(f"{rig} views: " + ", ".join(f"{name} {plain:.3f} to {after:.3f}" for name, plain, after in pairs))
    jigsaw3d.render_views(asset, folder, size=64, views=16)
    for k, view in enumerate(views):
        Image.fromarray(view.image).save(folder / f"color_{k:02}.png", compress_level=1)
    return "\n  ".join([*lines, bake_command(asset, folder, "--size", "1024", "--refine")])


def delight(asset: Path, folder: Path) -> str:
    """Mean error of the asset's own colours in levels, plain then refined: unlit, and under one fixed light."""
    surface, results = scenes.open_surface(asset), []
    renders = render(surface, rig := cameras_for(surface, "6"), 512)
    points = scenes.face_on(surface, scenes.points_on(surface, footprint=1 / 512), rig)
    truth = old_colours(surface).at(points)[:, :3]
    lit = scenes.lit_views(renders, np.random.default_rng(0), lambda r: (r.colour, r.normal, 0.8), (-0.4, 0.7, 0.6))
    for name, views in (("unlit", [PaintedView.of(r.camera, r.colour) for r in renders]), ("lit", lit)):
        errors = (
            np.abs(scenes.painted(surface, views, points, refine=on).colour - truth).mean() for on in (False, True)
        )
        results.append(f"{name} " + " to ".join(f"{255 * error:.1f}" for error in errors))
    return ", ".join(results)


def main() -> None:
    measures = {f.__name__.replace("_", "-"): f for f in (speed, round_trip, cameras, flow, refine, delight)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("assets", type=Path, nargs="+")
    args = parser.parse_args()
    logging.disable()
    print(measures[args.measure].__doc__)
    for asset in args.assets:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{asset.stem}: {measures[args.measure](asset, Path(folder))}", flush=True)


if __name__ == "__main__":
    main()
