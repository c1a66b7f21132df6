"""The Compare page's pieces."""

from functools import lru_cache
from pathlib import Path

import streamlit as st

from itiviz.backend.exploring import compare_studies
from itiviz.core import limits
from itiviz.core.errors import encodable
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.heatmap import compared
from itiviz.figures.transfers import transfer_matrix
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.relation import DEFAULT_K, Relation, StoredDirection
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.setting import Ranking
from itiviz.ui.shared import demo, effects, shell, text, view, widgets


def chosen(study: Study) -> Relation | None:
    """The open study against another of its model; at first, one of the other kind."""
    state = view.current()
    others = {s.id: s for s in saved.studies() if s.model == study.model and s.id != study.id}
    if state.other and not others:
        text.notice("The study B that was chosen is not saved here.", "warning")
    if not others and demo.on():
        text.notice(
            f"This needs a second study of {study.model.short_name}, which this demo lacks."
        )
        return None
    if not others:
        data = "starter-premises" if study.kind == "contrast" else "starter"
        text.notice(
            f"This needs a second study of {study.model.short_name}. Build one on {data} to see "
            "whether the heads that tell true from false also notice a false premise."
        )
        shell.link(shell.HOME, "Build a study")
        return None
    first = min(others.values(), key=lambda each: each.kind == study.kind).id
    labels = shell.study_labels([study, *others.values()])
    del labels[study.id]
    most = study.accuracy.size
    with st.container(border=True):
        left, middle, right = st.columns([5, 4, 3], gap="medium")
        with left:
            other = widgets.saved("Compare the open study with", "other", labels, first, "study B")
        k = middle.slider(
            "Top K",
            1,
            max(most, 2),
            help="Each study's K most accurate heads on validation. Ties go to the lower loss.",
            **widgets.bound("top", min(state.top or DEFAULT_K, most)),
        )
        with right:
            widgets.choice("Direction", "along", {"mass-mean": "Mass-mean", "probe": "θ"})
        with left:
            more = _more({id: label for id, label in labels.items() if id != other})
        with middle:
            widgets.choice("Top K by", "top_by", {"accuracy": "Accuracy", "effect": "Effect"})
    if not other:
        return None
    studies = (study, *(others[id] for id in (other, *more)))
    if state.top_by == "effect" and (
        bare := next((s for s in studies if not cached_effects(s)), None)
    ):
        text.notice(f"{bare.title} has no effects yet.")
        effects.offer(bare, "compare")
        return None
    with st.spinner("Reading each study's rows with the others' probes…"):
        return _related(study, (other, *more), min(k, most), state.along, state.top_by)


def _more(labels: dict[str, str]) -> list[str]:
    state, titles = view.current(), widgets.distinct(labels)
    if any(id not in (*labels, state.other, state.study) for id in state.others):
        text.notice("A further study that was chosen is not saved here.", "warning")
    shown = [id for id in state.others if id in labels][: limits.COMPARED - 2]
    st.multiselect(
        "And with",
        placeholder="More studies, for the matrix",
        format_func=lambda id: titles.get(id, id),
        max_selections=limits.COMPARED - 2,
        **widgets.some_of("others", labels, shown),
    )
    return shown


@lru_cache(maxsize=16)
def _related(
    study: Study, others: tuple[str, ...], k: int, along: StoredDirection, ranking: Ranking
) -> Relation:
    second, *more = map(saved.open_study, others)
    return compare_studies(study, second, *more, k=k, direction=along, ranking=ranking)


def heatmaps(relation: Relation) -> None:
    titles = {"A": relation.first.title, "B": relation.second.title, "A − B": "green where A leads"}
    if titles["A"] == titles["B"]:
        for name, study in zip("AB", (relation.first, relation.second), strict=True):
            titles[name] += f", {text.when(study.created)}"
    for column, (name, title), figure in zip(
        st.columns(3), titles.items(), compared(relation), strict=True
    ):
        column.container(height=48, border=False).html(f"{text.strong(name)} {text.small(title)}")
        column.plotly_chart(figure, key=name, config=TOOLBAR)
    st.caption(
        "Each cell is one head's validation accuracy. Dots mark each study's top K, and on the "
        "right the heads that both have. Hover there for a head's angle."
    )


def figures(relation: Relation) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.subheader("The same heads?")
        text.notice(summaries.describe_overlap(relation))
        st.subheader("The same direction?")
        text.notice(summaries.describe_angles(relation))
    with right:
        st.subheader("Does it generalise?")
        is_inverted = any(each.is_inverted for each in relation.transfers)
        text.notice(summaries.describe_transfer(relation), "warning" if is_inverted else "info")
        titles = {study.id: encodable(Path(study.recipe.data).name) for study in relation.studies}
        st.plotly_chart(transfer_matrix(relation, titles), key="transfers", config=TOOLBAR)
        with st.expander("Accuracies and intervals"):
            st.html(markup.table(summaries.transfer_rows(relation)))
        st.caption(
            "The top K probes vote by their mean logit, and are not fitted again. True answers "
            "and sound questions count as one side. AUROC is the chance that a true row reads "
            "higher than a false one, so it ignores a threshold that does not carry over; 0.5 is "
            "chance. Questions that the probes have seen are left "
            "out, and so is a cell with none to spare."
        )
