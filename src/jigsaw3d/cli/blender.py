"""The command that the Blender extension runs."""

import argparse
import json
import sys
import threading
from pathlib import Path

import jigsaw3d

from ..blender.exchange import PREFIX
from ..errors import Jigsaw3DError
from .flags import Commands, add_command
from .look_flags import add_look_flags, style_given


def register(commands: Commands) -> None:
    parser = add_command(commands, "blender-job", _job, listed=False)
    parser.add_argument("folder", metavar="DIR", type=Path, help="the folder that the extension writes its objects to")
    parser.add_argument("style", metavar="STYLE", type=Path, nargs="?", help="the picture")
    add_look_flags(parser)


def _job(args: argparse.Namespace) -> None:
    """Paint for the Blender extension, which runs this itself"""
    from ..api.blender_job import paint_for_blender

    lock = threading.Lock()  # progress comes from worker threads too

    def say(**message: object) -> None:
        with lock:
            print(f"\n{PREFIX}{json.dumps(message)}", flush=True)

    def wait() -> None:
        if not sys.stdin.readline():
            raise Jigsaw3DError("Blender has closed")

    style, keywords = style_given(args)
    look = jigsaw3d.Look.of(style, **keywords)
    paint_for_blender(
        args.folder, look, lambda stage, done: say(stage=stage, done=done), wait, lambda name: say(wrote=name)
    )
