"""Time and memory of the default path at 2048², through the API and as a whole command, and of its preview.

    python benchmarks/stylize.py [INPUTS] [--release FOLDER]

FOLDER is the `src` of another checkout, whose command is timed in turn with this one's. POSIX only.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from commands import run_command
from pairs import SAMPLE, Pair, add_pair_arguments, print_medians, print_row, read_pairs

import jigsaw3d

FIRST_RUNS = 3


def first_run(pair: Pair, out: Path) -> str:
    """What an empty cache of compiled code adds."""
    with tempfile.TemporaryDirectory() as cache:
        first, warm = (run_command("stylize", *pair[:2], "-o", out, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
    return f"{first - warm:+.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pair_arguments(parser)
    parser.add_argument("--release", metavar="FOLDER")
    args, rows = parser.parse_args(), []
    pairs, releases = read_pairs(args), [{}, {"PYTHONPATH": args.release}] if args.release else [{}]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.glb")
        print(f"--help: {median(run_command('--help').seconds for _ in range(5)):.2f} s")
        print(f"first run, on the first {FIRST_RUNS} pairs:", *(first_run(pair, out) for pair in pairs[:FIRST_RUNS]))
        # The commands come first: a child's peak memory starts from its parent's.
        for mesh, picture, _ in pairs:
            turns = [[run_command("stylize", mesh, picture, "-o", out, **own) for own in releases] for _ in range(2)]
            ours, *others = map(min, zip(*turns, strict=True))
            run_command("stylize", mesh, picture, "-o", out)  # our result, to draw
            preview = min(run_command("preview", out, "-o", out.with_suffix(".png")) for _ in range(2))
            rows.append({"command": ours.seconds, "GB": ours.gigabytes, "preview": preview.seconds})
            for other in others:
                rows[-1] |= {"other release": other.seconds, "ratio": other.seconds / ours.seconds}
        jigsaw3d.stylize(SAMPLE / "lighthouse.glb", SAMPLE / "harbour.jpg", size=256)
        for pair, row in zip(pairs, rows, strict=True):
            start = time.perf_counter()
            jigsaw3d.stylize(pair.mesh, pair.picture).save(out)
            row["API"] = time.perf_counter() - start
            print_row(pair, row)
    print_medians("seconds", rows)


if __name__ == "__main__":
    main()
