"""Assets a second that `jigsaw3d dataset` renders at 512 px. The target is 2 on two cores, start-up included."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from commands import run_command
from PIL import Image


def write_asset(path, rng):
    """A lumpy ball of about 10,000 faces, with a noisy texture of 1024 px."""
    ball = trimesh.creation.uv_sphere(count=[50, 52])
    ball.vertices *= 1 + 0.1 * np.sin(ball.vertices @ rng.normal(0, 4, (3, 3))).sum(axis=1, keepdims=True)
    texture = Image.fromarray(rng.integers(256, size=(128, 128, 3), dtype=np.uint8)).resize((1024, 1024))
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=texture)
    ball.visual = trimesh.visual.TextureVisuals(ball.vertices[:, :2] / 3 + 0.5, material=material)
    path.parent.mkdir(exist_ok=True)
    ball.export(path, include_normals=True)
    return len(ball.faces)


def run(assets):
    """Wall and CPU seconds."""
    return run_command("dataset", assets, "-o", f"{assets}-pairs")[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=40)
    count, rng = parser.parse_args().assets, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        faces = write_asset(Path(scratch, "first", "0.glb"), rng)
        run(Path(scratch, "first"))  # compiles, on a new installation
        for number in range(count):
            write_asset(Path(scratch, "assets", f"{number}.glb"), rng)
        wall, cpu = run(Path(scratch, "assets"))
    print(f"{count} assets of {faces} faces: {count / wall:.2f} a second, {cpu / count:.2f} CPU seconds each")


if __name__ == "__main__":
    main()
