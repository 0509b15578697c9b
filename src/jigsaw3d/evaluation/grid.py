"""Scoring meshes × styles × engines."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..asset.storage import load_document, naming
from ..errors import Jigsaw3DError
from ..files import check_output, write_files
from ..geometry.cameras import SIX_VIEWS
from ..geometry.surface import Surface
from ..options import Options
from ..pipeline import stylize
from ..progress import Progress, silent
from ..style.reference import Reference
from ..views.rendering import Render, render
from .page import Pictures, page_of, thumbnail
from .scores import Scorer, Scores
from .settings import Scoring

VERSION = 1
JSON, PAGE = "scores.json", "scores.html"
AS_GIVEN = "as given"


def evaluate(
    meshes: Sequence[Path],
    styles: Sequence[Path],
    engines: Sequence[str],
    folder: Path,
    scoring: Scoring,
    options: Mapping[str, Any],
    progress: Progress = silent,
) -> dict[str, Any]:
    """Paint with each engine and these `options`; with no engines, score the meshes as they are.

    Returns what it writes as JSON. A cell that fails holds its error, and stops no other.
    """
    engines = list(dict.fromkeys(engines))
    settings = Options(**options)
    for name in (JSON, PAGE):
        check_output(folder / name, [*meshes, *styles])
    if folder.exists() and not folder.is_dir():
        raise Jigsaw3DError(f"{folder}: is a file; give a folder")
    references = {style: Reference.load(style) for style in styles}
    scorer = Scorer(scoring, settings.device, progress)
    targets = {style: scorer.target(references.pop(style)) for style in list(references)}
    cells = list(product(dict.fromkeys(meshes), targets, engines or [AS_GIVEN]))
    rows, pictures = [], []
    for number, (mesh, style, engine) in enumerate(cells):
        progress("scoring", number / len(cells))
        row: dict[str, Any] = {"mesh": str(mesh), "style": str(style), "engine": engine}
        strip = None
        try:
            if engine == AS_GIVEN:
                views = _views(mesh, settings.up, scoring.resolution)
            else:
                with tempfile.TemporaryDirectory() as scratch:
                    result = stylize(mesh, style, **{**options, "engine": engine})
                    views = _views(result.save(Path(scratch, "painted.glb")), settings.up, scoring.resolution)
                row["seconds"] = sum(result.report.seconds.values())
            row |= scorer.score(views, targets[style])._asdict()
            strip = thumbnail(np.hstack([view.colour for view in views]))
        except Jigsaw3DError as error:
            row["error"] = str(error)
        rows.append(row)
        pictures.append(Pictures(thumbnail(targets[style].image), strip))
    report = {"format": "jigsaw3d-scores", "version": VERSION, "scoring": asdict(scoring), "options": dict(options)}
    report |= {"means": _means(rows), "results": rows}
    files = {JSON: json.dumps(report, indent=1, default=str), PAGE: page_of(report, pictures)}
    write_files({folder / name: text.encode(errors="replace") for name, text in files.items()}, [*meshes, *styles])
    return report


def _views(asset: Path, up: str, size: int) -> list[Render]:
    with naming(asset):
        return render(Surface.of(load_document(asset, static=True), up), list(SIX_VIEWS.values()), size)


def _means(rows: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each engine that has any result, with how many it has."""
    means = {}
    for engine in dict.fromkeys(row["engine"] for row in rows):
        if scored := [row for row in rows if row["engine"] == engine and "error" not in row]:
            columns = {name: [row[name] for row in scored] for name in Scores._fields}
            means[engine] = {"results": len(scored)} | {
                name: None if None in values else float(np.mean(values)) for name, values in columns.items()
            }
    return means
