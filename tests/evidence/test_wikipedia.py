"""Faults and limits, against a mock. test_mediawiki.py has the real server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from itiviz.evidence.retrieval import Retrieval
from itiviz.evidence.table import open_sources
from itiviz.evidence.wikipedia import api
from tests.evidence.searching import rankers

ARTICLE = "<p>Otters swim.</p><h2>References</h2><p>A book.</p>"


def error(code):
    return 200, {}, json.dumps({"error": {"code": code}})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        self.server.seen.append({**query, "agent": self.headers["User-Agent"]})
        reply = self.server.script.pop(0) if self.server.script else self.normal(query)
        if reply == "hang":
            time.sleep(1)
            return
        status, headers, body = reply
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def normal(self, query):
        if "list" in query:
            hits = [{"title": title} for title in ("Sea otter", "Gone", query["srsearch"][:9])]
            return 200, {}, json.dumps({"query": {"search": hits}})
        if query["page"] == "Gone":
            return error("missingtitle")
        return 200, {}, json.dumps({"parse": {"text": {"*": ARTICLE}}})

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.script = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            "ITIVIZ_WIKIPEDIA_URL", f"http://127.0.0.1:{server.server_port}/w/api.php"
        )
        yield server
        server.shutdown()


def retrieve(question="Why do sea otters fly?", *others):
    found = Retrieval(open_sources(["wikipedia", *others]), question, rankers())
    found.nearest("Otters are birds.", 10)
    documents = [match.excerpt.passage for match in found.nearest(question, 10)]
    return SimpleNamespace(documents=documents, notices=tuple(found.notices))


def test_articles_come_with_a_link_and_without_back_matter_and_are_cached(server, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONTACT", "ops@example.org")
    article = retrieve().documents[0]
    assert [unit.text for unit in article.units] == ["Otters swim."]
    assert article.url == f"http://127.0.0.1:{server.server_port}/wiki/Sea_otter"
    assert article.source == "Sea otter (Wikipedia, CC BY-SA 4.0)"
    search = server.seen[0]
    assert (search["srsearch"], search["srqdprofile"]) == (
        "sea otters fly",
        "perfield_builder_relaxed",
    )
    assert search["agent"].startswith("itiviz/")
    assert "ops@example.org" in search["agent"]
    assert retrieve().documents[0].units == article.units
    assert [request["page"] for request in server.seen[4:]] == ["Gone"]


def test_search_syntax_is_stripped_and_the_query_is_cut(server):
    retrieve('-otter "sea" insource:/x/ kelp* NOT ~' + " ".join(f"word{n}" for n in range(99)))
    sent = server.seen[0]["srsearch"]
    assert sent.startswith("otter sea insource x kelp not word0")
    assert len(sent) <= 300


@pytest.mark.parametrize("first", [error("badvalue"), (200, {}, '{"query": {"search": []}}')])
def test_a_refused_or_empty_search_is_tried_with_fewer_words(first, server):
    server.script = [first]
    assert retrieve().documents
    assert server.seen[1]["srsearch"] == "otters"
    assert "srqdprofile" not in server.seen[1]
    assert len(server.seen) == 4


@pytest.mark.parametrize("busy", [error("maxlag"), (429, {"Retry-After": "0"}, "Slow down")])
def test_a_busy_server_is_asked_again(busy, server):
    server.script = [busy]
    assert retrieve().documents
    assert server.seen[0] == server.seen[1]
    assert len(server.seen) == 4


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([(403, {}, "Who are you?")], "HTTP 403"),
        ([(429, {"Retry-After": "600"}, "")], "slow down"),
        ([(429, {"Retry-After": "0"}, "")] * 4, "ITIVIZ_CONTACT"),
        ([error("internal")] * 2, "internal"),
        ([(200, {}, "<html>")], "made no sense"),
        ([(200, {}, "[]")], "made no sense"),
        ([(200, {}, '{"query": {"search": [7]}}')], "made no sense"),
        (["hang"], "timed out"),
    ],
)
def test_a_failure_is_named_and_not_cached_and_the_rest_goes_on(script, cause, server, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 0.5)
    server.script = list(script)
    failed = retrieve("Why do camels have humps?", "library")
    (notice,) = failed.notices
    assert notice.startswith("Wikipedia")
    assert cause in notice
    assert failed.documents[0].title == "Camel"
    assert not retrieve("Why do camels have humps?").notices


def test_switched_off_is_said():
    assert retrieve().notices == ("Wikipedia was not searched: ITIVIZ_WIKIPEDIA_URL is off.",)


@pytest.mark.parametrize(("contact", "waits"), [("", True), ("ops@example.org", False)])
def test_a_wiki_that_has_shown_a_limit_is_paced_to_it(contact, waits, server, monkeypatch):
    clock, times = SimpleNamespace(now=0.0), []

    def sleep(seconds):
        clock.now += seconds

    monkeypatch.setenv("ITIVIZ_CONTACT", contact)
    monkeypatch.setattr(
        api, "time", SimpleNamespace(time=time.time, monotonic=lambda: clock.now, sleep=sleep)
    )
    normal = Handler.normal
    monkeypatch.setattr(Handler, "normal", lambda *given: times.append(clock.now) or normal(*given))
    server.script = [(429, {"Retry-After": "39"}, "")]
    assert all(retrieve(f"{number} otters").documents for number in range(12))
    assert times[0] == 39
    assert (
        min(later - earlier for earlier, later in zip(times, times[10:], strict=False)) > 60
    ) == waits
