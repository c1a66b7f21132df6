"""The Benchmark page's scores: a conclusion, a table in plain words, a plot, and folded details.

A *run* is one method of finding false assumptions, applied to a sample of labelled questions. A
question is *flawed* if it has a false assumption, and otherwise *sound*. `scores.scores` turns a
run into a dictionary of figures. Each run is tested against a *baseline*, which is another run or
always guessing the commoner label.
"""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from itiviz.assumptions.benchmark import plain, published, scores, tables, versions
from itiviz.assumptions.benchmark.runs import Run
from itiviz.core.stats import MIN_RELIABLE_UNITS
from itiviz.data.files.writing import to_csv
from itiviz.evidence.table import GOLD, SOURCES
from itiviz.figures import TOOLBAR, colours, markup
from itiviz.figures.methods import method_plot
from itiviz.ui.assumptions import cards
from itiviz.ui.shared import permissions, text, view

ScoresByTitle = dict[str, dict[str, Any]]

_REDACTED_NOTICE = "Some questions failed, lacked evidence or were left undecided."
_ABOUT_THE_TABLE = (
    "A false alarm flags a question that assumes nothing false. Brackets hold the range in which "
    "the true figure probably lies (95%). A run is named after its method, evidence and models."
)
_ABOUT_GOLD = "The passage that the set's authors say settles each question."
_ABOUT_THE_DETAILS = """
- A **flawed** question has a false assumption, and a **sound** one has none.
- **Precision** is the share of the questions called so that really are. **Recall** is the share of
  those that really are that were called so.
- **Macro-F1** averages precision and recall over both kinds, so that the rarer kind counts equally.
- **McNemar**'s test counts the questions that only this run gets right (wins), and those that only
  what it is compared with does (loses). A p below 0.05 means a difference beyond chance.
- **Tokens**, **calls** and **seconds** are the cost of one question's verdict. A cached call counts
  with the cost that it had when it was made.
"""


def show_scores(runs_by_title: dict[str, Run]) -> None:
    """Draw the conclusion and the main table, then the plot, and every other figure folded."""
    baseline_id = view.current().benchmark.baseline
    titles_by_id = {run.id: title for title, run in runs_by_title.items()}
    baseline_title = titles_by_id.get(baseline_id, "")
    scored = _score(runs_by_title, runs_by_title.get(baseline_title))
    runs = list(runs_by_title.values())  # They all have the same questions.

    headline, detail = plain.conclusion(scored)
    colour = colours.WARNING if runs[0].n < MIN_RELIABLE_UNITS else colours.TRUE
    st.html(cards.card(headline, colour, f"<p>{text.escape(detail)}</p>"))
    baseline_name = f"run {plain.run_number(baseline_title)}" if baseline_title else "guessing"
    rows = [{"Run": title, **plain.cells(scored[title], baseline_name)} for title in scored]
    st.html(markup.table(rows))
    text.caption(f"{_ABOUT_THE_TABLE} {_describe_names(runs)}")
    for notice in [*versions.notices(runs), *tables.notices(scored)]:
        text.notice(notice, "warning")

    _show_plot(scored, runs[0])
    with st.expander("All the figures, and the cost"):
        _show_details(scored)


def _score(runs_by_title: dict[str, Run], baseline: Run | None) -> ScoresByTitle:
    scored = {}
    for title, run in runs_by_title.items():
        run_scores = scores.scores(run, baseline)
        run_scores["title"] = title.partition(". ")[2]  # It has the versions of any documents.
        # A notice can name a model's server, which visitors to a public demo may not see.
        if run_scores["notices"] and not permissions.current().can_see_server_details:
            run_scores["notices"] = [_REDACTED_NOTICE]
        scored[title] = run_scores
    return scored


def _describe_names(runs: Iterable[Run]) -> str:
    """Say what each method and each named source of evidence in the runs' titles is."""
    methods = {}
    sources = {}
    for run in runs:
        methods[run.method["name"]] = run.spec.description
        for name in run.evidence:
            if name in SOURCES:
                sources[name] = _ABOUT_GOLD if name == GOLD else SOURCES[name].about
    sentences = [f"Method “{name}”: {about}" for name, about in methods.items()]
    sentences += [f"Evidence “{name}”: {about}" for name, about in sources.items()]
    return " ".join(sentences)


def _show_plot(scored: ScoresByTitle, any_run: Run) -> None:
    """Draw the plot, and a caption that explains its dotted lines and any published figures."""
    floors = {}  # The accuracies of trivial methods, such as always guessing one label.
    for run_scores in scored.values():
        floors.update(tables.floors(run_scores))
    # These are the figures that a paper reports on the same public data set, if it is one.
    paper_scores = published.published(any_run.family)
    st.plotly_chart(method_plot(scored, paper_scores, floors), config=TOOLBAR)

    sentences = []
    if paper_scores and paper_scores[0].metric == "macro_f1":
        sentences.append("Macro-F1 is a score in which both kinds of question count equally.")
    else:
        sentences.append(f"Always guessing the commoner label is {floors['majority']:.1%} right.")
        if "negation" in floors:
            sentences.append(
                "The “not” rule flags every question whose evidence has a word such as “not”, and "
                f"is {floors['negation']:.1%} right."
            )
    if paper_scores:
        sentences.append(
            "Hollow diamonds are published by Wang and Blanco, not measured here. They are for "
            f"{published.SETS[any_run.family]}, with the paper's own prompts and search."
        )
    text.caption(" ".join(sentences))


def _show_details(scored: ScoresByTitle) -> None:
    for cells in (tables.headline, tables.details):
        st.html(markup.table([{"Run": title, **cells(scored[title])} for title in scored]))
    st.caption(_ABOUT_THE_DETAILS)
    # Only some methods and data sets have these figures.
    for title, run_scores in scored.items():
        if remarks := tables.remarks(run_scores):
            st.html(f"{text.strong(title)}<br>{text.small(' '.join(remarks))}")
    csv_rows = [tables.flat(run_scores) for run_scores in scored.values()]
    st.download_button("Download the scores", to_csv(csv_rows), "benchmark.csv", "text/csv")
