"""Painting a whole library of assets with one picture or look."""

import hashlib
import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ... import __version__
from ...asset.names import unknown_name
from ...asset.storage import check_writable
from ...core.colour import is_hex
from ...core.executors import Outcome, run_jobs
from ...core.files import PathLike, exists
from ...core.outputs import check_folder, manifest_path, write_outputs
from ...core.progress import Progress, silent
from ...errors import Jigsaw3DError
from ...layout.survey import Regions
from ...style.picture import Picture
from ..loaded_asset import LoadedAsset
from ..look import Look, Part, Pins
from ..look_file import look_bytes
from ..targets import Target, check_target
from .contact_sheet import CELLS_A_PAGE, Cell, sheet_bytes
from .jobs import Done, Job, Run, RunAll, Status, paint_job, survey_job
from .kit import Kit, check_kit_options
from .levels import finest_files
from .placing import absolute, find_assets, place_outputs, sheet_paths
from .shared_colours import with_shared_colours

_FORMATS = ("glb", "fbx")
_MODEL_OPTIONS = ("model", "base_model", "style_lora", "content_lora", "depth_model", "canny_model", "semantic_model")
_WEIGHT_SUFFIXES = (".safetensors", ".bin")


@dataclass(frozen=True)
class BatchItem:
    asset: Path
    output: Path | None
    status: Status
    error: str | None
    notes: list[str]


@dataclass(frozen=True)
class Batch:
    items: list[BatchItem]
    """In the order of the assets' paths."""
    sheets: list[Path]
    """The pages of the contact sheet."""
    notes: list[str]
    """About the batch as a whole."""
    textures: list[Path] = field(default_factory=list)
    """Those that the results share, if they have one atlas."""

    @property
    def failed(self) -> list[BatchItem]:
        return [item for item in self.items if item.status == "failed"]

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(item.status for item in self.items)
        return {"painted": counts["painted"], "skipped": counts["skipped"], "failed": counts["failed"]}


