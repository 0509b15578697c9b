"""One press of Stylize: hand the objects to the command, wait, and put its paint on them."""

import json
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path
from tempfile import TemporaryDirectory

import bpy
import numpy as np
from bpy.types import Material, Object

from ..exchange import Failure, Json
from ..scene.meshes import check_room_for, write_uvs
from ..scene.new_materials import MaterialBuilder
from ..scene.outline import OutlineBuilder
from ..scene.swapping import mark, set_paints
from .command import GO_ONLINE, Process, find_command, started
from .running import Step, Steps
from .snapshots import Snapshots
from .targets import Target, atlas_name, originals, targets_of, unpainted_notes

_STAGES = {
    "read": ("Reading", 0.0, 0.1),
    "unwrap": ("Unwrapping", 0.1, 0.1),
    "analyse": ("Choosing colours", 0.25, 0.1),
    "paint": ("Painting", 0.35, 0.25),
    "bake": ("Baking textures", 0.6, 0.3),
    "encode": ("Packing textures", 0.9, 0.05),
}
"""By the command's name for a stage: its label, and its start and length on the progress bar."""
_REINSTALL = "Press Install in the extension's preferences."


def stylize(objects: list[Object], arguments: list[str]) -> Steps:
    """The user's data changes only in the last step, all at once."""
    targets, notes = targets_of(objects), unpainted_notes(objects)
    if (command := find_command()) is None:
        raise Failure(f"The jigsaw3d command was not found. {_REINSTALL}")
    with TemporaryDirectory(prefix="jigsaw3d-") as name:
        folder, snapshots = Path(name), Snapshots(Path(name))
        with started([command, "blender-job", name, *arguments], folder / "log") as process:
            pages: list[Json] = [{} for _ in targets]
            if in_two_passes := any(map(snapshots.needs_uvs_first, targets)):
                pages = yield from _plan(process, snapshots, targets, folder)
            done, meshes = 0.2 if in_two_passes else 0.0, []
            for index, (target, own) in enumerate(zip(targets, pages, strict=True)):
                yield from _when_idle(Step("Reading materials", done, waiting=False))
                meshes.append(snapshots.evaluated(index, target, {int(slot): page for slot, page in own.items()}))
            snapshots.finish("evaluated", meshes)
            result = yield from _answer(process, folder / "result.json", done)
            yield from _when_idle(Step("Adding materials", 0.95, waiting=False))
            if not in_two_passes:
                _take_uvs(targets, folder)
            _apply(result, targets, snapshots.unread, MaterialBuilder(folder))
    notes += [f"The file of the image {name} is missing." for name in sorted(snapshots.files.missing)]
    return [*notes, *result["notes"]]


def _plan(
    process: Process, snapshots: Snapshots, targets: list[Target], folder: Path
) -> Generator[Step, None, list[Json]]:
    """Have UVs laid out on the control meshes. Returns each target's pages, by slot."""
    meshes = []
    for index, target in enumerate(targets):
        yield from _when_idle(Step("Reading objects", 0.0, waiting=False))
        meshes.append(snapshots.control(index, target))
    snapshots.finish("control", meshes)
    plan = yield from _answer(process, folder / "plan.json", 0.0)
    yield from _when_idle(Step("Reading materials", 0.2, waiting=False))
    _take_uvs(targets, folder)
    return plan["meshes"]


def _take_uvs(targets: list[Target], folder: Path) -> None:
    """Give the targets the new UVs that the command laid out. Their meshes get them only in `_apply`."""
    added = defaultdict[int, list[str]](list)
    for index, target in enumerate(targets):
        if (uvs := folder / f"uv-{index}.npy").exists():
            target.uv_name, target.new_uvs = atlas_name(target, targets), np.load(uvs)
            mesh = target.objects()[0].data
            if len(target.new_uvs) != len(mesh.loops):  # a node group was not what its name said
                raise Failure(f"The modifiers of {target.name} change its faces. Apply them, then press Stylize again.")
            added[mesh.session_uid].append(target.uv_name)
            check_room_for(mesh, added[mesh.session_uid])


def _when_idle(step: Step) -> Generator[Step, None, None]:
    """Meshes are out of date in Edit Mode, and a tool such as Move must not have the data change under it."""
    yield step
    while bpy.context.mode != "OBJECT" or _is_editing():
        yield Step("Waiting for Object Mode", step.done)


def _is_editing() -> bool:
    running = [operator for window in bpy.context.window_manager.windows for operator in window.modal_operators]
    is_moving = any(operator.bl_idname.startswith("TRANSFORM_OT_") for operator in running)
    return is_moving or bpy.app.is_job_running("RENDER") or bpy.app.is_job_running("OBJECT_BAKE")


def _answer(process: Process, file: Path, done: float) -> Generator[Step, None, Json]:
    """Let the command go on, and wait until it has written this file."""
    process.go_on()
    label = "Reading"
    while True:
        status = process.status
        for message in process.messages():
            if message.get("wrote") == file.name:
                return json.loads(file.read_text(encoding="utf-8"))
            label, start, length = _STAGES.get(message["stage"], (message["stage"].capitalize(), done, 0.0))
            done = max(done, start + length * message["done"])
        if status is not None:
            raise _failure(process)
        yield Step(label, done)


def _failure(process: Process) -> Failure:
    print(*process.lines, sep="\n")
    last = next(reversed(process.lines), "")
    if "invalid choice" in last or "unrecognized arguments" in last:
        return Failure(f"This jigsaw3d command is too old for the extension. {_REINSTALL}")
    if last.startswith("jigsaw3d: cannot download") and not bpy.app.online_access:
        return Failure(f"These settings need a model, which is downloaded once. {GO_ONLINE}")
    if last.startswith("jigsaw3d: "):
        return Failure(last.removeprefix("jigsaw3d: "))
    if not last:
        return Failure("The jigsaw3d command stopped, perhaps for want of memory. Try a smaller texture size.")
    return Failure(f"The jigsaw3d command failed ({last}). {_REINSTALL}")


def _apply(
    result: Json, targets: list[Target], unread: dict[tuple[int, int], set[str]], builder: MaterialBuilder
) -> None:
    groups = [target.objects() for target in targets]  # first, since this may refuse
    built: dict[tuple[object, ...], Material] = {}
    outlines = OutlineBuilder()
    for index, (target, objects, mesh) in enumerate(zip(targets, groups, result["meshes"], strict=True)):
        paints, own = {}, originals(objects[0])
        atlas = target.uv_name if target.new_uvs is not None else None
        for slot, number in ((int(slot), number) for slot, number in mesh["slots"].items()):
            if (key := (number, own[slot], target.uv_name, atlas)) not in built:
                paint, name = result["materials"][number], f"{(own[slot] or objects[0]).name} Painted"
                kept = (unread[index, slot] & {"roughness", "normal"}) - paint["values"].keys()
                built[key] = builder.build(name, paint, target.uv_name, own[slot], kept)
                mark(built[key], own[slot], atlas)
            paints[slot] = built[key]
        if paints and target.new_uvs is not None:
            write_uvs(objects[0].data, target.uv_name, target.new_uvs)
        if outline := mesh["outline"]:  # the command took these cut-outs for solid
            outline["slots"] = [slot for slot in outline["slots"] if "alpha" not in unread[index, slot]]
        for obj in objects if paints else ():
            set_paints(obj, paints)
            outlines.set(obj, outline if outline and outline["slots"] else None)
