"""What an asset effect is given besides the document."""

from collections.abc import Sequence
from typing import NamedTuple

from ..asset.document import Document, Json
from ..asset.materials import slot_of
from ..bake.paint import Paint
from ..bake.tiles import PaintedTile
from ..geometry.surface import Surface
from ..geometry.uv.page import Page
from ..style.analysis import Style


class AssetJob(NamedTuple):
    surface: Surface
    """The asset as it came. What is locked is not `painted`."""
    style: Style
    """Of the main picture, or of the first part's if that paints nothing."""
    paint: Paint
    shade: Paint | None
    """The paint in shadow, for toon shading."""
    pages: list[Page]
    maps: dict[str, bytes]
    """The new PNG files, by name. An effect adds to them and to the two lists, which go into the report."""
    changed: list[str]
    notes: list[str]
    tiles: Sequence[PaintedTile] = ()


def painted_materials(document: Document, job: AssetJob) -> dict[int, str]:
    """The materials that show the new paint, by index, each with the name of its colour map."""
    names = {data: name for name, data in job.maps.items() if name.startswith("base_color")}
    found = {k: names.get(image_of(document, slot_of(m, "baseColor"))) for k, m in enumerate(document.all("materials"))}
    return {index: name for index, name in found.items() if name}


def image_of(document: Document, slot: Json | None) -> bytes:
    """The PNG or JPEG file that a slot reads; empty if there is none."""
    texture = {} if slot is None else document.json["textures"][slot["index"]]
    return document.image_bytes(texture["source"]) if "source" in texture else b""
