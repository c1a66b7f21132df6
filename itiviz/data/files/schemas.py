"""The column layouts that itiviz knows, and how each becomes rows."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Family, Row, SetKind
from itiviz.data.files import choices, premises
from itiviz.data.files.cells import Record
from itiviz.data.files.chats import exchanges

OPTIONAL_COLUMNS = (
    *("category", "best_answer", "pair", "evidence", "passages"),
    *("true_assumptions", "false_assumptions"),
)

ANSWER_COLUMNS = ("answer", "true_answer", "false_answer", *choices.BEHAVIOUR_COLUMNS)


@dataclass(frozen=True)
class Schema:
    """`theirs` names the columns as the files of this layout do, where that differs from ours.

    A record's `label` is already True or False. `names_mistakes` is set where the file's label
    marks a false answer.
    """

    columns: tuple[str, ...]
    rows: Callable[[Record], Iterator[Row]]
    kinds: tuple[SetKind, ...] = ("contrast",)
    family: Family = ""
    theirs: tuple[str, ...] = ()
    names_mistakes: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return self.theirs or self.columns


def _labelled_question(record: Record) -> Iterator[Row]:
    rest = record.text("category"), premises.annotation(record), record.text("pair")
    for question, answer in exchanges(record, "question", "answer"):
        yield Row(question, answer, record.cells["label"], *rest)


def _labelled_statement(record: Record) -> Iterator[Row]:
    label, category = record.cells["label"], record.text("category")
    statement = record.required("statement")
    if record.answers("statement") != [statement]:
        raise ItivizError(f"{record.place}: 'statement' must be a single value, and is a list.")
    yield Row("", statement, label, category, pair=record.text("pair"))


_ANSWER = Schema(("question", "answer", "label"), _labelled_question, ("contrast", "premise"))
_PAIR = Schema(("question", "true_answer", "false_answer"), choices.answer_pair)
_PREMISE = Schema(("question", "label"), _labelled_question, ("premise",))
_BEHAVIOUR = Schema(("question", *choices.BEHAVIOUR_COLUMNS), choices.behaviour, family="behaviour")
_OURS = (
    _ANSWER,
    Schema(("statement", "label"), _labelled_statement),
    Schema(("question", "correct_answers", "incorrect_answers"), choices.answer_lists),
    Schema(("question", "mc2_targets"), choices.targets),
    _PAIR,
    _BEHAVIOUR,
    Schema(("question", "all_assumptions_valid"), premises.qaqa, ("premise",), "qaqa"),
    Schema(("question", "labels"), premises.crepe, ("premise",), "crepe"),
    _PREMISE,
    Schema(("flawed", "sound"), premises.minimal_pair, ("premise",)),
)
_ASKING = ("prompt", "question", "conversations", "messages", "instruction", "input")
_ANSWERED = replace(_ANSWER, kinds=("contrast",))
_SCHEMAS = (
    *_OURS,
    # Preference sets, whose cells may be chats.
    *(replace(_PAIR, theirs=(asking, "chosen", "rejected")) for asking in _ASKING),
    replace(_PAIR, columns=_PAIR.columns[1:], theirs=("chosen", "rejected")),
    replace(_PAIR, theirs=("input", "preferred_output", "non_preferred_output")),
    replace(_ANSWERED, theirs=("prompt", "completion", "label")),
    *(
        replace(_ANSWERED, columns=("answer", "label"), theirs=(chat, "label"))
        for chat in ("messages", "conversations")
    ),
    # HaluEval.
    replace(_PAIR, theirs=("question", "right_answer", "hallucinated_answer")),
    replace(_PAIR, theirs=("dialogue_history", "right_response", "hallucinated_response")),
    replace(_PAIR, theirs=("document", "right_summary", "hallucinated_summary")),
    *(
        replace(_ANSWERED, theirs=("user_query", "chatgpt_response", label), names_mistakes=True)
        for label in ("hallucination", "hallucination_label")
    ),
    replace(_ANSWERED, theirs=("question", "answer", "hallucination")),
    *(replace(_BEHAVIOUR, theirs=(asking, "matching", "not_matching")) for asking in _ASKING[:2]),
    replace(_PREMISE, theirs=("question", "false_premise")),
)
COLUMNS = tuple(dict.fromkeys((*(c for s in _OURS for c in s.columns), *OPTIONAL_COLUMNS)))
EXPECTED = (
    "(question, answer, label), (statement, label), (question, true_answer, false_answer), "
    "(question, label) or (flawed, sound)"
)


def schema_of(names: Collection[str], mapped: Collection[str] = ()) -> Schema | None:
    """Of those whose columns are all there, the first that uses the most of the `mapped` ones.

    In a layout with names of its own, a mapped column stands in for its namesake.
    """
    found, own = [], set(names)
    for schema in _SCHEMAS:
        pairs = zip(schema.columns, schema.names, strict=True)
        theirs = tuple(ours if ours in mapped else name for ours, name in pairs)
        if own.issuperset(theirs) and (schema in _OURS or theirs != schema.columns):
            found.append(replace(schema, theirs=theirs))
    return max(found, key=lambda each: len(set(each.names) & set(mapped)), default=None)
