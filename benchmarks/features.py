"""Each feature through the API and as a whole command, on a small and a large asset.

*API* is from reading the asset to writing the result, in a running process. "semantic" needs its model. POSIX only.
"""

import shutil
import uuid
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from interface_cases import SETTINGS, ball, cost_of, inputs, parser_for, print_head, print_row, through_command

import jigsaw3d

TARGETS = ("web", "unity")
FEATURES = SETTINGS | {target: {"target": target} for target in TARGETS} | {"tiling": {}}


def through_api(mesh: Path, picture: Path, out: Path, target: Any = None, **options: Any) -> None:
    """With a new copy of the picture, whose analysis is not yet cached."""
    copy = shutil.copy(picture, out.with_name(uuid.uuid4().hex + picture.suffix))
    jigsaw3d.stylize(mesh, copy, **options).save(out, target=target)


def main() -> None:
    parser = parser_for(__doc__, FEATURES)
    parser.set_defaults(size=2048)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for feature in args.only:  # to compile and load the code
            warm = ball(folder, 200, tiling=feature == "tiling")
            through_api(warm, args.picture, folder / "warm.glb", size=256, **FEATURES[feature])
        for mesh, tiling in inputs(args.meshes, folder):
            print_head(f"{mesh.name}, {args.size}²", "API", "Command")
            for feature in args.only:
                if own := tiling if feature == "tiling" else mesh:
                    paths, options = (own, args.picture, folder / "out.glb"), FEATURES[feature] | {"size": args.size}
                    api = cost_of(partial(through_api, *paths, **options))
                    print_row(feature, api, through_command(*paths, **options))


if __name__ == "__main__":
    main()
