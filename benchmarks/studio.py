"""Each feature of the studio, as a draft and as a download, beside the same work through the API.

A time runs from the request until the GLB has been fetched; the browser's drawing is not timed. A draft after a change
of colour should take at most 0.3 s. The row "default" includes opening the asset. After that, both sides keep their
analyses of it. "semantic" needs its model. POSIX only.
"""

import json
import re
import sys
import time
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from interface_cases import ROOT, SETTINGS, Cost, ball, cost_of, inputs, parser_for, print_head, print_row

from jigsaw3d import Look
from jigsaw3d.api.loaded_asset import LoadedAsset
from jigsaw3d.api.stylize import paint_asset
from jigsaw3d.core.progress import Stopwatch
from jigsaw3d.core.threads import running
from jigsaw3d.options import Options

sys.path.insert(0, str(ROOT / "tests/studio"))
from studio_client import JSON, Client, running_studio

PAGE_RECIPE = ROOT / "src/jigsaw3d/studio/static/js/project/recipe.js"
DRAFT_SIZE = int(re.findall(r"DRAFT_SIZE = (\d+)", PAGE_RECIPE.read_text())[0])
TARGETS = {"web": {"strength": 0.9}, "unity": {"strength": 0.8}}
"""Each has a strength of its own, or the studio would reuse the last painting."""
FEATURES = {name: settings for name, settings in SETTINGS.items() if name != "new-uvs"}
FEATURES |= {"stroke-size": {"stroke_size": 2}, "pin": {}, **TARGETS, "tiling": {}}


class Sides:
    """One asset, in a studio and through the API. The two share no analysis of it."""

    def __init__(self, studio: Client, mesh: Path, picture: Path, size: int) -> None:
        self.studio, self.mesh, self.picture, self.size = studio, mesh, picture, size
        self.recipe = studio.recipe(mesh, picture, size=size)

    @cached_property
    def loaded(self) -> LoadedAsset:
        return LoadedAsset(self.mesh, Options())

    @cached_property
    def facts(self) -> dict[str, Any]:
        return self.studio.job("asset", self.recipe["asset"])

    def costs(self, feature: str) -> list[Cost | str]:
        """A draft through the API and through the studio, and then a download likewise."""
        settings, target = FEATURES[feature], feature if feature in TARGETS else None
        pins = {self.facts["colours"][0][0]: "#2050c0"} if feature == "pin" else {}
        recipe = self._with(settings) | {"pins": pins, "target": target}
        through_api = partial(self.paint, target=target, pins=pins, **settings)
        drafts = partial(through_api, DRAFT_SIZE), partial(self._draft, recipe)
        downloads = partial(through_api, self.size), partial(self.studio.file, "paint/glb", recipe)
        return [*(["", ""] if target else map(cost_of, drafts)), *map(cost_of, downloads)]

    def own_costs(self) -> dict[str, Cost]:
        """Of what only the studio does."""
        variation = self._with({"seed": 1}) | {"draft_size": DRAFT_SIZE}
        costs = {
            "swatches": cost_of(lambda: self.studio.job("paint/swatches", self.recipe)),
            "a variation": cost_of(lambda: self.studio.job("paint/variation", variation)),
            "Save look": cost_of(lambda: self.studio.file("paint/look", self.recipe)),
        }
        recipe = self._with({"strength": 0.3})
        with self.studio.opened("POST", "/api/paint/view", json.dumps(recipe), JSON) as response:
            next(line for line in response if json.loads(line).get("stage") == "bake")
            time.sleep(0.1)
        return costs | {"a draft that interrupts a bake": cost_of(lambda: self._draft(recipe))}

    def paint(self, size: int, target: Any, **keywords: Any) -> None:
        with running(stopwatch := Stopwatch()):
            result = paint_asset(self.loaded, Look.of(self.picture, size=size, **keywords), stopwatch)
            result.glb(target=target)
            if target == "unity":
                result.map_files("asset", target)

    def _with(self, settings: dict[str, Any]) -> dict[str, Any]:
        return self.recipe | {"settings": self.recipe["settings"] | settings}

    def _draft(self, recipe: dict[str, Any]) -> None:
        assert self.facts  # the page opens the asset first
        self.studio.file("paint/view", recipe | {"draft_size": DRAFT_SIZE})


def main() -> None:
    args = parser_for(__doc__, FEATURES).parse_args()
    features = [feature for feature in dict.fromkeys(["default", *args.only]) if feature != "tiling"]
    with TemporaryDirectory() as name, running_studio(folder := Path(name)) as studio:
        warm_up = Sides(studio, ball(folder, 200), args.picture, 512)  # loads the code and the model
        for feature in features:
            warm_up.paint(256, feature if feature in TARGETS else None, **FEATURES[feature])
        warm_up.own_costs()
        for mesh, tiling in inputs(args.meshes, folder):
            sides = Sides(studio, mesh, args.picture, args.size)
            print_head(
                f"{mesh.name} at {args.size}²", "Draft, API", "Draft, studio", "Download, API", "Download, studio"
            )
            for feature in features:
                print_row(feature, *sides.costs(feature))
            own = sides.own_costs()
            if tiling and "tiling" in args.only:
                print_row("tiling", *Sides(studio, tiling, args.picture, args.size).costs("tiling"))
            print("\nOnly in the studio:", "; ".join(f"{what} {cost}" for what, cost in own.items()))


if __name__ == "__main__":
    main()
