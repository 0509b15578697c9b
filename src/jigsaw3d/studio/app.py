"""The studio's addresses."""

import json
import mimetypes
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from ..core.progress import Stopwatch
from ..errors import Jigsaw3DError
from ..options import Options, honoured
from .assets import Assets
from .contents import KINDS, contents_of
from .errors import Gone, explained
from .guard import MAX_JSON_BYTES, Guard, is_another_user
from .jobs import Job
from .looks import open_style, settings_of
from .messages import Asset, Json, Patterns, Recipe, Sample, Source
from .paint_service import PaintService, fewer_collections
from .parts import matches
from .pictures import Pictures
from .projects import Projects
from .store import Store
from .swatches import swatch_of
from .uploads import MAX_BYTES, SAMPLE, TooLarge, Uploads

_HERE = Path(__file__).parent
_THREADS = 4
"""So that a draft need not wait for a download, or for stale work to notice that it is stale."""
_STATUS = {Gone: 410, TooLarge: 413}

StartJob = Callable[[Callable[[Stopwatch], Json]], Job]


@contextmanager
def studio_app(
    folder: Path,
    mesh: Path | None = None,
    style: Path | None = None,
    max_bytes: int = MAX_BYTES,
    encoding: str | None = None,
) -> Iterator[ASGIApp]:
    """An app that keeps projects in `folder`. Uploads that none of them mentions are removed when the block ends."""
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say otherwise
    store, app = Store(folder), FastAPI(openapi_url=None)
    with (
        fewer_collections(),
        closing(Uploads(store, max_bytes)) as uploads,
        closing(Pictures(store)) as pictures,
        ThreadPoolExecutor(_THREADS) as threads,
    ):

        def explain(error: Exception) -> Json:
            return (facts := explained(error)) | {"error": uploads.plain(facts["error"])}

        job = partial(Job, threads=threads, explain=explain)
        _add_start(app, uploads, {"asset": mesh, "style": style})
        _add_projects(app, Projects(store))
        _add_loading(app, uploads, pictures, job)
        _add_painting(app, uploads, Assets(uploads, encoding), pictures, job)
        for kind in (Jigsaw3DError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
            app.add_exception_handler(kind, lambda _, error: _refusal(error, explain))
        app.mount("/", StaticFiles(directory=_HERE / "static", html=True))
        yield Guard(app)


def _add_start(app: FastAPI, uploads: Uploads, given: dict[str, Path | None]) -> None:
    @app.get("/api/start")
    async def starting_point(request: Request) -> Json:
        offered = {} if is_another_user(request.scope) else given
        return {
            "given": {kind: uploads.offer(path) for kind, path in offered.items() if path},
            "sample": SAMPLE,
            "settings": (settings := settings_of(Options())),
            "material_settings": list(honoured(settings, "material")),
            "kinds": KINDS,
            "max_bytes": uploads.max_bytes,
            "max_json_bytes": MAX_JSON_BYTES,
        }

    @app.get("/effects/toon.js")
    def toon_material() -> Response:
        """The module that `--shaders` writes, with its import pointed at the page's copy of three.js."""
        text = (_HERE.parent / "effects/toon.js").read_text(encoding="utf-8")
        return Response(text.replace('from "three"', 'from "/vendor/three.min.js"'), media_type="text/javascript")


def _add_projects(app: FastAPI, projects: Projects) -> None:
    @app.get("/api/projects")
    def recent_projects(request: Request) -> list[Json]:
        """The only way to learn a project's id, and from that the ids of its files."""
        return [] if is_another_user(request.scope) else projects.recent()

    app.post("/api/projects")(projects.save)
    app.get("/api/projects/{key}")(projects.read)
    app.delete("/api/projects/{key}", status_code=204)(projects.remove)


def _add_loading(app: FastAPI, uploads: Uploads, pictures: Pictures, job: StartJob) -> None:
    @app.post("/api/uploads")
    def begin_upload(base: str | None = None) -> Json:
        return {"upload": uploads.begin(base)}

    @app.put("/api/uploads/{upload}", status_code=204)
    async def store_file(upload: str, name: str, request: Request) -> None:
        with uploads.writing(upload, name, int(request.headers.get("content-length", 0))) as write:
            async for chunk in request.stream():
                write(chunk)

    app.delete("/api/uploads/{upload}", status_code=204)(uploads.remove)

    @app.post("/api/uploads/{upload}/contents")
    async def list_contents(upload: str, owner: Source | None = None) -> Response:
        return job(partial(contents_of, uploads, upload, owner=uploads.path(owner) if owner else None))

    @app.post("/api/style")
    async def open_picture_or_look(source: Source) -> Response:
        return job(lambda _: open_style(uploads.path(source), pictures))

    @app.get("/api/pictures/{key}")
    def shown_picture(key: str) -> Response:
        return Response(pictures.shown(key), media_type="image/webp")


def _add_painting(app: FastAPI, uploads: Uploads, assets: Assets, pictures: Pictures, job: StartJob) -> None:
    service = PaintService(uploads, assets, pictures)

    @app.post("/api/asset")
    async def open_asset(asset: Asset) -> Response:
        return job(partial(service.open, asset))

    @app.post("/api/asset/version")
    def asset_version(source: Source) -> Json:
        return {"version": assets.version(source)}

    @app.post("/api/asset/matches")
    async def match_patterns(query: Patterns) -> Response:
        return job(lambda _: {"matches": matches(assets.open(query.asset).loaded, query.patterns)})

    @app.post("/api/asset/swatch")
    async def find_swatch(sample: Sample) -> Response:
        return job(lambda _: {"colour": swatch_of(assets.open(sample.asset).loaded.surface, sample.colour)})

    @app.post("/api/paint/{kind}")
    async def paint(kind: Literal["view", "variation", "swatches", "glb", "look"], recipe: Recipe) -> Response:
        return job(partial(getattr(service, kind), recipe))

    @app.get("/api/files/{key}")
    async def file(key: str) -> Response:
        return Response(service.files.take(key), media_type="application/octet-stream")


def _refusal(error: Exception, explain: Callable[[Exception], Json]) -> Response:
    if isinstance(error, HTTPException):
        status, facts = error.status_code, {"error": error.detail}
    elif isinstance(error, RequestValidationError):
        places = [".".join(map(str, item["loc"][1:])) for item in error.errors()]
        status, facts = 400, {"error": f"the request has a wrong {', '.join(places):.200}; reload the page"}
    elif isinstance(error, ClientDisconnect):
        status, facts = 400, {"error": "cancelled"}
    else:
        status, facts = _STATUS.get(type(error), 400 if isinstance(error, Jigsaw3DError) else 500), explain(error)
    return Response(json.dumps(facts), status, media_type="application/json")
