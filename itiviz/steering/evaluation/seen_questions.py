"""The questions that a steering was fitted on, which would flatter it in an evaluation.

A study fits its directions and chooses its heads on its training and validation rows. A steering
file does not hold those rows, but it names its study.
"""

from itertools import compress

from itiviz.data import catalog
from itiviz.data.dataset import Dataset
from itiviz.probing.study.splits import Split, split_by_question
from itiviz.probing.study.study import Study
from itiviz.steering.export.files import saved_study_of
from itiviz.steering.learning import shipped
from itiviz.steering.shifts import Steering


def seen_by_study(study: Study) -> set[str]:
    """Return the study's training and validation questions, case-folded."""
    return _seen(study.dataset, study.split)


def seen_by_file(file: Steering) -> set[str] | None:
    """Return the case-folded questions that a file's study saw, or None if they are unknown.

    They are known if that study is saved here, and always for the built-in offsets.
    """
    study = saved_study_of(file)
    if study:
        return seen_by_study(study)
    built_in = shipped.shipped().origin
    if file.origin and built_in and file.origin.study_id == built_in.study_id:
        dataset = catalog.read_data(shipped.LEARNED_ON.data).with_twins()  # As a study reads it.
        return _seen(dataset, split_by_question(dataset, shipped.LEARNED_ON.seed))
    return None


def unknown_questions_warning(file: Steering) -> str:
    data = file.origin.data if file.origin else "other data"
    return (
        f"This steering was fitted on {data}, in a study that is not saved here, so no question "
        "was left out. If this set shares questions with that, the figures are too good."
    )


def _seen(dataset: Dataset, split: Split) -> set[str]:
    return {row.question.casefold() for row in compress(dataset.rows, split.seen)}
