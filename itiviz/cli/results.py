"""Turns the result of an evaluation, a sweep or a comparison into lines for the terminal."""

from collections.abc import Iterator

from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Best, Comparison, Result, Sweep


def lines(result: Result) -> Iterator[str]:
    """Yield the result's heading, its tables, its conclusion and any warnings."""
    yield display.heading(result)
    if isinstance(result, Sweep):
        for part in result.parts:
            yield f"\n{part.name or 'Change'} on {part.n:,} validation questions:"
            yield from _table(display.cells(part))
    evaluation = display.tested(result)
    if evaluation:
        yield f"\nOn {evaluation.n:,} test questions:"
        yield from _table(display.metrics(evaluation))
    if isinstance(result, Comparison):
        yield ""
        yield from _table(display.comparison(result))
    yield f"\n{result.reading}"
    for warning in getattr(evaluation or result, "warnings", ()):
        yield f"Warning: {warning}"
    if evaluation and isinstance(result, Best) and len(result.picks) == 1:
        best = evaluation.settings[0]
        options = f"--alpha {best.alpha:g}"
        if result.study:  # A steering file's heads and direction cannot be changed.
            options += f" --heads {best.k} --direction {best.direction}"
            options += f" --selection {best.selection}"
            if result.grid.ranking == "effect":
                options += " --ranking effect"
        yield f"For `ask` and `export`: {options}"
    yield display.about_metrics(evaluation) if evaluation else display.UNITS
    if result.judge:
        yield describe_agreement(result.judge)


def _table(rows: display.Shown) -> Iterator[str]:
    """Yield aligned lines under a header. The first column is set left, and the others right."""
    header = list(rows[0])
    table = [header] + [list(row.values()) for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*table, strict=True)]
    for cells in table:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        padded[0] = cells[0].ljust(widths[0])
        yield "  ".join(padded).rstrip()
