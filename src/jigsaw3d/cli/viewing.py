"""The commands that show an asset as it is."""

import argparse
from pathlib import Path

import jigsaw3d

from ..options import PREVIEW_SIZE, VIEW_SIZE
from .flags import Commands, add_command, add_force, add_options, options_given
from .painting import MESH_HELP
from .terminal import printable, progress_bar


def register(commands: Commands) -> None:
    for name, run, size, output, text in (
        ("preview", _preview, PREVIEW_SIZE, "FILE", "a .png or .jpg sheet, or a .gif or .webp turntable"),
        ("render", _render, VIEW_SIZE, "DIR", "the folder for the images and cameras.json"),
    ):
        parser = add_command(commands, name, run)
        parser.add_argument("asset", metavar="ASSET", type=Path, help=MESH_HELP)
        parser.add_argument("-o", "--output", metavar=output, type=Path, required=True, help=text)
        parser.add_argument("--size", type=int, default=size, help=f"side of one view, in pixels (default: {size})")
        add_force(parser)
        add_options(
            parser, ["up", "static", "allow_folder", "encoding", "blender", *(["views"] if name == "render" else [])]
        )


def _preview(args: argparse.Namespace) -> None:
    """Draw an asset, lit, as a contact sheet or a turntable"""
    with progress_bar(args.quiet) as progress:
        jigsaw3d.save_preview(
            args.asset, args.output, size=args.size, force=args.force, progress=progress, **options_given(args)
        )
    print(printable(f"Wrote {args.output}"))


def _render(args: argparse.Namespace) -> None:
    """Write unlit views of an asset, to be painted in another tool"""
    with progress_bar(args.quiet) as progress:
        jigsaw3d.render_views(
            args.asset, args.output, size=args.size, force=args.force, progress=progress, **options_given(args)
        )
    print(printable(f"Wrote {args.output}"))
