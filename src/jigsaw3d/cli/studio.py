"""The command that opens the studio."""

import argparse
import threading
import webbrowser
from pathlib import Path

from ..core.extras import require
from ..core.files import read_file
from .flags import Commands, add_command, add_options, options_given
from .painting import MESH_HELP

_PORT = 7333


def register(commands: Commands) -> None:
    parser = add_command(commands, "studio", _studio)
    parser.add_argument("mesh", metavar="MESH", type=Path, nargs="?", help=f"{MESH_HELP} to start with")
    parser.add_argument("style", metavar="STYLE", type=Path, nargs="?", help="a picture or a look to start with")
    parser.add_argument("--port", type=int, default=_PORT, help=f"0 takes any free one (default: {_PORT})")
    parser.add_argument(
        "--projects", metavar="DIR", type=Path, help="where work is kept (default: ~/.local/share/jigsaw3d/studio)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    add_options(parser, ["encoding"])


def _studio(args: argparse.Namespace) -> None:
    """Paint in the browser, with sliders and a 3D view"""
    require("the studio", "studio", ["fastapi", "uvicorn"])
    for path in filter(None, (args.mesh, args.style)):
        read_file(path)
    from ..asset.encodings import check_encoding
    from ..studio.server import listen, serve

    if (encoding := options_given(args).get("encoding")) is not None:
        check_encoding(encoding)

    with listen(args.port) as listener:
        address = "http://{}:{}/".format(*listener.getsockname())

        def announce() -> None:
            print(f"The studio is at {address} (Ctrl+C stops it)", flush=True)
            if not args.no_browser:  # on a thread, since some browsers do not return until they are closed
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

        serve(listener, args.projects, args.mesh, args.style, announce, encoding)
