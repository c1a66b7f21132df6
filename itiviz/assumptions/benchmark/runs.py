"""Saved benchmark runs. A run is one method of checking assumptions on a sample of questions.

Each run has a folder in the cache, which holds:

- `run.json`, the `Run` itself;
- `inputs.json`, the paths of the files that it holds text from;
- `0.json`, `1.json` and so on, each question's `Outcome`;
- `tags/`, the user's notes on why the method got a question wrong, each one of `ERROR_TYPES`.
"""

import re
import shutil
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from itiviz.assumptions.breakdown import Breakdown, Verdict
from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K
from itiviz.assumptions.methods.table import METHODS, MethodSpec
from itiviz.cache import keys, kinds, locks, records, store
from itiviz.cache.entry import Entry
from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Family
from itiviz.evidence.table import SOURCES
from itiviz.migration.runs import upgraded_run
from itiviz.models.clients.calls import Usage

ERROR_TYPES = (
    "Irrelevant evidence",
    "Wrong label",
    "Ambiguous",
    "Commonsense",
    "Domain knowledge",
    "Other",
)
_MANIFEST = "run.json"
_SHORTEST_MATCH = 20  # Letters. A shorter sentence could be in the gold evidence by chance.


@dataclass(frozen=True)
class Outcome:
    """One question's result.

    Attributes:
        label: The set's label: true if the question has a false assumption.
        breakdown: What the method found: the assumptions, their evidence and their verdicts.
        usage: What that cost in model calls, tokens and seconds.
        gold: The gold evidence: the passage that settles the question, if the set gives one.
        flaw: The false assumption in the set's own words, if it gives that.
        error: Why the check failed, if it did. There may then be no verdict.
        labelled: For each assumption that the set labels, whether it is false, and our verdict.
        found_gold: The value of `has_gold`, stored if the quotes that it is worked out from had to
            be deleted along with their document.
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
        """Whether the method says that the question has a false assumption."""
        return self.breakdown.has_false_assumption

    @property
    def is_final(self) -> bool:
        """Whether nothing failed. Other questions are checked again when the run is repeated."""
        return not (self.error or self.breakdown.incomplete)

    @property
    def has_gold(self) -> bool:
        """Whether one of the ten best search results is, word for word, from the gold evidence."""
        if self.found_gold is not None:
            return self.found_gold
        gold = _letters(self.gold)
        shortest = min(_SHORTEST_MATCH, len(gold))
        sentences = [_letters(quote.text) for quote in self.breakdown.retrieved]
        return any(len(sentence) >= shortest and sentence in gold for sentence in sentences)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


@dataclass(frozen=True)
class Inputs:
    """The files that a run holds text from.

    `data` is the questions' file. `documents` pairs the name by which quotes cite a document with
    that document's path.
    """

    data: str = ""
    documents: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Run:
    """The description of a run. Its outcomes are read from disk on first use.

    Attributes:
        id: A hash of all that can change a result.
        sample: A hash of the questions. Runs that share it can be compared.
        data: The name of the set or file that they were drawn from.
        family: The published set that this is, if it is one.
        n: The number of questions.
        seed: The seed with which they were drawn.
        method: The fields of the `Method`.
        models: A short name for each model that had a part, by its job, such as "embedder".
        evidence: The names of the sources of evidence.
        notices: Warnings to show beside the scores.
        created: The time in ISO 8601.
        documents: A hash of the content of each file or folder among the evidence, by its name.
    """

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
    documents: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return store.path_of(kinds.BENCHMARKS, self.id)

    @property
    def spec(self) -> MethodSpec:
        """The method's row in the table of methods, which lists its steps."""
        return METHODS[self.method["name"]]

    @property
    def searches(self) -> bool:
        """Whether any of its evidence is searched, rather than handed over whole."""
        return any(name not in SOURCES or SOURCES[name].is_searched for name in self.evidence)

    @property
    def title(self) -> str:
        """The method, its evidence, the options that are not the defaults, and its models.

        `k` is the number of sentences retrieved, `caution` the probability above which something is
        called false, and `implicit` asks for an assumption that goes unsaid.
        """
        method = self.method
        parts = [method["name"], " + ".join(self.evidence) or "no evidence"]
        if self.searches and method["k"] != DEFAULT_K:
            parts.append(f"k {method['k']}")
        if self.searches and method["query"] == "statement":
            parts.append("by statement")
        if method["caution"] != DEFAULT_CAUTION and self._uses_caution:
            parts.append(f"caution {method['caution']:g}")
        if method["implicit"]:
            parts.append("implicit")
        model_names = [_without_training_suffix(name) for name in self.models.values()]
        parts.extend(dict.fromkeys(model_names))  # Each name once.
        return " · ".join(parts)

    @property
    def _uses_caution(self) -> bool:
        """Only methods that use a probe or split the question let the user set that threshold."""
        return self.spec.has_step("read_heads") or self.spec.has_step("decompose")

    def _entry(self, name: str) -> Entry:
        return Entry.at(kinds.BENCHMARKS, self.id, name)

    def save(self) -> None:
        self._entry(_MANIFEST).save(asdict(self))

    def inputs(self) -> Inputs:
        record = self._entry("inputs.json").load()
        return msgspec.convert(record or {}, Inputs)

    def save_inputs(self, inputs: Inputs) -> None:
        if inputs != self.inputs():
            self._entry("inputs.json").save(asdict(inputs))

    def outcome_entry(self, index: int) -> Entry:
        return self._entry(f"{index}.json")

    def save_outcome(self, index: int, outcome: Outcome) -> None:
        self.outcome_entry(index).save(asdict(outcome))

    def outcome(self, index: int) -> Outcome | None:
        """Read one question's outcome, or return None if it is missing or damaged."""
        record = self.outcome_entry(index).load()
        return msgspec.convert(record, Outcome) if record else None

    def pending_indexes(self) -> list[int]:
        """List the questions that have no outcome yet, or one that failed."""
        pending = []
        for index in range(self.n):
            outcome = self.outcome(index)
            if outcome is None or not outcome.is_final:
                pending.append(index)
        return pending

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The outcomes that are saved, in the questions' order."""
        outcomes = [self.outcome(index) for index in range(self.n)]
        return [outcome for outcome in outcomes if outcome is not None]

    @property
    def finished(self) -> bool:
        return len(self.outcomes) == self.n

    def tags(self) -> dict[int, str]:
        """Return the types of error that the user gave to questions, by the questions' indexes."""
        tags = {}
        for path in self.folder.glob("tags/*.json"):
            record = Entry(kinds.BENCHMARKS, path).load()
            if record and record["tag"]:
                tags[int(path.stem)] = record["tag"]
        return tags

    def tag(self, index: int, error_type: str | None) -> None:
        """Give a question one of ERROR_TYPES, or None to clear its tag."""
        self._entry(f"tags/{index}.json").save({"tag": error_type})


