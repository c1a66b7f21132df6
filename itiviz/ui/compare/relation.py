"""The Compare page: do two studies of one model find the same attention heads?

A *study* fits a probe (a linear classifier) to each attention head of one model, on one data set.
Its kind is "contrast" if the data are true and false answers, and "premise" if they are questions
with and without a false assumption. The open study is A, and the visitor picks B and perhaps more.
A `Relation` holds the comparison: how many of their top K heads they share, the angles between
their directions, and each *transfer*, which is how well one study's probes classify another's data.

Heads are ranked by their probe's accuracy or by their *effect*: how far pushing that head alone
moves the model toward true answers. A head's direction is either its probe's weight vector, θ, or
the *mass-mean*: the mean activation of the true rows minus that of the false rows.

`view.current()` holds the visitor's choices, and `bind` ties a widget to one of their fields. With
`shown=`, the widget displays that value in place of the field's.
"""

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
from itiviz.ui.shared import effects, open_study, permissions, shell, text, view, widgets
from itiviz.ui.shared.widgets import bind


def controls(study: Study) -> Relation | None:
    """Draw the page's controls and return the comparison, or None while something is missing."""
    state = view.current().compare
    candidates = {
        other.id: other
        for other in saved.studies()
        if other.model == study.model and other.id != study.id
    }
    if not candidates:
        _explain_missing_study(study)
        return None
    if not state.other:
        state.other = _default_other(study, list(candidates.values())).id
    labels = open_study.labels([study, *candidates.values()])
    del labels[study.id]

    with st.container(border=True):
        left, middle, right = st.columns([5, 4, 3], gap="medium")
        with left:
            label = "Compare the open study with"
            other_id = widgets.saved_item_box(label, bind(state, "other"), labels, noun="study B")
            labels.pop(state.other, None)  # B is not offered again as a further study.
            further_ids = _further_studies_box(labels)
        with middle:
            k = _k_slider(study)
            rankings = {"accuracy": "Accuracy", "effect": "Effect"}
            widgets.button_row("Top K by", bind(state, "ranking"), rankings)
        with right:
            directions = {"mass-mean": "Mass-mean", "probe": "θ"}
            widgets.button_row("Direction", bind(state, "direction"), directions)
    if not other_id:
        return None

    other_ids = (other_id, *further_ids)
    others = [candidates[study_id] for study_id in other_ids]
    if state.ranking == "effect" and not _require_effects([study, *others]):
        return None
    with st.spinner("Reading each study's rows with the others' probes…"):
        return _cached_relation(study, other_ids, k, state.direction, state.ranking)


def _explain_missing_study(study: Study) -> None:
    """Say that a second study is needed. Only a visitor to a public demo cannot build one."""
    if view.current().compare.other:
        text.notice("The study B that was chosen is not saved here.", "warning")
    need = f"This needs a second study of {study.model.short_name}"
    if not permissions.current().can_run_jobs:
        text.notice(f"{need}, which this demo lacks.")
        return
    # Suggest the built-in data set of the other kind.
    data = "starter-premises" if study.kind == "contrast" else "starter"
    text.notice(
        f"{need}. Build one on {data} to see whether the heads that tell true from false also "
        "notice a false premise."
    )
    shell.link(shell.HOME, "Build a study")


def _default_other(study: Study, candidates: list[Study]) -> Study:
    """Prefer a study of the other kind, so that one is about answers and one about questions."""
    for candidate in candidates:
        if candidate.kind != study.kind:
            return candidate
    return candidates[0]


def _k_slider(study: Study) -> int:
    state = view.current().compare
    n_heads = study.accuracy.size
    k: int = st.slider(
        "Top K",
        1,
        max(n_heads, 2),  # A slider's ends must differ.
        help="Each study's K most accurate heads on validation. Ties go to the lower loss.",
        **bind(state, "k", shown=min(state.k or DEFAULT_K, n_heads)).for_input(),
    )
    return min(k, n_heads)


def _further_studies_box(labels: dict[str, str]) -> list[str]:
    """Draw the box of studies beyond A and B, and return the chosen ids."""
    state = view.current().compare
    saved_ids = {*labels, state.other, view.current().study.id}
    if not saved_ids.issuperset(state.others):
        text.notice("A further study that was chosen is not saved here.", "warning")
    max_further = limits.COMPARED - 2  # A and B count toward the limit on studies compared.
    chosen_ids = [study_id for study_id in state.others if study_id in labels][:max_further]
    labels = widgets.unique_labels(labels)
    st.multiselect(
        "And with",
        placeholder="More studies, for the matrix",
        format_func=lambda study_id: labels.get(study_id, study_id),
        max_selections=max_further,
        **bind(state, "others", shown=chosen_ids).for_multiselect(labels),
    )
    return chosen_ids


def _require_effects(studies: list[Study]) -> bool:
    """Return whether every study has its effects. Offer to measure the first that does not."""
    for study in studies:
        if not cached_effects(study):
            text.notice(f"{study.title} has no effects yet.")
            effects.offer_measurement(study, key="compare")
            return False
    return True


@lru_cache(maxsize=16)
def _cached_relation(
    study: Study, other_ids: tuple[str, ...], k: int, direction: StoredDirection, ranking: Ranking
) -> Relation:
    """Compare the studies once for each choice of the controls, and not at every rerun."""
    others = [saved.open_study(study_id) for study_id in other_ids]
    return compare_studies(study, *others, k=k, direction=direction, ranking=ranking)


def show_heatmaps(relation: Relation) -> None:
    """Draw every head's accuracy in A and in B, and the difference."""
    titles = {"A": relation.first.title, "B": relation.second.title, "A − B": "green where A leads"}
    if titles["A"] == titles["B"]:  # Tell them apart by when they were built.
        titles["A"] += f", {text.local_time(relation.first.created)}"
        titles["B"] += f", {text.local_time(relation.second.created)}"
    for column, name, figure in zip(st.columns(3), titles, compared(relation), strict=True):
        heading = f"{text.strong(name)} {text.small(titles[name])}"
        column.container(height=48, border=False).html(heading)
        column.plotly_chart(figure, key=name, config=TOOLBAR)
    st.caption(
        "Each cell is one head's validation accuracy. Dots mark each study's top K, and on the "
        "right the heads that both have. Hover there for a head's angle."
    )


def show_findings(relation: Relation) -> None:
    """Draw the overlap and the angles in words, and the matrix of transfer between the studies."""
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.subheader("The same heads?")
        text.notice(summaries.describe_overlap(relation))
        st.subheader("The same direction?")
        text.notice(summaries.describe_angles(relation))
    with right:
        st.subheader("Does it generalise?")
        # A transfer is inverted if its probes reliably score false rows above true ones.
        is_inverted = any(transfer.is_inverted for transfer in relation.transfers)
        text.notice(summaries.describe_transfer(relation), "warning" if is_inverted else "info")
        # `encodable` replaces any character of a file's name that UTF-8 cannot encode.
        titles = {study.id: encodable(Path(study.recipe.data).name) for study in relation.studies}
        st.plotly_chart(transfer_matrix(relation, titles), key="transfers", config=TOOLBAR)
        with st.expander("Accuracies and intervals"):
            st.html(markup.table(summaries.transfer_rows(relation)))
        st.caption(
            "The top K probes vote by their mean logit, and are not fitted again. True answers "
            "and sound questions count as one side. AUROC is the chance that a true row reads "
            "higher than a false one, so it ignores a threshold that does not carry over; 0.5 is "
            "chance. Questions that the probes were trained or validated on are left out. A cell "
            "is empty unless the remaining questions have both labels."
        )
