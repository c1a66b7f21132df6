"""Attention heads as witnesses: premise heads read a question, and truth heads a statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from itiviz.assumptions.breakdown import Verdict
from itiviz.core.progress import Progress, within
from itiviz.data import catalog
from itiviz.data.dataset import Dataset, SetKind
from itiviz.models import clients
from itiviz.models.causal.texts import statement_text
from itiviz.models.clients.calls import Caller
from itiviz.models.handles import Handle, identify, is_served
from itiviz.models.pool import pool
from itiviz.probing.probes import joint
from itiviz.probing.probes.joint import JointProbe
from itiviz.probing.study.saved import open_study
from itiviz.probing.study.study import Recipe, Study

if TYPE_CHECKING:
    from itiviz.assumptions.methods.method import Method


@dataclass(frozen=True)
class HeadWitness:
    """A joint probe, with the model that it reads. `title` also names its training data."""

    handle: Handle
    probe: JointProbe
    title: str
    knows_statements: bool

    def on_statement(self, caller: Caller, statement: str) -> tuple[float, Verdict]:
        """P(false) and the leaning. Probes fitted on answers read statements as too false."""
        if self.knows_statements:
            p, low, high = self.p_false(caller, statement), 0.35, 0.65
        else:
            p, low, high = self.p_false(caller, statement_text(statement)), 0.5, 0.8
        return p, "false" if p > high else "true" if p < low else "unverified"

    def p_false(self, caller: Caller, text: str) -> float:
        def read(model: "clients.CausalWriter") -> tuple[float, int]:
            x, tokens = model.heads(text, self.probe.kernel.heads)
            return 1 - float(self.probe.p_true(x)[0]), tokens

        return caller.cached(self.handle, pool.writer, read, self.probe.key, text)


@dataclass(frozen=True)
class Witnesses:
    premise: HeadWitness | None = None
    truth: HeadWitness | None = None


def _sources(method: "Method") -> dict[SetKind, Sequence[Study | Recipe]]:
    """What each kind of heads is fitted on.

    They are the heads of the study's model, or else the writer's if that has any to read.
    """
    if not (method.procedure.reads_heads or method.witnesses):
        return {}
    study = open_study(method.study) if method.study else None
    model = study.model.name if study else _readable(method.model)

    def own_or(data: str, kind: SetKind) -> list[Study | Recipe]:
        fits = study and study.kind == kind and not study.recipe.chat
        return [study if study and fits else Recipe(model, data, kind)]

    named = [Recipe(model, catalog.training_name(data), "premise") for data in method.train]
    premise = named or own_or(catalog.STARTER_PREMISES, "premise")
    if not (method.witnesses and method.procedure.decomposes):
        return {"premise": premise}
    return {"premise": premise, "contrast": own_or(catalog.STARTER, "contrast")}


def _readable(model: str | None) -> str | None:
    return model if model and not is_served(model) and identify(model).kind == "causal" else None


def training_sets(method: "Method") -> list[Dataset]:
    return list(map(_dataset, _sources(method).get("premise", ())))


def _dataset(source: Study | Recipe) -> Dataset:
    if isinstance(source, Study):
        return source.dataset
    return catalog.read_data(source.data, kind=source.kind)


def unread_rows(method: "Method") -> int | None:
    """How many rows the model must read first. None if the probes are fitted, too."""
    from itiviz.probing.study.building import built_study

    rows, is_ready = 0, True
    for sources in _sources(method).values():
        found = [s if isinstance(s, Study) else built_study(s) for s in sources]
        rows += sum(len(_dataset(s).rows) for s, f in zip(sources, found, strict=True) if not f)
        is_ready &= all(found) and joint.is_fitted(list(filter(None, found)))
    return None if is_ready else rows


def witnesses(method: "Method", progress: Progress) -> Witnesses:
    """Builds the studies and fits the probes that the method needs and the cache lacks."""
    found = {kind: _witness(sources, progress) for kind, sources in _sources(method).items()}
    return Witnesses(found.get("premise"), found.get("contrast"))


def _witness(sources: Sequence[Study | Recipe], progress: Progress) -> HeadWitness:
    from itiviz.probing.study.building import build_study

    def study(source: Study | Recipe) -> Study:
        if isinstance(source, Study):
            return source
        return build_study(source, within(progress, Path(source.data).name))

    first, *others = studies = list({each.id: each for each in map(study, sources)}.values())
    title = " + ".join((first.title, *(Path(other.recipe.data).name for other in others)))
    probe, has_questions = joint.joint_probe(studies, progress), first.dataset.rows[0].question
    return HeadWitness(Handle("causal", first.model), probe, title, not has_questions)
