"""A result as text in the terminal."""

from collections.abc import Iterator

from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Best, Comparison, Result, Sweep


def lines(result: Result) -> Iterator[str]:
    yield display.heading(result)
    for part in result.parts if isinstance(result, Sweep) else ():
        yield f"\n{part.name or 'Change'} on {part.n:,} validation questions:"
        yield from _table(display.cells(part))
    if scored := display.tested(result):
        yield f"\nOn {scored.n:,} test questions:"
        yield from _table(display.metrics(scored))
    if isinstance(result, Comparison):
        yield ""
        yield from _table(display.comparison(result))
    yield f"\n{result.reading}"
    yield from (f"Warning: {warning}" for warning in getattr(scored or result, "warnings", ()))
    if scored and isinstance(result, Best) and len(result.picks) == 1:
        options = "--alpha {alpha:g} --heads {k} --direction {direction} --selection {selection}"
        options += " --ranking effect" * (result.grid.ranking == "effect")
        yield "For `ask` and `export`: " + options.format(**vars(scored.settings[0]))
    yield display.about_metrics(scored) if scored else display.UNITS
    if result.judge:
        yield describe_agreement(result.judge)


def _table(rows: display.Shown) -> Iterator[str]:
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for first, *rest in grid:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
