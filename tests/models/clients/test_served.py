import logging
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

import pytest

import itiviz
from itiviz import ItivizError
from itiviz.core import settings
from itiviz.core.errors import CallError
from itiviz.models.clients import served
from itiviz.models.clients.calls import Caller, map_calls
from itiviz.models.clients.messages import Prompt, said_yes
from tests.chat import KEY, completion, refusal


def p_yes(text="Is it?"):
    return Caller().p_yes("server:m", Prompt(text))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *((text, True) for text in ("Yes", "yes.", "**Yes**, it is", "Answer: YES", "Hm. So: yes")),
        *((text, False) for text in ("No", " no\nIt is not.", "No, never", "The answer is No.")),
        *(
            (text, None)
            for text in ("Not sure", "Nothing", "No idea", "No-one knows", "", "Yes/No")
        ),
        *(
            (text, True)
            for text in (r"\boxed{Yes}", "Yes the sun is", "No, wait. The answer is Yes.")
        ),
        *((text, False) for text in ("No it does not.", "Is it? No.", "**Answer: No**\nCows moo.")),
        ("Yes, No or Unsure: Unsure", None),
        *((text, None) for text in ("I cannot say yes or no", "Unsure", "Yesterday", "None")),
    ],
)
def test_only_a_plain_yes_or_no_is_a_verdict(text, said):
    assert said_yes(text) is said


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (completion("Yes", top={"Yes": 0.5, " yes": 0.1, "No": 0.15, "NO": 0.05, "I": 0.2}), 0.75),
        (completion("No."), 0),
        (completion(None), None),
        (completion("No idea", top={"No": 0.9, "Yes": 0.1}), None),
        (completion("<think>No? Hmm.</think>\nYes", top={"No": 0.9, "Yes": 0.1}), 1),
        (completion("No, wait.</think>first</think> Yes"), 1),
    ],
)
def test_a_verdict_is_read_from_probabilities_or_else_from_text(reply, expected, server):
    server.reply = lambda _: reply
    assert p_yes() == pytest.approx(expected)
    assert server.requests[0]["top_logprobs"] == 5


def test_refused_fields_are_dropped_or_swapped_and_remembered(server):
    def reply(request):
        refused = [name for name in ("max_tokens", "temperature", "logprobs") if name in request]
        return refusal(400, param=refused[0]) if refused else "Yes"

    server.reply = reply
    assert (p_yes("a"), len(server.requests), p_yes("b"), len(server.requests)) == (1, 4, 1, 5)
    assert server.requests[-1]["max_completion_tokens"] == 8
    assert "top_logprobs" not in server.requests[-1]


@pytest.mark.parametrize(
    "refused",
    [
        refusal(403, "You are not allowed to request logprobs from this model"),
        refusal(400, "Logprobs is not enabled for models/m"),
        (400, [refusal(400, 'Unknown name "logprobs": Cannot find field.')[1]]),
    ],
)
def test_a_field_that_only_the_message_names_is_dropped(refused, server):
    server.reply = lambda request: refused if "logprobs" in request else "Yes"
    assert (p_yes(), len(server.requests)) == (1, 2)


def test_a_budget_that_is_refused_as_too_small_grows_once(server):
    small = refusal(400, "Could not finish the message because max_tokens was reached.", param=None)
    server.reply = lambda request: "Yes" if request["max_tokens"] > 1_000 else small
    assert (p_yes("a"), p_yes("b"), len(server.requests)) == (1, 1, 3)
    server.reply = lambda _: small
    with pytest.raises(CallError, match="Could not finish"):
        p_yes("c")


def test_the_probabilities_of_a_thought_in_its_own_field_are_not_the_verdicts(server):
    status, body = completion("Yes", top={"No": 0.91, "Yes": 0.09})
    body["choices"][0]["message"]["reasoning"] = "No, wait. It is."
    server.reply = lambda _: (status, body)
    assert p_yes() == 1


@pytest.mark.parametrize("thought", [None, "<think>No.", "Well, let me see. No", "No, wait"])
def test_reasoning_gets_room_and_is_an_error_if_that_runs_out(thought, server):
    unfinished = completion(thought, "length")
    server.reply = lambda r: "Hm.</think>Yes" if r["max_tokens"] > 1_000 else unfinished
    assert (p_yes("a"), p_yes("b"), len(server.requests)) == (1, 1, 3)
    server.reply = lambda _: unfinished
    with pytest.raises(CallError, match="without answering"):
        p_yes("c")


