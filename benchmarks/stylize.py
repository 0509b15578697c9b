"""Time and memory of the default path at 2048², through the API and as a whole command.

    python benchmarks/stylize.py [PAIRS.tsv --corpus DIR]

PAIRS.tsv has a header, then a mesh and a picture on each line. Without it, the bundled sample is used. POSIX only.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path
from statistics import median

from commands import run_command

import jigsaw3d

SAMPLE = Path(jigsaw3d.__file__).parent / "sample"


def add_pair_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pairs", type=Path, nargs="?")
    parser.add_argument("--corpus", type=Path, default=Path(), help="the folder that the table's paths start from")


def read_pairs(args: argparse.Namespace) -> list[tuple[Path, Path]]:
    if args.pairs is None:
        return [(SAMPLE / "lighthouse.glb", SAMPLE / "harbour.jpg")]
    rows = list(csv.reader(args.pairs.read_text().splitlines(), delimiter="\t"))[1:]
    return [(args.corpus / row[0], args.corpus / row[1]) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pair_arguments(parser)
    pairs = read_pairs(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.glb")
        print(f"--help: {median(run_command('--help').seconds for _ in range(5)):.2f} s")
        first, warm = (run_command("stylize", *pairs[-1], "-o", out, NUMBA_CACHE_DIR=folder).seconds for _ in range(2))
        print(f"first run: {first - warm:.1f} s more")
        # The commands come first: a child's peak memory starts from its parent's.
        whole = [min(run_command("stylize", *pair, "-o", out) for _ in range(2)) for pair in pairs]
        jigsaw3d.stylize(SAMPLE / "lighthouse.glb", SAMPLE / "harbour.jpg", size=256)
        rows = []
        for (mesh, style), run in zip(pairs, whole, strict=True):
            start = time.perf_counter()
            jigsaw3d.stylize(mesh, style).save(out)
            rows.append((time.perf_counter() - start, run.seconds, run.gigabytes))
            print(f"{mesh.name:<24}" + "API {:.2f} s, command {:.2f} s, {:.2f} GB".format(*rows[-1]))
    for name, summary in (("median", median), ("worst", max)):
        print(
            f"{name:<24}" + "API {:.2f} s, command {:.2f} s, {:.2f} GB".format(*map(summary, zip(*rows, strict=True)))
        )


if __name__ == "__main__":
    main()
