"""Painting a whole library of assets with one picture or look."""

import base64
import hashlib
import json
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .. import __version__
from ..asset.container import glb_bytes
from ..asset.document import Document
from ..asset.names import unknown_name
from ..asset.storage import load_document
from ..compiled import running
from ..engines.choice import Models, check_engine
from ..errors import Jigsaw3DError
from ..executors import run_jobs
from ..files import PathLike, check_folder, read_file, write_files
from ..look import Look
from ..look_file import look_bytes
from ..pipeline import paint_asset
from ..progress import Progress, Stopwatch, silent
from ..style.picture import Picture
from ..workbench import Workbench
from .contact_sheet import CELLS_A_PAGE, Cell, sheet_bytes, thumbnail_of
from .placing import absolute, find_assets, place_outputs, read_receipt, receipt_file, receipt_path, route, sheet_paths

Status = Literal["painted", "skipped", "failed"]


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

    @property
    def failed(self) -> list[BatchItem]:
        return [item for item in self.items if item.status == "failed"]

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(item.status for item in self.items)
        return {"painted": counts["painted"], "skipped": counts["skipped"], "failed": counts["failed"]}


class _Job(NamedTuple):
    asset: Path
    output: Path


class _Done(NamedTuple):
    status: Status
    notes: list[str]
    thumbnail: bytes


def stylize_batch(
    inputs: PathLike | Iterable[PathLike],
    style: PathLike | Picture | Look,
    folder: PathLike,
    *,
    crop: Sequence[int] | None = None,
    mask: PathLike | None = None,
    parts: Mapping[str, PathLike | Picture | Sequence[int]] | None = None,
    lock: Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Batch:
    """Paint files, folders and globs into `folder`, each as `stylize` would, skipping what is up to date.

    An asset that fails raises nothing: see `Batch.failed`. Workers are new processes that import the main module,
    so a script must call this under `if __name__ == "__main__":`.
    """
    progress("read", 0.0)
    look, folder = Look.of(style, crop=crop, mask=mask, parts=parts, lock=lock, **options), absolute(folder)
    assets = find_assets([inputs] if isinstance(inputs, str | os.PathLike) else inputs, folder)
    check_folder(folder)
    check_engine(look.options)
    for picture in look.pictures.values():  # a bad picture is one error, not one an asset
        _ = picture.reference
    _check_names(assets, look.patterns_given(style, parts), look)
    if workers is None and look.options.engine != "surface":
        workers = 1  # each would load the model
    jobs = [_Job(*pair) for pair in place_outputs(assets, folder).items()]
    items, cells = {}, {}
    work = partial(_paint, look, _recipe(look), uuid.uuid4())
    with closing(run_jobs(work, jobs, workers=workers, scheduler=scheduler)) as runs:
        progress("painting assets", 0.0)
        for outcome in runs:
            job, done = outcome.job, outcome.result
            if done is None:
                error = str(outcome.error).removeprefix(f"{job.asset}: ")
                items[job] = BatchItem(job.asset, None, "failed", error, [])
            else:
                items[job] = BatchItem(job.asset, job.output, done.status, None, done.notes)
            cells[job] = Cell(assets[job.asset].as_posix(), done.thumbnail if done else None)
            progress("painting assets", len(items) / len(jobs))
    return Batch([items[job] for job in jobs], _write_sheets([cells[job] for job in jobs], folder, look.files))


def _check_names(assets: Iterable[Path], patterns: list[str], look: Look) -> None:
    """Before anything is painted, open assets until each pattern has matched in one."""
    names: set[str] = set()
    for asset in assets:
        if not patterns:
            return
        with suppress(Jigsaw3DError):  # it will fail by itself
            bench = Workbench(asset, look.options)
            names.update(bench.all_names())
            patterns = bench.unmatched(patterns)
    if patterns and names:
        raise unknown_name(patterns[0], names)


def _recipe(look: Look) -> bytes:
    """Stands for all that decides a result, but for the asset."""
    return hashlib.sha256(look_bytes(look) + f"{look.options.up} {__version__}".encode()).digest()


def _fingerprint(document: Document, recipe: bytes) -> str:
    """Of the asset as it was read, so it covers side files, and those that were missing before."""
    digest = hashlib.sha256(recipe + json.dumps(document.json, sort_keys=True).encode())
    for view in document.views:
        digest.update(view)
    return digest.hexdigest()


@lru_cache(maxsize=1)
def _models_of(run: uuid.UUID) -> Models:
    """For one batch only: a cluster's worker outlives it, and the weights may be others by the next."""
    return Models()


def _paint(look: Look, recipe: bytes, run: uuid.UUID, job: _Job) -> _Done:
    """Runs on a worker, which keeps its analysis of the pictures, and its model, from job to job."""
    with running(stopwatch := Stopwatch()):
        bench = Workbench(job.asset, look.options)
        fingerprint, source = _fingerprint(bench.document, recipe), route(job.output, job.asset)
        receipt = read_receipt(job.output)
        state = _state_of(job.output, receipt)
        if state != "unreadable" and receipt.get("fingerprint") == fingerprint:
            with suppress(KeyError, TypeError, ValueError):  # a damaged receipt
                done = _Done("skipped", list(receipt["notes"]), base64.b64decode(receipt["thumbnail"]))
                if receipt["asset"] != source:
                    write_files(receipt_file(job.output, **receipt | {"asset": source}))
                return done
        if state == "edited":
            raise Jigsaw3DError(f"{job.output} was edited after it was painted; move or delete it to paint it again")
        if bench.matching(look.lock).all():
            document, notes = bench.document, ["All of it is locked, so it was copied unpainted."]
        else:
            # In a library, it is usual for a pattern to match only some assets.
            result = paint_asset(bench, look, stopwatch, models=_models_of(run), note_unmatched=False)
            document, notes = result.document, result.report.notes
        data, thumbnail = glb_bytes(document), thumbnail_of(document, bench.up)
    facts = {"asset": source, "fingerprint": fingerprint, "sha256": hashlib.sha256(data).hexdigest(), "notes": notes}
    paperwork = receipt_file(job.output, **facts, thumbnail=base64.b64encode(thumbnail).decode())
    write_files({job.output: data} | paperwork, [*bench.document.sources, *look.files])
    return _Done("painted", notes, thumbnail)


def _state_of(output: Path, receipt: dict[str, Any]) -> Literal["intact", "edited", "unreadable"]:
    try:
        if receipt.get("sha256") in (None, hashlib.sha256(read_file(output)).hexdigest()):
            return "intact"
        load_document(output)
    except Jigsaw3DError:
        return "unreadable"
    return "edited"


def _write_sheets(cells: list[Cell], folder: Path, inputs: list[Path]) -> list[Path]:
    paths, written = sheet_paths(folder, inputs), []
    for start in range(0, len(cells), CELLS_A_PAGE):
        written.append(path := next(paths))
        write_files(receipt_file(path) | {path: sheet_bytes(cells[start : start + CELLS_A_PAGE])}, inputs)
    with suppress(OSError):  # pages left from a larger batch, until there are no more
        for path in paths:
            path.unlink()
            receipt_path(path).unlink()
    return written
