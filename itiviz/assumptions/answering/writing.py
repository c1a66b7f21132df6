"""Having the language model write an answer to a question that is being checked.

It can answer unaided, which shows what a chatbot would say. It can answer from the evidence, and
the answer is then kept only if the evidence supports each sentence. Or it can say what is wrong
with the question.

A `Case` is the question with its settings, models and evidence. A `Match` is a retrieved sentence.
The validator is the model that gives the probability that one text supports another.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from itiviz.assumptions import prompts, replies
from itiviz.assumptions.answering.quoting import AnswerPart
from itiviz.assumptions.case import Case
from itiviz.assumptions.deciding.verdicts import to_quote
from itiviz.assumptions.decomposing.overlap import new_names_and_numbers
from itiviz.data.structure.units import split_sentences
from itiviz.evidence.ranking import Match, evidence_text
from itiviz.models.clients.messages import Prompt, Reply
from itiviz.models.handles import is_served

_LOCAL_MAX_TOKENS = 48
_SERVED_MAX_TOKENS = 256  # For a model behind a server.
_LIST_MAX_TOKENS = 128  # For a second try, if the first sentence only introduces a list.
_MAX_NOTES = 3  # How many sentences of evidence the model reads.
_MIN_SUPPORT = 0.9
# A last colon, perhaps with the bare mark of a list's first item on a later line: "steps:\n1."
_ENDS_ON_LEAD_IN = re.compile(r":\**\s*(?:\n\W*\d{0,2}\W*)?\Z")


def stream_model_answer(case: Case, notes: Sequence[str] = ()) -> Iterator[str]:
    """Yield the model's answer so far. `notes` are sentences of evidence for it to read first."""
    max_tokens = _SERVED_MAX_TOKENS if is_served(case.config.model) else _LOCAL_MAX_TOKENS
    prompt = prompts.answer(case.question, notes, max_tokens)
    opening = ""
    for opening in _stream_text(case, prompt):
        yield opening

    # A local model stops after one sentence, and "Follow these steps:" is no answer.
    if _ENDS_ON_LEAD_IN.search(opening):
        longer = replace(prompt, max_tokens=max(max_tokens, _LIST_MAX_TOKENS), sentences=None)
        for text in _stream_text(case, longer):
            if len(text) > len(opening):  # It writes the opening again first.
                yield text


def stream_interpretation(case: Case) -> Iterator[str]:
    """Tell the model that the question has a false assumption, and yield its explanation so far."""
    evidence = evidence_text(case.retrieval.nearest(case.query, case.config.k))
    return _stream_text(case, prompts.interpretation(case.question, evidence))


def write_supported_answer(case: Case) -> list[AnswerPart]:
    """Have the model answer from the evidence, and cite a source after each sentence.

    If any sentence has no source that supports it, the result is empty.
    """
    # `relevant` adds the sentences of any documents that came with the question, so cut again.
    matches = case.retrieval.relevant(case.question, _MAX_NOTES)[:_MAX_NOTES]
    if not matches:
        return []
    notes = [evidence_text([match]) for match in matches]
    answer = list(stream_model_answer(case, notes))[-1]  # The last text is the finished one.

    parts = []
    for sentence in split_sentences(answer):
        source = _find_source(case, sentence, matches)
        if source is None:
            return []
        quote = to_quote(source)
        parts.append(AnswerPart(f"{sentence} [{quote.citation}]", (quote,), is_generated=True))
    return parts


def _find_source(case: Case, sentence: str, matches: Sequence[Match]) -> Match | None:
    """Return the first match that supports the sentence and has its names and numbers."""
    for match in matches:
        note = evidence_text([match])
        if new_names_and_numbers(sentence, f"{case.question} {note}"):
            continue
        if case.validator.stance(note, sentence).supports > _MIN_SUPPORT:
            return match
    return None


def _stream_text(case: Case, prompt: Prompt) -> Iterator[str]:
    """Yield the text as it grows, and at last without any sentence that was cut short."""
    for reply in case.caller.write(case.config.model, prompt):
        yield reply.text
    yield _finished_text(reply)


def _finished_text(reply: Reply) -> str:
    """Drop what the token limit cut short. A list keeps its lines, and never just its lead-in."""
    if not reply.cut:
        return reply.text
    whole_lines = reply.text.rpartition("\n")[0].rstrip()
    finished = whole_lines or replies.complete_text(reply)
    return f"{reply.text}…" if _ENDS_ON_LEAD_IN.search(finished) else finished
