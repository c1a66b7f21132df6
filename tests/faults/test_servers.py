"""Wikipedia and chat servers that misbehave. Those that stall do so until the test is over."""

import json
import time

import pytest

import itiviz
from itiviz import ItivizError, Method
from itiviz.evidence.wikipedia import api
from itiviz.evidence.wikipedia.source import Wikipedia
from itiviz.models.clients import served
from itiviz.models.clients.calls import Caller
from itiviz.models.clients.messages import Prompt
from itiviz.models.handles import identify
from itiviz.models.pool import pool
from tests.chat import completion

ASKING = Method("zero-shot", model="server:m")


def hang(request):
    request.server.over.wait()


def drip(opening):
    def behave(request):
        request.wfile.write(opening)
        while not request.server.over.wait(0.01):
            request.wfile.write(b" ")

    return behave


def says(*answer):
    return lambda request: request.answer(*answer)


STALLS = {
    "hangs": hang,
    "drips its headers": drip(b"HTTP/1.0 200 OK\r\nServer:"),
    "drips its body": drip(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"),
}
NONSENSE = {
    "binary": says(200, bytes(range(256))),
    "nested without end": says(200, b"[" * 100_000),
    "null": says(200, b"null"),
}
RATE_LIMITED = says(429, b"{}", {"Retry-After": "31536000"})


@pytest.fixture
def naps(monkeypatch):
    """The waits between tries, which are not waited."""
    monkeypatch.setattr(time, "sleep", (naps := []).append)
    return naps


@pytest.fixture
def wikipedia_notices(remote, server, scripted, naps, monkeypatch):
    """Those of a check that goes on to a verdict from its other evidence."""
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", remote.url)

    def check():
        found = itiviz.check("Why do owls hunt?", "wikipedia", text="Owls hunt.", method=ASKING)
        assert (found.stage, found.retrieved[0].text) == ("done", "Owls hunt.")
        return found.notices

    return check


@pytest.fixture
def chat(remote, naps, monkeypatch):
    pool._served.clear()
    monkeypatch.setenv("OPENAI_BASE_URL", remote.url)
    return remote


def chat_notice():
    (found,) = itiviz.check_many(["Why do owls hunt?"], "none", method=ASKING)
    assert not found.assumptions
    (notice,) = found.notices
    return notice


@pytest.mark.parametrize("fault", STALLS)
def test_a_stalled_wikipedia_is_given_up_on(fault, remote, wikipedia_notices, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 0.2)
    remote.behave = STALLS[fault]
    (notice,) = wikipedia_notices()
    assert notice.startswith("Wikipedia could not be searched")
    assert "timed out" in notice
    assert fault == "hangs" or remote.hung_up.wait(60)


@pytest.mark.parametrize("fault", NONSENSE)
def test_nonsense_from_wikipedia_is_a_notice(fault, remote, wikipedia_notices):
    remote.behave = NONSENSE[fault]
    assert wikipedia_notices() == ("Wikipedia could not be searched: its reply made no sense.",)


def test_wikipedia_is_not_waited_for_a_year(remote, wikipedia_notices, naps):
    remote.behave = RATE_LIMITED
    assert "slow down" in wikipedia_notices()[0]
    assert (naps, len(remote.paths)) == ([], 1)


def test_a_refusing_wikipedia_is_a_notice(wikipedia_notices, refusing_url, monkeypatch):
    monkeypatch.setenv("ITIVIZ_WIKIPEDIA_URL", refusing_url)
    assert wikipedia_notices()[0].startswith("Wikipedia could not be searched")


def test_half_a_character_from_wikipedia_is_replaced(remote, wikipedia_notices):
    page = {"text": {"*": "Mice \ud83d hide."}}
    reply = {"query": {"search": [{"title": "Barn"}]}, "parse": page}
    remote.behave = says(200, json.dumps(reply).encode())
    assert wikipedia_notices() == ()
    assert Wikipedia().articles("mice")[0].text == "Mice ? hide."


@pytest.mark.parametrize("fault", STALLS)
def test_a_stalled_chat_server_is_given_up_on_and_frees_its_slot(fault, chat, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "1")
    pool.served(identify("server:m").ref)
    with monkeypatch.context() as patch:
        patch.setattr(served, "TIMEOUT_SECONDS", 0.1)
        chat.behave = STALLS[fault]
        assert "did not answer in time" in chat_notice()
    chat.behave = says(200, json.dumps(completion("Yes")[1]).encode())
    assert Caller().p_yes("server:m", Prompt("Is it?")) == 1


def test_a_chat_server_that_stays_silent_ends_the_run(chat, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "1")
    monkeypatch.setattr(served, "TIMEOUT_SECONDS", 0.01)
    monkeypatch.setattr(served, "RETRIES", 0)
    chat.behave = hang
    with pytest.raises(ItivizError, match="8 requests in a row unanswered"):
        itiviz.check_many([f"Why {n}?" for n in range(100)], "none", method=ASKING)


@pytest.mark.parametrize("fault", NONSENSE)
def test_nonsense_from_a_chat_server_is_a_notice(fault, chat):
    chat.behave = NONSENSE[fault]
    assert "not a chat completion" in chat_notice()


def test_a_chat_server_is_not_waited_for_a_year(chat, naps):
    chat.behave = RATE_LIMITED
    assert "HTTP 429" in chat_notice()
    assert sum(naps) < served.TIMEOUT_SECONDS
    assert len(chat.paths) <= served.RETRIES + 1


def test_a_refusing_chat_server_ends_the_run(chat, refusing_url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", refusing_url)
    with pytest.raises(ItivizError, match=r"Cannot reach 127\.0\.0\.1.*OPENAI_BASE_URL"):
        chat_notice()
