"""The commands that paint an asset."""

import argparse
import dataclasses
import json
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

import jigsaw3d

from ..api.targets import TARGETS, check_target, maps_folder
from ..core.outputs import (
    PREVIEW_OUTPUTS,
    check_distinct,
    check_folder,
    check_output,
    check_replaceable,
    is_ours,
)
from ..core.progress import Progress
from ..effects.options import NEEDS_TOON, TOON_MODULE
from ..errors import Jigsaw3DError
from .first_run import compiling_ahead
from .flags import Commands, add_command, add_force, add_options, options_given, section
from .look_flags import add_look_flags, style_given
from .terminal import printable, progress_bar

MESH_HELP = "a .glb, .gltf, .vrm, .obj, .ply, .stl, .fbx, .blend or USD file"
_OUTPUTS = "other outputs"


def register(commands: Commands) -> None:
    parser = add_command(commands, "stylize", _stylize)
    parser.usage = "%(prog)s MESH STYLE -o OUT [options]\n       %(prog)s MESH --look FILE -o OUT [options]"
    parser.add_argument("mesh", metavar="MESH", type=Path, help=MESH_HELP)
    parser.add_argument("style", metavar="STYLE", type=Path, nargs="?", help="the picture")
    _add_outputs(parser)
    outputs = section(parser, _OUTPUTS)
    outputs.add_argument("--save-look", metavar="FILE", type=Path, help="also write a look, to paint others to match")
    outputs.add_argument(
        "--shaders", metavar="DIR", type=Path, help="also write a three.js material for --shading toon"
    )
    add_look_flags(parser)

    parser = add_command(commands, "bake", _bake)
    parser.add_argument("mesh", metavar="MESH", type=Path, help=MESH_HELP)
    parser.add_argument("views", metavar="DIR", type=Path, help="a folder from `render`, its color images painted")
    parser.add_argument("--style", metavar="PICTURE", type=Path, help="paints what no view shows")
    _add_outputs(parser)
    add_options(
        parser,
        [
            "size",
            "seed",
            "stroke_size",
            "detail",
            "uv",
            "static",
            "allow_folder",
            "encoding",
            "blender",
            "blend",
            "flow",
            "refine",
        ],
    )

    parser = add_command(commands, "demo", _demo)
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, default=Path("demo.glb"), help="(default: demo.glb)"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_force(parser)
    add_options(parser, ["size", "seed", "stroke_size"])


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help="a .glb, .gltf, .vrm, .obj or .fbx"
    )
    outputs = section(parser, _OUTPUTS)
    outputs.add_argument("--maps", metavar="DIR", type=Path, help="also write the textures and a UV template as PNGs")
    add_target(parser)
    outputs.add_argument("--save-views", metavar="DIR", type=Path, help="also write the views, as `render` does")
    parser.add_argument(
        "--preview",
        metavar="FILE",
        type=_preview_path,
        nargs="?",
        const=True,
        help="also write a preview (default: OUT.preview.png)",
    )
    outputs.add_argument("--json", action="store_true", help="print the report as JSON")
    add_force(parser)


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", choices=TARGETS, help="web compresses the result; an engine also gets loose maps made for it"
    )


def _preview_path(text: str) -> Path:
    if Path(text).suffix.lower() not in PREVIEW_OUTPUTS:
        endings = ", ".join(PREVIEW_OUTPUTS)
        raise argparse.ArgumentTypeError(f"the word after it is the file to write, and {text!r} is not a {endings}")
    return Path(text)


def _stylize(args: argparse.Namespace) -> None:
    """Paint an asset in the style of a picture"""
    if args.style is None and args.look is None and isinstance(args.preview, Path):
        raise Jigsaw3DError(f"name a picture or give --look FILE; after --preview, {args.preview} is a file to write")

    def paint(progress: Progress) -> "jigsaw3d.Result":
        style, keywords = style_given(args)
        saved = {} if isinstance(style, Path) else style.settings
        if args.shaders and {**saved, **keywords}.get("shading") != "toon":
            raise Jigsaw3DError(NEEDS_TOON)
        return jigsaw3d.stylize(args.mesh, style, progress=progress, **keywords)

    _paint(args, paint)


def _bake(args: argparse.Namespace) -> None:
    """Bake views that were painted in another tool"""
    _paint(
        args, lambda bar: jigsaw3d.bake_views(args.mesh, args.views, args.style, progress=bar, **options_given(args))
    )


def _demo(args: argparse.Namespace) -> None:
    """Paint the bundled sample, and write it with a preview"""
    with resources.as_file(resources.files("jigsaw3d") / "sample") as sample:
        vars(args).update(mesh=sample / "lighthouse.glb", style=sample / "harbour.jpg")
        vars(args).update(maps=None, target=None, save_views=None, preview=True)
        _paint(args, lambda bar: jigsaw3d.stylize(args.mesh, args.style, progress=bar, **options_given(args)))


def _paint(args: argparse.Namespace, paint: Callable[[Progress], "jigsaw3d.Result"]) -> None:
    """What is plainly wrong with the outputs is refused first, as painting may take long."""
    inputs = [path for name in ("mesh", "style", "look", "mask") if (path := vars(args).get(name))]
    check_output(args.output, inputs)
    check_target(args.target, args.output)
    maps = maps_folder(args.output, args.maps, args.target)
    preview = args.output.with_suffix(".preview.png") if args.preview is True else args.preview
    look, shaders = vars(args).get("save_look"), vars(args).get("shaders")
    for path in filter(None, (preview, look)):
        check_output(path, inputs)
    for folder in filter(None, (maps, args.save_views, shaders)):
        check_folder(folder)
    check_distinct(filter(None, (args.output, preview, look)))
    from ..api.result import files_at_risk
    from ..asset.storage import check_writable, load_document

    reading: dict[str, Any] = {name: options_given(args).get(name) for name in ("allow_folder", "encoding", "blender")}
    check_writable(args.output, reading["blender"])
    at_risk = files_at_risk(args.output, maps=maps, preview=preview, views=args.save_views, target=args.target)
    at_risk += [shaders / TOON_MODULE] if shaders else []
    if not all(is_ours(path) or not path.exists() for path in at_risk):  # --force is no way out if the asset needs it
        inputs += load_document(args.mesh, static=True, **reading).sources
    for path in at_risk:
        check_output(path, inputs)
    check_replaceable(at_risk, force=args.force)
    with progress_bar(args.quiet) as bar, compiling_ahead(bar) as progress:
        result = paint(progress)
        result.save(
            args.output,
            maps=maps,
            target=args.target,
            views=args.save_views,
            preview=preview,
            look=look,
            shaders=shaders,
            force=args.force,
            progress=progress,
        )
    report = result.report
    print(json.dumps(dataclasses.asdict(report)) if args.json else "\n".join(map(printable, str(report).split("\n"))))
