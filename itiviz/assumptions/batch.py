"""Checking one of a list of questions, and the table of what came out."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from itiviz.assumptions.breakdown import Assumption, Breakdown, CheckedReply
from itiviz.assumptions.checker_key import checker_key
from itiviz.assumptions.pipeline import Checker, final_breakdown, stream_breakdown
from itiviz.cache import kinds
from itiviz.core.errors import CallError
from itiviz.data.questions import QuestionRow
from itiviz.models.clients.calls import Caller
from itiviz.models.handles import is_served


def check_row(row: QuestionRow, checker: Checker) -> Breakdown:
    """A bad question, or one whose check fails, gets a notice and no assumptions."""
    if row.problem:
        return Breakdown(row.question, notices=(row.problem,), stage="done")
    try:
        return final_breakdown(stream_breakdown(checker.case(row.question)))
    except CallError as error:
        return Breakdown(row.question, notices=(str(error),), stage="done", incomplete=True)


def batch_key(rows: Sequence[QuestionRow], checker: Checker) -> str:
    """Differs between batches whose questions, method, models or evidence do."""
    sources = checker.sources
    questions = [(row.question, row.problem) for row in rows]
    evidence = [source.key for source in sources.opened], sources.generated, sources.notices
    witnesses = (checker.probes.premise, checker.probes.truth)
    probes = [witness.joint_probe.key for witness in witnesses if witness]
    models = _model_keys(checker), checker.classifier, probes
    return kinds.CHECKS.key(checker_key(), questions, checker.method, models, evidence)


def _model_keys(checker: Checker) -> list[str]:
    """Of the writer, and of the other models whose names do not say which weights they are."""
    method, caller = checker.method, Caller(checker.handles)
    found = [caller.handle(str(method.model)).key]
    for name in filter(_is_ambiguous, (method.decomposer, method.validator)):
        found.append(caller.handle(str(name)).key)
    if _is_ambiguous(method.embedder):
        found.append(caller.handle(str(method.embedder), "embedding").key)
    return found


def _is_ambiguous(model: str | None) -> bool:
    """A folder's weights can change under its name, and so can the server of a served model."""
    return model is not None and (is_served(model) or os.path.isdir(os.path.expanduser(model)))


def tally(breakdowns: Sequence[Breakdown]) -> str:
    counts = Counter(each.status for each in breakdowns)
    return (
        f"Of {len(breakdowns):,}: {counts['false_assumption']:,} with a false assumption, "
        f"{counts['sound']:,} sound and {counts['unchecked']:,} unchecked."
    )


def table_row(breakdown: Breakdown, own: Mapping[str, object] = {}) -> dict[str, object]:
    """After the user's `own` cells. One with several values holds them between ` || `."""
    assumed = breakdown.assumed
    quotes = [q for each in assumed if each.verdict == "false" for q in each.evidence[:1]]
    sources = (f"{quote.citation} {quote.url}".strip() for quote in (*quotes, *breakdown.cited))
    row = {
        "question": breakdown.question,
        "status": breakdown.status,
        "has_false_assumption": breakdown.has_false_assumption if breakdown.assumptions else None,
        "decided_by": breakdown.decided_by,
        "heads_p_false": breakdown.reading and breakdown.reading.p_false,
        "answer": breakdown.answer,
        **_by_verdict("{}_assumptions", assumed),
        "contradicting_evidence": " || ".join(quote.text for quote in quotes),
        "sources": " || ".join(dict.fromkeys(sources)),
        "unaided_answer": breakdown.unaided,
        "notices": " || ".join(breakdown.notices),
        **_claims("unaided", breakdown.unaided_check or CheckedReply("")),
    }
    if breakdown.reply:
        row |= {"reply": breakdown.reply.text, **_claims("reply", breakdown.reply)}
    return {_free(title, own, row): cell for title, cell in own.items()} | row


def _free(title: str, own: Mapping[str, object], ours: Mapping[str, object]) -> str:
    """A column of the user's keeps its title, unless one of ours has that."""
    free = title
    while free.lower() in ours or (free != title and free in own):
        free = f"your_{free}"
    return free


def _claims(name: str, reply: CheckedReply) -> dict[str, str]:
    return {f"{name}_status": reply.status, **_by_verdict(f"{name}_{{}}_claims", reply.claims)}


def _by_verdict(title: str, statements: Sequence[Assumption]) -> dict[str, str]:
    return {
        title.format(verdict): " || ".join(s.text for s in statements if s.verdict == verdict)
        for verdict in ("false", "true", "unverified")
    }
