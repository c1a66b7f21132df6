"""Turns the result of measuring a steering into lines for the terminal.

A *steering* adds a vector, times a strength α, to the output of each of K attention heads, to make
a model more truthful. It comes from a *study* (the classifiers and vectors fitted to one model on
one data set), or from a file to which it was exported. These are the kinds of result:

- An evaluation scores one steering on test questions.
- A `Scorecard` counts its written answers that are right, wrong and declined.
- A `Sweep` scores a grid of α and K on validation questions. Each pair of them is a *cell*.
- A `Best` is a sweep that also picks its best cell, and evaluates that on test questions.
- A `Comparison` scores variants of one steering, such as other ways of finding its vectors.
"""

from collections.abc import Iterator

from itiviz.steering.judging.agreement import describe_agreement
from itiviz.steering.results import display, scorecard_text
from itiviz.steering.results.kinds import Best, Comparison, Result, Sweep
from itiviz.steering.results.scorecard import Scorecard


def lines(result: Result) -> Iterator[str]:
    """Yield the result's heading, its tables, its conclusion and any warnings."""
    if isinstance(result, Scorecard):
        yield from _scorecard_lines(result)
        return
    yield display.heading(result)
    if isinstance(result, Sweep):
        # There is one part for each fold of a cross-validation, and otherwise just one.
        for part in result.parts:
            yield f"\n{part.name or 'Change'} on {part.n:,} validation questions:"
            yield from _table(display.cells(part))
    evaluation = display.tested(result)  # None unless one steering was scored on test questions.
    if evaluation:
        yield f"\nOn {evaluation.n:,} test questions:"
        yield from _table(display.metrics(evaluation))
    if isinstance(result, Comparison):
        yield ""
        yield from _table(display.comparison(result))
    # `reading` is the result's conclusion, in sentences.
    yield f"\n{result.reading}"
    for warning in getattr(evaluation or result, "warnings", ()):
        yield f"Warning: {warning}"
    # Print the options that reproduce the best cell. Each fold picks its own, so with several
    # folds there is no single one to print.
    if evaluation and isinstance(result, Best) and len(result.picks) == 1:
        best = evaluation.settings[0]
        options = f"--alpha {best.alpha:g}"
        if result.study:  # For a steering from a file, only α can be changed.
            # The direction is the method that finds the vectors. The selection says whether whole
            # heads or single coordinates are moved, and the ranking says how the best are chosen.
            options += f" --heads {best.k} --direction {best.direction}"
            options += f" --selection {best.selection}"
            if result.grid.ranking == "effect":
                options += " --ranking effect"
        yield f"For `ask` and `export`: {options}"
    yield display.about_metrics(evaluation) if evaluation else display.UNITS
    # A judge is a model that grades written answers. Say how well it agrees with human graders.
    if result.judge:
        yield describe_agreement(result.judge)


def _scorecard_lines(card: Scorecard) -> Iterator[str]:
    yield f"{card.setting}, on {card.n:,} test questions:"
    yield from _table(scorecard_text.table(card))
    yield f"\n{card.reading}"
    for warning in card.warnings:
        yield f"Warning: {warning}"
    yield scorecard_text.ABOUT_TABLE


def _table(rows: display.Shown) -> Iterator[str]:
    """Yield a header and the rows. The first column is left-aligned, the rest right-aligned."""
    header = list(rows[0])
    table = [header] + [list(row.values()) for row in rows]
    widths = [max(len(cell) for cell in column) for column in zip(*table, strict=True)]
    for cells in table:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        padded[0] = cells[0].ljust(widths[0])
        yield "  ".join(padded).rstrip()
