"""The Compare page's pieces."""

from functools import lru_cache

import streamlit as st

from itiviz.figures import NO_TOOLBAR, markup
from itiviz.figures.heatmap import compared
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.relation import DEFAULT_K, Relation, StoredDirection, compare_studies
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.ui.shared import demo, shell, text, view, widgets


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
            help="Each study's K most accurate heads on validation.",
            **widgets.bound("top", min(state.top or DEFAULT_K, most)),
        )
        with right:
            widgets.choice("Direction", "along", {"mass-mean": "Mass-mean", "probe": "θ"})
    if not other:
        return None
    with st.spinner("Reading each study's rows with the other's probes…"):
        return _related(study, other, min(k, most), state.along)


@lru_cache(maxsize=16)
def _related(study: Study, other: str, k: int, along: StoredDirection) -> Relation:
    return compare_studies(study, saved.open_study(other), k=k, direction=along)


def heatmaps(relation: Relation) -> None:
    titles = {"A": relation.first.title, "B": relation.second.title, "A − B": "green where A leads"}
    if titles["A"] == titles["B"]:
        for name, study in zip("AB", (relation.first, relation.second), strict=True):
            titles[name] += f", {text.when(study.created)}"
    for column, (name, title), figure in zip(
        st.columns(3), titles.items(), compared(relation), strict=True
    ):
        column.container(height=48, border=False).html(f"{text.strong(name)} {text.small(title)}")
        column.plotly_chart(figure, key=name, config=NO_TOOLBAR)
    st.caption(
        "Each cell is one head's validation accuracy. Dots mark each study's top K, and on the "
        "right the heads that both have. Hover there for a head's angle."
    )


def figures(relation: Relation) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.subheader("The same heads?")
        text.notice(summaries.about_overlap(relation))
        st.subheader("The same direction?")
        text.notice(summaries.about_angles(relation))
    with right:
        st.subheader("Does one do the other's job?")
        st.html(markup.table(summaries.transfer_rows(relation)))
        st.caption(
            "The top K probes vote by their mean logit, and are not fitted again. True answers "
            "and sound questions count as one side. AUROC is the chance that a true row reads "
            "higher than a false one, so it ignores a threshold that does not carry over; 0.5 is "
            "chance. Brackets hold 95% intervals. Questions that the probes have seen are left "
            "out, and so is a line with none to spare."
        )
