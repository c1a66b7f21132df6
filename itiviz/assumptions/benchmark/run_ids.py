"""What identifies a benchmark run: its id, and the names of its models as tables show them.

A run is one method of finding false assumptions, tried on one sample of labelled questions. Its id
is a hash of all that can change a verdict (true, false or unverified), so the same request finds
the same saved run again. A `Checker` is the method with its models and any trained parts: a
fine-tuned classifier of questions, or probes on a language model's attention heads.

Each model has a role. The "decomposer" lists a question's assumptions, the "validator" judges them,
and the "model" writes text. The "embedder" and the "reranker" rank the evidence.
"""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from itiviz.assumptions.checker_key import checker_key
from itiviz.assumptions.decomposing import notation
from itiviz.assumptions.decomposing.decomposer import TUNED
from itiviz.assumptions.methods import supervised
from itiviz.assumptions.methods.method import Method
from itiviz.assumptions.pipeline import Checker
from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.data.dataset import Row
from itiviz.evidence.sources import Sources
from itiviz.evidence.table import SOURCES
from itiviz.models.clients.calls import Caller, adapter_key
from itiviz.models.handles import ModelKind

# For the roles whose kind of model cannot be told from its configuration.
_MODEL_KINDS: dict[str, ModelKind] = {"embedder": "embedding", "reranker": "reranker"}


def run_id(rows: Sequence[Row], checker: Checker, evidence: list[str], sources: Sources) -> str:
    """Hash the questions, the checker and the evidence. `evidence` has the sources' names."""
    built_in_sources = sorted(SOURCES.keys() & evidence)
    source_keys = [source.key for source in sources.opened]
    method_inputs = _method_inputs(checker, evidence)
    cells = [astuple(row) for row in rows]  # Values alone, so that renaming a field changes no id.
    return kinds.BENCHMARKS.key(checker_key(), cells, method_inputs, built_in_sources, source_keys)


def model_labels(checker: Checker, evidence: list[str]) -> dict[str, str]:
    """Return a short name for each model that tells this run from others, by its role."""
    if checker.classifier:
        labels = {"classifier": _classifier_label(checker.method)}
    else:
        labels = _labels_by_role(checker.method, evidence)
    if checker.probes.premise:  # The probe that scores whole questions.
        labels["heads"] = checker.probes.premise.title
    return labels


def _method_inputs(checker: Checker, evidence: list[str]) -> list[object]:
    """List the method's weights, and those of its options that have a part in a verdict."""
    method = checker.method
    inputs: list[object]
    if checker.classifier:
        inputs = [Path(checker.classifier).name]  # Its name is a hash of how it was trained.
    else:
        caller = Caller(checker.handles)
        models = _models_by_role(method, evidence)
        weights = {role: _weights_key(role, name, caller) for role, name in models.items()}
        inputs = [weights, method.name, method.k, method.query, method.implicit]
        if method.has_step("decompose"):
            inputs.append(method.caution)  # The probability above which something is called false.
    probe = checker.probes.premise
    if probe:
        inputs += [probe.handle.key, probe.joint_probe.key, method.caution]
    return inputs


def _models_by_role(method: Method, evidence: list[str]) -> dict[str, str]:
    """Return the names of the models that have a part in the verdict."""
    if not method.has_step("validate"):
        return {}
    decomposes = method.has_step("decompose")
    # The decomposer also rewrites a question as a statement, to be judged ("restate") or searched.
    searches_by_statement = bool(evidence) and method.query == "statement"
    writes_evidence = any(SOURCES[name].is_written for name in evidence if name in SOURCES)

    models: dict[str, str | None] = {}
    if decomposes or method.has_step("restate") or searches_by_statement:
        models["decomposer"] = method.decomposer
    if writes_evidence or method.has_step("interpret"):
        models["model"] = method.model
    models["validator"] = method.validator
    if evidence:
        models["embedder"] = method.embedder
        models["reranker"] = settings.RERANKING_MODEL
    return {role: name for role, name in models.items() if name is not None}


def _weights_key(role: str, name: str, caller: Caller) -> str:
    if role == "decomposer" and name == TUNED:  # The built-in adapter, on its base model.
        return fingerprint(caller.handle(settings.CPU_MODEL).key, adapter_key(notation.ADAPTER))
    return caller.handle(name, _MODEL_KINDS.get(role)).key


def _labels_by_role(method: Method, evidence: list[str]) -> dict[str, str]:
    models = _models_by_role(method, evidence)
    usual = (settings.EMBEDDING_MODEL, settings.RERANKING_MODEL)
    notable = {role: name for role, name in models.items() if name not in usual}
    decomposer = models.get("decomposer")
    if decomposer:
        # Unless a model has that role already, the decomposer's language model is listed as
        # "model" too. The built-in decomposer, TUNED, is an adapter on CPU_MODEL.
        notable.setdefault("model", settings.CPU_MODEL if decomposer == TUNED else decomposer)
    return {role: settings.short_name(name) for role, name in notable.items()}


def _classifier_label(method: Method) -> str:
    encoder = method.encoder or supervised.SCHEDULES[method.preset].encoder
    training_sets = " + ".join(Path(name).name for name in method.train)
    label = f"{settings.short_name(encoder)} on {training_sets}"
    if method.preset == "paper":
        label += ", paper preset"
    return label
