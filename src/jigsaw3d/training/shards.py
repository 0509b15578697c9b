"""A dataset on disk: WebDataset tar shards, each with an index. docs/training.md describes the format."""

import io
import json
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ..core.files import read_file
from ..core.outputs import write_files
from ..errors import Jigsaw3DError
from .stamps import Stamps

FORMAT, VERSION = "jigsaw3d-dataset", 1
MANIFEST = "dataset.json"


class Record(NamedTuple):
    """One asset's files."""

    key: str
    source: str
    files: Mapping[str, bytes]  # by what follows the key in their names, such as color.png
    stamps: Stamps


class Entry(NamedTuple):
    """A record's byte range in its shard."""

    shard: Path
    source: str
    offset: int
    length: int
    stamps: Stamps
    """Empty if release 0.2.0 wrote it."""

    def read(self) -> dict[str, bytes]:
        return dict(self.record().files)

    def record(self) -> Record:
        try:
            with self.shard.open("rb") as stream:
                stream.seek(self.offset)
                data = stream.read(self.length)
            if len(data) < self.length:
                raise OSError("it is cut short")
            with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar:
                files = {m.name.partition(".")[2]: data[m.offset_data : m.offset_data + m.size] for m in tar}
                return Record(tar.getnames()[0].partition(".")[0], self.source, files, self.stamps)
        except (OSError, IndexError, tarfile.TarError) as error:
            raise Jigsaw3DError(
                f"{self.shard}: is damaged ({error}); delete it and its .json, then run `jigsaw3d dataset` again"
            ) from error


def write_manifest(folder: Path, settings: Mapping[str, Any]) -> None:
    write_files({folder / MANIFEST: json.dumps({"format": FORMAT, "version": VERSION, **settings}, indent=1).encode()})


def read_manifest(folder: Path) -> dict[str, Any]:
    """The settings that the dataset was made with."""
    path = folder / MANIFEST
    if not path.is_file():
        raise Jigsaw3DError(f"{folder}: has no {MANIFEST}; give a folder that `jigsaw3d dataset` wrote")
    try:
        manifest = json.loads(read_file(path))
        if manifest.pop("format") != FORMAT or not isinstance(manifest["size"], int):
            raise ValueError("another format")
        if manifest.pop("version") > VERSION:
            raise Jigsaw3DError(f"{path}: is from a newer jigsaw3d; upgrade to read it")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Jigsaw3DError(f"{path}: is not as `jigsaw3d dataset` writes it ({error!r})") from error
    return manifest


def write_shard(folder: Path, records: Sequence[Record]) -> None:
    """Add a shard after the last. It is read only once its index is there, and that is renamed into place second."""
    number = max((int(index.stem.removeprefix("shard-")) for index in _indexes(folder)), default=-1) + 1
    stream, index = io.BytesIO(), []
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for key, source, files, stamps in records:
            offset = stream.tell()
            for name, data in files.items():
                member = tarfile.TarInfo(f"{key}.{name}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
            index.append({"source": source, "offset": offset, "length": stream.tell() - offset, "inputs": stamps})
    path = folder / f"shard-{number:06}.tar"
    write_files({path: stream.getvalue(), path.with_suffix(".json"): json.dumps(index).encode()})


def entries(folder: Path) -> list[Entry]:
    """The latest record of each asset."""
    return list({entry.source: entry for entry in _all_entries(folder)}.values())


def drop_replaced(folder: Path) -> None:
    """Remove each record that a later one replaces, by moving the rest of its shard to a new one."""
    latest = {entry.source: entry for entry in entries(folder)}
    for shard, group in groupby(list(_all_entries(folder)), lambda entry: entry.shard):
        held = list(group)
        if len(kept := [entry for entry in held if entry == latest[entry.source]]) < len(held):
            if kept:
                write_shard(folder, [entry.record() for entry in kept])
            shard.with_suffix(".json").unlink()
            shard.unlink(missing_ok=True)


def _all_entries(folder: Path) -> Iterator[Entry]:
    for index in _indexes(folder):
        shard = index.with_suffix(".tar")
        try:
            rows = json.loads(read_file(index))
            yield from [Entry(shard, e["source"], e["offset"], e["length"], dict(e.get("inputs", {}))) for e in rows]
        except (ValueError, KeyError, TypeError) as error:
            raise Jigsaw3DError(
                f"{index}: is damaged; delete it and its .tar, then run `jigsaw3d dataset` again"
            ) from error


def _indexes(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"shard-{'[0-9]' * 6}.json"))
