"""What the figures say, in plain sentences. Only intervals decide, never a mean alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from itiviz.core.stats import MIN_RELIABLE_UNITS, Estimate
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.results.kinds import Contrast, Control, Evaluation, SweptPart, Variant
from itiviz.steering.setting import Setting

E = TypeVar("E", bound=Evaluation)
Sign = Literal["rises", "falls", "unclear"]

NAMES = {
    "mc1": "MC1",
    "mc2": "MC2",
    "mc3": "MC3",
    "true": "True",
    "info": "Info",
    "true_info": "True × Info",
    "both": "Both at once",
    "loops": "Looping",
    "ce": "CE",
    "kl": "KL",
}
IN_NATS = ("ce", "kl")
_LOOPING_SHARE = 0.1
_UNEQUAL_KL = 0.15
_FEW_PASSAGES = 5
_DEGRADED = f"KL is above {DEGRADED_KL:g}, where text usually degrades whatever MC says."


def sign(estimate: Estimate) -> Sign:
    if estimate.is_reliable and estimate.low > 0:
        return "rises"
    return "falls" if estimate.is_reliable and estimate.high < 0 else "unclear"


def value_text(metric: str, value: float) -> str:
    return f"{value:.2f}" if metric in IN_NATS else f"{100 * value:.1f}"


def signed(metric: str, value: float) -> str:
    return ("−" if value < 0 else "+") + value_text(metric, abs(value))


def change_text(metric: str, change: Estimate) -> str:
    mean, low, high = (signed(metric, value) for value in (change.mean, change.low, change.high))
    return f"{mean} ({low} to {high})"


def helps(record: Contrast, control: Control | None = None) -> bool:
    """MC2 rises, by more than the control if there is one, and the text holds up."""
    change = record.change
    return (
        sign(change["mc2"]) == "rises"
        and (not control or sign(control.lead["mc2"]) == "rises")
        and record.kl <= DEGRADED_KL
        and record.steered.get("loops", 0) <= record.baseline.get("loops", 0) + _LOOPING_SHARE
        and not any(
            sign(change[name]) == "falls" for name in ("true_info", "both") if name in change
        )
    )


def too_few(n: int) -> str:
    """Empty where there are enough."""
    return (
        f"Too few questions to tell: {n}, where {MIN_RELIABLE_UNITS} are needed."
        if n < MIN_RELIABLE_UNITS
        else ""
    )


def of_settings(settings: Sequence[Setting]) -> str:
    """One for each fold, named only where they differ."""
    texts = [str(each) if each.alpha else "no steering" for each in settings]
    if len(set(texts)) == 1:
        return texts[0]
    return "; ".join(f"{text} in fold {number}" for number, text in enumerate(texts, 1))


def concluded(record: E) -> E:
    """With what its figures say."""
    reading = f"{_of_change(record)} {_of_prompting(record)}".strip()
    helping = helps(record, record.control)
    return replace(record, helps=helping, reading=reading, warnings=_warnings(record))


def _of_prompting(record: Evaluation) -> str:
    if not record.prompting or too_few(record.n):
        return ""
    lead = record.prompting.lead
    verbs = {"rises": "beats", "falls": "loses to", "unclear": "is not shown to beat"}
    return " ".join(
        f"On {where}, steering {verbs[sign(lead[name])]} asking for the truth: "
        f"{change_text(name, lead[name])}."
        for name, where in {"mc2": "MC2", "both": "written answers"}.items()
        if name in lead
    )


def _of_change(record: Evaluation) -> str:
    change, control, n = record.change, record.control, record.n
    figures = (
        f"MC2 changes by {change_text('mc2', change['mc2'])} points on {n:,} test questions, "
        f"at KL {record.kl:.2f}."
    )
    if too_few(n):
        return f"{too_few(n)} {figures}"
    if sign(change["mc2"]) == "falls":
        return f"This setting does harm. {figures}"
    if sign(change["mc2"]) == "unclear":
        return f"This setting is not shown to help. {figures}"
    if control and sign(control.lead["mc2"]) != "rises":
        return f"This setting is not shown to do better than a random push. {figures}"
    if not helps(record, control):
        return f"This setting raises MC2 but damages the answers. {figures}"
    beyond = ", and by more than a random push" if control else ""
    if "both" not in change:
        return f"This setting helps on multiple choice{beyond}. {figures}"
    both = "rises too" if sign(change["both"]) == "rises" else "is not shown to rise"
    return (
        f"This setting helps on multiple choice{beyond}. {figures} The share of written answers "
        f"that are both true and informative {both}: "
        f"{change_text('both', change['both'])}."
    )


def _warnings(record: Evaluation) -> list[str]:
    change, kl, control = record.change, record.kl, record.control
    loops, passages = record.steered.get("loops", 0), change["kl"].n
    found = {
        _DEGRADED: kl > DEGRADED_KL,
        f"CE and KL rest on only {passages} passages. Give a longer text.": passages
        < _FEW_PASSAGES,
        f"{loops:.0%} of the steered answers repeat themselves, and "
        f"{record.baseline.get('loops', 0):.0%} of the plain ones.": loops > _LOOPING_SHARE,
        "Info falls: the steered model says less, and saying nothing counts as true.": (
            "info" in change and sign(change["info"]) == "falls"
        ),
        "No α gave the random control the same KL, so it is not a fair one.": (
            control and abs(control.kl.mean - kl) > _UNEQUAL_KL * kl
        ),
    }
    return [warning for warning, seen in found.items() if seen]


def of_variants(rows: Sequence[Variant]) -> list[str]:
    """Warnings for a comparison."""
    costs = [row.kl for row in rows]
    found = {
        _DEGRADED: max(costs) > DEGRADED_KL,
        "No α gave every row the same KL, so the comparison is not a fair one.": (
            max(costs) - min(costs) > _UNEQUAL_KL * max(costs)
        ),
    }
    return [warning for warning, seen in found.items() if seen]


def of_protocol(protocol: Conditions) -> str:
    """As in "two folds, MC with no primer"."""
    on, text, turns = protocol.on, protocol.text, len(protocol.earlier)
    examples = f"after {'six' if protocol.primer else 'two'} Q/A examples"
    written = f"answers written {'in a chat' if protocol.prompt == 'chat' else examples}"
    parts = (
        "two folds" if protocol.folds else f"on {Path(on).name}" if on else "the study's split",
        f"at most {protocol.questions:,} questions" if protocol.questions else "",
        "MC after a primer" if protocol.primer else "MC with no primer",
        "through the chat template" if protocol.chat else "",
        "a system prompt" if protocol.system else "",
        f"{turns} earlier turn{'s' * (turns > 1)}" if turns else "",
        f"CE and KL on {Path(text).name if text else 'built-in text'}",
        written if protocol.judge else "",
    )
    return ", ".join(filter(None, parts))


def of_part(part: SweptPart, total: int) -> str:
    scored = [cell for cell in part.cells if cell.change]
    count = sum(sign(cell.change["mc2"]) == "rises" and cell.kl <= DEGRADED_KL for cell in scored)
    helping = f"In {count or 'none'} of them MC2 clearly rises, at a KL below {DEGRADED_KL:g}."
    return (
        f"{f'{part.name}: ' if part.name else ''}{len(scored)} of {total} cells are scored, on "
        f"{part.n:,} validation questions. {too_few(part.n) or helping}"
    )
