"""The files that an asset names: which of them may be read, and a record of all that exist."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PureWindowsPath

from ..core.files import passes_folder_rule, side_paths, texture_folders
from .encodings import GIVE_ENCODING, is_legacy, spellings

USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")


@dataclass
class SideFiles:
    """Resolves the file names in an asset.

    In each method `owner` is the file that contains the name: the asset, or a material library or layer of it.
    """

    asset: Path
    allow_folder: Path | None = None
    """Files in it or below it are read too."""
    confined: bool = False
    """For an upload: the folder rule has no exceptions, and a file that fails it counts as missing."""
    encoding: str | None = None
    """The code page of names that are not UTF-8."""
    _existing: dict[tuple[Path, str], list[Path]] = field(default_factory=dict)

    @property
    def sources(self) -> list[Path]:
        """The asset, and every existing file that a name given so far may mean, read or not."""
        return list(dict.fromkeys([self.asset, *(path for paths in self._existing.values() for path in paths)]))

    def record(self, owner: Path, name: str) -> list[Path]:
        """The existing files that the name may mean, up to the first of each spelling that may be read.

        They join `sources`.
        """
        if (owner, name) not in self._existing:
            existing = self._existing[owner, name] = []
            for text in spellings(name, self.encoding):
                found = (path for base in dict.fromkeys([owner, self.asset]) for path in side_paths(base, text))
                for path in filter(Path.is_file, found):
                    if self._may_read(path, owner, name):
                        existing.append(path)
                        break
                    if not self.confined:
                        existing.append(path)
        return self._existing[owner, name]

    def find(self, owner: Path, name: str, suffixes: Collection[str]) -> Path | None:
        found = (path for path in self.record(owner, name) if path.suffix.lower() in suffixes)
        if self._rivals(owner, name):
            return None
        return next((path for path in found if self._may_read(path, owner, name)), None)

    def why_unread(self, owner: Path, name: str, suffixes: Collection[str]) -> str:
        """Why `find` found nothing, and what to do about it, as the predicate of a sentence."""
        existing = self.record(owner, name)
        if rivals := self._rivals(owner, name):
            return f"may be {' or '.join(rivals)}, as its name is not UTF-8; {GIVE_ENCODING}"
        if blocked := next((path for path in existing if path.suffix.lower() in suffixes), None):
            return f"lies outside the folders that are read; pass --allow-folder {shlex.quote(str(blocked.parent))}"
        if existing:
            return f"has an extension that is not read; save it as {'.png' if '.png' in suffixes else min(suffixes)}"
        return "was not found; put it beside the asset"

    def siblings(self, owner: Path, name: str) -> list[str]:
        """The names of the files in every folder where this name is looked for."""
        names: set[str] = set()
        for text, base in product(spellings(name, self.encoding), {owner, self.asset}):
            for folder in (PureWindowsPath(text).parent.as_posix(), *texture_folders(base)):
                with suppress(OSError, StopIteration):
                    names.update(path.name for path in next(side_paths(base, folder)).iterdir())
        return sorted(names)

    def _rivals(self, owner: Path, name: str) -> list[str]:
        """The names of the files that a name in an unknown code page may mean, if there are several."""
        if self.encoding or not is_legacy(name):
            return []
        names = sorted({path.name for path in self.record(owner, name) if self._may_read(path, owner, name)})
        return names if len(names) > 1 and not any(map(is_legacy, names)) else []

    def _may_read(self, path: Path, owner: Path, name: str) -> bool:
        if passes_folder_rule(path, owner) or passes_folder_rule(path, self.asset):
            return True
        if self.confined:
            return False
        roots = [self.allow_folder.resolve()] if self.allow_folder else []
        if path.suffix.lower() in USD_SUFFIXES and not PureWindowsPath(name).anchor:
            roots += [root for root in owner.resolve().parents if path.is_relative_to(root)][:1]
        below = (path.parent.relative_to(root).parts for root in roots if path.is_relative_to(root))
        return any(not any(part.startswith(".") for part in parts) for parts in below)
