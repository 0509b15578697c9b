"""Opening a USD stage without letting USD choose which files to read.

Each layer is loaded alone, as an anonymous copy. The paths in it are then replaced, by the identifiers of other such
copies or by keys to textures, so that composing the stage touches no file.
"""

import io
import posixpath
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pxr import Sdf, Tf, Usd, UsdUtils

from ...errors import Jigsaw3DError
from ...files import MAX_FILE_BYTES, find_side_file
from .builder import Builder
from .materials import Map
from .text import decode

_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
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
        self.has_clips = False
        self.usd = Usd.Stage.Open(self._open(builder.path.resolve(), data))
        for error in self.usd.GetCompositionErrors():
            if missing := re.search(rf"{_MISSING}([^@]*)", str(error)):
                raise Jigsaw3DError(f"refers to {missing[1]}, which was not found; put it beside the asset")
            builder.note("some references inside the file lead nowhere or in a circle, and are left out")

    def image(self, key: str) -> Map | None:
        """The texture behind an asset path found on the stage."""
        if key not in self._assets:
            return None
        name, owner = self._assets[key]
        if "<UDIM>" in name:
            self._builder.note("UDIM textures are left out; bake them into one image to have them read")
            return None
        member = self._member(name, owner)
        embedded = self._unzip(_Place(owner.file, member)) if member else None
        return self._builder.image(name, embedded=embedded, named_by=owner.file)

    def _open(self, file: Path, data: bytes) -> Any:
        """A file's layer, or the first layer of a package."""
        if file.suffix.lower() != ".usdz":
            return self._layer(_Place(file), data)
        try:
            self._packages[file] = zipfile.ZipFile(io.BytesIO(data))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise Jigsaw3DError(f"{self._called(file)}is not a USDZ package, or is cut short; get it again") from error
        layers = [name for name in self._packages[file].namelist() if name.lower().endswith(_SUFFIXES)]
        if not layers:
            raise Jigsaw3DError(f"{self._called(file)}has no USD scene in its package; export it again")
        return self._layer(_Place(file, layers[0]))

    def _layer(self, place: _Place, data: bytes = b"") -> Any:
        if place in self._layers:
            return self._layers[place]
        try:
            if data.startswith(BOM_UTF8):  # which USD's own reader refuses
                layer = Sdf.Layer.CreateAnonymous(".usda")
                layer.ImportFromString(decode(data))
            else:
                layer = Sdf.Layer.OpenAsAnonymous(f"{place.file}[{place.member}]" if place.member else str(place.file))
        except Tf.ErrorException as error:
            line = re.search(r":(\d+):\d+: ", str(error))
            where = f" at line {line[1]}" if line else ""
            raise Jigsaw3DError(
                f"{self._called(place.file)}is not USD, or is damaged{where}; export it again"
            ) from error
        if not layer:
            raise Jigsaw3DError(f"{self._called(place.file)}is not USD, or is damaged; export it again")
        self._layers[place] = layer
        self._drop_clips(layer.pseudoRoot)
        composed = set(layer.GetCompositionAssetDependencies())
        UsdUtils.ModifyAssetPaths(layer, lambda name: (self._reference if name in composed else self._key)(name, place))
        return layer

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
        if not name.lower().endswith(_SUFFIXES):
            if name:
                self._builder.note(f"{short} is not a USD file and is left out")
            return ""
        if member := self._member(name, owner):
            return self._layer(_Place(owner.file, member)).identifier
        if file := find_side_file(owner.file, name, _SUFFIXES):
            return self._open(file, self._builder.side_file(file)).identifier
        return _MISSING + short  # an error only if a chosen variant needs it

    def _key(self, name: str, owner: _Place) -> str:
        key = f"asset{len(self._assets)}"
        self._assets[key] = name, owner
        return key

    def _member(self, name: str, owner: _Place) -> str | None:
        if not owner.member:
            return None
        members, name = self._packages[owner.file].namelist(), name.replace("\\", "/")
        guesses = [posixpath.normpath(posixpath.join(folder, name)) for folder in (posixpath.dirname(owner.member), "")]
        namesakes = (m for m in members if posixpath.basename(m).casefold() == posixpath.basename(name).casefold())
        return next((guess for guess in guesses if guess in members), next(namesakes, None))

    def _unzip(self, place: _Place) -> bytes:
        package = self._packages[place.file]
        try:
            if package.getinfo(place.member).file_size > MAX_FILE_BYTES:
                raise Jigsaw3DError(f"{place.member} in the package is over the limit of 4 GB")
            return package.read(place.member)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise Jigsaw3DError(f"{place.member} in the package is damaged; get it again") from error

    def _called(self, file: Path) -> str:
        """The subject of an error, where that is not the asset itself."""
        return "" if file == self._builder.path.resolve() else f"refers to {file.name}, which "
