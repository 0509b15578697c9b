"""A studio on a thread of this process, and the requests that its page makes."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlencode

import uvicorn

from jigsaw3d.studio.app import studio_app
from jigsaw3d.studio.server import listen

JSON = {"content-type": "application/json"}


class Refused(Exception):
    pass


@contextmanager
def running_studio(**arguments):
    with listen(0) as listener, studio_app(**arguments) as app:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]])
        client = Client(listener.getsockname()[1])
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()


class Client:
    def __init__(self, port):
        self.port, self.address = port, f"http://127.0.0.1:{port}"

    @contextmanager
    def opened(self, method, path, body=None, headers=None):
        """Leaving the block hangs up."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)) as connection:
            connection.request(method, path, body, headers or {})
            with connection.getresponse() as response:
                yield response

    def call(self, method, path, body=None, headers=None):
        with self.opened(method, path, body, headers) as response:
            data = response.read()
        if response.status >= 400:
            raise Refused(f"{response.status} {json.loads(data)['error']}")
        return data

    def get(self, path):
        return self.call("GET", path)

    def events(self, name, message):
        return list(map(json.loads, self.call("POST", f"/api/{name}", json.dumps(message), JSON).splitlines()))

    def job(self, name, message):
        last = self.events(name, message)[-1]
        if "error" in last:
            raise Refused(last["error"])
        return last["result"]

    def upload(self, files):
        """Bytes, or iterators of them, by name. Returns the source of the first."""
        upload = json.loads(self.call("POST", "/api/uploads"))["upload"]
        for name, data in files.items():
            self.call("PUT", f"/api/uploads/{upload}?{urlencode({'name': name})}", data)
        return {"upload": upload, "name": next(iter(files))}

    def recipe(self, mesh, picture, **settings):
        asset, style = (self.upload({path.name: path.read_bytes()}) for path in (mesh, picture))
        return {
            "asset": {"source": asset},
            "style": {"picture": self.job("picture", style)["id"]},
            "settings": json.loads(self.get("/api/start"))["settings"] | settings,
        }
