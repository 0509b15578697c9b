"""The commands for whole libraries of assets."""

import argparse
import dataclasses
import json
from pathlib import Path

import jigsaw3d

from ..core.files import IMAGE_SUFFIXES
from ..errors import Jigsaw3DError
from .flags import Commands, add_command, add_force, add_options, options_given
from .look_flags import add_look_flags, style_given
from .painting import MESH_HELP, add_target
from .terminal import complain, printable, progress_bar


def register(commands: Commands) -> None:
    parser = add_command(commands, "batch", _batch)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help="assets, folders or globs; the picture may be last")
    parser.add_argument("last", nargs="*", default=[], help=argparse.SUPPRESS)  # those that come after a flag
    parser.add_argument("--style", metavar="PICTURE", type=Path, help="the picture")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="new, or a batch to update")
    parser.add_argument("--atlas", action="store_true", help="give a whole kit one material and one set of textures")
    add_target(parser)
    parser.add_argument("--format", choices=["glb", "fbx"], default="glb", help="of the results; fbx needs Blender")
    parser.add_argument("--workers", metavar="N", type=int, help="processes on this machine (default: one a core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--json", action="store_true", help="print each asset's outcome as JSON")
    add_force(parser)
    add_look_flags(parser)

    parser = add_command(commands, "inspect", _inspect)
    parser.add_argument("asset", metavar="ASSET", type=Path, help=MESH_HELP)
    parser.add_argument("--json", action="store_true", help="print it as JSON")
    add_options(parser, ["allow_folder", "encoding"])


def _batch(args: argparse.Namespace) -> int:
    """Paint many assets with one picture or look"""
    inputs = [*args.inputs, *args.last]
    if args.style is None and args.look is None:
        if len(inputs) < 2 or Path(inputs[-1]).suffix.lower() not in IMAGE_SUFFIXES:
            raise Jigsaw3DError("name the assets and a picture (last, or with --style), or give --look FILE")
        args.style = Path(inputs.pop())
    style, keywords = style_given(args)
    keywords |= {name: vars(args)[name] for name in ("atlas", "target", "format", "workers", "scheduler", "force")}
    with progress_bar(args.quiet) as progress:
        batch = jigsaw3d.stylize_batch(inputs, style, args.output, progress=progress, **keywords)
    for item in batch.failed:
        complain(f"{item.asset}: {item.error}")
    if args.json:
        print(json.dumps(batch.counts | dataclasses.asdict(batch), default=str))
    else:
        lines = [("Note", f"{i.asset.name}: {note}") for i in batch.items if i.status == "painted" for note in i.notes]
        lines += [("Note", note) for note in batch.notes]
        lines.append(("Assets", "{painted} painted, {skipped} up to date, {failed} failed".format(**batch.counts)))
        lines += [("Atlas", str(args.output / path.parent.name / path.name)) for path in batch.textures]
        lines += [("Sheet", str(args.output / sheet.name)) for sheet in batch.sheets]
        print("\n".join(printable(f"{label:<8}{text}") for label, text in lines))
    return 1 if batch.failed else 0


def _inspect(args: argparse.Namespace) -> None:
    """List an asset's nodes, materials, rig and the state of its UVs"""
    found = jigsaw3d.inspect(args.asset, **options_given(args))
    print(json.dumps(dataclasses.asdict(found)) if args.json else "\n".join(map(printable, found.lines())))
