"""A folder of assets to a dataset, in parallel and resumably."""

import json
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..asset.storage import ASSET_SUFFIXES
from ..core.executors import run_jobs
from ..core.outputs import write_files
from ..core.progress import Progress, silent
from ..errors import Jigsaw3DError
from . import shards
from .folders import check_unused
from .pairs import render_pair
from .settings import DatasetSettings
from .stamps import has_changed

SKIPPED = "skipped.json"
MAX_SHARD_BYTES, MAX_SHARD_RECORDS = 256 * 2**20, 256


class Summary(NamedTuple):
    added: int
    total: int
    skipped: dict[str, str]  # asset -> why


def make_dataset(
    assets: Path,
    folder: Path,
    settings: DatasetSettings,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Render every asset below `assets` that `folder` does not hold yet, or that has changed."""
    sources = _find_assets(assets)
    _create_or_check(folder, settings)
    done = {entry.source: entry.stamps for entry in shards.entries(folder)}
    wanted = [source for source in sources if source not in done or has_changed(done[source], assets.resolve())]
    pending: list[shards.Record] = []
    skipped: dict[str, str] = {}
    work = partial(render_pair, assets.resolve(), settings)
    try:
        with closing(run_jobs(work, wanted, workers=workers, scheduler=scheduler)) as outcomes:
            for count, outcome in enumerate(outcomes, 1):
                progress("rendering assets", count / len(wanted))
                if outcome.result is None:
                    skipped[outcome.job] = str(outcome.error).removeprefix(f"{assets.resolve() / outcome.job}: ")
                    continue
                pending.append(outcome.result)
                size = sum(len(data) for record in pending for data in record.files.values())
                if size >= MAX_SHARD_BYTES or len(pending) >= MAX_SHARD_RECORDS:
                    full, pending = pending, []
                    shards.write_shard(folder, full)
    finally:  # an interrupted run keeps what it has rendered
        if pending:
            shards.write_shard(folder, pending)
        write_files({folder / SKIPPED: json.dumps(skipped, indent=1, sort_keys=True).encode()})
    shards.drop_replaced(folder)
    added = set(wanted) - skipped.keys()
    return Summary(len(added), len(done.keys() | added), skipped)


def _find_assets(root: Path) -> list[str]:
    if not root.is_dir():
        raise Jigsaw3DError(f"{root}: is not a folder; give a folder of textured assets")
    paths = (path.relative_to(root) for path in root.rglob("*") if path.suffix.lower() in ASSET_SUFFIXES)
    sources = sorted(path.as_posix() for path in paths if not any(part.startswith(".") for part in path.parts))
    if not sources:
        raise Jigsaw3DError(f"{root}: holds no assets ({', '.join(ASSET_SUFFIXES)})")
    return sources


def _create_or_check(folder: Path, settings: DatasetSettings) -> None:
    """Start a dataset in a new or empty folder, or check that the one there was made in the same way."""
    if not (folder / shards.MANIFEST).exists():
        check_unused(folder, "dataset", (shards.MANIFEST, SKIPPED, "shard-*"))
        shards.write_manifest(folder, asdict(settings))
    before = shards.read_manifest(folder)
    for name, value in asdict(settings).items():
        if before.get(name) != value:
            raise Jigsaw3DError(f"{folder}: was made with --{name} {before.get(name)}; give that, or another folder")
