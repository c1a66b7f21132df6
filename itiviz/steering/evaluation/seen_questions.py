"""Finding the questions that a steering was fitted on, so that an evaluation can leave them out.

A steering is the vectors that are added to some attention heads to make a model more truthful. It
comes from a *study*, which fits those vectors and chooses the heads on the training and validation
rows of one data set. Testing on those rows would flatter it.

A steering that was exported to a file holds no rows, but it records its study's id (in `origin`).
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

    They are known if that study is saved on this machine. They are always known for the trained
    steering that ships with itiviz, whose split is made again here from its data set and seed.
    """
    study = saved_study_of(file)
    if study:
        return seen_by_study(study)
    built_in = shipped.shipped(file.model.name).origin
    if file.origin and built_in and file.origin.study_id == built_in.study_id:
        # A study pairs up near-identical statements ("twins") before it splits, so this does too.
        dataset = catalog.read_data(shipped.LEARNED_ON.data).with_twins()
        return _seen(dataset, split_by_question(dataset, shipped.LEARNED_ON.seed))
    return None


def unknown_questions_warning(file: Steering) -> str:
    if not file.data_name:
        return (
            "What these shifts were fitted on is unknown, so no question was left out. If they saw "
            "these questions, the figures are too good."
        )
    return (
        f"This steering was fitted on {file.data_name}, in a study that is not saved here, so no "
        "question was left out. If this set shares questions with that, the figures are too good."
    )


def _seen(dataset: Dataset, split: Split) -> set[str]:
    # `split.seen` is a mask of the training and validation rows.
    return {row.question.casefold() for row in compress(dataset.rows, split.seen)}