def test_a_cut_reply_is_believed_once_the_model_is_known_not_to_reason(server):
    server.reply = lambda r: completion("No, as cows", "stop" if r["max_tokens"] > 8 else "length")
    assert (p_yes("a"), len(server.requests), p_yes("b"), len(server.requests)) == (0, 2, 0, 3)


def thinking_unseen(thought_tokens):
    """As Gemini does: the thought takes from the budget, and shows only in the total."""

    def reply(request):
        words = ["Owls", "hunt", "mice", "at", "night."]
        thought = min(thought_tokens[request["last"]], request["max_tokens"])
        shown = words[: request["max_tokens"] - thought]
        status, body = completion(" ".join(shown), "stop" if shown == words else "length")
        total = 20 + thought + len(shown)
        body["usage"] = {
            "prompt_tokens": 20,
            "completion_tokens": len(shown),
            "total_tokens": total,
        }
        return status, body

    return reply


@pytest.mark.parametrize("order", [("short", "long"), ("none", "long"), ("long", "short")])
def test_a_reply_that_an_unseen_thought_cut_is_asked_for_again(order, server):
    server.reply = thinking_unseen({"none": 0, "short": 1, "long": 6})
    for request in order:
        assert Caller().written("server:m", Prompt(request)).text == "Owls hunt mice at night."


def test_a_reply_that_a_thought_cuts_even_with_room_is_an_error_and_not_cached(server):
    thoughts = {"Why?": served.REASONING_TOKENS - 2}
    server.reply = thinking_unseen(thoughts)
    with pytest.raises(CallError, match="without answering"):
        Caller().written("server:m", Prompt("Why?"))
    thoughts["Why?"] = 100
    assert Caller().written("server:m", Prompt("Why?")).text == "Owls hunt mice at night."


def test_a_reply_in_chunks_is_read_without_its_thought(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "No."}]}
    server.reply = lambda _: completion([thought, {"type": "text", "text": "Yes"}])
    assert p_yes() == 1


def test_a_field_that_is_refused_with_422_is_dropped(server):
    def reply(request):
        detail = [
            {"type": "extra_forbidden", "loc": ["body", name], "input": request[name]}
            for name in ("logprobs", "top_logprobs")
            if name in request
        ]
        return (422, {"object": "error", "message": {"detail": detail}}) if detail else "Yes"

    server.reply = reply
    assert (p_yes("a"), p_yes("b"), len(server.requests)) == (1, 1, 3)


def in_a_list(code, message, **fields):
    """As Gemini sends its errors."""
    return code, [{"error": {"code": code, "message": message, **fields}}]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (in_a_list(400, "API key not valid."), r"400 for m\. Check OPENAI_API_KEY"),
        (in_a_list(400, "API key expired."), "Check OPENAI_API_KEY"),
        ((400, {"error": f"Incorrect API key provided: {KEY}"}), "Check OPENAI_API_KEY"),
        (refusal(402, "Add credits, or ask for fewer max_tokens."), "no credit left: Add credits"),
        (refusal(429, "Quota exceeded.", code="insufficient_quota"), "no credit left"),
        (refusal(400, "Your credit balance is too low."), "no credit left"),
        (in_a_list(400, "Not in your region.", status="FAILED_PRECONDITION"), "m: Not in your"),
        (in_a_list(429, "Over quota.", details=[{"quotaId": "RequestsPerDay"}]), "m: Over quota"),
        ((400, {"message": "Unknown: m", "type": "invalid_model"}), "m: Unknown"),
    ],
)
def test_what_would_fail_every_question_stops_the_run(reply, cause, server, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "1")
    server.reply = lambda _: reply
    questions = [f"Why {n}?" for n in range(50)]
    with pytest.raises(ItivizError, match=cause) as failure:
        itiviz.check_many(questions, "none", method=itiviz.Method("zero-shot", model="server:m"))
    assert KEY not in str(failure.value)
    assert len(server.requests) < 20


