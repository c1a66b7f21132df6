"""A visitor's choices on the Assumptions and Benchmark pages. Each field is a URL parameter."""

from dataclasses import dataclass
from typing import Annotated, Literal

from itiviz.assumptions.breakdown import Status
from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.core import limits
from itiviz.ui.shared.views.annotations import SEED_RANGE, Range, Url

MAJORITY_BASELINE = "majority"  # A benchmark's baseline that always guesses the commoner label.


@dataclass
class AssumptionsView:
    """The Assumptions page."""

    mode: Literal["one", "file"] = "one"  # Check one question, or a file of them.
    batch: str = ""  # The id of the running or saved check of a file.
    listed: Literal["all", Status] = "all"  # Which of that file's questions are listed.
    method: str = "atomic"  # The way of checking. This one checks each assumption on its own.


@dataclass
class CheckerView:
    """A checking method's settings, on Assumptions and Benchmark. An empty model is the default."""

    writer: str = ""  # The model that writes answers.
    decomposer: str = ""  # The model that lists a question's assumptions.
    validator: str = ""  # The model that gives verdicts.
    embedder: str = ""  # The model that ranks evidence.
    sentences: Annotated[int, Range(1, limits.SENTENCES)] = DEFAULT_K  # How many to retrieve.
    query: Query = "question"  # What the evidence is searched with.
    implicit: bool = False  # Always look for an unspoken belief.
    train: tuple[str, ...] = ()  # The labelled sets that a classifier or the probes are fitted on.
    preset: Preset = "default"  # The classifier's encoder and training schedule.
    caution: Annotated[float, Range(*limits.CAUTION)] = DEFAULT_CAUTION  # Threshold on P(false).


@dataclass
class BenchmarkView:
    """The Benchmark page: the form for new runs, then the saved runs that are shown.

    A run is one checking method's results on one sample of labelled questions.
    """

    premises: str = "falseqa"  # The name or path of the labelled questions.
    size: Annotated[int, Range(1, limits.ROWS)] = 100  # How many of them are sampled.
    seed: Annotated[int, SEED_RANGE, Url("sampling")] = 0  # Draws that sample.
    methods: tuple[str, ...] = ("atomic",)
    sources: tuple[str, ...] = ("wikipedia",)  # The evidence, by name or path.
    job: Annotated[str, Url("running")] = ""  # The id of the job that this tab waits for.
    sample: str = ""  # The id of the sample of questions whose runs are shown.
    baseline: str = MAJORITY_BASELINE  # The id of the run that the others are tested against.
    run: str = ""  # The id of the run whose errors are listed.
    # False positives, or false negatives. "auto" is whichever the run has more of.
    errors: Literal["auto", "alarms", "misses"] = "auto"

    def show_sample(self, sample: str) -> None:
        """Show another sample's runs. The chosen run and baseline belonged to the old one."""
        self.sample = sample
        self.run = ""
        self.errors = "auto"
        self.baseline = MAJORITY_BASELINE
