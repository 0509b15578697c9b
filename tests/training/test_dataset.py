import json
import shutil
import subprocess
import sys
import tarfile
from itertools import groupby

import numpy as np
import pytest

from jigsaw3d import Jigsaw3DError
from jigsaw3d.geometry.cameras import SIX_VIEWS
from jigsaw3d.training import dataset, shards
from jigsaw3d.training.pairs import Pair, render_pair
from jigsaw3d.training.settings import DatasetSettings


def records(folder):
    return {entry.source: entry.read() for entry in shards.entries(folder)}


def test_a_shard_streams_as_webdataset_does(pairs):
    with tarfile.open(pairs / "shard-000000.tar", "r|") as tar:
        members = [(*member.name.split(".", 1), tar.extractfile(member).read()) for member in tar]
    samples = [{kind: data for _, kind, data in group} for _, group in groupby(members, lambda member: member[0])]
    assert {json.loads(sample["json"])["source"]: sample for sample in samples} == records(pairs)
    kinds = {"json", "color.png", "position.png", "normal.png", *(f"reference_{k}.png" for k in range(4))}
    assert sorted(set(sample) ^ kinds == {"txt"} for sample in samples) == [False, False, True]
    assert all(kinds <= set(sample) for sample in samples)


def test_a_pair_holds_the_asset_as_the_six_cameras_see_it(pairs):
    pair = Pair.decode(records(pairs)["red.glb"], 0, "red")
    mask = pair.colours[..., 3] > 0
    assert pair.caption == "a red cube"
    assert mask.mean() == pytest.approx(1 / 1.1**2, abs=0.06)
    assert (pair.colours[mask][:, :3] == (255, 0, 0)).all()
    assert (pair.reference[pair.reference[..., 3] > 0, :3] == (255, 0, 0)).all()
    for view, camera in enumerate(SIX_VIEWS.values()):
        assert np.allclose(pair.normals[view][mask[view]], camera.axes[2], atol=0.01)
        pixels = camera.project(pair.positions[view][mask[view]], 32)[:, 1::-1]
        assert np.allclose(pixels, np.argwhere(mask[view]) + 0.5, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_references_differ_and_show_the_whole_asset_unless_zoomed(assets, seed):
    def masks(**settings):
        files = render_pair(assets, DatasetSettings(size=64, seed=seed, **settings), "red.glb").files
        return np.stack([Pair.decode(files, k, "red").reference[..., 3] > 0 for k in range(4)])

    whole = masks()
    assert whole[:, 1:-1, 1:-1].sum() == whole.sum() > 0.3 * whole.size
    assert len({mask.tobytes() for mask in whole}) == 4
    assert masks(zoom=4.0).sum() > whole.sum()


def test_only_an_asset_whose_content_changed_is_rendered_again(assets, pairs, tmp_path):
    source = shutil.copytree(assets, tmp_path / "assets", copy_function=shutil.copyfile)  # with new times
    folder = shutil.copytree(pairs, tmp_path / "pairs")
    (source / "red.txt").write_text("a crimson cube")
    assert dataset.make_dataset(source, folder, DatasetSettings(size=32), workers=1) == (1, 3, {})
    before = records(pairs)
    assert records(folder) == before | {"red.glb": before["red.glb"] | {"txt": b"a crimson cube"}}
    members = []
    for shard in folder.glob("*.tar"):
        with tarfile.open(shard) as tar:
            members += tar.getnames()
    assert len(members) == len(set(members)) == sum(map(len, before.values()))


def test_an_interrupted_run_resumes_and_lists_broken_assets(assets, pairs, run, tmp_path):
    source, folder = shutil.copytree(assets, tmp_path / "assets"), tmp_path / "pairs"
    (source / "z\nbroken.glb").write_bytes(b"not a mesh")

    def interrupt(_, done):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dataset.make_dataset(source, folder, DatasetSettings(size=32), workers=1, progress=interrupt)
    assert len(records(folder)) == 1
    (folder / "shard-000001.tar").write_bytes(b"as a kill leaves it, with no index")
    status, out, error = run("dataset", source, "-o", folder, "--size", 32, "--workers", 2)
    assert (status, error.count("\n")) == (0, 1)
    assert "Added 2 assets" in out
    assert list(json.loads((folder / "skipped.json").read_text())) == ["z\nbroken.glb"]
    assert records(folder) == records(pairs)


def test_a_full_shard_is_followed_by_another(assets, pairs, tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_SHARD_RECORDS", 2)
    dataset.make_dataset(assets, tmp_path, DatasetSettings(size=32), workers=1)
    assert len(list(tmp_path.glob("*.tar"))) == 2
    assert records(tmp_path) == records(pairs)


def test_refusals_are_one_line(assets, pairs, run, tmp_path):
    for arguments, cause in (
        ([tmp_path / "absent", "-o", tmp_path / "out"], "is not a folder"),
        ([tmp_path, "-o", tmp_path / "out"], "holds no assets"),
        ([assets, "-o", assets], "is in use"),
        ([assets, "-o", pairs], "was made with --size 32"),
        ([assets, "-o", tmp_path / "out", "--size", 100], "multiple of 32"),
    ):
        status, out, error = run("dataset", *arguments)
        assert (status, out, error.count("\n")) == (1, "", 1)
        assert cause in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["dataset.json", "skipped.json", "shard-000000.tar", "shard-000000.json"])
def test_a_users_file_under_one_of_our_names_is_named_and_kept(assets, run, tmp_path, name):
    for file in ("a.txt", name):
        (tmp_path / file).write_text('{"size": 32}')
    status, _, error = run("dataset", assets, "-o", tmp_path, "--size", 32)
    assert (status, name in error) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ("a.txt", name), '{"size": 32}'
    )


def test_a_newer_or_damaged_dataset_is_refused(pairs, tmp_path):
    folder = shutil.copytree(pairs, tmp_path / "pairs")
    (folder / "shard-000000.tar").write_bytes((pairs / "shard-000000.tar").read_bytes()[:2000])
    with pytest.raises(Jigsaw3DError, match="is damaged"):
        records(folder)
    shards.write_manifest(folder, {"size": 32, "version": 2})
    with pytest.raises(Jigsaw3DError, match="newer jigsaw3d"):
        shards.read_manifest(folder)


def test_making_a_dataset_needs_no_torch():
    code = "import sys, jigsaw3d.cli, jigsaw3d.training.dataset; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
