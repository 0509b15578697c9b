"""The commands that train the paper's model and measure results."""

import argparse
import json
from dataclasses import fields
from pathlib import Path

from ..core.extras import require
from ..core.settings import kind_of
from ..engines.diffusion import MODULES
from ..errors import Jigsaw3DError
from ..evaluation.settings import Scoring
from ..options import Options
from ..training.settings import DatasetSettings, Recipe
from .flags import Commands, add_command, add_options, options_given
from .terminal import complain, printable, progress_bar

MAX_LISTED_ASSETS = 20


def register(commands: Commands) -> None:
    parser = add_command(commands, "dataset", _dataset)
    parser.add_argument("assets", metavar="ASSETS_DIR", type=Path, help="textured assets; NAME.txt is a caption")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="new, or a dataset to finish")
    parser.add_argument("--workers", metavar="N", type=int, help="processes on this machine (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_options(parser, of=DatasetSettings)

    parser = add_command(commands, "train", _train)
    parser.add_argument("dataset", metavar="DATASET", type=Path, help="a folder from `dataset`")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="new, or a run to resume")
    add_options(parser, of=Recipe)

    parser = add_command(commands, "evaluate", _evaluate)
    parser.add_argument("meshes", metavar="MESH", type=Path, nargs="+", help="painted assets, or assets to paint")
    parser.add_argument("--styles", metavar="PICTURE", type=Path, nargs="+", required=True, help="to score against")
    engines = kind_of(next(option for option in fields(Options) if option.name == "engine"))[1]
    parser.add_argument("--engines", nargs="+", choices=engines, default=[], help="paint with each of these first")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="for scores.json and .html")
    parser.add_argument("--json", action="store_true", help="also print the JSON")
    add_options(parser, of=Scoring)
    add_options(parser, [option.name for option in fields(Options) if option.name != "engine"])


def _dataset(args: argparse.Namespace) -> None:
    """Render a folder of textured assets into training pairs"""
    settings = DatasetSettings(**options_given(args))
    from ..training.dataset import SKIPPED, make_dataset

    with progress_bar(args.quiet) as progress:
        added, total, skipped = make_dataset(
            args.assets, args.output, settings, workers=args.workers, scheduler=args.scheduler, progress=progress
        )
    for source in sorted(skipped)[:MAX_LISTED_ASSETS]:
        complain(f"skipped {source}: {skipped[source]}")
    if not total:
        raise Jigsaw3DError(f"no asset could be rendered; {args.output / SKIPPED} says why")
    rest = f"; skipped {len(skipped)}, listed in {args.output / SKIPPED}" if skipped else ""
    print(printable(f"Added {added} assets to {args.output}, which holds {total}{rest}"))


def _train(args: argparse.Namespace) -> None:
    """Train the jigsaw engine's adapter on a dataset"""
    recipe = Recipe(**options_given(args))
    require("train", "training", [*MODULES, "tensorboard"])
    from ..training.loop import train

    with progress_bar(args.quiet) as progress:
        model = train(args.dataset, args.output, recipe, progress)
    if model:
        print(printable(f"Wrote {model}"))


def _evaluate(args: argparse.Namespace) -> int:
    """Score results by their colours, and by the paper's Gram, AdaIN and CLIP measures"""
    options = options_given(args)
    scoring = Scoring(**{field.name: options.pop(field.name) for field in fields(Scoring) if field.name in options})
    require("evaluate", "diffusion", MODULES)
    from ..evaluation.grid import JSON, PAGE, evaluate

    with progress_bar(args.quiet) as progress:
        report = evaluate(args.meshes, args.styles, args.engines, args.output, scoring, options, progress)
    errors = dict.fromkeys(row["error"] for row in report["results"] if "error" in row)
    for error in errors:
        complain(error)
    if args.json:
        print(json.dumps(report, default=str))
    else:
        for engine, mean in report["means"].items():
            clip = "" if mean["clip"] is None else f", CLIP {mean['clip']:.3f}"
            print(f"{engine}: Gram {mean['gram']:.4g}, AdaIN {mean['adain']:.4g}{clip} (mean of {mean['results']})")
        print(printable(f"Wrote {args.output / JSON} and {args.output / PAGE}"))
    return 1 if errors else 0
