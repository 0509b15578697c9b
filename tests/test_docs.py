"""The examples in the README and the docs run, and the files and headings that they point at exist."""

import argparse
import re
import shlex
import shutil
from pathlib import Path

import builders as b
import pytest

import jigsaw3d
from jigsaw3d.asset.storage import document_files
from jigsaw3d.cli import main
from jigsaw3d.core.outputs import write_files

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ASSETS = "chair.glb sofa.glb inn.glb truck.glb hall.glb props/crate.glb castle.obj scans/rock.obj"
TOO_HEAVY = re.compile(r"--engine|--semantic|^jigsaw3d (studio|dataset|train|evaluate)")
"""These need a GPU, a server, a download or hours, so they are only parsed."""


def blocks(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the files that the examples name, and small textures by default."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(jigsaw3d.Options.__init__.__kwdefaults__, "size", 256)
    house = b.Asset()
    for k, name in enumerate(("Plaster", "Roof", "Windows")):
        house.mesh(b.cube(0.4), b.coloured(k / 2, 0.3, 0.2), name=name, translation=[0, 0.4 * k, 0])
    for name in ASSETS.split():
        write_files(document_files(house, Path(name))[0])
    b.painting().resize((1000, 900)).save("wave.jpg")
    for name in ("starry-night.jpg", "sunflowers.jpg", "tiles.jpg", "wall.jpg"):
        shutil.copy("wave.jpg", name)
    Path("chair-look.toml").write_text('format = "jigsaw3d-look"\nversion = 1\n[picture]\nfile = "wave.jpg"\n')


def parses(words, monkeypatch):
    parse = argparse.ArgumentParser.parse_args
    with monkeypatch.context() as patch:
        patch.setattr(argparse.ArgumentParser, "parse_args", lambda *args: parse(*args) and argparse.Namespace(run=id))
        return main(words) != 2


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, desk, monkeypatch):
    for language, text in blocks(page):
        if language == "python":
            exec(text, {"jigsaw3d": jigsaw3d, "__name__": "__main__"})
        elif language == "toml":
            Path("example.toml").write_text(text)
            assert jigsaw3d.load_look("example.toml").picture.crop
        for line in re.findall(r"^jigsaw3d .*", text.replace("\\\n", ""), re.MULTILINE):
            words = shlex.split(line, comments=True)[1:]
            if TOO_HEAVY.search(line):
                assert parses(words, monkeypatch), line
                continue
            assert main([*words, "--size=256"] if words[0] == "batch" else words) == 0, line  # other processes
            assert "-o" not in words or Path(words[words.index("-o") + 1]).exists()


def anchors(page):
    """Of its headings, as GitHub spells them."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    missing = [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()]
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", text):
        if link not in missing and anchor not in anchors(page.parent / link if link else page):
            missing.append(f"{link}#{anchor}")
    paths = re.findall(r"\b(?:[a-z_]+/)+[a-z_]+\.py\b", text)
    missing += [path for path in paths if not any((root / path).exists() for root in (ROOT, ROOT / "src/jigsaw3d"))]
    assert not missing
