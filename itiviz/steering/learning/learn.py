"""Gives a study its learned offsets: the vectors that steer its model toward true or false answers.

A study is one model with one labelled data set, and it stores what is fitted on them. The offsets
are added to the outputs of the model's attention heads.

This is the way in to `training.py`. It does not import torch unless training is really needed.
"""

from itiviz.core.progress import Progress, silent
from itiviz.probing.study.study import Study
from itiviz.steering.learning.offsets import has_offsets, save_offsets


def learn(study: Study, progress: Progress = silent, served: bool = False) -> None:
    """Store offsets with the study, unless it has them. Stopped training resumes.

    The offsets that come with the package are copied if they were learned on this same model and
    data. Otherwise offsets are trained.

    Ordinary offsets are added only on the answer's tokens. `served` asks for a second set, for an
    exported model, which adds them on the prompt's tokens too. That set is tuned from the ordinary
    one, which is therefore learned first.
    """
    from itiviz.steering.learning.shipped import shipped_offsets

    if has_offsets(study, served):
        return
    with study.in_use():  # The study cannot be removed meanwhile.
        if served:
            learn(study, progress)
        elif built_in := shipped_offsets(study):
            save_offsets(study, built_in)
            return

        from itiviz.steering.learning.training import learn_offsets

        learn_offsets(study, progress, served)
