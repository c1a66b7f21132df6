"""What the visitor is looking at. It follows them across pages and is kept in the URL."""

import math
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from itiviz.assumptions.methods.method import DEFAULT_CAUTION, DEFAULT_K, Query
from itiviz.assumptions.methods.supervised import Preset
from itiviz.cache.keys import fingerprint
from itiviz.core import limits
from itiviz.core.errors import encodable
from itiviz.evidence.table import FOR_CHECKS
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding, PromptStyle
from itiviz.probing.analysis.projections import ProjectionName
from itiviz.probing.analysis.relation import StoredDirection
from itiviz.steering.defaults import BUILT_IN, SteeringRequest, direction_to_use
from itiviz.steering.directions.table import LEARNED, DirectionName, is_trained
from itiviz.steering.effects.maps import Measure
from itiviz.steering.evaluation.best import DEFAULT_BUDGET
from itiviz.steering.evaluation.comparisons import Subject
from itiviz.steering.evaluation.grid import Goal
from itiviz.steering.setting import Ranking
from itiviz.ui.shared import demo

if TYPE_CHECKING:
    DirectionChoice = str
else:
    DirectionChoice = Literal[DirectionName, "auto"]


@dataclass
class View:
    """The names are the URL's parameters. `model`, `data`, `limit` and `seed` say how to build
    `study` on a machine that lacks it, and `job`, `batch` and `running` are the build, the file
    check and the benchmark that this visitor waits for.

    A link that names no direction means `implied_direction`. `auto` is the learned direction
    where there is one, and otherwise mass-mean.
    """

    study: str = ""
    model: str = ""
    data: str = "starter"
    limit: Annotated[int | None, 1, limits.ROWS] = None
    seed: Annotated[int, 0, limits.SEED] = 0
    job: str = ""
    head: str = ""
    order: Literal["number", "accuracy"] = "number"
    show: Measure = "accuracy"
    own_question: str = ""
    own_text: str = ""
    projection: ProjectionName = "probe"
    scope: Literal["head", "steered"] = "head"
    colour: Literal["label", "category"] = "label"
    other: str = ""
    others: tuple[str, ...] = ()
    top: Annotated[int | None, 1, math.inf] = None
    top_by: Ranking = "accuracy"
    along: StoredDirection = "mass-mean"
    alpha: Annotated[float | None, -limits.ALPHA, limits.ALPHA] = None
    k: Annotated[int | None, 1, math.inf] = None
    direction: DirectionChoice = "auto"
    heads: Literal["top", "picked", "points", "all"] = "top"
    ranking: Ranking = "accuracy"
    picked: tuple[str, ...] = ()
    question: str = ""
    layout: Literal["", "pair", "demo"] = ""
    meter: bool = True
    prompt: Literal["auto", "chat", "qa"] = "auto"
    system: str = NEUTRAL_SYSTEM
    tokens: Annotated[int, 1, limits.NEW_TOKENS] = 50
    temperature: Annotated[float, 0, 2] = 0.0
    draw: Annotated[int, 0, limits.SEED] = 0
    file: str = ""
    file_alpha: Annotated[float | None, -limits.ALPHA, limits.ALPHA] = None
    section: Literal["sweep", "setting", "compare", "export"] = "sweep"
    result: str = ""
    folds: bool = False
    primer: bool = False
    on: str = ""
    questions: Annotated[int | None, 2, limits.ROWS] = None
    text: str = ""
    judge: str = ""
    asking: PromptStyle = "qa"
    telling: str = ""
    chat: bool = False
    control: bool = True
    alphas: str = ""
    ks: str = ""
    goal: Goal = "mc2"
    budget: Annotated[float, 0, limits.KL_BUDGET] = DEFAULT_BUDGET
    metric: str = "mc2"
    fold: Literal["1", "2"] = "1"
    vary: Subject = "directions"
    evidence: tuple[str, ...] | None = None  # None until the visitor chooses.
    mode: Literal["one", "file"] = "one"
    reply: str = ""
    edits: str = ""  # The visitor's own assumptions, one a line.
    held: bool = False  # The question was typed on Steer, and waits for “Check it”.
    batch: str = ""
    method: str = "atomic"
    writer: str = ""
    decomposer: str = ""
    validator: str = ""
    embedder: str = ""
    sentences: Annotated[int, 1, limits.SENTENCES] = DEFAULT_K
    query: Query = "question"
    implicit: bool = False
    train: tuple[str, ...] = ()
    preset: Preset = "default"
    caution: Annotated[float, limits.CAUTION[0], limits.CAUTION[1]] = DEFAULT_CAUTION
    premises: str = "falseqa"
    size: Annotated[int, 1, limits.ROWS] = 100
    sampling: Annotated[int, 0, limits.SEED] = 0
    methods: tuple[str, ...] = ("atomic",)
    sources: tuple[str, ...] = ("wikipedia",)
    running: str = ""
    sample: str = ""
    baseline: str = "majority"
    run: str = ""
    errors: Literal["alarms", "misses"] = "alarms"

    @property
    def decoding(self) -> Decoding:
        return Decoding(
            prompt=None if self.prompt == "auto" else self.prompt,
            system=self.system,
            max_tokens=self.tokens,
            temperature=self.temperature,
            seed=self.draw,
        )

    @property
    def implied_direction(self) -> DirectionChoice:
        """What a link to this view means if it names no direction."""
        direction = direction_to_use(self._request(None))
        return "auto" if direction == BUILT_IN else direction

    @property
    def means_built_in(self) -> bool:
        """Whether this view asks for the built-in offsets, and for no study."""
        named = LEARNED if self.direction == "auto" else self.direction
        return direction_to_use(self._request(named)) == BUILT_IN

    def _request(self, direction: str | None) -> SteeringRequest:
        names_data = (self.data, self.limit, self.seed) != (View.data, View.limit, View.seed)
        return SteeringRequest(
            direction=direction,
            model=self.model or None,
            names_study=bool(self.study) or names_data,
            names_strength=self.alpha is not None or self.k is not None,
            names_heads=(self.heads, self.ranking) != (View.heads, View.ranking),
        )

    def without_study(self) -> "View":
        """A fresh view that keeps the question, and what the visitor has said about checking it."""
        return View(
            question=self.question,
            evidence=self.evidence,
            reply=self.reply,
            edits=self.edits,
            held=self.held,
        )

    def turn_to(self, direction: DirectionChoice) -> None:
        """α and K mean something else for a trained direction, so they do not carry over."""
        if len({name != "auto" and is_trained(name) for name in (direction, self.direction)}) > 1:
            self.alpha, self.k, self.alphas, self.ks = None, None, "", ""
        self.direction = direction


