"""Fitting the probes on attention heads that a checking method needs.

A checking method decides whether a question assumes something false. Its probes are fitted on one
or more studies. A study holds one model's activations on one data set, and a recipe says how to
build a study that may not exist yet.

- The premise probe scores whole questions. It is fitted on premise sets, whose questions are
  labelled as having a false assumption or not.
- The truth probe scores single statements. It is fitted on a contrast set of true and false texts.

Studies and probes are cached, so each is made only once.

Methods with the "read_heads" step use the premise probe to decide. With `method.witnesses`, the
probes' scores are shown as a second opinion.
"""

from collections.abc import Sequence
from pathlib import Path

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.second_opinion.probes import HeadProbe, HeadProbes
from itiviz.core.progress import Progress, prefix_stages
from itiviz.data import catalog
from itiviz.data.dataset import Dataset, SetKind
from itiviz.models.handles import Handle, identify, is_served
from itiviz.probing.probes import joint
from itiviz.probing.study.saved import open_study
from itiviz.probing.study.study import Recipe, Study

TrainingSource = Study | Recipe


def fit_probes(method: Method, progress: Progress) -> HeadProbes:
    """Return the method's probes. This builds the studies and fits the probes not yet cached."""
    sources = _training_sources(method)
    probes = {kind: _fit_probe(sources[kind], progress) for kind in sources}
    return HeadProbes(premise=probes.get("premise"), truth=probes.get("contrast"))


def training_sets(method: Method) -> list[Dataset]:
    """Return the premise sets that the method's premise probe is fitted on."""
    return [_dataset(source) for source in _training_sources(method).get("premise", [])]


def rows_left_to_read(method: Method) -> int | None:
    """Count the rows that the model must still read before the method's probes can be fitted.

    The result is None if the probes are fitted already, and 0 if only the fitting is left.
    """
    from itiviz.probing.study.building import built_study

    rows = 0
    all_fitted = True
    for sources in _training_sources(method).values():
        studies = []
        for source in sources:
            study = source if isinstance(source, Study) else built_study(source)
            if study:
                studies.append(study)
            else:
                rows += len(_dataset(source).rows)
        if len(studies) < len(sources) or not joint.is_fitted(studies):
            all_fitted = False
    return None if all_fitted else rows


def _training_sources(method: Method) -> dict[SetKind, list[TrainingSource]]:
    """Return what each probe that the method needs is fitted on, by the kind of its data.

    The probes read the model of the method's study. Without a study they read the method's language
    model if that has attention heads to read, and otherwise the default model.
    """
    if not (method.has_step("read_heads") or method.witnesses):
        return {}
    study = open_study(method.study) if method.study else None
    model = study.model.name if study else _local_causal_model(method.model)

    def study_or_starter(starter_set: str, kind: SetKind) -> TrainingSource:
        """Use the user's study if it suits, and otherwise the built-in set `starter_set`.

        It suits if its data is of this kind, and was not read inside a chat template.
        """
        if study and study.kind == kind and not study.recipe.chat:
            return study
        return Recipe(model, starter_set, kind)

    sources: dict[SetKind, list[TrainingSource]] = {}
    if method.train:
        names = [catalog.training_name(data) for data in method.train]
        sources["premise"] = [Recipe(model, name, "premise") for name in names]
    else:
        sources["premise"] = [study_or_starter(catalog.STARTER_PREMISES, "premise")]
    if method.witnesses and method.has_step("decompose"):  # Only then are there statements.
        sources["contrast"] = [study_or_starter(catalog.STARTER, "contrast")]
    return sources


def _local_causal_model(model: str | None) -> str | None:
    """Return `model` if its heads can be read, and otherwise None, which means the default."""
    if model and not is_served(model) and identify(model).kind == "causal":
        return model
    return None


def _dataset(source: TrainingSource) -> Dataset:
    if isinstance(source, Study):
        return source.dataset
    assert source.kind != "quiz"  # These recipes name sets with labels.
    return catalog.read_data(source.data, kind=source.kind)


def _fit_probe(sources: Sequence[TrainingSource], progress: Progress) -> HeadProbe:
    """Fit one probe on all these sources together. A study that is named twice counts once."""
    from itiviz.probing.study.building import build_study

    studies_by_id = {}
    for source in sources:
        if isinstance(source, Study):
            study = source
        else:
            study = build_study(source, prefix_stages(progress, Path(source.data).name))
        studies_by_id[study.id] = study
    studies = list(studies_by_id.values())

    first = studies[0]
    other_sets = [Path(study.recipe.data).name for study in studies[1:]]
    return HeadProbe(
        handle=Handle("causal", first.model),
        joint_probe=joint.joint_probe(studies, progress),
        title=" + ".join([first.title, *other_sets]),
        # A row of a set of bare statements has no question.
        trained_on_statements=not first.dataset.rows[0].question,
    )
