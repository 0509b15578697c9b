"""How long the studio takes to have a draft ready after a slider moves. The target is 1.5 s on two cores.

    python benchmarks/studio.py [MESH ...] [--style PICTURE]

A time runs from the request until the draft's GLB has been fetched. The page adds a pause of 0.08 s before it, and
the time that the browser takes to show the file. "Interrupting" moves the slider while a full-size painting runs.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests/studio"))

from studio_client import JSON, running_studio  # noqa: E402

SAMPLE = ROOT / "src/jigsaw3d/sample"
DRAFT_SIZE = 512
MOVES = [*({"stroke_size": s} for s in (0.25, 0.5, 2, 4)), *({"keep_content": k} for k in (0, 0.25, 1))]


def measure(mesh: Path, style: Path) -> None:
    with running_studio(mesh=mesh, style=style) as studio:
        start = json.loads(studio.get("/api/start"))
        asset, picture = {"source": start["given"]["asset"]}, studio.job("picture", start["given"]["style"])

        def recipe(**settings: float) -> dict[str, object]:
            return {"asset": asset, "style": {"picture": picture["id"]}, "settings": start["settings"] | settings}

        def draft(move: dict[str, float]) -> tuple[float, float]:
            wall, cpu = time.perf_counter(), time.process_time()
            studio.get(studio.job("paint/draft", recipe(size=DRAFT_SIZE, **move))["view"])
            return time.perf_counter() - wall, time.process_time() - cpu

        def interrupting(stage: str) -> tuple[float, float]:
            with studio.opened("POST", "/api/paint/final", json.dumps(recipe()), JSON) as response:
                next(line for line in response if json.loads(line).get("stage") == stage)
                time.sleep(0.3)
            return draft({"stroke_size": 0.8})

        print(f"{mesh.name}, {studio.job('asset', asset)['triangles']:,} triangles")
        show("first draft", [draft({})])
        show("after a move", [draft(move) for move in MOVES])
        show("interrupting", [interrupting(stage) for stage in ("unwrap", "paint", "bake")])


def show(label: str, times: list[tuple[float, float]]) -> None:
    wall, cpu = (f"median {statistics.median(t):.2f} s, worst {max(t):.2f} s" for t in zip(*times, strict=True))
    print(f"  {label:<14}wall: {wall}    CPU: {cpu}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("meshes", metavar="MESH", type=Path, nargs="*", default=[SAMPLE / "lighthouse.glb"])
    parser.add_argument("--style", type=Path, default=SAMPLE / "harbour.jpg")
    args = parser.parse_args()
    for mesh in args.meshes:
        measure(mesh, args.style)
