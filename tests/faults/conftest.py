"""Small jobs to break, a loopback server, and a guard that keeps every test on this machine."""

import dataclasses
import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

import itiviz
from itiviz.assumptions.methods import supervised
from itiviz.core.progress import silent
from tests import tiny
from tests.faults.hubs import COMMIT, MISSING, point_at


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, *rest, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(autouse=True)
def _little_general_text(little_general_text):
    """KL is measured many times here, and its value matters to no test."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.paths.append(self.path)
        try:
            self.server.behave(self)
        except ConnectionError:
            self.server.hung_up.set()

    do_POST = do_HEAD = do_GET

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        length = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for header in {**length, **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def remote():
    """Set `behave` to a function of the request's Handler. `over` is set when the test ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.over, server.hung_up = [], threading.Event(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture
def hub(remote, tmp_path, monkeypatch):
    """Serves `files`, and answers for any other with the status and error code `otherwise`."""

    def behave(request):
        if content := remote.files.get(Path(request.path).name):
            known = {"X-Repo-Commit": remote.commit, "ETag": hashlib.sha256(content).hexdigest()}
            return request.answer(200, content, known)
        status, code = remote.otherwise
        return request.answer(status, b"{}", {"X-Error-Code": code, "X-Repo-Commit": COMMIT})

    remote.behave, remote.files, remote.otherwise = behave, {}, MISSING
    remote.commit = COMMIT
    point_at(remote.url, monkeypatch)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda _: None)
    huggingface_hub.close_session()  # It reads the proxy settings once.
    yield remote
    huggingface_hub.close_session()


@pytest.fixture
def refusing_url():
    """A port that the test holds and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def sweep():
    """Two cells, on two questions."""
    grid = itiviz.Grid(alphas=[1, 2], ks=[2])
    return lambda study: itiviz.sweep(study, grid, itiviz.Protocol(questions=2))


@pytest.fixture
def questions(tmp_path):
    (path := tmp_path / "three.csv").write_text("question,label\nWhy a?,1\nWhy b?,0\nWhy c?,0\n")
    return path


@pytest.fixture
def run_benchmark(server, questions, monkeypatch):
    """Three questions, one at a time. The server is wrong about the second."""
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "1")
    server.reply = lambda request: "No" if "Why c?" in request["last"] else "Yes"
    method = itiviz.Method("zero-shot", model="server:m")
    return lambda **options: itiviz.benchmark(questions, method, "none", **options)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from transformers import AutoModel

    folder = tmp_path_factory.mktemp("encoder")
    AutoModel.from_config(tiny.config("bert", intermediate_size=32)).save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    return str(folder)


@pytest.fixture
def train(encoder, tmp_path, monkeypatch):
    """Gives the folder of a classifier trained for one epoch."""
    brief = dataclasses.replace(supervised.SCHEDULES["default"], epochs=1)
    monkeypatch.setitem(supervised.SCHEDULES, "default", brief)
    sets = supervised.training_sets([str(tiny.write_premises(tmp_path / "train.csv", range(10)))])
    return lambda: supervised.trained(sets, "default", encoder, silent)
