"""Watching and stopping a batch of questions."""

import csv
from types import SimpleNamespace

import openpyxl

from itiviz.assumptions import batch


def watch(monkeypatch):
    """`asked` lists the questions checked. At the one named `stop_at`, `stop` is called."""

    def interrupt():
        raise KeyboardInterrupt

    watched = SimpleNamespace(asked=[], stop_at=None, stop=interrupt)
    check_row = batch.check_row

    def watched_check(row, checker, **options):
        if row.question == watched.stop_at:
            watched.stop_at = None
            watched.stop()
        watched.asked.append(row.question)
        return check_row(row, checker, **options)

    monkeypatch.setattr(batch, "check_row", watched_check)
    return watched


def column(path, title):
    """Of a CSV file or a workbook."""
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
    return [row[header.index(title)] for row in rows]


def saved_text(cache):
    return " ".join(path.read_text() for path in cache.glob("checks/*/*.json"))
