"""Long batches write each row as it is done, say where they are, and resume."""

import json
import os
import sys
import threading
from dataclasses import replace

import pytest

import itiviz
from itiviz.assumptions.benchmark import running
from itiviz.cache import checks
from itiviz.cli import output
from itiviz.core.errors import ItivizError
from tests.batches import column, saved_text, watch
from tests.chat import refusal

QUESTIONS = ["How come cows purr?", "How come cats bark?", "How come owls moo?"]
SERVED = ("--method", "question", "--model", "server:m", "--evidence", "none")


@pytest.fixture
def watched(monkeypatch):
    return watch(monkeypatch)


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "q.txt").write_text("\n".join(QUESTIONS))
    return tmp_path / "q.txt"


@pytest.fixture
def one_at_a_time(server, monkeypatch):
    """The served model, without the threads that would run ahead of an interrupt."""
    monkeypatch.setattr("itiviz.models.workers.map_calls", lambda work, items, *_: map(work, items))
    return server


@pytest.fixture
def stopped(one_at_a_time, listed, watched, run, tmp_path):
    """A command that was interrupted at its last question. It ends in its --out file."""
    command = ["check", "--file", listed, *SERVED, "--out", tmp_path / "out.csv"]
    watched.stop_at = QUESTIONS[2]
    assert run(*command)[0] == 130
    return command


@pytest.fixture
def docs(scripted, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "cows.md").write_text("Cows never purr in Zanzibar.")
    (folder / "cats.md").write_text("Cats never bark.")
    return folder


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_rows_are_written_as_they_are_done_and_the_same_command_resumes(
    name, one_at_a_time, listed, watched, run, tmp_path, cache_dir
):
    out, midway = tmp_path / name, []
    command = "check", "--file", listed, *SERVED, "--out", out

    def look_and_interrupt():
        midway.extend(column(out, "question"))  # What a kill would leave.
        raise KeyboardInterrupt

    watched.stop_at, watched.stop = QUESTIONS[2], look_and_interrupt
    status, printed, errors = run(*command)
    assert midway == QUESTIONS[:2]
    assert (status, f"# {QUESTIONS[1]}" in printed) == (130, True)
    assert errors.splitlines()[0] == "Checking questions: 1 of 3"
    assert "same command again" in errors.splitlines()[-1]

    status, printed, _ = run(*command, "--json")
    assert [each["question"] for each in json.loads(printed)["questions"]] == QUESTIONS
    assert watched.asked == column(out, "question") == QUESTIONS
    assert list((cache_dir / "checks").iterdir()) == []
    assert "--force" in run(*command)[2]


@pytest.mark.parametrize("change", ["settings", "questions", "file"])
def test_a_stopped_file_is_not_taken_up_after_a_change(change, stopped, listed, watched, run):
    out = stopped[-1]
    if change == "settings":
        stopped += ["--model", "server:other"]
    elif change == "questions":
        listed.write_text("\n".join(reversed(QUESTIONS)))
    else:
        out.write_bytes(out.read_bytes() + b"My notes\r\n")
    before = out.read_bytes()
    status, _, errors = run(*stopped)
    assert (status, "--force" in errors, out.read_bytes()) == (1, True, before)
    watched.asked.clear()
    assert run(*stopped, "--force")[0] == 0
    assert column(out, "question") == listed.read_text().splitlines()
    assert len(watched.asked) == (1 if change == "file" else 3)


def test_a_forced_run_that_fails_at_once_leaves_the_old_file(server, run, tmp_path):
    server.reply = lambda _: refusal(401, "Bad key.")
    (tmp_path / "q.csv").write_text("id,question\n1,\n2,Why?\n")
    out = tmp_path / "out.csv"
    out.write_text("Mine")
    status, *_ = run("check", "--file", tmp_path / "q.csv", *SERVED, "--out", out, "--force")
    assert (status, out.read_text()) == (1, "Mine")


def test_only_the_questions_that_failed_are_tried_again(server, listed, watched, run, tmp_path):
    server.reply = lambda request: refusal(400, "Filtered.") if "cats" in request["last"] else "No"
    command = "check", "--file", listed, *SERVED, "--out", tmp_path / "out.csv"
    assert "Questions that failed: 1." in run(*command)[2]
    server.reply = lambda _: "No"
    watched.asked.clear()
    assert run(*command)[0] == 0
    assert watched.asked == [QUESTIONS[1]]
    assert column(tmp_path / "out.csv", "status") == ["sound"] * 3


