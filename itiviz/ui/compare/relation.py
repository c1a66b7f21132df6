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

import streamlit as st

from itiviz.backend import jobs
from itiviz.backend.exploring import compare_studies
from itiviz.core import limits
from itiviz.data import catalog
from itiviz.figures import TOOLBAR, markup
from itiviz.figures.heatmap import compared
from itiviz.figures.transfers import transfer_matrix
from itiviz.probing.analysis import plain_words, summaries
from itiviz.probing.analysis.relation import DEFAULT_K, Relation, StoredDirection
from itiviz.probing.study import saved
from itiviz.probing.study.study import Study
from itiviz.steering.effects.estimates import cached_effects
from itiviz.steering.setting import Ranking
from itiviz.ui.home import building
from itiviz.ui.shared import effects, open_study, permissions, progress, shell, text, view, widgets
from itiviz.ui.shared.widgets import bind

_DIRECTIONS = {"mass-mean": "Average difference (mass-mean)", "probe": "Best separating (θ)"}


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

    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            label = "Compare the open study (A) with another of the same model (B)"
            other_id = widgets.saved_item_box(label, bind(state, "other"), labels, noun="study B")
        labels.pop(state.other, None)  # B is not offered again as a further study.
        with st.popover("Options"):
            other_ids = (state.other, *_further_studies_box(labels))
            studies = [study, *[candidates[each] for each in other_ids if each in candidates]]
            k = _k_slider(study)
            # An effect is a change in the answers, and a premise study has none.
            can_have_effects = all(each.kind == "contrast" for each in studies)
            if can_have_effects:
                rankings = {"accuracy": "Accuracy", "effect": "Effect on the answer"}
                widgets.button_row("Best heads by", bind(state, "ranking"), rankings)
            widgets.button_row("Direction", bind(state, "direction"), _DIRECTIONS)
    if not other_id:
        return None

    ranking = state.ranking if can_have_effects else "accuracy"
    with st.container():
        if ranking != state.ranking:
            text.notice("A study without answers has no effects, so heads go by accuracy here.")
        if ranking == "effect" and not _require_effects(studies):
            return None
        with st.spinner("Trying each study's heads on the others' questions…"):
            return _cached_relation(study, other_ids, k, state.direction, ranking)


def _explain_missing_study(study: Study) -> None:
    """Say that a second study is needed. Only a visitor to a public demo cannot build one."""
    if view.current().compare.other:
        text.notice("The study B that was chosen is not saved here.", "warning")
    need = f"This needs a second study of {study.model.short_name}"
    if not permissions.current().can_run_jobs:
        text.notice(f"{need}, which this demo lacks.")
        return
    # Suggest the built-in data set of the other kind.
    data = catalog.STARTER_PREMISES if study.kind == "contrast" else catalog.STARTER
    text.notice(
        f"{need}. Build one on {open_study.DATA_IN_WORDS[data]}, to see whether the heads that "
        "tell true answers from false ones also notice a false assumption in a question."
    )
    form = building.BuildForm(study.recipe.model or "", data)
    progress.show_if_failed(open_study.BUILD_SLOT, form, building.STOPPED)
    is_busy = jobs.running(open_study.BUILD_SLOT) is not None  # The sidebar shows its progress.
    if progress.job_button("Build that study", primary=True, disabled=is_busy):
        building.start_build(form)
    shell.link(shell.HOME, "Or use your own data")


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
        "Best heads compared, K",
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
        placeholder="More studies, to see what carries over",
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


def show_findings(relation: Relation) -> None:
    """Answer the page's three questions in everyday words."""
    findings = {
        "The same heads?": plain_words.same_heads(relation),
        "The same direction?": plain_words.same_direction(relation),
        "Does one carry over to the other?": plain_words.carries_over(relation),
    }
    for column, (question, finding) in zip(
        st.columns(3, border=True), findings.items(), strict=True
    ):
        column.html(text.small(question) + text.lead(*finding))


def show_heatmaps(relation: Relation) -> None:
    """Draw every head's accuracy in A and in B, and the difference."""
    titles = {
        "A": open_study.title(relation.first),
        "B": open_study.title(relation.second),
        "A − B": "green where A is more accurate, and purple where B is",
    }
    if titles["A"] == titles["B"]:  # Tell them apart by when they were built.
        titles["A"] += f", {text.local_time(relation.first.created)}"
        titles["B"] += f", {text.local_time(relation.second.created)}"
    for column, name, figure in zip(st.columns(3), titles, compared(relation), strict=True):
        heading = f"{text.strong(name)} {text.small(titles[name])}"
        column.html(f'<div style="min-height:2.6rem;line-height:1.3">{heading}</div>')
        column.plotly_chart(figure, key=name, config=TOOLBAR)
    st.caption(
        "Each cell is an attention head, brighter the more often its output alone tells the labels "
        f"apart. Dots mark each study's best {relation.k}, and in A − B the heads that both have."
    )


def show_details(relation: Relation) -> None:
    """Draw the overlap and the angles with their statistics, and the matrix of transfers."""
    with st.expander("The figures behind these answers"):
        left, right = st.columns([2, 3], gap="large")
        with left:
            text.notice(summaries.describe_overlap(relation))
            text.notice(summaries.describe_angles(relation))
            st.caption(
                "p is how often luck alone would give as large an overlap. Mass-mean is the "
                "average difference between a head's output on "
                f"{relation.poles.wanted} and on {relation.poles.unwanted}. A probe is the simple "
                "classifier that is fitted to a head's output."
            )
        with right:
            _show_transfers(relation)


def _show_transfers(relation: Relation) -> None:
    # A transfer is inverted if its probes reliably score false rows above true ones.
    is_inverted = any(transfer.is_inverted for transfer in relation.transfers)
    text.notice(summaries.describe_transfer(relation), "warning" if is_inverted else "info")
    st.plotly_chart(transfer_matrix(relation), key="transfers", config=TOOLBAR)
    poles = relation.poles
    ranking = "a true row reads as truer than a false one"
    one_side = "True answers and sound questions"
    if poles.are_named:
        ranking = f"the probes rank {poles.a_wanted} row of a pair above {poles.an_unwanted} one"
        one_side = "Each study's wanted answers, true answers and sound questions"
    st.caption(
        f"AUROC is the chance that {ranking}: 0.5 is guessing, and "
        "1 is perfect. The best heads' probes vote by their mean logit, and are not fitted again. "
        f"{one_side} count as one side. Questions that the probes were "
        "trained or validated on are left out, and a cell is empty unless the rest have both "
        "labels. Majority is the accuracy of always giving the commoner label."
    )
    st.html(markup.table(summaries.transfer_rows(relation)))
