"""The Heads page's tables: the best head beside its baselines, all heads, and one head's mistakes.

A study fits a probe (a true/false classifier) to each attention head on its training rows. The
validation rows rank the heads, and the test rows, which the page calls *fresh*, decide nothing.
"""

from functools import lru_cache

import streamlit as st

from itiviz.figures import markup
from itiviz.probing.analysis import summaries
from itiviz.probing.study.study import Head, Study
from itiviz.ui.shared import text

# Ways to get rows right that need no knowledge of truth, by their names in `Baselines`.
_BASELINES = {
    "majority": "Guessing: always the commoner label",
    "words": "Wording alone, without the model",
    "shuffled": "The luckiest head, when the labels are shuffled",
}


def show_baselines(study: Study) -> None:
    """Draw the best head's accuracy beside the baselines', and say how far it can be trusted."""

    def row(name: str, on_validation: float, on_test: float) -> dict[str, str]:
        return {"Accuracy": name, "Validation": f"{on_validation:.1%}", "Test": f"{on_test:.1%}"}

    best = study.best_head
    rows = [row(f"The best head, {best}", study.accuracy[best], study.test_accuracy[best])]
    for field, name in _BASELINES.items():
        rows.append(
            row(name, getattr(study.baselines, field), getattr(study.test_baselines, field))
        )
    st.html(markup.table(rows))
    validation = study.estimates["validation"]
    test = study.estimates["test"]
    text.caption(
        "For each head, a simple classifier (a probe) learns the labels from most of the data. "
        f"Another {validation.n} {study.terms.units}, the validation set, rank the heads. "
        f"The last {test.n}, the test set, are fresh: they had no part in either. The best head's "
        f"95% interval is {validation.low:.1%} to {validation.high:.1%} on validation, and "
        f"{test.low:.1%} to {test.high:.1%} on test."
    )
    text.notice(summaries.describe_best_head(study))


def show_ranking_and_mistakes(study: Study, head: Head) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        _show_ranking(study)
    with right:
        _show_worst_examples(study, head)


@lru_cache(maxsize=4)
def _rounded_ranking(study: Study) -> object:
    import pandas as pd  # Late, so that the charts do not wait for it.

    table = pd.DataFrame(summaries.ranked_heads(study))
    return table.assign(
        validation=summaries.rounded_percent(table["validation"].to_numpy()),
        test=summaries.rounded_percent(table["test"].to_numpy()),
        cosine=table["cosine"].round(2) + 0.0,  # Adding zero turns -0.0 into 0.0.
    )


def _show_ranking(study: Study) -> None:
    number = st.column_config.NumberColumn
    columns = {
        "validation": number(format="%.1f%%", help="Accuracy on the rows that rank the heads."),
        "loss": number(
            format="%.3f",
            help="The log loss on validation: lower is surer and more often right. It breaks ties.",
        ),
        "test": number(format="%.1f%%", help="Accuracy on fresh rows."),
        "cosine": number(
            format="%.2f",
            help="How well θ agrees with the average difference between "
            f"{study.poles.wanted} and {study.poles.unwanted} (mass-mean). 1 is the same "
            "direction, and 0 is unrelated.",
        ),
    }
    st.subheader("Heads by accuracy", anchor=False)
    st.dataframe(_rounded_ranking(study), hide_index=True, column_config=columns)


def _show_worst_examples(study: Study, head: Head) -> None:
    """Draw the held-out rows that the head's probe is most confidently wrong about."""
    terms = study.terms
    st.subheader(f"What {head} gets most wrong", anchor=False)
    examples = summaries.worst_examples(study, head)
    if not examples:
        st.caption(f"It gets all the validation and test {terms.rows} right.")
        return
    has_answers = study.kind == "contrast"
    order = ["label", "p_true", "question"]
    if has_answers:
        order.append("answer")
    columns = {
        "label": st.column_config.Column("really"),
        "p_true": st.column_config.NumberColumn(
            f"reads as {terms.true}", format="%.2f", help="The probability that this head gives."
        ),
        "question": st.column_config.Column(width=200 if has_answers else 400),
        "answer": st.column_config.Column(width=200),
    }
    st.dataframe(
        examples, column_order=order, row_height=70, hide_index=True, column_config=columns
    )
