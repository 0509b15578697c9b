"""Loading and saving assets, by their file extension."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.files import PathLike, exists, read_file
from ..core.outputs import ASSET_OUTPUTS, check_suffix, matching_files
from ..errors import Jigsaw3DError
from .container import glb_bytes, gltf_files, read_gltf
from .document import Document
from .encodings import check_encoding
from .glossiness import convert_glossiness
from .importers import SUFFIXES, import_asset
from .side_files import SideFiles
from .vrm import is_vrm

_GLTF = (".glb", ".gltf", ".vrm")
ASSET_SUFFIXES = (*_GLTF, *sorted({*SUFFIXES, ".blend"}))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Prefix the file's path to any Jigsaw3DError raised in the block."""
    try:
        yield
    except Jigsaw3DError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise Jigsaw3DError(f"{path}: {error}") from error


def load_document(
    path: Path,
    *,
    static: bool = False,
    allow_folder: PathLike | None = None,
    confined: bool = False,
    blender: str | None = None,
    encoding: str | None = None,
) -> Document:
    """`allow_folder` widens the folder rule for side files. `confined`, for uploads, allows no exception to it."""
    folder = None if allow_folder is None else Path(allow_folder)
    if folder is not None and not (exists(folder) and folder.is_dir()):
        raise Jigsaw3DError(f"--allow-folder {allow_folder}: is not a folder")
    if encoding is not None:
        check_encoding(encoding)
    side_files = SideFiles(path, folder, confined, encoding)
    with naming(path):
        if path.suffix.lower() in _GLTF:
            document = read_gltf(path, read_file(path), side_files)
        elif path.suffix.lower() in (".blend", ".fbx"):
            from .blender.reading import read_blend, read_fbx

            is_fbx = path.suffix.lower() == ".fbx"
            document = read_fbx(side_files, blender, static=static) if is_fbx else read_blend(side_files, blender)
        elif path.suffix.lower() in SUFFIXES:
            document = import_asset(path, static=static, side_files=side_files)
        else:
            cause = "is not a kind of mesh that can be read" if exists(path) else "No such file or directory"
            raise Jigsaw3DError(f"{cause} (give one of {', '.join(ASSET_SUFFIXES)})")
        convert_glossiness(document)
    document.blender = blender
    return document


def check_writable(path: Path, blender: str | None = None) -> None:
    """Refuse a format that cannot be written here. Call this before painting, which may take long."""
    check_suffix(path, ASSET_OUTPUTS)
    if path.suffix.lower() == ".fbx":
        from .blender.writing import blender_for_fbx

        blender_for_fbx(path, blender)


def document_files(document: Document, path: Path) -> tuple[dict[Path, bytes], list[str]]:
    """The asset's files by path, and notes for the report on what they lose."""
    check_suffix(path, ASSET_OUTPUTS)
    if path.suffix.lower() == ".obj":
        from .exporters.obj import lost_in_obj, obj_files

        return obj_files(document, path), _loss_notes(path, lost_in_obj(document))
    if path.suffix.lower() == ".fbx":
        from .blender.writing import fbx_of, lost_in_fbx

        with naming(path):
            fbx = fbx_of(document, path)
        notes = _loss_notes(path, lost_in_fbx(document))
        if fbx.lost_quads:
            notes.append(f"{path.name} was written from the painted triangles, so the asset's quads are lost.")
        return {path: fbx.data}, notes
    if path.suffix.lower() == ".vrm" and not is_vrm(document):
        raise Jigsaw3DError(f"{path}: the asset is not a VRM avatar; save it as .glb")
    return gltf_files(document, path) if path.suffix.lower() == ".gltf" else {path: glb_bytes(document)}, []


def _loss_notes(path: Path, lost: list[str]) -> list[str]:
    return [f"{path.name} cannot hold {', '.join(lost)}; a .glb keeps them."] if lost else []


def existing_side_files(path: Path) -> list[Path]:
    """The files beside `path` that have the names which `document_files` gives to a buffer, a library or a new map."""
    if path.suffix.lower() == ".gltf":
        roles = "base_color|normal|orm|occlusion|emissive|shade_multiply"
        return matching_files(path.parent, re.escape(path.stem) + rf"(\.bin|_({roles})(_\d+)?\.png)")
    if path.suffix.lower() == ".obj":
        from .exporters.mtl import MAP_ROLES, safe_stem

        return matching_files(
            path.parent, re.escape(safe_stem(path)) + rf"(\.mtl|_({'|'.join(MAP_ROLES)})(_\d+)?\.png)"
        )
    return []
