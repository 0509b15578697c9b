"""The command's refusals that need no server."""

import sys

from jigsaw3d.cli import main


def test_without_the_extra_it_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert main(["studio", "--no-browser"]) == 1
    assert "pip install 'jigsaw3d[studio]'" in capsys.readouterr().err
