"""Whole libraries: which files are read and written, what is skipped, and what a failure stops."""

import json
import os
import shutil
from pathlib import Path

import builders as b
import numpy as np
import pytest
from api.scenes import FLAGS, QUICK, house, painted, put, statuses, stored
from PIL import Image

import jigsaw3d
from jigsaw3d import Jigsaw3DError
from jigsaw3d.api import batch
from jigsaw3d.api.batch.placing import find_assets, place_outputs, route
from jigsaw3d.asset.storage import load_document
from jigsaw3d.cli import main
from jigsaw3d.core.outputs import manifest_file

OBJ = "mtllib tri.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl skin\nf 1 2 3\n"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(*inputs, folder="out"):
    """Leaves results and receipts behind, as a batch would."""
    outputs = place_outputs(find_assets(inputs, Path.cwd() / folder), Path.cwd() / folder)
    for asset, output in outputs.items():
        for path, data in ({output: b"x"} | manifest_file(output, {"asset": route(output, asset)})).items():
            put(path, data.decode())
    return {Path(os.path.relpath(a)).as_posix(): Path(os.path.relpath(o)).as_posix() for a, o in outputs.items()}


def test_the_command_paints_as_stylize_does_and_one_failure_stops_nothing(picture, capfd):
    put("lib/a/house.glb", house())
    put("lib/broken\x1b.glb", "not a mesh")
    put("lib/c/house.glb")
    assert main(["batch", "lib", "-o", "out", *FLAGS, "--json", "--lock=Door", "--workers=1", str(picture)]) == 1
    out, error = capfd.readouterr()
    report = json.loads(out)
    assert [(item["status"], item["notes"]) for item in report["items"]] == [
        (s, []) for s in ("painted", "failed", "painted")
    ]
    assert (report["painted"], report["failed"], error.count("\n")) == (2, 1, 1)
    assert "broken\\x1b.glb: is not glTF" in error
    assert Path("out/a/house.glb").read_bytes() == painted("lib/a/house.glb", picture, lock="Door").glb()
    sheet = np.asarray(Image.open(report["sheets"][0]))
    cells = [sheet[8:264, 8 + 264 * k :][:, :256] for k in range(3)]
    assert cells[0].std() > 20 > cells[1].std()
    assert all(sheet[266:290, 8 + 264 * k :][:, :256].min() < 100 for k in range(3))  # the labels


def test_a_model_that_was_trained_further_is_another_recipe(picture, monkeypatch):
    recipes = []

    def record(run, jobs, *_):
        recipes.append(run.recipe)
        return dict.fromkeys(jobs, "not painted")

    monkeypatch.setattr(batch, "_paint_apart", record)
    put("lib/a.glb")
    for name, content in (("adapter.safetensors", "1"), ("notes.txt", "1"), ("adapter.safetensors", "22")):
        put(f"model/{name}", content)
        jigsaw3d.stylize_batch("lib", picture, "out", engine="jigsaw", model="model")
    assert recipes[0] == recipes[1] != recipes[2]


def test_work_is_redone_only_when_something_changed(run, halves):
    put("lib/a.glb")
    put("lib/tri.obj", OBJ)
    first = run("lib")
    sheet = first.sheets[0].read_bytes()
    assert statuses(first) == ["painted", "painted"]
    os.utime("lib/a.glb")
    assert statuses(run("lib")) == ["skipped", "skipped"]
    assert first.sheets[0].read_bytes() == sheet
    for colour in ("1 0 0", "0 1 0"):  # a side file turns up, and then changes
        put("lib/tri.mtl", f"newmtl skin\nKd {colour}\n")
        assert statuses(run("lib")) == ["skipped", "painted"]
    Path("out/tri.glb").write_bytes(Path("out/tri.glb").read_bytes()[:999])
    assert statuses(run("lib")) == ["skipped", "failed"]
    assert statuses(run("lib", force=True)) == ["skipped", "painted"]
    put("lib/a.glb", b.asset_of(b.grid(2)))
    assert statuses(run("lib")) == ["painted", "skipped"]
    Path("lib").rename("renamed")
    assert statuses(run("renamed")) == ["skipped", "skipped"]
    changes = {}
    for change in ({"seed": 1}, {"up": "z"}, {"style": halves}, {"crop": (0, 0, 64, 64)}):
        changes |= change
        assert statuses(run("renamed/a.glb", **changes)) == ["painted"]
    assert sorted(path.name for path in Path("out").glob("*.*g*")) == [
        ".jigsaw3d",
        "a.glb",
        "contact-sheet.png",
        "tri.glb",
    ]