def test_a_bad_question_keeps_its_place_and_its_cells(server, run, tmp_path):
    long = "x" * 2_001
    rows = f"phone,question\n+44 20 7946 0958,\n-,Why?\n3,{long}\n"
    (tmp_path / "q.csv").write_text(rows)
    out = tmp_path / "out.csv"
    assert run("check", "--file", tmp_path / "q.csv", *SERVED, "--out", out)[0] == 0
    assert column(out, "phone") == ["+44 20 7946 0958", "-", "3"]
    assert column(out, "question") == ["", "Why?", long]
    assert column(out, "status") == ["unchecked", "sound", "unchecked"]
    blank, _, overlong = column(out, "notices")
    assert (blank, "limit is 2,000" in overlong) == ("The question is empty.", True)


def test_check_many_gives_each_bad_question_a_notice(server):
    given = [None, float("nan"), " ", 7, "\ud800", "Why?"]
    found = itiviz.check_many(given, "none", method=itiviz.Method("question", model="server:m"))
    assert [each.status for each in found] == ["unchecked"] * 5 + ["sound"]
    assert [each.notices for each in found[:3]] == [("The question is empty.",)] * 3
    assert found[3].notices == ("The question must be text, not int.",)


def interrupted(watched, *arguments, **options):
    watched.stop_at = QUESTIONS[1]
    with pytest.raises(KeyboardInterrupt):
        itiviz.check_many(QUESTIONS[:2], *arguments, **options)


def test_check_many_resumes_on_own_documents_and_then_keeps_nothing(docs, watched, cache_dir):
    interrupted(watched, docs)
    resumed = itiviz.check_many(QUESTIONS[:2], docs)
    assert watched.asked == QUESTIONS[:2]
    alone = itiviz.check(QUESTIONS[0], iter([docs]))
    assert resumed[0] == replace(alone, unaided="", unaided_check=None)
    assert saved_text(cache_dir) == ""


def test_pasted_text_is_never_saved(scripted, watched, cache_dir):
    interrupted(watched, text="Cows never purr in Zanzibar.")
    assert saved_text(cache_dir) == ""


@pytest.mark.parametrize("removal", ["deleted", "edited", "forgotten"])
def test_a_removed_document_is_quoted_in_no_journal(removal, docs, watched, cache_dir):
    interrupted(watched, docs)
    assert "Zanzibar" in saved_text(cache_dir)
    if removal == "forgotten":
        checks.forget(docs / "cows.md")
    else:
        (docs / "cows.md").write_text("Cows moo.")
        if removal == "deleted":
            (docs / "cows.md").unlink()
        itiviz.check(QUESTIONS[0], docs)
    assert "Zanzibar" not in saved_text(cache_dir)


def test_forgetting_a_document_stops_the_batch_that_reads_it(docs, watched, cache_dir):
    watched.stop_at, watched.stop = QUESTIONS[1], lambda: checks.forget(docs)
    with pytest.raises(ItivizError, match="was removed"):
        itiviz.check_many(QUESTIONS, docs)
    assert saved_text(cache_dir) == ""


def test_a_journal_that_was_abandoned_long_ago_goes(stopped, run, cache_dir):
    for folder in (cache_dir / "checks").iterdir():
        os.utime(folder, (0, 0))
    assert run(*stopped[:-2], "--model", "server:other")[0] == 0
    assert saved_text(cache_dir) == ""


def test_a_stopped_benchmark_has_its_rows_and_resumes(
    one_at_a_time, premise_csv, run, monkeypatch, tmp_path
):
    out, outcome, asked = tmp_path / "out.csv", running._outcome, []

    def interrupt_once(row, checker):
        asked.append(row.question)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return outcome(row, checker)

    monkeypatch.setattr(running, "_outcome", interrupt_once)
    command = "benchmark", "--data", premise_csv, "--limit", 4, *SERVED, "--out", out
    assert run(*command)[0] == 130
    assert column(out, "question") == asked[:2]
    assert "--force" in run(*command, "--seed", 1)[2]
    assert run(*command)[0] == 0
    assert column(out, "question") == [*asked[:2], *asked[3:]]


def test_redirected_progress_is_a_plain_line_now_and_then(monkeypatch):
    lines, printed = [], threading.Event()

    def note(line):
        lines.append(line)
        printed.set()

    monkeypatch.setattr(output, "note", note)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    with output.progress_bar() as progress:
        progress("Quick", 1, 1)
    assert lines == []
    monkeypatch.setattr(output, "LINE_SECONDS", 0.01)
    with output.progress_bar() as progress:
        progress("Reading", 1_000, 2_000)
        assert printed.wait(60)
    assert lines == ["Reading: 1,000 of 2,000"]
