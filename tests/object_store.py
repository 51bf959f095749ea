"""An S3 server on loopback that counts its requests and can be told to fail some.

It runs in a process of its own, since Arrow makes some requests without releasing the GIL.
"""

import json
import logging
import subprocess
import sys
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

KEY, SECRET, REGION = "dummy-key", "dummy-secret", "us-east-1"


@dataclass(frozen=True)
class Bucket:
    endpoint: str
    name: str

    def uri(self, path=""):
        settings = {"endpoint_override": self.endpoint, "scheme": "http", "region": REGION}
        return f"s3://{KEY}:{SECRET}@{self.name}/{path}?{urlencode(settings)}"

    @property
    def filesystem(self):
        from pyarrow.fs import S3FileSystem

        keys = {"access_key": KEY, "secret_key": SECRET, "region": REGION}
        return S3FileSystem(
            endpoint_override=self.endpoint, scheme="http", allow_bucket_creation=True, **keys
        )

    def names(self, folder):
        from pyarrow.fs import FileSelector

        infos = self.filesystem.get_file_info(FileSelector(f"{self.name}/{folder}", True, True))
        return {info.path.removeprefix(f"{self.name}/{folder}/") for info in infos if info.is_file}

    def requests_of(self, job):
        self._control()
        job()
        return len(self._control())

    def fail(self, method, ending, how, times):
        """Requests for objects with this `ending` get the status `how`, or are "cut" in mid-answer."""
        self._control(method=method, ending=ending, how=how, times=times)

    def _control(self, **fault):
        with build_opener(ProxyHandler({})).open(
            f"http://{self.endpoint}/_control?{urlencode(fault)}"
        ) as answer:
            return json.load(answer)


@contextmanager
def running_store():
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def new_bucket(endpoint):
    bucket = Bucket(endpoint, f"bucket-{uuid.uuid4().hex[:8]}")
    bucket.requests_of(lambda: bucket.filesystem.create_dir(bucket.name))
    return bucket


@pytest.fixture(scope="session")
def store():
    with running_store() as endpoint:
        yield endpoint


@pytest.fixture
def bucket(store):
    return new_bucket(store)


def serve():
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    s3, log, fault = create_backend_app("s3"), [], {}

    def application(environment, respond):
        method, path = environment["REQUEST_METHOD"], environment["PATH_INFO"]
        if path == "/_control":
            fault.clear()
            fault.update({name: value for name, (value,) in parse_qs(environment["QUERY_STRING"]).items()})
            respond("200 OK", [])
            return [json.dumps([log.pop(0) for _ in range(len(log))]).encode()]
        log.append(f"{method} {path}")
        if not (int(fault.get("times", 0)) and method == fault["method"] and path.endswith(fault["ending"])):
            return s3(environment, respond)
        fault["times"] = int(fault["times"]) - 1
        if fault["how"] == "cut":
            body = b"".join(s3(environment, respond))
            return [body[: len(body) // 2]]
        environment["wsgi.input"].read(int(environment.get("CONTENT_LENGTH") or 0))
        respond(f"{fault['how']} Failure", [])
        return []

    logging.disable()
    server = make_server("127.0.0.1", 0, application, threaded=True)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    serve()