def from_parameters(parameters: dict[str, str]) -> View:
    """A value that makes no sense leaves the default."""
    view, parameters = View(), demo.public(parameters)
    for field in fields(View):
        with suppress(KeyError, ValueError):
            setattr(view, field.name, _parsed(field.type, parameters[field.name]))
    if parameters.get("direction") != view.direction:
        view.direction = view.implied_direction
    return view


def _parsed(kind: Any, text: str) -> object:
    if get_origin(kind) is Annotated:  # A number, and its range.
        kind, low, high = get_args(kind)
        if (
            not low
            <= (number := float(text) if float in (kind, *get_args(kind)) else int(text))
            <= high
        ):
            raise ValueError(text)
        return number
    if kind is bool:
        return text.lower() == "true"
    if kind in (tuple[str, ...], tuple[str, ...] | None):
        return tuple(dict.fromkeys(filter(None, text.split(","))))
    if get_origin(kind) is Literal and text not in get_args(kind):
        raise ValueError(text)
    return text


def to_parameters(view: View) -> dict[str, str]:
    changed = {f.name: value for f in fields(View) if (value := getattr(view, f.name)) != f.default}
    changed["direction"] = view.direction
    if view.direction == view.implied_direction:
        del changed["direction"]
    for name in ("question", "system", "telling", "reply", "own_question", "own_text"):
        if len(getattr(view, name)) > limits.QUESTION_CHARACTERS:
            del changed[name]
    texts = {k: ",".join(v) if isinstance(v, tuple) else str(v) for k, v in changed.items()}
    return demo.public({name: encodable(value) for name, value in texts.items()})


def current() -> View:
    view: View = st.session_state.setdefault("view", View())
    return view


def read_url() -> None:
    """On arrival, and after Back or Forward.

    The browser's URL lags behind the view, so one that this tab has had before is otherwise stale.
    """
    parameters, run = st.query_params.to_dict(), get_script_run_ctx()
    if parameters and (not _is_known(parameters) or (run and run.is_history_navigation)):
        st.session_state["view"] = from_parameters(parameters)
    if demo.on():
        _confine(current())


def _is_known(parameters: dict[str, str]) -> bool:
    """From now on it is."""
    known: set[str] = st.session_state.setdefault("urls", set())
    was_known = (key := fingerprint(parameters)) in known
    known.add(key)
    return was_known


def _confine(view: View) -> None:
    """On every run, as a widget's value comes from the visitor just as the URL does."""
    for name, allowed in demo.CHOICES.items():
        if getattr(view, name) not in allowed:
            setattr(view, name, allowed[0])
    if view.evidence is not None:
        view.evidence = tuple(name for name in view.evidence if name in FOR_CHECKS)
    view.tokens = min(view.tokens, demo.longest_answer())


def write_url() -> None:
    _is_known(parameters := to_parameters(current()))
    if parameters != st.query_params.to_dict():
        st.query_params.from_dict(parameters)