def test_a_result_that_was_touched_up_is_never_written_over(run):
    put("a.glb")
    run("a.glb")
    put("out/a.glb", house())
    edited = Path("out/a.glb").read_bytes()
    assert statuses(run("a.glb")) == ["skipped"]
    assert "was changed" in run("a.glb", seed=1).failed[0].error
    assert Path("out/a.glb").read_bytes() == edited


def test_what_a_shell_lists_beside_the_assets_is_passed_over():
    for name in ("lib/x.obj", "lib/x.mtl", "lib/x.png", "lib/textures/y.png"):
        put(name, "x")
    assert plan(*Path("lib").iterdir()) == {"lib/x.obj": "out/x.glb"}
    with pytest.raises(Jigsaw3DError, match="no assets"):
        plan("lib/textures")


def test_a_pattern_must_match_in_some_asset(run, halves):
    put("lib/a.glb")
    put("lib/door.glb", door := b.asset_of(b.grid(), b.coloured(1, 0, 0), name="Door"))
    put("lib/house.glb", house())
    with pytest.raises(Jigsaw3DError, match=r"matches 'Rof'.*'Roof'.*'node0'"):
        run("lib", parts={"Rof": halves}, lock="Door")
    assert not Path("out").exists()
    assert statuses(run("lib", parts={"Roof": halves}, lock="Door")) == ["painted"] * 3
    assert stored(load_document(Path("out/door.glb")), 0) == stored(door, 0)


def test_folders_are_mirrored_and_like_names_stay_apart():
    for name in ("a/x.glb", "a/x.obj", "a/x-obj.stl", "a/deep/x.glb", "a/.cache/x.glb", "a/x.txt", "b [1]/x.glb"):
        put(name, "x")
    assert plan("a", "a/x.glb") == {
        "a/deep/x.glb": "out/deep/x.glb",
        "a/x-obj.stl": "out/x-obj.glb",
        "a/x.glb": "out/x.glb",
        "a/x.obj": "out/x-obj-2.glb",
    }
    assert plan("a/x.obj") == {"a/x.obj": "out/x-obj-2.glb"}
    assert plan("b [1]") == {"b [1]/x.glb": "out/x-painted.glb"}
    assert list(plan("a/x.glb", "b [1]/x.glb", folder="two").values()) == ["two/a/x.glb", "two/b [1]/x.glb"]
    assert list(plan("a/**/*.glb", folder="three").values()) == ["three/deep/x.glb", "three/x.glb"]


def test_results_never_land_on_inputs_nor_become_inputs():
    put("lib/x.glb", "x")
    put("lib/y.obj", "y")
    expected = {"lib/x.glb": "lib/x-painted.glb", "lib/y.obj": "lib/y.glb"}
    assert plan("lib", folder="lib") == expected
    assert plan("lib/*", folder="lib") == plan(*map(str, Path("lib").glob("[!.]*")), folder="lib") == expected
    for folder in ("lib/one", "lib/two", "lib/one"):
        assert list(plan("lib", folder=folder)) == list(expected)
    assert list(plan("lib/one", folder="again")) == ["lib/one/x.glb", "lib/one/y.glb"]


