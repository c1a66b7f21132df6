"""A result as text in the terminal."""

from collections.abc import Iterator

from itiviz.steering.evaluation import display, readings
from itiviz.steering.evaluation.readings import Record
from itiviz.steering.judging.agreement import agreement_text


def lines(result: Record) -> Iterator[str]:
    yield f"{display.title(result)} ({readings.of_protocol(result['protocol'])})"
    for part in result.get("parts", ()):
        yield f"\n{part['name'] or 'Change'} on {part['n']:,} validation questions:"
        yield from _table(display.cells(part))
    scored = result.get("evaluation") or result
    if "change" in scored:
        yield f"\nOn {scored['n']:,} test questions:"
        yield from _table(display.metrics(scored))
    if "rows" in result:
        yield ""
        yield from _table(display.comparison(result))
    yield f"\n{result['reading']}"
    yield from (f"Warning: {warning}" for warning in scored.get("warnings", ()))
    if result.get("evaluation") and len(result["picks"]) == 1:
        options = "--alpha {alpha:g} --heads {k} --direction {direction} --selection {selection}"
        yield "For `ask` and `export`: " + options.format(**scored["settings"][0])
    yield display.about_metrics(scored)
    if result.get("judge"):
        yield agreement_text(result["judge"])


def _table(rows: display.Shown) -> Iterator[str]:
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for first, *rest in grid:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
