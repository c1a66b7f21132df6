"""Building a study: fitting a linear probe to every attention head of one model on one data set.

A probe is a classifier of true and false rows, which reads one head's output (its activation). This
is the probing step of Inference-Time Intervention (Li et al., 2023). The data is a "contrast" set
of true and false answers, or a "premise" set of questions, some of which assume something false.

1. Read the data, and split its questions into train, validation and test.
2. Run the model over every row, and save each head's activation at the last token.
3. Fit a probe to each head, and score it on the validation and test rows.
4. Score the baselines, which know nothing of truth, and save it all.

The study's id is a hash of its inputs, so a step whose result is in the cache is skipped.
"""

import os
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from itiviz.cache import kinds, locks
from itiviz.core import settings
from itiviz.core.arrays import Arrays, Booleans
from itiviz.core.errors import ItivizError
from itiviz.core.progress import Progress
from itiviz.data.catalog import NAMES, check_trainable, read_data
from itiviz.data.dataset import Dataset
from itiviz.migration.keys import special_token_flag, unless_default
from itiviz.migration.model_folders import revision_for_studies
from itiviz.models import mixed_precision
from itiviz.models.causal.texts import Chat, Text, exchange, premise_text
from itiviz.models.device import default_model, precision
from itiviz.models.identity import ModelRef, model_files, resolve
from itiviz.probing.probes import floors
from itiviz.probing.probes.estimates import head_estimates
from itiviz.probing.probes.fitting import Targets, fit_heads
from itiviz.probing.study import provisional
from itiviz.probing.study.activations import Activations
from itiviz.probing.study.extraction import extract
from itiviz.probing.study.saved import find_study, studies
from itiviz.probing.study.splits import Split, split_by_question
from itiviz.probing.study.study import (
    ARRAYS,
    MANIFEST,
    ROWS,
    Baselines,
    Manifest,
    Recipe,
    Study,
    rank_heads,
    rank_probes,
    study_file,
)


@dataclass(frozen=True)
class _Plan:
    """All that is known of a study before its model is loaded."""

    recipe: Recipe
    dataset: Dataset
    split: Split
    texts: list[Text]
    model: ModelRef
    precision: str
    activations: Activations
    study_id: str


class GivenRows(NamedTuple):
    """Rows that the caller has made, with the id that their study is to have."""

    dataset: Dataset
    study_id: str


def build_study(recipe: Recipe, progress: Progress, given: GivenRows | None = None) -> Study:
    """Build the study, or open it if it is saved. A stopped or damaged one is completed.

    The `recipe` holds the user's options: the model, the data, the seed and so on. Rows that are
    `given` take the place of those that the data would give.
    """

    def report_waiting() -> None:
        progress("Waiting for another build", 0, 0)

    plan = _make_plan(recipe, given)
    read_heads = partial(
        extract, plan.activations, plan.texts, plan.model, progress, precision=plan.precision
    )
    with locks.using(plan.study_id):  # The study cannot be removed meanwhile.
        study = _find_intact(plan.study_id)
        if study and plan.activations.are_intact():
            return study  # Needs no lock, so the cache may be read-only.
        if settings.rank() > 0:
            # Under torchrun, process 0 takes the lock below at once. The others first help it to
            # save the activations, which `extract` divides among its callers.
            read_heads()
        with locks.locked(plan.activations.key, report_waiting):
            on_saved = provisional.Reporter(plan.dataset, plan.activations).update
            has_extracted = read_heads(on_saved)
            study = _find_intact(plan.study_id)
            if study:
                return replace(study, cached=not has_extracted)
            return _fit_and_save(plan, progress)


def built_study(recipe: Recipe) -> Study | None:
    """Return the study if it is saved already, and otherwise None."""
    return find_study(_make_plan(recipe).study_id)


def _make_plan(recipe: Recipe, given: GivenRows | None = None) -> _Plan:
    """Read and split the data, pin the model's revision, and hash both into the study's id."""
    if given:
        dataset = given.dataset
    else:
        assert recipe.kind != "quiz"  # A quiz has no labelled rows, so they are always given.
        dataset = read_data(recipe.data, kind=recipe.kind, limit=recipe.limit, seed=recipe.seed)
    check_trainable(dataset)
    # `with_twins` links statements that differ in a word or two, to keep them in one split.
    dataset = dataset.questions_alone() if dataset.kind == "premise" else dataset.with_twins()
    split = split_by_question(dataset, recipe.seed)  # Refuses too little data before any download.
    texts = _texts(dataset, recipe.chat)
    model = resolve_model(recipe.model)

    # Two more inputs enter the hash only where they apply, so that studies from earlier releases
    # keep their ids: whether a text spells out a special token such as </s>, and the chat.
    plain_texts = _texts(dataset, chat=None)
    other_inputs = unless_default(special_token_flag(plain_texts), recipe.chat)
    rows = [row.cells for row in dataset.rows]
    # Results are written in the poles' words, so other words make another study.
    named_poles = [dataset.poles] if dataset.poles.are_named else []

    def plan_in(dtype: str) -> _Plan:
        activations_key = kinds.ACTIVATIONS.key(model, dtype, plain_texts, *other_inputs)
        study_id = kinds.STUDIES.key(activations_key, rows, recipe.seed, *named_poles)
        return _Plan(
            recipe=recipe,
            dataset=dataset,
            split=split,
            texts=texts,
            model=model,
            precision=dtype,
            activations=Activations(activations_key, len(texts)),
            study_id=given.study_id if given else study_id,
        )

    # The probes of a premise set or a quiz later read the model that writes the answers, so they
    # are fitted to that one.
    if dataset.kind != "contrast" or given or not mixed_precision.is_allowed():
        return plan_in(precision())
    # Work that is saved or begun keeps its precision, whichever CPU it now finds itself on.
    plans = {dtype: plan_in(dtype) for dtype in (precision(), mixed_precision.MIXED)}
    for plan in plans.values():
        if plan.activations.folder.is_dir() or find_study(plan.study_id):
            return plan
    return plans[mixed_precision.MIXED if mixed_precision.suits(model) else precision()]


