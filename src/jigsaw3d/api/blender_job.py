"""Painting for the Blender extension, which exchanges files with the command in a folder.

Blender writes its control meshes, and gets UVs that fit their polygons. It writes the same meshes after their
modifiers, with those UVs, and gets the paint. If it starts with the evaluated meshes, it gets both at once.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..asset.blender.painted import describe_material, describe_outline
from ..asset.blender.snapshots import PAINT_UV, TO_Z_UP, Slot, Snapshot, flipped, read_snapshot
from ..asset.container import glb_bytes
from ..asset.document import Json
from ..core.progress import Progress, Stopwatch, silent
from ..core.threads import in_background, running
from ..effects.options import parse_light
from ..errors import Jigsaw3DError
from ..geometry.cameras import Camera
from ..geometry.surface import Piece, Surface
from ..geometry.uv.atlas import Atlas
from ..geometry.uv.page import Page, faces_of, uvs_by_piece
from ..geometry.uv.tiles import Tile
from ..options import Options
from ..style.analysis import Style
from .loaded_asset import LoadedAsset
from .look import Look
from .result import Result
from .stylize import paint_asset

_CHANGE_THE_FACES = ("voxels", "pixels", "density")


class _Objects(LoadedAsset):
    def __init__(self, folder: Path, snapshot: Snapshot, options: Options) -> None:
        (path := folder / f"{snapshot.name}.glb").write_bytes(glb_bytes(snapshot.document))
        super().__init__(path, options)
        self.document.polygons.update(snapshot.document.polygons)
        self._slots, self.render_uvs = snapshot.slots, snapshot.render_uvs
        self.mesh_count = len(self._slots)

    def tiles(self, options: Options) -> list[Tile]:
        """None: a tiling texture gets an atlas too, as its nodes may place it in any way."""
        return []

    def place_of(self, piece: Piece) -> int:
        primitives = self.document.json["meshes"][piece.primitive.mesh]["primitives"]
        return next(place for place, own in enumerate(primitives) if own is piece.primitive.json)

    def slot_at(self, mesh: int, place: int) -> Slot:
        return self._slots[mesh][place]

    def slot_of(self, piece: Piece) -> Slot:
        return self.slot_at(piece.primitive.mesh, self.place_of(piece))

    def key_of(self, piece: Piece) -> tuple[int, int]:
        """The same before and after modifiers."""
        return piece.primitive.mesh, self.slot_of(piece).number


class _Evaluated(_Objects):
    """Its pages are those that were planned for the control meshes."""

    def __init__(self, folder: Path, options: Options, control: _Objects, planned: Atlas) -> None:
        super().__init__(folder, read_snapshot(folder), options)
        self._planned = [(page, set(map(control.key_of, page.pieces))) for page in planned.pages]
        self._notes = planned.notes
        self.surface = self.surface.only(own.painted and self.slot_of(own).is_painted for own in self.surface.pieces)

    def atlas(self, surface: Surface, options: Options, progress: Progress = silent) -> Atlas:
        return self._atlases.get(surface, lambda: self._as_planned(surface))

    def _as_planned(self, surface: Surface) -> Atlas:
        painted = [(piece, self.key_of(piece)) for piece in surface.pieces if piece.painted]
        groups = [(page, [piece for piece, key in painted if key in keys]) for page, keys in self._planned]
        return Atlas([_on_pieces(page, pieces) for page, pieces in groups if pieces], self._notes)


def _on_pieces(page: Page, pieces: list[Piece]) -> Page:
    uv = [np.asarray(piece.primitive.attribute(PAINT_UV))[piece.primitive.faces] for piece in pieces]
    return replace(page, pieces=pieces, faces=faces_of(pieces), uv=np.concatenate(uv))


def paint_for_blender(
    folder: Path, look: Look, progress: Progress, wait: Callable[[], None], wrote: Callable[[str], None]
) -> None:
    """`wait` returns when Blender has written its next files, and `wrote` tells it the name of ours."""
    unused = [name for name in _CHANGE_THE_FACES if look.settings.get(name)]
    notes = [f"The look's {name} setting would change the faces, so it is left out." for name in unused]
    look = replace(look, settings={name: value for name, value in look.settings.items() if name not in unused})

    def answer(name: str, content: Json) -> None:
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
        wrote(name)

    try:
        with running(stopwatch := Stopwatch(progress)):
            stopwatch("read", 0.0)
            with in_background(lambda: [Style.of(own.reference) for own in look.pictures.values()]):  # cached for later
                wait()
                objects = _Objects(folder, snapshot := read_snapshot(folder), look.options)
                if snapshot.name == "control":
                    stopwatch("unwrap", 0.0)
                    planned = objects.atlas(objects.divided(look).unlocked, look.options, stopwatch)
            if snapshot.name == "control":
                answer("plan.json", _write_plan(folder, objects, planned))
                wait()
                objects = _Evaluated(folder, look.options, objects, planned)
            result = paint_asset(objects, look, stopwatch, note_unmatched=False)
            if snapshot.name == "evaluated":
                _write_plan(folder, objects, objects.atlas(objects.divided(look).unlocked, look.options))
            described = _write_paint(folder, objects, result, look)
            answer("result.json", described | {"notes": notes + result.report.notes})
    except Jigsaw3DError as error:
        message = str(error)
        for name in ("control", "evaluated"):
            message = message.replace(f"{folder / name}.glb: ", "The selection: ")
        raise Jigsaw3DError(message) from error


def _write_plan(folder: Path, control: _Objects, planned: Atlas) -> Json:
    """Each slot's page. A mesh with any new UVs gets a file of them all, in which other faces keep their own."""
    meshes: list[Json] = [{} for _ in range(control.mesh_count)]
    new_uvs = {}
    for number, page in enumerate(planned.pages):
        for piece, uv in zip(page.pieces, uvs_by_piece(page), strict=True):
            mesh, slot = piece.primitive.mesh, control.slot_of(piece)
            meshes[mesh][str(slot.number)] = {"name": str(number), "size": page.size}
            if page.why_new and mesh not in new_uvs:
                new_uvs[mesh] = control.render_uvs[mesh].copy()
            if page.why_new:
                new_uvs[mesh][slot.corners] = flipped(uv)
    for mesh, uv in new_uvs.items():
        np.save(folder / f"uv-{mesh}.npy", uv)
    return {"meshes": meshes}


def _write_paint(folder: Path, evaluated: _Objects, result: Result, look: Look) -> Json:
    """Each painted slot's material, and each mesh's outline."""
    document, is_matte = result.document, look.options.shading != "pbr"
    meshes: list[Json] = [{"slots": {}, "outline": None} for _ in range(evaluated.mesh_count)]
    for piece in (piece for piece in evaluated.divided(look).unlocked.pieces if piece.painted):
        mesh, slot = evaluated.key_of(piece)
        painted = document.json["meshes"][mesh]["primitives"][evaluated.place_of(piece)]
        meshes[mesh]["slots"][str(slot)] = str(painted["material"])
    for mesh, own in enumerate(meshes):
        if outline := describe_outline(document, mesh):
            own["outline"] = outline | {"slots": [evaluated.slot_at(mesh, k).number for k in outline.pop("places")]}
    used = {number for own in meshes for number in own["slots"].values()}
    materials = {number: describe_material(document, int(number), folder, is_matte=is_matte) for number in used}
    light = (TO_Z_UP @ Camera(*parse_light(look.options.light)).axes[2]).tolist()
    for toon in (paint["toon"] for paint in materials.values() if "toon" in paint):
        toon["light"] = light
    return {"meshes": meshes, "materials": materials}
