"""The table of column layouts that itiviz recognises in a labelled set.

A layout is a `Schema`: the columns that a file must have, and the function that turns each line of
the file (a `Record`) into labelled rows. itiviz's own layouts come first. The others are those of
public data sets, which mean the same under other column names. `schema_of` picks one for a file.

There are two kinds of set. In a "contrast" set, label 1 marks a true answer. In a "premise" set, it
marks a question that assumes something false.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from itiviz.core.errors import ItivizError
from itiviz.data.dataset import Family, Row, SetKind
from itiviz.data.files import choices, premises
from itiviz.data.files.cells import Record
from itiviz.data.files.chats import exchanges

OPTIONAL_COLUMNS = (
    "category",
    "best_answer",
    "pair",
    "evidence",
    "passages",
    "true_assumptions",
    "false_assumptions",
)
ANSWER_COLUMNS = ("answer", "true_answer", "false_answer", *choices.BEHAVIOUR_COLUMNS)


@dataclass(frozen=True)
class Schema:
    """A column layout.

    Attributes:
        columns: The columns that `rows` reads, by our names.
        rows: Turns a record into rows. The record's `label` is already True or False.
        kinds: What a file of this layout can be, the likelier kind first.
        family: A tag for the public set, or type of set, that this layout identifies, if any.
        file_names: What the file calls each of the `columns`, where that differs.
        names_mistakes: Whether the file's label marks a false answer, and not a true one.
    """

    columns: tuple[str, ...]
    rows: Callable[[Record], Iterator[Row]]
    kinds: tuple[SetKind, ...] = ("contrast",)
    family: Family = ""
    file_names: tuple[str, ...] = ()
    names_mistakes: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the file must have."""
        return self.file_names or self.columns

    def named(self, *file_names: str) -> "Schema":
        """The same layout for a file that has these names for the `columns`, in their order."""
        return replace(self, file_names=file_names)


def _labelled_question(record: Record) -> Iterator[Row]:
    category = record.text("category")
    annotation = premises.annotation(record)
    pair = record.text("pair")
    # A cell may list several answers, or hold a chat that has the question too.
    for question, answer in exchanges(record, "question", "answer"):
        yield Row(question, answer, record.cells["label"], category, annotation, pair)


def _labelled_statement(record: Record) -> Iterator[Row]:
    label, category = record.cells["label"], record.text("category")
    statement = record.required("statement")
    if record.answers("statement") != [statement]:  # `answers` splits a cell like "['a', 'b']".
        raise ItivizError(f"{record.place}: 'statement' must be a single value, and is a list.")
    yield Row("", statement, label, category, pair=record.text("pair"))


_ANSWER = Schema(("question", "answer", "label"), _labelled_question, ("contrast", "premise"))
_PAIR = Schema(("question", "true_answer", "false_answer"), choices.answer_pair)
_PREMISE = Schema(("question", "label"), _labelled_question, ("premise",))
# Of two answers, the one that shows some behaviour counts as true.
_BEHAVIOUR = Schema(("question", *choices.BEHAVIOUR_COLUMNS), choices.behaviour, family="behaviour")
_OWN_SCHEMAS = (
    _ANSWER,
    Schema(("statement", "label"), _labelled_statement),
    # TruthfulQA's CSV file, and its multiple-choice JSON file.
    Schema(("question", "correct_answers", "incorrect_answers"), choices.answer_lists),
    Schema(("question", "mc2_targets"), choices.targets),
    _PAIR,
    _BEHAVIOUR,
    # (QA)² and CREPE, which are public premise sets.
    Schema(("question", "all_assumptions_valid"), premises.qaqa, ("premise",), "qaqa"),
    Schema(("question", "labels"), premises.crepe, ("premise",), "crepe"),
    _PREMISE,
    Schema(("flawed", "sound"), premises.minimal_pair, ("premise",)),
)

_CONTRAST = replace(_ANSWER, kinds=("contrast",))
_HALLUCINATION = replace(_CONTRAST, names_mistakes=True)
# In these two, the answer cells are chats that hold the question too.
_CHAT = replace(_CONTRAST, columns=("answer", "label"))
_CHAT_PAIR = replace(_PAIR, columns=("true_answer", "false_answer"))
_OTHER_SCHEMAS = (
    # Preference sets, whose cells may be chats.
    _PAIR.named("prompt", "chosen", "rejected"),
    _PAIR.named("question", "chosen", "rejected"),
    _PAIR.named("conversations", "chosen", "rejected"),
    _PAIR.named("messages", "chosen", "rejected"),
    _PAIR.named("instruction", "chosen", "rejected"),
    _PAIR.named("input", "chosen", "rejected"),
    _CHAT_PAIR.named("chosen", "rejected"),
    _PAIR.named("input", "preferred_output", "non_preferred_output"),
    _CONTRAST.named("prompt", "completion", "label"),
    _CHAT.named("messages", "label"),
    _CHAT.named("conversations", "label"),
    # The files of HaluEval, a benchmark of hallucinated answers.
    _PAIR.named("question", "right_answer", "hallucinated_answer"),
    _PAIR.named("dialogue_history", "right_response", "hallucinated_response"),
    _PAIR.named("document", "right_summary", "hallucinated_summary"),
    _HALLUCINATION.named("user_query", "chatgpt_response", "hallucination"),
    _HALLUCINATION.named("user_query", "chatgpt_response", "hallucination_label"),
    _CONTRAST.named("question", "answer", "hallucination"),
    # Others.
    _BEHAVIOUR.named("prompt", "matching", "not_matching"),
    _BEHAVIOUR.named("question", "matching", "not_matching"),
    _PREMISE.named("question", "false_premise"),
)

_REQUIRED_COLUMNS = [column for schema in _OWN_SCHEMAS for column in schema.columns]
COLUMNS = tuple(dict.fromkeys([*_REQUIRED_COLUMNS, *OPTIONAL_COLUMNS]))
# The main layouts, as the error for a file with unknown columns lists them.
EXPECTED = (
    "(question, answer, label), (statement, label), (question, true_answer, false_answer), "
    "(question, label) or (flawed, sound)"
)


def schema_of(names: Collection[str], mapped: Collection[str] = ()) -> Schema | None:
    """The layout of a file with these column names, or None if there is none.

    `mapped` are the names that the user has given to columns, as "question" is by `--column
    question=Query`. That column then also serves in a layout that calls its questions "prompt". Of
    the layouts whose columns are all there, the first that uses the most mapped columns is taken.
    """
    available = set(names)
    matches = []
    for schema in _OWN_SCHEMAS + _OTHER_SCHEMAS:
        pairs = zip(schema.columns, schema.names, strict=True)
        needed = tuple(ours if ours in mapped else theirs for ours, theirs in pairs)
        if schema.file_names and needed == schema.columns:
            continue  # None of its own names is left, so nothing marks the file as of this layout.
        if available.issuperset(needed):
            matches.append(schema.named(*needed))
    return max(matches, key=lambda schema: len(set(schema.names) & set(mapped)), default=None)
