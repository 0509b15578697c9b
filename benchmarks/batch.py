"""One `jigsaw3d batch` against as many separate `jigsaw3d stylize` commands, one after another.

    python benchmarks/batch.py [--count 50] [--assets DIR] [--picture FILE] [more flags for both commands]

The assets are bumpy spheres, cubes and tubes, all different, unless DIR gives files to cycle through. The compiled
code is cached first. Exits 1 if the batch takes more than 0.6 of the time. POSIX only.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from commands import run_command

ROOT = Path(__file__).resolve().parents[1]
TARGET = 0.6


def make_assets(folder: Path, count: int, source: Path | None) -> list[Path]:
    sys.path.insert(0, str(ROOT / "tests"))
    import builders as b

    folder.mkdir()
    if source:
        files = sorted(path for path in source.iterdir() if path.suffix in (".glb", ".obj", ".ply", ".stl"))
        cycle = [files[k % len(files)] for k in range(count)]
        return [Path(shutil.copy(path, folder / f"{k}-{path.name}")) for k, path in enumerate(cycle)]
    shapes = [
        lambda k: b.asset_of(b.sphere(2000 + 100 * k, bumps=0.05)),
        lambda k: b.asset_of(b.cube(1 + k), b.coloured(0.6, 0.3, 0.1)),
        lambda k: b.asset_of(b.cylinder(20 + k)),
    ]
    return [shapes[k % 3](k).save(folder / f"{k}.glb") for k in range(count)]


def timed(commands: list[list[object]], flags: list[str]) -> tuple[float, float]:
    """Wall and CPU seconds."""
    runs = [run_command(*command, *flags) for command in commands]
    return sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--assets", type=Path)
    parser.add_argument("--picture", type=Path, default=ROOT / "src/jigsaw3d/sample/harbour.jpg")
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        library, warm, alone, together = (Path(scratch, name) for name in ("in", "warm", "alone", "together"))
        assets = make_assets(library, args.count, args.assets)
        timed([["batch", *assets[:3], args.picture, "-o", warm]], [*flags, "--size=256"])
        batch = [["batch", library, args.picture, "-o", together]]
        runs = {
            "separate commands": [["stylize", a, args.picture, "-o", alone / f"{a.stem}.glb"] for a in assets],
            "one batch": batch,
            "the batch again": batch,
        }
        walls = []
        for name, commands in runs.items():
            wall, cpu = timed(commands, flags)
            walls.append(wall)
            print(f"{args.count} assets, {name:<18}{wall:7.1f} s, {cpu:7.1f} s of CPU", flush=True)
    print(f"batch / separate: {walls[1] / walls[0]:.2f} (target: at most {TARGET})")
    return int(walls[1] > TARGET * walls[0])


if __name__ == "__main__":
    sys.exit(main())
