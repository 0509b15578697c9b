"""Opening a USD stage, with every path resolved by our side-file rules.

Each layer is loaded alone, as an anonymous copy. The paths in it are then replaced, by the identifiers of other such
copies or by keys to textures, so that composing the stage touches no file.
"""

import functools
import html
import io
import posixpath
import re
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pxr import Sdf, Tf, Usd, UsdUtils

from ...core.files import MAX_FILE_BYTES, folded
from ...errors import Jigsaw3DError
from ..encodings import GIVE_ENCODING, as_utf8, decode, is_legacy, readable
from ..side_files import USD_SUFFIXES
from . import udim
from .builder import Builder
from .materials import Map

_MISSING = "anon:missing:"


class _Place(NamedTuple):
    file: Path
    member: str = ""  # inside a package


class Stage:
    def __init__(self, data: bytes, builder: Builder) -> None:
        self._builder = builder
        self._packages: dict[Path, zipfile.ZipFile] = {}
        self._layers: dict[_Place, Any] = {}
        self._assets: dict[str, tuple[str, _Place]] = {}
        self._unread: list[tuple[str, bool]] = []  # for each layer: why, and whether it exists
        self.missing_layers: list[str] = []
        """A message for each that the stage needs."""
        self.has_clips = False
        self.usd = Usd.Stage.Open(self._open(builder.path.resolve(), data))
        for error in self.usd.GetCompositionErrors():
            if not (unread := re.search(rf"{_MISSING}(\d+)", str(error))):
                builder.note("some references inside the file lead nowhere or in a circle, and are left out")
                continue
            message, exists = self._unread[int(unread[1])]
            if exists:
                raise Jigsaw3DError(message)
            self.missing_layers.append(message)
            builder.note(f"a layer is left out: the asset {message}")

    def image(self, key: str) -> Map | None:
        """The texture behind an asset path found on the stage."""
        if key not in self._assets:
            return None
        name, owner = self._assets[key]
        members = {}
        if owner.member:
            tiles = udim.find_tiles(name, self._packages[owner.file].namelist()) if udim.may_be_tiled(name) else {}
            for own in (name, *(udim.sibling(name, posixpath.basename(tile)) for tile in tiles.values())):
                if member := self._member(own, owner):
                    members[own] = functools.partial(self._unzip, _Place(owner.file, member))
        return self._builder.image(name, owner.file, members)

    def _open(self, file: Path, data: bytes) -> Any:
        """A file's layer, or the first layer of a package."""
        if file.suffix.lower() != ".usdz":
            return self._layer(_Place(file), data)
        try:
            self._packages[file] = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise Jigsaw3DError(f"{self._subject(file)}is not a USDZ package, or is cut short; get it again") from error
        layers = [name for name in self._packages[file].namelist() if name.lower().endswith(USD_SUFFIXES)]
        if not layers:
            raise Jigsaw3DError(f"{self._subject(file)}has no USD scene in its package; export it again")
        return self._layer(_Place(file, layers[0]))

    def _layer(self, place: _Place, data: bytes = b"") -> Any:
        if place in self._layers:
            return self._layers[place]
        try:
            if text := self._resaved_text(place.file, data):
                layer = Sdf.Layer.CreateAnonymous(".usda")
                layer.ImportFromString(text)
            else:
                layer = Sdf.Layer.OpenAsAnonymous(f"{place.file}[{place.member}]" if place.member else str(place.file))
        except Tf.ErrorException as error:
            line = re.search(r":(\d+):\d+: ", str(error))
            where = f" at line {line[1]}" if line else ""
            raise Jigsaw3DError(
                f"{self._subject(place.file)}is not USD, or is damaged{where}; export it again"
            ) from error
        if not layer:
            raise Jigsaw3DError(f"{self._subject(place.file)}is not USD, or is damaged; export it again")
        self._layers[place] = layer
        if not (layer.timeCodesPerSecond > 0 and layer.framesPerSecond > 0):  # USD would loop for ever over the samples
            layer.ClearTimeCodesPerSecond()
            layer.ClearFramesPerSecond()
        composed = set(layer.GetCompositionAssetDependencies())
        UsdUtils.ModifyAssetPaths(layer, lambda name: (self._reference if name in composed else self._key)(name, place))
        self._drop_clips(layer.pseudoRoot)
        return layer

    def _resaved_text(self, file: Path, data: bytes) -> str:
        """A text layer as a string, if it is in an encoding that USD's own reader refuses. Otherwise empty."""
        utf8, encoding = as_utf8(data), self._builder.side_files.encoding
        if not utf8.startswith(b"#usda"):
            return ""
        if is_legacy(text := decode(utf8)) and not encoding:
            raise Jigsaw3DError(f"{self._subject(file)}is not UTF-8, as USD must be; {GIVE_ENCODING}")
        return readable(text, encoding) if is_legacy(text) or utf8 != data else ""

    def _drop_clips(self, spec: Any) -> None:
        """Value clips are animation, kept in files that USD finds by a pattern."""
        if spec.HasInfo("clips"):
            self.has_clips = True
            spec.ClearInfo("clips")
        variants = [variant.primSpec for choice in spec.variantSets for variant in choice.variants]
        for child in (*spec.nameChildren, *variants):
            self._drop_clips(child)

    def _reference(self, name: str, owner: _Place) -> str:
        short = PureWindowsPath(name).name
        if not name.lower().endswith(USD_SUFFIXES):
            if name:
                self._builder.note(f"{short} is not a USD file and is left out")
                self._record_materialx(name, owner.file)
            return ""
        if member := self._member(name, owner):
            return self._layer(_Place(owner.file, member)).identifier
        files = self._builder.side_files
        if file := files.find(owner.file, name, USD_SUFFIXES):
            return self._open(file, self._builder.read_file(file)).identifier
        cause = files.why_unread(owner.file, name, USD_SUFFIXES)
        self._unread.append((f"refers to {short}, which {cause}", bool(files.record(owner.file, name))))
        return f"{_MISSING}{len(self._unread) - 1}"  # reported only if a chosen variant needs it

    def _record_materialx(self, name: str, owner: Path) -> None:
        """Add the file to the sources, and its textures if it is MaterialX."""
        if file := self._builder.side_files.find(owner, name, {".mtlx"}):
            for element in re.findall(r'<[^<>]*"filename"[^<>]*>', decode(self._builder.read_file(file))):
                for texture in re.findall(r'value="([^"]+)"', element):
                    self._builder.record(html.unescape(texture), file)

    def _key(self, name: str, owner: _Place) -> str:
        key = f"asset{len(self._assets)}"
        self._assets[key] = name, owner
        self._builder.record(name, owner.file)
        return key

    def _member(self, name: str, owner: _Place) -> str | None:
        if not owner.member:
            return None
        members, name = self._packages[owner.file].namelist(), name.replace("\\", "/")
        guesses = [posixpath.normpath(posixpath.join(folder, name)) for folder in (posixpath.dirname(owner.member), "")]
        namesakes = (m for m in members if folded(posixpath.basename(m)) == folded(posixpath.basename(name)))
        return next((guess for guess in guesses if guess in members), next(namesakes, None))

    def _unzip(self, place: _Place) -> bytes:
        package = self._packages[place.file]
        try:
            if package.getinfo(place.member).file_size > MAX_FILE_BYTES:
                raise Jigsaw3DError(f"{place.member} in the package is over the limit of 4 GB")
            return package.read(place.member)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise Jigsaw3DError(f"{place.member} in the package is damaged; get it again") from error

    def _subject(self, file: Path) -> str:
        """The subject of an error, where that is not the asset itself."""
        return "" if file == self._builder.path.resolve() else f"refers to {file.name}, which "
