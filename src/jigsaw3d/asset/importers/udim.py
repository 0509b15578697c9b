"""UDIM sets: one image for each unit square of UV space.

glTF has no such thing, so a material becomes one for each tile, under the same name. The UVs stay as they are, since
a repeating texture shows the same in every square.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
from PIL import Image

from ...core.arrays import Array
from ...core.files import folded
from ...image.decoding import apply_curves, image_size, implies_srgb, srgb_from_linear
from ...image.png import encode_png
from ..document import REPEAT, Document
from ..encodings import spellings
from .materials import Map, Material, Tile, samples_of
from .polygons import Indexed, distinct

_NUMBER, _COLUMN_AND_ROW = r"(?P<number>1\d{3})", r"u(?P<u>\d+)_v(?P<v>\d+)"
_TOKEN = re.compile(r"(?i)(?P<udim><udim>|%\(udim\)d|\$udim|\$?\{udim\}|_mapid_)|<uvtile>|u<u>_v<v>|<tile>")
_TILE_NUMBER = re.compile(r"(?:(?<=[._-])|^)(?P<udim>1\d{3})(?=[._-])(?!.*[._-]1\d{3}\.)")
_OVERHANG = 0.002
"""How far a face may reach into the next tile, in UV units, and still count as inside its own."""
_MAX_MOSAIC_SIDE = 8192

Box = tuple[int, ...]
"""The first column and row of tiles, then the last."""


def has_token(name: str) -> bool:
    return _TOKEN.search(name) is not None


def may_be_tiled(name: str) -> bool:
    return has_token(name) or _TILE_NUMBER.search(PureWindowsPath(name).name) is not None


def find_tiles(name: str, candidates: Iterable[str], encoding: str | None = None) -> dict[Tile, str]:
    """Those of the file names that belong to the set `name`, which has a token such as <UDIM> or a tile's number."""
    tiles: dict[Tile, str] = {}
    candidates = list(candidates)
    for short in (PureWindowsPath(text).name for text in spellings(name, encoding)):
        if token := _TOKEN.search(short) or _TILE_NUMBER.search(short):
            field = _NUMBER if token["udim"] else f"_?{_COLUMN_AND_ROW}"
            pattern = re.escape(folded(short[: token.start()])) + field + re.escape(folded(short[token.end() :]))
            base = 0 if token[0] == "u<u>_v<v>" else 1  # ZBrush counts from 0, and Mudbox's u<U>_v<V> from 1
            for candidate in candidates:
                if found := re.fullmatch(pattern, folded(PureWindowsPath(candidate).name)):
                    tile = _tile(found["number"]) if token["udim"] else (int(found["u"]) - base, int(found["v"]) - base)
                    tiles.setdefault(tile, candidate)
    return tiles


def sibling(name: str, short: str) -> str:
    """The path `name` with another file name."""
    return name[: len(name) - len(PureWindowsPath(name).name)] + short


def _tile(number: str) -> Tile:
    return (int(number) - 1001) % 10, (int(number) - 1001) // 10


