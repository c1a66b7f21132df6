"""A run is one method with its evidence on one sample of a premise set, kept in the cache."""

import re
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from itiviz.assumptions.breakdown import Breakdown, Verdict
from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K
from itiviz.assumptions.methods.table import METHODS, MethodSpec
from itiviz.cache import locks, records, store
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Family
from itiviz.evidence.table import SOURCES
from itiviz.models.clients.calls import Usage

ERROR_TYPES = (
    "Irrelevant evidence",
    "Wrong label",
    "Ambiguous",
    "Commonsense",
    "Domain knowledge",
    "Other",
)
_MANIFEST, _INPUTS = "run.json", "inputs.json"
_SHORTEST_MATCH = 20


@dataclass(frozen=True)
class Outcome:
    """One question's result. One that failed has an `error`, and maybe no verdict.

    `labelled` pairs each assumption that the file labels (is it false) with our verdict.
    `found_gold` keeps `has_gold` as it was before the quotes of a removed document went.
    """

    label: bool
    breakdown: Breakdown
    usage: Usage
    gold: str = ""
    flaw: str = ""
    error: str = ""
    labelled: tuple[tuple[bool, Verdict], ...] = ()
    found_gold: bool | None = None

    @property
    def flagged(self) -> bool:
        return self.breakdown.has_false_assumption

    @property
    def is_final(self) -> bool:
        """The others are tried again when the run is."""
        return not (self.error or self.breakdown.incomplete)

    @property
    def has_gold(self) -> bool:
        """Whether one of the ten best sentences is, word for word, from the gold evidence."""
        if self.found_gold is not None:
            return self.found_gold
        gold = _letters(self.gold)
        long_enough = min(_SHORTEST_MATCH, len(gold))
        found = (_letters(quote.text) for quote in self.breakdown.retrieved)
        return any(len(text) >= long_enough and text in gold for text in found)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


@dataclass(frozen=True)
class Inputs:
    """The files that a run holds text from. `documents` is as in `Sources`."""

    data: str = ""
    documents: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Run:
    """Runs with one `sample` saw the same questions. `models` names those that had a part."""

    id: str
    sample: str
    data: str
    family: Family
    n: int
    seed: int
    method: dict[str, Any]
    models: dict[str, str]
    evidence: list[str]
    notices: list[str]
    created: str

    @property
    def folder(self) -> Path:
        return store.folder("benchmarks", self.id)

    @property
    def spec(self) -> MethodSpec:
        return METHODS[self.method["name"]]

    @property
    def searches(self) -> bool:
        return any(name not in SOURCES or SOURCES[name].is_searched for name in self.evidence)

    @property
    def title(self) -> str:
        method = self.method
        parts = [method["name"], " + ".join(self.evidence) or "no evidence"]
        if self.searches:
            parts += [f"k {method['k']}"] * (method["k"] != DEFAULT_K)
            parts += ["by statement"] * (method["query"] == "statement")
        if (caution := method.get("caution", DEFAULT_CAUTION)) != DEFAULT_CAUTION:
            parts += [f"caution {caution:g}"] * (
                self.spec.has_step("read_heads") or self.spec.has_step("decompose")
            )
        models = dict.fromkeys(map(_brief, self.models.values()))
        return " · ".join((*parts, *["implicit"] * method["implicit"], *models))

    def save(self) -> None:
        records.write(self.folder / _MANIFEST, asdict(self))

    def inputs(self) -> Inputs:
        return msgspec.convert(records.find(self.folder / _INPUTS) or {}, Inputs)

    def keep_inputs(self, inputs: Inputs) -> None:
        if inputs != self.inputs():
            records.write(self.folder / _INPUTS, asdict(inputs))

    def outcome_path(self, index: int) -> Path:
        return self.folder / f"{index}.json"

    def keep(self, index: int, outcome: Outcome) -> None:
        records.write(self.outcome_path(index), asdict(outcome))

    def outcome(self, index: int) -> Outcome | None:
        record = records.find(self.outcome_path(index))
        return msgspec.convert(record, Outcome) if record else None

    def unsettled(self) -> list[int]:
        """The places of the questions that have no final outcome."""
        return [i for i in range(self.n) if not ((kept := self.outcome(i)) and kept.is_final)]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Those that are there. The run is finished when all `n` are."""
        return list(filter(None, map(self.outcome, range(self.n))))

    @property
    def finished(self) -> bool:
        return len(self.outcomes) == self.n

    def tags(self) -> dict[int, str]:
        """The error types that a reader gave to questions, by their place in the run."""
        found = {path: records.find(path) for path in self.folder.glob("tags/*.json")}
        return {int(path.stem): r["tag"] for path, r in found.items() if r and r["tag"]}

    def tag(self, index: int, error_type: str | None) -> None:
        records.write(self.folder / "tags" / f"{index}.json", {"tag": error_type})


def _brief(model: str) -> str:
    """Without the list of its training sets, which some models' names end in."""
    return re.sub(r"-(Instruct|mnli)\b\S*", "", model)


def saved_runs() -> list[Run]:
    """Oldest first."""
    found = records.readable(store.folder("benchmarks").glob(f"*/{_MANIFEST}"))
    return sorted((Run(**record) for record in found), key=lambda run: run.created)


def is_run(run_id: str) -> bool:
    """Even a damaged one."""
    return (
        bool(re.fullmatch(r"[0-9a-f]{16}", run_id)) and store.folder("benchmarks", run_id).is_dir()
    )


def find_run(run_id: str) -> Run | None:
    record = is_run(run_id) and records.find(store.folder("benchmarks", run_id, _MANIFEST))
    return Run(**record) if record else None


def remove_run(run_id: str) -> None:
    if not is_run(run_id):
        raise ItivizError(f"No benchmark run {run_id!r}.")
    with locks.removing(run_id, f"the run {run_id}"):
        shutil.rmtree(store.folder("benchmarks", run_id))
