from importlib.util import find_spec

import builders as b
import numpy as np
import pytest

from jigsaw3d.cli import main

if not all(find_spec(name) for name in ("torch", "diffusers", "transformers", "accelerate", "tensorboard")):
    collect_ignore_glob = ["test_training_*.py"]


@pytest.fixture(scope="session")
def assets(tmp_path_factory):
    """A red cube with a caption, a cube of four colours, and a tube with a ramp."""
    folder = tmp_path_factory.mktemp("assets")
    (folder / "more").mkdir()
    for name, mesh, texture in (
        ("red", b.cube(), np.full((4, 4, 3), b.RED, np.uint8)),
        ("more/corners.v2", b.cube(), b.CORNERS),
        ("more/tube", b.cylinder(), b.RAMP),
    ):
        asset = b.Asset()
        asset.mesh(mesh, asset.textured(texture))
        asset.save(folder / f"{name}.glb")
    (folder / "red.txt").write_text("a red cube\n")
    return folder


@pytest.fixture(scope="session")
def pairs(assets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    assert main(["dataset", "-q", str(assets), "-o", str(folder), "--size", "32", "--workers", "1"]) == 0
    return folder


@pytest.fixture
def run(capfd):
    """Run a command in this process. Returns the exit status, stdout and stderr."""

    def run(*arguments):
        capfd.readouterr()
        return main([*map(str, arguments), "-q"]), *capfd.readouterr()

    return run