def stylize_batch(
    inputs: PathLike | Iterable[PathLike],
    style: PathLike | Picture | Look,
    folder: PathLike,
    *,
    crop: Sequence[int] | None = None,
    mask: PathLike | None = None,
    parts: Mapping[str, Part] | None = None,
    lock: Iterable[str] = (),
    pins: Pins = (),
    atlas: bool = False,
    target: Target | None = None,
    format: Literal["glb", "fbx"] = "glb",
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Batch:
    """Paint files, folders and globs into `folder`, with one mapping of colours, skipping what is up to date.

    With `atlas`, the results share one material and one set of textures. `target` is as for `Result.save`.

    An asset that fails raises nothing: see `Batch.failed`. Workers are new processes that import the main module,
    so a script must call this under `if __name__ == "__main__":`.
    """
    progress("read", 0.0)
    look, folder = Look.of(style, crop=crop, mask=mask, parts=parts, lock=lock, pins=pins, **options), absolute(folder)
    assets = find_assets([inputs] if isinstance(inputs, str | os.PathLike) else inputs, folder)
    check_folder(folder)
    _check_settings(look, folder, format, target, workers, atlas=atlas)
    if look.options.semantic and scheduler is None:  # one download, and one error, for all the workers
        from ...layout.semantic.dinov2 import load_dinov2

        load_dinov2(look.options.semantic_model, progress)
    _check_names(assets, look.patterns_given(style, parts), look)
    if workers is None and look.options.engine != "surface":
        workers = 1  # each would load the model
    finest = finest_files(assets)
    jobs = [Job(asset, output, finest.get(asset)) for asset, output in place_outputs(assets, folder, format).items()]
    colour_recipe = hashlib.sha256(look_bytes(look) + f"{look.options.up} {__version__}".encode()).hexdigest()
    settings = f"{colour_recipe} {look.options.upright} {atlas} {target} {_local_weights(look)}"
    recipe = hashlib.sha256(settings.encode()).digest()
    run = Run(look, recipe, colour_recipe, uuid.uuid4(), force, target)

    def run_all(stage: str, work: Callable[[Any], Any], due: Sequence[Any]) -> list[Outcome[Any, Any]]:
        progress(stage, 0.0)
        outcomes = {}
        with closing(run_jobs(work, due, workers=workers, scheduler=scheduler)) as runs:
            for outcome in runs:
                outcomes[outcome.job] = outcome
                progress(stage, len(outcomes) / len(due))
        return [outcomes[job] for job in due]

    if atlas:
        (kit := Kit(run, jobs, folder, run_all)).paint(progress)
        outcomes, notes, textures = kit.outcomes, kit.notes, kit.textures
    else:
        outcomes, notes, textures = _paint_apart(run, jobs, folder, run_all), [], []
    items, cells, unmatched = [], [], look.patterns
    for job in jobs:
        if isinstance(done := outcomes[job], str):
            items.append(BatchItem(job.asset, None, "failed", done.removeprefix(f"{job.asset}: "), []))
        else:
            items.append(BatchItem(job.asset, job.output, done.status, None, done.notes))
            unmatched = [pattern for pattern in unmatched if pattern in done.unmatched]
        cells.append(Cell(assets[job.asset].as_posix(), None if isinstance(done, str) else done.thumbnail))
    notes += [f"Nothing in any asset matches {pattern!r}." for pattern in unmatched]
    return Batch(items, _write_sheets(cells, folder, look.files), notes, textures)


def _paint_apart(run: Run, jobs: list[Job], folder: Path, run_all: RunAll) -> dict[Job, Done | str]:
    """Each asset with textures of its own. Returns what was done with each, or why it failed."""
    surveys = run_all("reading colours", partial(survey_job, run), jobs) if run.look.options.follows_layout else []
    regions = {outcome.job: outcome.result for outcome in surveys if isinstance(outcome.result, Regions)}
    run = run._replace(look=with_shared_colours(run.look, list(regions.values()), folder, run.colour_recipe))
    due = list(regions) if surveys else jobs
    paintings = run_all("painting assets", partial(paint_job, run), due) if due else []
    return {outcome.job: outcome.result or str(outcome.error) for outcome in surveys + paintings}


def _local_weights(look: Look) -> list[tuple[int, int]]:
    """The size and time of each file of weights that the options name, so that a model trained further paints anew."""
    named = [Path(name) for option in _MODEL_OPTIONS if (name := getattr(look.options, option)) and exists(Path(name))]
    files = (file for path in named for file in (path, *sorted(path.rglob("*"))) if file.suffix in _WEIGHT_SUFFIXES)
    return [(status.st_size, status.st_mtime_ns) for status in (file.stat() for file in files if file.is_file())]


def _check_settings(
    look: Look, folder: Path, format: str, target: Target | None, workers: int | None, *, atlas: bool
) -> None:
    """What would fail for every asset is one error, before anything is written."""
    if workers is not None and workers < 1:
        raise Jigsaw3DError(f"workers must be at least 1, not {workers}")
    if format not in _FORMATS:
        raise Jigsaw3DError(f"the format must be one of {', '.join(_FORMATS)}, not {format!r}")
    if atlas:
        check_kit_options(look.options, format)
    check_target(target, folder / f"*.{format}")
    check_writable(folder / f"*.{format}", look.options.blender)
    for picture in look.pictures.values():
        _ = picture.reference


def _check_names(assets: Iterable[Path], patterns: list[str], look: Look) -> None:
    """Before anything is painted, open assets until each pattern has matched in one."""
    names: set[str] = set()
    for asset in assets:
        if not patterns:
            return
        with suppress(Jigsaw3DError):  # it will fail by itself
            loaded = LoadedAsset(asset, look.options)
            names.update(loaded.all_names())
            patterns = loaded.unmatched(patterns)
    if patterns and names:
        raise (
            Jigsaw3DError(f"no asset has a colour near {patterns[0]}")
            if is_hex(patterns[0])
            else unknown_name(patterns[0], names)
        )


def _write_sheets(cells: list[Cell], folder: Path, inputs: list[Path]) -> list[Path]:
    paths, written = sheet_paths(folder, inputs), []
    for start in range(0, len(cells), CELLS_A_PAGE):
        written.append(path := next(paths))
        write_outputs({path: sheet_bytes(cells[start : start + CELLS_A_PAGE])}, inputs=inputs)
    with suppress(OSError):  # pages left from a larger batch, until there are no more
        for path in paths:
            path.unlink()
            manifest_path(path).unlink()
    return written
