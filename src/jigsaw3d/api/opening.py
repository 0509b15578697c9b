"""Reading an asset as the options say. It imports nothing that paints, so that previews start sooner."""

from pathlib import Path

from ..asset.document import Document
from ..asset.materials import pixel_budget
from ..asset.storage import load_document, naming
from ..geometry.surface import Surface
from ..options import Options


def open_asset(path: Path, options: Options, *, confined: bool = False) -> tuple[Document, Surface]:
    document = load_document(
        path,
        static=options.static,
        allow_folder=options.allow_folder,
        blender=options.blender,
        encoding=options.encoding,
        confined=confined,
    )
    with naming(path):
        return document, Surface.of(document, options.up, pixel_budget(options.size), moving=True)
