"""Each feature of the Blender extension, beside the same work as a command. It should take at most 2 s more.

Blender runs this file too, with no window, on the imported asset, which must be glTF. The longest pause is the longest
time for which Blender cannot respond. "semantic" needs its model. POSIX only.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))  # Blender does not

from interface_cases import ROOT, SETTINGS, Cost, cost_of, inputs, parser_for, print_head, print_row, through_command

EXTENSION = "bl_ext.user_default.jigsaw3d"
FEATURES = {name: settings for name, settings in SETTINGS.items() if name not in ("pixels", "voxels", "material")}
FEATURES |= {"modifier": {"uv": "new", "modifier": "TRIANGULATE"}, "tiling": {}}
"""A modifier that makes faces must carry the new UVs, so the mesh is handed over twice."""


def in_blender(folder: Path) -> None:
    import bpy

    bpy.ops.extensions.package_install_files(
        filepath=str(folder / "extension.zip"), repo="user_default", enable_on_install=True
    )
    bpy.context.preferences.addons[EXTENSION].preferences.command = str(folder / "jigsaw3d")
    stepped, pauses, times = sys.modules[f"{EXTENSION}.addon.running"].Stepped, [], []
    advance = stepped._advance

    def timed(operator: object) -> object:
        start = time.perf_counter()
        outcome = advance(operator)
        pauses.append(time.perf_counter() - start)
        return outcome

    stepped._advance = timed
    for mesh, controls in json.loads((folder / "runs.json").read_text()):
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials, *bpy.data.images])
        bpy.ops.import_scene.gltf(filepath=mesh, disable_bone_shape=True)
        bpy.ops.object.select_all(action="SELECT")
        if kind := controls.pop("modifier", None):
            for obj in (obj for obj in bpy.data.objects if obj.type == "MESH"):
                obj.modifiers.new(kind, kind)
        bpy.context.scene.property_unset("jigsaw3d")
        for name, value in (controls | {"use_keep_colour": "keep_colour" in controls}).items():
            setattr(bpy.context.scene.jigsaw3d, name, value)
        pauses.clear()
        times.append([cost_of(bpy.ops.jigsaw3d.stylize), max(pauses)])
    (folder / "times.json").write_text(json.dumps(times))
    os._exit(0)


def prepare(folder: Path) -> None:
    """The extension, and a command for it that runs the same jigsaw3d as this script."""
    import jigsaw3d

    subprocess.run([sys.executable, ROOT / "tools/make_blender_extension.py", folder / "extension.zip"], check=True)
    source = Path(jigsaw3d.__file__).parents[1]
    (folder / "jigsaw3d").write_text(f'#!/bin/sh\nPYTHONPATH="{source}" exec "{sys.executable}" -m jigsaw3d "$@"')
    (folder / "jigsaw3d").chmod(0o755)


def through_blender(
    blender: Path, folder: Path, runs: list[tuple[Path, dict[str, Any]]]
) -> Iterator[tuple[Cost, float]]:
    """Each run's cost, and its longest pause."""
    from jigsaw3d.asset.blender.process import script_command

    (folder / "runs.json").write_text(json.dumps(runs, default=str))
    environment = os.environ | {"BLENDER_USER_RESOURCES": str(folder), "PYTHONPATH": ""}
    command = script_command(blender, Path(__file__).absolute(), folder)
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return ((Cost(*cost), pause) for cost, pause in json.loads((folder / "times.json").read_text()))


def as_command(folder: Path, mesh: Path, controls: dict[str, Any]) -> Cost:
    """The command that does what the panel's controls ask for."""
    options = {name: value for name, value in controls.items() if name != "modifier"}
    return through_command(mesh, out=folder / "out.glb", **options)


def main() -> None:
    from jigsaw3d.asset.blender.writing import blender_for_fbx

    parser = parser_for(__doc__, FEATURES)
    parser.add_argument("--blender")
    args = parser.parse_args()
    blender = blender_for_fbx(Path("a.fbx"), args.blender)
    shared = {"picture": args.picture.absolute(), "size": str(args.size)}
    with TemporaryDirectory() as temporary:
        prepare(folder := Path(temporary))
        for mesh, tiling in inputs(args.meshes, folder):
            runs = {name: (mesh, shared | FEATURES[name]) for name in args.only if name != "tiling"}
            runs |= {"tiling": (tiling, shared)} if tiling and "tiling" in args.only else {}
            as_command(folder, mesh, shared | {"size": 256})  # compiles, and warms the disk cache
            print_head(f"{mesh.name} at {args.size}²", "Command", "In Blender", "More", "Longest pause")
            for name, (cost, pause) in zip(runs, through_blender(blender, folder, [*runs.values()]), strict=True):
                command = as_command(folder, *runs[name])
                print_row(name, command, cost, Cost(cost.wall - command.wall, cost.cpu - command.cpu), f"{pause:.2f}")


if __name__ == "__main__":
    in_blender(Path(sys.argv[-1])) if "--" in sys.argv else main()