@pytest.mark.parametrize("seed", range(10))
def test_any_run_of_batches_gives_each_asset_one_file_of_its_own(seed):
    rng, owners = np.random.default_rng(seed), {}
    choices = (["a/", "b/", "out/"], ["x", "x-obj", "x-painted", "x-obj-2"], [".glb", ".obj", ".stl"])
    files = sorted({"".join(rng.choice(options) for options in choices) for _ in range(14)})
    for name in files:
        put(name, name)
    for _ in range(6):
        inputs = list(rng.choice(files, rng.integers(1, 4)))
        outputs = plan(*inputs)
        assert plan(*inputs) == outputs
        assert set(outputs) == set(inputs)
        assert all(owners.setdefault(output, asset) == asset for asset, output in outputs.items())
    assert all(Path(name).read_text() == name for name in files)


def test_the_sheet_has_pages_and_spares_the_users_files(run, picture, monkeypatch):
    monkeypatch.setattr(batch, "CELLS_A_PAGE", 1)
    put("lib/a.glb", "broken")
    put("lib/b\n" + "é" * 99 + ".glb", "broken")
    style = Path(shutil.copy(picture, "lib/contact-sheet.png"))
    assert [path.name for path in run("lib", "lib", style).sheets] == ["contact-sheet-2.png", "contact-sheet-3.png"]
    run("lib/a.glb", "lib", style)
    assert sorted(path.name for path in Path("lib").glob("*.png")) == ["contact-sheet-2.png", style.name]
    assert style.read_bytes() == picture.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lib"], "name the assets and a picture"),
        (["lib", "--style=p.png", "--look=l.toml"], "not both"),
        (["lib", "gone.glb", "p.png"], "gone.glb: No such file"),
        (["lib/*.fbx", "p.png"], "matches no assets"),
        (["lib", "p.png", "--crop=0,0,999,9"], "runs outside"),
        (["lib", "p.png", "-o", "p.png"], "is a file"),
        (["lib", "p.png", "--workers=0"], "at least 1"),
    ],
)
def test_bad_commands_write_nothing(picture, capfd, arguments, words):
    put("lib/a.glb")
    shutil.copy(picture, "p.png")
    assert main(["batch", "-o", "out", *arguments]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert words in line
    assert not Path("out").exists()


def test_a_dask_cluster_finishes_after_a_worker_is_killed(picture, tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask
    import psutil

    for k in range(6):
        put(f"lib/{k}.glb", b.asset_of(b.cube(k + 1)))
    killed = []

    def kill_a_busy_worker(stage, done):
        busy = [address for address, worker in list(cluster.scheduler.workers.items()) if worker.processing]
        if done > 0 and busy and not killed:
            killed.append(next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == busy[0]))
            psutil.Process(killed[0]).kill()

    with (
        dask.config.set({"temporary-directory": str(tmp_path / "dask")}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
        ) as cluster,
    ):
        address = cluster.scheduler_address
        done = jigsaw3d.stylize_batch("lib", picture, "out", scheduler=address, progress=kill_a_busy_worker, **QUICK)
    assert killed
    assert (len(done.items), done.failed) == (6, [])
    assert all(item.output.read_bytes() == painted(item.asset, picture).glb() for item in done.items)


def test_options_that_no_asset_can_be_painted_with_are_one_error(run):
    put("lib/a.glb")
    with pytest.raises(Jigsaw3DError, match="no use for --refine"):
        run("lib", refine=True)


def test_a_target_is_part_of_what_is_kept_up_to_date(run):
    put("lib/a.glb")
    run("lib")
    assert statuses(run("lib", target="unreal")) == ["painted"]
    assert statuses(run("lib", target="unreal")) == ["skipped"]
    Path("out/unreal/T_a_ORM.png").unlink()
    assert statuses(run("lib", target="unreal")) == ["painted"]
    assert Path("out/unreal/T_a_ORM.png").exists()
    run("lib", target="web")
    assert b"EXT_texture_webp" in Path("out/a.glb").read_bytes()


def test_a_missing_semantic_model_is_one_error_before_anything_is_written(run):
    put("lib/house.glb")
    Path("model").mkdir()
    with pytest.raises(Jigsaw3DError, match=r"has no model\.safetensors"):
        run("lib", semantic=True, semantic_model="model")
    assert not Path("out").exists()
