"""Checking a file of questions, a batch: one row's check, the batch's key, and the output table.

The result for each question is a `Breakdown`: what the question takes for granted, a verdict on
each such assumption ("true", "false" or "unverified"), and our answer. A `Checker` is a checking
method with its models and evidence. `backend/batches.py` runs the rows and saves each one, so that
a stopped batch resumes.
"""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply, Verdict
from itiviz.assumptions.checker_key import checker_key
from itiviz.assumptions.pipeline import Checker, final_breakdown, stream_breakdown
from itiviz.cache import kinds
from itiviz.core.errors import CallError
from itiviz.data.questions import QuestionRow
from itiviz.models.clients.calls import Caller
from itiviz.models.handles import is_served

_SEPARATOR = " || "  # It stands between the values of a cell that has several.


def check_row(row: QuestionRow, checker: Checker, *, unaided: bool) -> Breakdown:
    """Check one question. With `unaided`, the language model also answers it without evidence.

    If the row cannot be used (`row.problem` says why) or a model call fails, the result has only a
    notice, and no assumptions.
    """
    if row.problem:
        return Breakdown(row.question, notices=(row.problem,), stage="done")
    try:
        return final_breakdown(stream_breakdown(checker.case(row.question), unaided=unaided))
    except CallError as error:
        return Breakdown(row.question, notices=(str(error),), stage="done", incomplete=True)


def batch_key(rows: Sequence[QuestionRow], checker: Checker, *, unaided: bool) -> str:
    """Hash all that a batch's results depend on: its questions, method, models and evidence."""
    questions = [(row.question, row.problem) for row in rows]
    sources = checker.sources
    evidence = ([source.key for source in sources.opened], sources.generated, sources.notices)
    # Some methods use probes on attention heads, one for whole questions and one for statements.
    # Another uses `checker.classifier`, the folder of a fine-tuned model.
    probes = (checker.probes.premise, checker.probes.truth)
    probe_keys = [probe.joint_probe.key for probe in probes if probe]
    models = (_model_keys(checker), checker.classifier, probe_keys)
    return kinds.CHECKS.key(checker_key(), questions, checker.method, models, evidence, unaided)


def _model_keys(checker: Checker) -> list[str]:
    """Return hashes that identify the weights of the method's models.

    The language model always gets one. The models that list assumptions (the decomposer), judge
    them (the validator) and embed text get one only if their name does not fix their weights.
    """
    method = checker.method
    caller = Caller(checker.handles)
    model_keys = [caller.handle(str(method.model)).key]
    for name in (method.decomposer, method.validator):
        if name and _may_change(name):
            model_keys.append(caller.handle(name).key)
    if method.embedder and _may_change(method.embedder):
        model_keys.append(caller.handle(method.embedder, "embedding").key)
    return model_keys


def _may_change(model: str) -> bool:
    """Whether other weights can come to have this name: it is a folder, or a model on a server."""
    return is_served(model) or os.path.isdir(os.path.expanduser(model))


def tally(breakdowns: Sequence[Breakdown]) -> str:
    """Say in one sentence how many questions have each status."""
    counts = Counter(breakdown.status for breakdown in breakdowns)
    return (
        f"Of {len(breakdowns):,}: {counts['false_assumption']:,} with a false assumption, "
        f"{counts['sound']:,} sound and {counts['unchecked']:,} unchecked."
    )


def likeliest_flawed_first(breakdowns: Sequence[Breakdown]) -> list[int]:
    """Return the questions' indexes: the flagged ones first, and each part by its probability."""

    def rank(index: int) -> tuple[bool, float]:
        breakdown = breakdowns[index]
        return not breakdown.has_false_assumption, -(probability_flawed(breakdown) or 0)

    return sorted(range(len(breakdowns)), key=rank)


def probability_flawed(breakdown: Breakdown) -> float | None:
    """Return `p_flawed`, or without the verifier the highest probability of a false assumption."""
    if breakdown.p_flawed is not None:
        return breakdown.p_flawed
    judged = [assumption for assumption in breakdown.assumed if assumption.basis != "none"]
    return max(
        (each.p_false if each.p_refuted is None else each.p_refuted for each in judged),
        default=None,
    )


def table_row(breakdown: Breakdown, user_cells: Mapping[str, object] = {}) -> dict[str, object]:
    """Return one question's row of the output table: the user's own cells, and then ours.

    `heads_p_false` is a probe's probability that the question has a false assumption. The "unaided"
    answer is the language model's own, without evidence. The "reply" is another chatbot's answer,
    if the user gave one. The claims of both are checked like assumptions.
    """
    assumed = breakdown.assumed
    # An assumption's first quote is the one that decided its verdict.
    contradicting = [
        assumption.evidence[0]
        for assumption in assumed
        if assumption.verdict == "false" and assumption.evidence
    ]
    quotes = [*contradicting, *breakdown.cited]
    sources = [f"{quote.citation} {quote.url}".strip() for quote in quotes]
    our_cells = {
        "question": breakdown.question,
        "status": breakdown.status,
        "has_false_assumption": breakdown.has_false_assumption if breakdown.assumptions else None,
        "p_flawed": probability_flawed(breakdown),
        "answered": breakdown.answered,
        "decided_by": breakdown.decided_by,
        "heads_p_false": breakdown.reading.p_false if breakdown.reading else None,
        "answer": breakdown.answer,
        "false_assumptions": _texts_with_verdict(assumed, "false"),
        "true_assumptions": _texts_with_verdict(assumed, "true"),
        "unverified_assumptions": _texts_with_verdict(assumed, "unverified"),
        "contradicting_evidence": _SEPARATOR.join(quote.text for quote in contradicting),
        "sources": _SEPARATOR.join(dict.fromkeys(sources)),
        "unaided_answer": breakdown.unaided,
        "notices": _SEPARATOR.join(breakdown.notices),
        **_reply_cells("unaided", breakdown.unaided_check or CheckedReply("")),
    }
    if breakdown.reply:
        our_cells["reply"] = breakdown.reply.text
        our_cells.update(_reply_cells("reply", breakdown.reply))

    row = {}
    for title, cell in user_cells.items():
        row[_unused_title(title, user_cells, our_cells)] = cell
    return row | our_cells


def _unused_title(
    title: str, user_cells: Mapping[str, object], our_cells: Mapping[str, object]
) -> str:
    """A user's column keeps its title. If one of ours has that, it gets "your_" in front."""
    if title.lower() not in our_cells:
        return title
    new_title = f"your_{title}"
    while new_title in user_cells:
        new_title = f"your_{new_title}"
    return new_title


def _reply_cells(prefix: str, reply: CheckedReply) -> dict[str, str]:
    return {
        f"{prefix}_status": reply.status,
        f"{prefix}_false_claims": _texts_with_verdict(reply.claims, "false"),
        f"{prefix}_true_claims": _texts_with_verdict(reply.claims, "true"),
        f"{prefix}_unverified_claims": _texts_with_verdict(reply.claims, "unverified"),
    }


def _texts_with_verdict(statements: Sequence[Assumption], verdict: Verdict) -> str:
    texts = [statement.text for statement in statements if statement.verdict == verdict]
    return _SEPARATOR.join(texts)
