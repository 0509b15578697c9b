"""The `jigsaw3d` command: parse, call, show. Nothing heavy is imported until a command runs."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress

from .. import __version__
from ..errors import Jigsaw3DError
from . import blender, library, painting, research, studio, tiling, viewing
from .terminal import Parser, complain

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
"""Importing Numba makes many objects and no garbage."""
_SWITCH_SECONDS = 0.0002
"""How long a thread that returns from native code may wait for the GIL. The default would leave a core idle."""


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        sys.setswitchinterval(_SWITCH_SECONDS)
        atexit.register(gc.freeze)  # the last collection would only delay the exit
    parser = Parser(prog="jigsaw3d", description="Paint a 3D asset in the style of a picture.")
    parser.add_argument("--version", action="version", version=f"jigsaw3d {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in (painting, library, studio, tiling, viewing, research, blender):
        group.register(commands)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser.parse_args(arguments)
    if "run" not in args:
        parser.print_help()
        return 2
    try:
        status = args.run(args) or 0
        print(end="", flush=True)
    except Jigsaw3DError as error:
        complain(str(error))
    except MemoryError:
        complain("ran out of memory; try a smaller --size")
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # or Python tries to flush it again at exit
        if isinstance(error, BrokenPipeError):  # the reader has seen enough, as `head` does
            return 0
        complain(str(error))
    else:
        return status
    return 1