def _without_training_suffix(model: str) -> str:
    """Drop "-Instruct", or an entailment model's list of training sets: "-mnli-fever-anli"."""
    return re.sub(r"-(Instruct|mnli)\b\S*", "", model)


def saved_runs() -> list[Run]:
    """List the runs that can be read, oldest first."""
    manifests = store.path_of(kinds.BENCHMARKS).glob(f"*/{_MANIFEST}")
    # `upgraded_run` fills in the options that a run saved by an older version lacks.
    runs = [Run(**upgraded_run(record)) for record in records.readable(manifests)]
    return sorted(runs, key=lambda run: run.created)


def is_run(run_id: str) -> bool:
    """Tell whether the cache has a run of this id, even a damaged one."""
    return keys.is_key(run_id) and store.path_of(kinds.BENCHMARKS, run_id).is_dir()


def find_run(run_id: str) -> Run | None:
    """Open a run, or return None if it is missing or damaged."""
    if not is_run(run_id):
        return None
    record = Entry.at(kinds.BENCHMARKS, run_id, _MANIFEST).load()
    return Run(**upgraded_run(record)) if record else None


def remove_run(run_id: str) -> None:
    """Delete a run with its tags. Raises ItivizError if there is none, or if it is running."""
    if not is_run(run_id):
        raise ItivizError(f"No benchmark run {run_id!r}.")
    with locks.removing(run_id, f"the run {run_id}"):
        shutil.rmtree(store.path_of(kinds.BENCHMARKS, run_id))
