"""Time and peak memory of the whole command on large and awkward inputs, against the project's targets.

    python benchmarks/scale.py [faces] [awkward] [sizes] [materials] [pictures] [refusals]

Each run is a process of its own, with the compiled code already cached. Exits 1 if a target is missed. POSIX only.
"""

import multiprocessing
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from commands import Run, run_command

Checks = Iterator[tuple[str, float, float]]
"""What was measured, its value, and the most that it may be."""


def make_inputs() -> None:
    """Runs in another process: a child's peak memory starts from its parent's."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    import builders as b

    for faces in (2_000, 100_000, 1_000_000):
        b.asset_of(b.sphere(faces, bumps=0.05)).save(Path(f"{faces}.glb"))
    b.asset_of(b.finned(5000)).save(Path("finned.glb"))
    b.asset_of(b.joined(b.without(b.cube(), "TEXCOORD_0"), b.sphere(100_000, 0.45))).save(Path("sealed.glb"))
    b.asset_of(b.joined(*[b.cube()] * 400)).save(Path("vast.glb"))
    scene = b.Asset()
    for k in range(200):
        scene.mesh(b.cube(0.8), b.coloured(k / 200, 0.5, k % 7 / 7), translation=[k % 20, 0, k // 20])
    scene.save(Path("200.glb"))
    with Path("many.stl").open("wb") as stream:
        stream.write(bytes(80) + struct.pack("<I", 5_000_001))
        stream.truncate(84 + 50 * 5_000_001)
    b.painting(1024).save("style.jpg")
    huge = b.painting(1024).resize((12_000, 8_400))
    huge.save("100mp.jpg")
    huge.save("100mp.png", compress_level=1)
    b.Image.new("1", (14_000, 14_000)).save("196mp.png")


def stylize(mesh: str, style: str = "style.jpg", size: int = 2048, *, refused: bool = False) -> Run:
    run = run_command("stylize", mesh, style, "-o", "out.glb", f"--size={size}", refused=refused)
    if refused and "limit" not in run.output:
        raise SystemExit(run.output)
    print(f"{mesh}, {style}, {size}²: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {run.gigabytes:.2f} GB")
    print(f"    {run.output.splitlines()[-1]}", flush=True)
    return run


def faces() -> Checks:
    tenth, whole = stylize("100000.glb"), stylize("1000000.glb")
    yield "1,000,000 faces with no UVs, seconds", whole.seconds, 60
    yield "1,000,000 faces with no UVs, GB", whole.gigabytes, 4
    yield "time against 100,000 faces", whole.seconds / tenth.seconds, 12


def awkward() -> Checks:
    yield "5,000 non-manifold faces, seconds", stylize("finned.glb").seconds, 15
    yield "100,000 faces sealed in a box, seconds", stylize("sealed.glb").seconds, 30


def sizes() -> Checks:
    runs = {size: stylize("2000.glb", size=size) for size in (2048, 4096, 8192)}
    yield "time of 4096² against 2048²", runs[4096].seconds / runs[2048].seconds, 3
    yield "8192², GB", runs[8192].gigabytes, 6


def materials() -> Checks:
    run, data = stylize("200.glb"), Path("out.glb").read_bytes()
    texels = [width * height for width, height in (struct.unpack(">II", png[:8]) for png in data.split(b"IHDR")[1:])]
    yield "200 materials, texels against three maps of 2048²", sum(texels) / (3 * 2048**2), 2.7
    yield "200 materials, GB", run.gigabytes, 1.5


def pictures() -> Checks:
    for name in ("100mp.jpg", "100mp.png"):
        yield f"{name}, GB", stylize("2000.glb", name).gigabytes, 1.5


def refusals() -> Checks:
    for mesh, style in (("many.stl", "style.jpg"), ("vast.glb", "style.jpg"), ("2000.glb", "196mp.png")):
        yield f"refusing {mesh} with {style}, seconds", stylize(mesh, style, refused=True).seconds, 2


def main() -> int:
    groups = {group.__name__: group for group in (faces, awkward, sizes, materials, pictures, refusals)}
    if not set(sys.argv[1:]) <= set(groups):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        maker = multiprocessing.get_context("fork").Process(target=make_inputs)
        maker.start()
        maker.join()
        stylize("2000.glb", size=256)  # fills the cache of compiled code
        checks = [check for name in sys.argv[1:] or groups for check in groups[name]()]
    for what, value, most in checks:
        print(f"{'ok    ' if value <= most else 'MISSED'} {what}: {value:.2f} (at most {most})")
    return any(value > most for _, value, most in checks)


if __name__ == "__main__":
    sys.exit(main())
