"""The real weights, and a cottage whose features are worked out once for all these tests."""

import cottages
import pytest

from jigsaw3d.api.loaded_asset import LoadedAsset
from jigsaw3d.core.progress import Stopwatch
from jigsaw3d.core.threads import running
from jigsaw3d.errors import Jigsaw3DError
from jigsaw3d.layout.semantic import clay_views, figure, subject
from jigsaw3d.layout.semantic.dinov2 import load_dinov2
from jigsaw3d.options import Options


@pytest.fixture(autouse=True)
def as_in_a_call():
    """With one BLAS thread: more would spin beside ours."""
    with running(Stopwatch()):
        yield


@pytest.fixture(scope="session")
def dinov2():
    pytest.importorskip("safetensors")
    try:
        return load_dinov2()
    except Jigsaw3DError as error:
        if not str(error).startswith(("cannot download", "the hub refused")):
            raise
        pytest.skip(f"the hub cannot be reached: {error}")


@pytest.fixture(scope="module")
def small_views(dinov2):
    """With under half of the tokens."""
    with pytest.MonkeyPatch.context() as patch:
        for module, tokens in {clay_views: 110, figure: 173, subject: 233}.items():
            patch.setattr(module, "_TOKENS", tokens)
        yield


@pytest.fixture(scope="module")
def bare(small_views, tmp_path_factory):
    return LoadedAsset(cottages.cottage().save(tmp_path_factory.mktemp("bare") / "cottage.glb"), Options(size=256))
