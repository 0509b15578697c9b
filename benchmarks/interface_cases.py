"""The features and inputs that features.py, studio.py and blender.py time, and the tables that they print."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from commands import run_command

ROOT = Path(__file__).resolve().parents[1]
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "keep-colour": {"keep_colour": 1},
    "strength": {"strength": 0.5},
    "semantic": {"semantic": True},
    "matte": {"shading": "matte"},
    "painted": {"shading": "painted"},
    "toon": {"shading": "toon"},
    "outline": {"outline": 1},
    "pixels": {"pixels": 64},
    "voxels": {"voxels": 64},
    "material": {"material": True},
    "new-uvs": {"uv": "new"},
}
FACES = (2_000, 250_000)
_REPEATS = 8
"""Of a tiling texture, from pole to pole."""


class Cost(NamedTuple):
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} ({self.cpu:.2f})"


def cost_of(work: Callable[[], object]) -> Cost:
    """In seconds. CPU time counts every thread, and the child processes that have ended."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return Cost(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def through_command(mesh: Path, picture: Path, out: Path, **options: Any) -> Cost:
    flags = (f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in options.items())
    return Cost(*run_command("stylize", mesh, picture, "-o", out, *flags)[:2])


def parser_for(description: str | None, features: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", metavar="MESH", type=Path, nargs="*", help="(default: two generated balls)")
    parser.add_argument("--picture", type=Path, default=ROOT / "src/jigsaw3d/sample/harbour.jpg")
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--only", metavar="FEATURE", nargs="+", choices=(names := list(features)), default=names)
    return parser


def ball(folder: Path, faces: int, *, tiling: bool = False) -> Path:
    """A bumpy one, with a texture on UVs that can be painted, or that repeat."""
    sys.path.insert(0, str(ROOT / "tests"))
    import builders as b

    mesh, asset = b.sphere(faces, bumps=0.05), b.Asset()
    uv = b.grid(round((faces / 2) ** 0.5), uv=(0, _REPEATS if tiling else 1))["TEXCOORD_0"]
    asset.mesh(mesh | {"TEXCOORD_0": uv}, asset.textured(b.np.asarray(b.painting(512, seed=1))), name="ball")
    return asset.save(folder / f"{'tiling' if tiling else 'ball'}-{faces}.glb")


def inputs(meshes: list[Path], folder: Path) -> Iterator[tuple[Path, Path | None]]:
    """Each mesh, and for a generated one its twin with a tiling texture."""
    yield from ((mesh.absolute(), None) for mesh in meshes)
    yield from ((ball(folder, faces), ball(folder, faces, tiling=True)) for faces in FACES if not meshes)


def print_head(title: str, *columns: str) -> None:
    print(f"\n{title}; seconds, with CPU seconds in brackets\n")
    print_row("Feature", *columns)
    print("|---" * (len(columns) + 1) + "|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
