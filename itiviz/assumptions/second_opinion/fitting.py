"""Attention heads as witnesses: premise heads read a question, and truth heads a statement."""

from collections.abc import Sequence
from pathlib import Path

from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.second_opinion.probes import HeadProbe, HeadProbes
from itiviz.core.progress import Progress, within
from itiviz.data import catalog
from itiviz.data.dataset import Dataset, SetKind
from itiviz.models.handles import Handle, identify, is_served
from itiviz.probing.probes import joint
from itiviz.probing.study.saved import open_study
from itiviz.probing.study.study import Recipe, Study


def _sources(method: Method) -> dict[SetKind, Sequence[Study | Recipe]]:
    """What each kind of heads is fitted on.

    They are the heads of the study's model, or else the writer's if that has any to read.
    """
    if not (method.has_step("read_heads") or method.witnesses):
        return {}
    study = open_study(method.study) if method.study else None
    model = study.model.name if study else _readable(method.model)

    def own_or(data: str, kind: SetKind) -> list[Study | Recipe]:
        fits = study and study.kind == kind and not study.recipe.chat
        return [study if study and fits else Recipe(model, data, kind)]

    named = [Recipe(model, catalog.training_name(data), "premise") for data in method.train]
    premise = named or own_or(catalog.STARTER_PREMISES, "premise")
    if not (method.witnesses and method.has_step("decompose")):
        return {"premise": premise}
    return {"premise": premise, "contrast": own_or(catalog.STARTER, "contrast")}


def _readable(model: str | None) -> str | None:
    return model if model and not is_served(model) and identify(model).kind == "causal" else None


def training_sets(method: Method) -> list[Dataset]:
    return list(map(_dataset, _sources(method).get("premise", ())))


def _dataset(source: Study | Recipe) -> Dataset:
    if isinstance(source, Study):
        return source.dataset
    return catalog.read_data(source.data, kind=source.kind)


def rows_left_to_read(method: Method) -> int | None:
    """How many rows the model must read first. None if the probes are fitted, too."""
    from itiviz.probing.study.building import built_study

    rows, is_ready = 0, True
    for sources in _sources(method).values():
        found = [s if isinstance(s, Study) else built_study(s) for s in sources]
        rows += sum(len(_dataset(s).rows) for s, f in zip(sources, found, strict=True) if not f)
        is_ready &= all(found) and joint.is_fitted(list(filter(None, found)))
    return None if is_ready else rows


def fit_probes(method: Method, progress: Progress) -> HeadProbes:
    """Builds the studies and fits the probes that the method needs and the cache lacks."""
    found = {kind: _witness(sources, progress) for kind, sources in _sources(method).items()}
    return HeadProbes(found.get("premise"), found.get("contrast"))


def _witness(sources: Sequence[Study | Recipe], progress: Progress) -> HeadProbe:
    from itiviz.probing.study.building import build_study

    def study(source: Study | Recipe) -> Study:
        if isinstance(source, Study):
            return source
        return build_study(source, within(progress, Path(source.data).name))

    first, *others = studies = list({each.id: each for each in map(study, sources)}.values())
    title = " + ".join((first.title, *(Path(other.recipe.data).name for other in others)))
    probe, has_questions = joint.joint_probe(studies, progress), first.dataset.rows[0].question
    return HeadProbe(Handle("causal", first.model), probe, title, not has_questions)
