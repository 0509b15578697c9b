"""What the first run's second process compiles."""

import gc

import builders as b

from jigsaw3d.api.precompilation import compile_kernels
from jigsaw3d.core.compiled import _Compiled


def test_it_compiles_only_what_a_painting_calls(paint, monkeypatch, tmp_path):
    def recording(kernel, *arguments):
        calls.add((kernel.__name__, *map(kernel.dispatcher.typeof_pyval, arguments)))
        return kernel.dispatcher(*arguments)

    monkeypatch.setattr(_Compiled, "__call__", recording)
    monkeypatch.setattr(gc, "disable", lambda: None)
    b.painting(seed=7).save(picture := tmp_path / "new.png")  # whose analysis no other test has cached
    asset = b.Asset()
    for k in range(2):
        asset.mesh(b.cube(), b.coloured(k, 0.5, 0), translation=[2 * k, 0, 0])
    calls = set()
    paint(asset, picture)
    needed, calls = calls, set()
    compile_kernels()
    assert len(calls) > 10
    assert calls <= needed
