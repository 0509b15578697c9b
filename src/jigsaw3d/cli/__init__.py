"""The `jigsaw3d` command: parse, call, show. Nothing heavy is imported until a command runs."""

from collections.abc import Sequence

from .. import __version__
from ..errors import Jigsaw3DError
from . import library, painting, research, studio, tiling, viewing
from .terminal import Parser, complain


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="jigsaw3d", description="Paint a 3D asset in the style of a picture.")
    parser.add_argument("--version", action="version", version=f"jigsaw3d {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for group in (painting, library, studio, tiling, viewing, research):
        group.register(commands)
    args = parser.parse_args(arguments)
    if "run" not in args:
        parser.print_help()
        return 2
    try:
        return args.run(args) or 0
    except Jigsaw3DError as error:
        complain(str(error))
    except MemoryError:
        complain("ran out of memory; try a smaller --size")
    except KeyboardInterrupt:
        complain("interrupted")
        return 130
    return 1