class TileSplitter:
    """Splits faces by tile, and makes each tile's material once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._materials: dict[tuple[object, ...], tuple[Material, Material]] = {}

    def split(self, material: Material, uv_sets: list[Indexed], corners: Array) -> list[tuple[Array, Material]]:
        """Groups of rows of the (F, 3) `corners`, each with a material whose maps are single images."""
        boxes = {}
        for role, image in material.maps.items():
            if image.tiles and image.uv_set < len(uv_sets):
                values, at = uv_sets[image.uv_set]
                found = _boxes(image, np.where(at[corners, None] < 0, 0, values[at[corners]]))
                if has_token(image.name) or _is_laid_out_in_tiles(image, found):
                    boxes[role] = found
        if not boxes:
            return [(np.arange(len(corners)), material)]
        firsts, groups = distinct(*np.hstack(list(boxes.values())).T)
        chosen = [{role: tuple(found[first].tolist()) for role, found in boxes.items()} for first in firsts]
        return [(np.flatnonzero(groups == k), self._material(material, own)) for k, own in enumerate(chosen)]

    def _material(self, material: Material, boxes: dict[str, Box]) -> Material:
        key = (id(material), *boxes.items())
        if key not in self._materials:
            maps = {**material.maps, **{role: self._map(material.maps[role], box) for role, box in boxes.items()}}
            # Holding the original keeps its id from being reused.
            self._materials[key] = replace(material, maps={r: m for r, m in maps.items() if m}), material
        return self._materials[key][0]

    def _map(self, image: Map, box: Box) -> Map | None:
        left, bottom, right, top = box
        inside = [(u, v) for u, v in image.tiles if left <= u <= right and bottom <= v <= top]
        tiles = {tile: found for tile in inside if (found := image.tiles[tile]())}
        if len(tiles) < _area(box):
            self._document.note(f"some faces lie on UDIM tiles that {image.name} does not have")
        if not tiles:
            return None
        first = next(iter(tiles.values()))
        image = replace(image, name=first.name, data=first.data, wrap=(REPEAT, REPEAT), tiles={})
        return image if _area(box) == 1 else _mosaic(image, tiles, box)


def _area(box: Box) -> int:
    return (box[2] - box[0] + 1) * (box[3] - box[1] + 1)


def _boxes(image: Map, uvs: Array) -> Array:  # (F, 3, 2) -> (F, 4)
    """Each face's tile. The faces that cross from one tile to another share the box round them all."""
    cos, sin = math.cos(image.radians), math.sin(image.radians)
    uvs = np.nan_to_num(uvs * image.scale @ [[cos, sin], [-sin, cos]] + image.offset).clip(-1, 100)
    centres = uvs.mean(axis=1)
    low, high = np.minimum(uvs.min(axis=1) + _OVERHANG, centres), np.maximum(uvs.max(axis=1) - _OVERHANG, centres)
    boxes = np.floor(np.hstack([low, high])).astype(int)
    if (crossing := (boxes[:, :2] != boxes[:, 2:]).any(axis=1)).any():
        boxes[crossing] = *boxes[crossing, :2].min(axis=0), *boxes[crossing, 2:].max(axis=0)
    return boxes


def _is_laid_out_in_tiles(image: Map, boxes: Array) -> bool:  # (F, 4)
    """Whether a name such as skin.1001.png stands for a set, and not for one image with numbered neighbours.

    It must be tile 1001 or a tile that the faces use, and no face may repeat the image over tiles that do not exist.
    """
    number = _TILE_NUMBER.search(image.name)
    own, used = _tile(number[0] if number else "1001"), False
    for box in boxes[distinct(*boxes.T)[0]].tolist():
        inside = [(u, v) for u, v in image.tiles if box[0] <= u <= box[2] and box[1] <= v <= box[3]]
        if min(box) < 0 or (_area(box) > 1 and len(inside) < _area(box)):
            return False
        used |= own in inside
    return used or own == (0, 0)


def _mosaic(image: Map, tiles: dict[Tile, Map], box: Box) -> Map:
    """The tiles side by side in one image, placed over their UVs. A missing tile has the first one's mean colour."""
    left, bottom, right, top = box
    columns, rows = right - left + 1, top - bottom + 1
    if image.radians:  # glTF cannot scale unevenly after it rotates
        columns = rows = max(columns, rows)
    side = min(max(max(image_size(t.data, t.name)) for t in tiles.values()), _MAX_MOSAIC_SIDE // max(columns, rows))
    mosaic, space = np.empty((rows, side, columns, side, 4), np.uint8), image.colour_space
    for k, ((u, v), tile) in enumerate(tiles.items()):
        pixels = samples_of(tile)
        if pixels.dtype != np.uint8:
            pixels, space = apply_curves(pixels, srgb_from_linear), "sRGB"
        if k == 0:
            mosaic[:] = pixels.mean(axis=(0, 1))
        bands = (band.resize((side, side), Image.Resampling.BILINEAR) for band in Image.fromarray(pixels).split())
        mosaic[rows - 1 - (v - bottom), :, u - left] = np.dstack([np.asarray(band) for band in bands])
    if space == "auto":
        space = "sRGB" if implies_srgb(image.data, image.name) else "raw"
    return replace(
        image,
        data=encode_png(mosaic.reshape(rows * side, columns * side, 4)),
        scale=(image.scale[0] / columns, image.scale[1] / rows),
        offset=((image.offset[0] - left) / columns, (image.offset[1] - bottom) / rows),
        colour_space=space,
    )
