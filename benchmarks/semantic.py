"""Colour scores and times, with and without `--semantic`.

    python benchmarks/semantic.py scores INPUTS [--rows N ...] [--keep FOLDER]
    python benchmarks/semantic.py times

`scores` strips each mesh of semantic_pairs.tsv to its triangles, paints it, and compares it with its own colours.
`times` paints the sample's bare lighthouse from a render of it, as it is and with 300,000 faces. POSIX only.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import numpy as np
from commands import run_command
from pairs import SAMPLE, Pair, add_pair_arguments, print_medians, print_row, read_pairs
from PIL import Image, ImageOps
from scores import six_views, stripped

import jigsaw3d
from jigsaw3d.asset.storage import load_document
from jigsaw3d.evaluation.colour_scores import colour_scores
from jigsaw3d.geometry.raster import view
from jigsaw3d.geometry.surface import Surface
from jigsaw3d.views.preview_renderer import PreviewRenderer

SCORED_SIZE = 1024
PICTURE, SUBJECT_SIDE, SUBJECT_CORNER = (1200, 900), 540, (200, 250)
"""In pixels: a picture with a backdrop, and the render in it."""
POSE = (35, 20)
LARGE_FACES = 300_000
RIPPLE, RIPPLES = 0.002, 60
"""The height and frequency of the large mesh's bumps, which leave it no flat facets, like a scan."""


def on_backdrop(mesh: Path, backdrop: Path, out: Path, pose: tuple[float, float] = POSE) -> Path:
    """A lit render of the mesh in front of a picture."""
    surface = Surface.of(load_document(mesh))
    renderer, picture = PreviewRenderer(surface), ImageOps.fit(Image.open(backdrop).convert("RGB"), PICTURE)
    (camera,) = renderer.fit_cameras([pose])
    alpha = Image.fromarray(view(surface, camera, 2 * SUBJECT_SIDE).face >= 0).convert("L").reduce(2)
    picture.paste(renderer.render(camera, SUBJECT_SIDE), SUBJECT_CORNER, alpha)
    picture.save(out)
    return out


def scored(pair: Pair, stem: Path) -> dict[str, float | None]:
    """`matched` is 1 if the picture was found to show something like the mesh."""
    mesh, before, row = stripped(pair.mesh, Path(f"{stem}.obj")), six_views(pair.mesh), dict[str, float | None]()
    picture = on_backdrop(pair.mesh, pair.picture, Path(f"{stem}.png")) if pair.kind == "backdrop" else pair.picture
    for name, semantic in (("without", False), ("with", True)):
        result = jigsaw3d.stylize(mesh, picture, size=SCORED_SIZE, semantic=semantic)
        after = six_views(result.save(f"{stem}-{name}.glb"))
        scores = colour_scores(after, jigsaw3d.Picture.open(picture).reference, before)
        row |= {f"legible {name}": scores.legible, f"drift {name}": scores.drift}
    return row | {"matched": not any("nothing like" in note for note in result.report.notes)}


def scores(args: argparse.Namespace) -> None:
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for k, pair in enumerate(read_pairs(args), 1):
            rows[pair.kind].append(row := scored(pair, Path(args.keep or folder, str(k))))
            print_row(pair, row)
    for kind, own in rows.items():
        matched = sum(row.pop("matched") for row in own)
        better = sum(row["legible with"] > row["legible without"] for row in own if row["legible with"] is not None)
        print_medians(f"{kind} ({matched} matched, {better} more legible)", own)


def subdivided(corners: np.ndarray, count: int) -> np.ndarray:  # (F, 3, 3) -> (F * count², 3, 3)
    """Each triangle's sides are cut into `count` lengths."""
    upright = [[(i, j), (i + 1, j), (i, j + 1)] for i in range(count) for j in range(count - i)]
    inverted = [[(i + 1, j), (i + 1, j + 1), (i, j + 1)] for i in range(count) for j in range(count - i - 1)]
    steps = np.array(upright + inverted) / count
    return np.einsum("skc,fcx->fskx", np.dstack([1 - steps.sum(axis=2), steps]), corners).reshape(-1, 3, 3)


def make_inputs() -> None:
    """Runs in another process: a child's peak memory starts from its parent's."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    import builders as b

    surface = Surface.of(load_document(lighthouse := SAMPLE / "lighthouse.glb"))
    small = surface.positions[surface.faces].astype(float)
    large = subdivided(small, int(np.ceil((LARGE_FACES / len(small)) ** 0.5)))
    large += RIPPLE * np.sin(RIPPLES * np.roll(large, 1, axis=2))
    for k, (name, corners) in enumerate({"first": small, "small": small, "large": large}.items()):
        positions, faces = np.unique(corners.reshape(-1, 3).round(7), axis=0, return_inverse=True)
        b.asset_of({"POSITION": positions, "faces": faces.reshape(-1, 3)}).save(Path(f"{name}.glb"))
        on_backdrop(lighthouse, SAMPLE / "harbour.jpg", Path(f"{name}.png"), (POSE[0] + k, POSE[1]))
    print(f"small has {len(small):,} faces, and large {len(large):,}", flush=True)


def times(_: argparse.Namespace) -> None:
    """Each input has a picture of its own, so that the API's caches save it nothing but loading the model."""
    cases = [(name, semantic) for name in ("small", "large") for semantic in (False, True)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        maker = multiprocessing.get_context("fork").Process(target=make_inputs)
        maker.start()
        maker.join()
        run_command("stylize", "first.glb", "first.png", "-o", "out.glb", "--semantic")  # downloads and compiles
        for name, semantic in cases:
            flags = ["--semantic"] if semantic else []
            run = run_command("stylize", f"{name}.glb", f"{name}.png", "-o", "out.glb", *flags)
            row = {"seconds": run.seconds, "CPU seconds": run.cpu_seconds, "GB": run.gigabytes}
            print_row(f"command, {name} {' '.join(flags)}", row)
        jigsaw3d.stylize("first.glb", "first.png", semantic=True)
        for name, semantic in reversed(cases):
            start, cpu_start = time.perf_counter(), time.process_time()
            jigsaw3d.stylize(f"{name}.glb", f"{name}.png", semantic=semantic).save("out.glb")
            row = {"seconds": time.perf_counter() - start, "CPU seconds": time.process_time() - cpu_start}
            print_row(f"API, {name}, semantic={semantic}", row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    add_pair_arguments(scoring := commands.add_parser("scores"))
    scoring.add_argument("--keep", metavar="FOLDER", help="an existing folder to leave the results in")
    scoring.set_defaults(run=scores, pairs=Path(__file__).with_name("semantic_pairs.tsv"))
    commands.add_parser("times").set_defaults(run=times)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