def _texts(dataset: Dataset, chat: Chat | None) -> list[Text]:
    """Return what the model reads for each row: a question with its answer, or a question alone."""
    if dataset.kind == "contrast":
        return [exchange(row.question, row.answer, chat) for row in dataset.rows]
    if chat:
        raise ItivizError("A premise set has no answers, so it cannot be read in a chat.")
    return [premise_text(row.question) for row in dataset.rows]


def resolve_model(name: str | None) -> ModelRef:
    """Find the model's revision, which identifies its weights.

    Earlier releases computed a local folder's revision differently. While its files are unchanged,
    the folder keeps the revision that its saved studies have, so that they are still found.
    """
    model = resolve(default_model() if name is None else name)
    if not model.is_folder:
        return model
    saved = [
        (study.model.revision, study.created)
        for study in studies()
        if study.model.name == model.name
    ]
    revision = revision_for_studies(model.name, model_files(model.name), model.revision, saved)
    return replace(model, revision=revision)


def _find_intact(study_id: str) -> Study | None:
    """Return the saved study, if its manifest, its rows and its arrays are all undamaged."""
    study = find_study(study_id)
    if study and all(study_file(study_id, name).is_intact() for name in (ROWS, ARRAYS)):
        return study
    return None


def _fit_and_save(plan: _Plan, progress: Progress) -> Study:
    dataset = plan.dataset
    shuffled_labels = floors.shuffled_labels(dataset, plan.split, plan.recipe.seed)
    targets = Targets(dataset.truth, shuffled_labels, plan.split)
    arrays = fit_heads(plan.activations, targets, plan.recipe.seed, progress)
    manifest = _make_manifest(plan, arrays)

    rows = [row.cells for row in dataset.rows]
    manifest_record = asdict(manifest)
    manifest_record["estimates"] = manifest_record.pop("saved_estimates")  # Its name in the file.
    study_file(plan.study_id, ARRAYS).save({**arrays, "split": plan.split.part})
    study_file(plan.study_id, ROWS).save({"kind": dataset.kind, "rows": rows})
    study_file(plan.study_id, MANIFEST).save(manifest_record)  # Last: it marks the study complete.
    return Study(id=plan.study_id, cached=False, **vars(manifest))


def _make_manifest(plan: _Plan, arrays: Arrays) -> Manifest:
    """Describe the study, with its baselines and its best head's accuracy with intervals."""
    dataset = plan.dataset
    split = plan.split
    # A place that holds no head, as in a layer without attention, has weights of zero.
    is_blank = np.asarray(~arrays["weight"].any(axis=-1))
    best_head = rank_probes(arrays["validation"], arrays["validation_loss"], is_blank)[0]
    x = plan.activations.read(best_head.layer, best_head.head)[0]
    logits = x @ arrays["weight"][best_head] + arrays["intercept"][best_head]

    # The baselines: the commoner label, a classifier of the text's words, and the head that does
    # best when the labels are shuffled.
    majority_guess = floors.majority_guess(dataset, split)
    words_guess = floors.words_guess(dataset, split)
    luckiest_head = rank_heads(arrays["shuffled_validation"])[0]

    def baselines(rows: Booleans, shuffled_accuracy: float) -> Baselines:
        return Baselines(
            majority=float((majority_guess == dataset.truth)[rows].mean()),
            words=float((words_guess == dataset.truth)[rows].mean()),
            shuffled=float(shuffled_accuracy),
        )

    return Manifest(
        recipe=_portable_recipe(plan.recipe, plan.model),
        kind=dataset.kind,
        poles=dataset.poles,
        model=plan.model,
        precision=plan.precision,
        activations=plan.activations,
        questions=dataset.questions,
        created=datetime.now(UTC).isoformat(),
        baselines=baselines(split.validation, arrays["shuffled_validation"][luckiest_head]),
        test_baselines=baselines(split.test, arrays["shuffled_test"][luckiest_head]),
        saved_estimates=head_estimates(logits, [words_guess, majority_guess], dataset, split),
    )


def _portable_recipe(recipe: Recipe, model: ModelRef) -> Recipe:
    """Return the recipe in a form that means the same from any folder and on any device."""
    data = recipe.data
    if data not in NAMES:  # It is not the name of a known data set, so it is a path.
        data = os.path.abspath(os.path.expanduser(data))
    return replace(recipe, model=model.name, data=data)
