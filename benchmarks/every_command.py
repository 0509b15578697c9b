"""Each command that needs no model, on a small and a large asset, and the same work in a running process.

    python benchmarks/every_command.py

The assets are bumpy spheres with no UVs. The compiled code is cached first. POSIX only.
"""

import io
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

from commands import run_command

from jigsaw3d.cli import main as in_process

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import builders as b

SIZES = (500, 512), (300_000, 4000)
"""The asset's faces, and the picture's side."""
COMMANDS = (
    "inspect in.glb",
    "stylize in.glb picture.jpg -o painted.glb",
    "stylize in.glb picture.jpg --material -o covered.glb",
    "preview painted.glb -o sheet.png",
    "render painted.glb -o views",
    "bake painted.glb views -o baked.glb",
    "tile picture.jpg -o tile.png",
)


def as_command(words: list[str]) -> None:
    run_command(*words)


def as_call(words: list[str]) -> None:
    with redirect_stdout(io.StringIO()):
        if in_process([*words, "-q"]):
            raise SystemExit(f"{' '.join(words)} failed")


def timed(run, faces: int, side: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        b.asset_of(b.sphere(faces, bumps=0.05)).save(Path("in.glb"))
        b.painting(512).resize((side, side)).save("picture.jpg")
        seconds = []
        for command in COMMANDS:
            start = time.perf_counter()
            run(command.split())
            seconds.append(time.perf_counter() - start)
    return seconds


def main() -> None:
    timed(as_call, *SIZES[0])
    columns = [timed(run, *size) for size in SIZES for run in (as_command, as_call)]
    print(f"{'seconds: small command, call; large command, call':>84}")
    for command, *seconds in zip(COMMANDS, *columns, strict=True):
        print(f"{command:<56}" + "".join(f"{value:7.1f}" for value in seconds))


if __name__ == "__main__":
    main()