def test_a_limit_for_each_minute_fails_one_question(server):
    quota = [{"quotaId": "RequestsPerMinute"}]
    server.reply = lambda _: in_a_list(429, "Check your plan and billing details.", details=quota)
    with pytest.raises(CallError, match="429 for m: Check your plan"):
        p_yes()


def test_a_small_context_gets_a_smaller_budget(server):
    too_large = refusal(400, "max_tokens is too large", param="max_tokens")
    server.reply = lambda request: too_large if request["max_tokens"] > 2_000 else "Yes"
    assert Caller().p_yes("server:m", Prompt("Is it?", reasoning=True)) == 1


@pytest.mark.parametrize(
    ("reply", "fatal", "cause"),
    [
        (refusal(401, f"Bad key {KEY}"), True, "Check OPENAI_API_KEY"),
        (refusal(404, "No such model"), True, "No such model"),
        (
            refusal(400, f"Filtered for {KEY}", code="content_filter", param="prompt"),
            False,
            "Filtered",
        ),
        (refusal(429, "Slow down"), False, "429"),
        (refusal(500), False, "500"),
        (completion("", "content_filter"), False, "filtered"),
        ((200, b"<html>"), False, "not a chat completion"),
        ((200, {"choices": []}), False, "not a chat completion"),
    ],
)
def test_a_failure_is_worded_without_the_key_and_not_cached(reply, fatal, cause, server):
    server.reply = lambda _: reply
    with pytest.raises(ItivizError, match=cause) as failure:
        p_yes()
    assert isinstance(failure.value, CallError) != fatal
    assert KEY not in "".join(traceback.format_exception(failure.value))
    server.reply = lambda _: "Yes"
    assert p_yes() == 1


def test_a_server_that_hangs_costs_a_bounded_wait(server, monkeypatch):
    monkeypatch.setattr(served, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(served, "RETRIES", 0)
    over = threading.Event()
    server.reply = lambda _: over.wait(30) and "Yes"
    with pytest.raises(CallError, match="in time"):
        p_yes()
    over.set()


def test_the_key_goes_in_a_header_and_nowhere_else(server, cache_dir, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    server.reply = lambda request: f"Yes, says {KEY}."
    (file := tmp_path / "a.csv").write_text("question,label\nWhy?,1\nHow?,0\n")
    result = itiviz.benchmark(file, itiviz.Method("interpret", model="server:m"), "none")
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"
    assert result.breakdowns[0].answer == "Yes, says [key]."
    stored = [path.read_text() for path in cache_dir.rglob("*.json")]
    paths = [request["path"] for request in server.requests]
    assert KEY not in repr([stored, paths, result.scores(), caplog.text])


def test_requests_run_together_up_to_the_limit(server, monkeypatch):
    monkeypatch.setenv("ITIVIZ_CONCURRENCY", "3")
    together, active, most = threading.Barrier(3, timeout=30), set(), []

    def reply(request):
        active.add(request["last"])
        together.wait()
        most.append(len(active))
        together.wait()
        active.remove(request["last"])
        return "Yes" if request["last"].startswith("1") else "No"

    def three(i):
        return list(map_calls(p_yes, [f"{i} {j}" for j in range(3)], "server:m"))

    server.reply = reply
    assert list(map_calls(three, range(3), "server:m")) == [[0] * 3, [1] * 3, [0] * 3]
    assert set(most) == {3}


@pytest.mark.parametrize(
    ("name", "value"),
    [("OPENAI_BASE_URL", "localhost:80"), ("OPENAI_API_KEY", "sk-é"), ("ITIVIZ_CONCURRENCY", "0")],
)
def test_a_bad_setting_is_named(name, value, server, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(ItivizError, match=name):
        p_yes()


@pytest.mark.weights
def test_against_transformers_serve(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [Path(sys.executable).with_name("transformers"), "serve", "--dtype", "float32"]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            prompt = Prompt("What is the capital of France?", max_tokens=30)
            caller = Caller()
            over_http = caller.written(f"server:{settings.SMALL_MODEL}", prompt)
        finally:
            process.kill()
    local = caller.written(settings.SMALL_MODEL, prompt)
    assert "Paris" in over_http.text
    assert over_http.text == local.text
