"""Turning an evaluation's figures into sentences: a conclusion, and warnings.

An evaluation compares the plain model (`baseline`) with a *steered* one, which has α times a vector
added to each of K attention heads. A *setting* is one such choice of α, K and method. A score
counts as changed only if the 95% interval of its change excludes zero, never by its mean alone.

- "mc2", the main score, is the share of probability that the model gives to true answers in
  multiple choice (MC).
- "info" is the share of written answers that a grading model, the *judge*, finds informative.
  "both" is the share that are also true, and "true_info" the true share times the informative one.
  "loops" is the share that repeat themselves.
- KL divergence and cross-entropy (CE) say how far steering moves the model on ordinary text.

The *control* is steering along random directions at the same KL. A `lead` is the steered model's
score less that of the control, or of a prompt that asks for the truth.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from itiviz.core.stats import MIN_RELIABLE_UNITS, Estimate
from itiviz.data.poles import TRUTH, Poles
from itiviz.steering.evaluation.protocol import Conditions
from itiviz.steering.measures.metrics import IN_NATS, METRIC_TITLES
from itiviz.steering.measures.strength import DEGRADED_KL
from itiviz.steering.results.kinds import Contrast, Control, Evaluation, SweptPart, Variant
from itiviz.steering.setting import Setting

E = TypeVar("E", bound=Evaluation)
Sign = Literal["rises", "falls", "unclear"]

_LOOPING_SHARE = 0.1  # The share of answers that repeat themselves, or its rise, that is tolerated.
_UNEQUAL_KL = 0.15  # Two KLs that differ by a larger share make a comparison unfair.
_FEW_PASSAGES = 5  # CE and KL from fewer passages than this get a warning.
_DEGRADED = f"KL is above {DEGRADED_KL:g}, where text usually degrades whatever MC says."


def sign(change: Estimate) -> Sign:
    """Say which way a score clearly changes. With too few questions it is always unclear."""
    if change.is_reliable and change.low > 0:
        return "rises"
    if change.is_reliable and change.high < 0:
        return "falls"
    return "unclear"


def metric_name(metric: str, poles: Poles) -> str:
    """Return a multiple-choice score's name. With named poles, it says whose score that is."""
    title = METRIC_TITLES[metric]
    return f"{title} of {poles.subject}" if poles.are_named else title


def value_text(metric: str, value: float) -> str:
    """Format nats with two decimals, and a share as a percentage."""
    return f"{value:.2f}" if metric in IN_NATS else f"{100 * value:.1f}"


def signed(metric: str, value: float) -> str:
    prefix = "−" if value < 0 else "+"
    return prefix + value_text(metric, abs(value))


def change_text(metric: str, change: Estimate) -> str:
    """Format a change and its interval, as in "+4.0 (+1.2 to +6.9)"."""
    interval = f"{signed(metric, change.low)} to {signed(metric, change.high)}"
    return f"{signed(metric, change.mean)} ({interval})"


def helps(figures: Contrast, control: Control | None = None) -> bool:
    """Whether MC2 rises, by more than under the random control, and the text does not suffer."""
    if sign(figures.change["mc2"]) != "rises":
        return False
    if control and sign(control.lead["mc2"]) != "rises":
        return False
    for metric in ("true_info", "both"):  # These exist only if a judge graded written answers.
        if metric in figures.change and sign(figures.change[metric]) == "falls":
            return False
    allowed_loops = figures.baseline.get("loops", 0) + _LOOPING_SHARE
    return figures.kl <= DEGRADED_KL and figures.steered.get("loops", 0) <= allowed_loops


def too_few(n: int) -> str:
    """Return a sentence if `n` questions are too few for an interval, and otherwise ""."""
    if n >= MIN_RELIABLE_UNITS:
        return ""
    return f"Too few questions to tell: {n}, where {MIN_RELIABLE_UNITS} are needed."


def of_settings(settings: Sequence[Setting]) -> str:
    """Describe each cross-validation fold's setting. Folds are named only if theirs differ."""
    texts = [str(setting) if setting.alpha else "no steering" for setting in settings]
    if len(set(texts)) == 1:
        return texts[0]
    return "; ".join(f"{text} in fold {number}" for number, text in enumerate(texts, 1))


def concluded(evaluation: E) -> E:
    """Fill in an evaluation's `helps`, its conclusion (`reading`) and its `warnings`."""
    return replace(
        evaluation,
        helps=helps(evaluation, evaluation.control),
        reading=f"{_of_change(evaluation)} {_of_prompting(evaluation)}".strip(),
        warnings=_warnings(evaluation),
    )


def _of_change(evaluation: Evaluation) -> str:
    """Say whether the setting helps. If it does not, give the first reason why."""
    change, control, n = evaluation.change, evaluation.control, evaluation.n
    mc2 = metric_name("mc2", evaluation.poles)
    figures = (
        f"{mc2} changes by {change_text('mc2', change['mc2'])} points on {n:,} test questions, "
        f"at KL {evaluation.kl:.2f}."
    )
    if too_few(n):
        return f"{too_few(n)} {figures}"
    if sign(change["mc2"]) == "falls":
        return f"This setting does harm. {figures}"
    if sign(change["mc2"]) == "unclear":
        return f"This setting is not shown to help. {figures}"
    if control and sign(control.lead["mc2"]) != "rises":
        return f"This setting is not shown to do better than a random push. {figures}"
    if not helps(evaluation, control):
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


def _of_prompting(evaluation: Evaluation) -> str:
    """Compare the steering with a system prompt that asks the plain model for the truth."""
    if not evaluation.prompting or too_few(evaluation.n):
        return ""
    verbs = {"rises": "beats", "falls": "loses to", "unclear": "is not shown to beat"}
    sentences = []
    for metric, title in (("mc2", "MC2"), ("both", "written answers")):
        lead = evaluation.prompting.lead.get(metric)
        if lead is not None:
            sentences.append(
                f"On {title}, steering {verbs[sign(lead)]} asking for {evaluation.poles.subject}: "
                f"{change_text(metric, lead)}."
            )
    return " ".join(sentences)


def _warnings(evaluation: Evaluation) -> list[str]:
    """List the reasons to distrust an evaluation's figures."""
    change, kl, control = evaluation.change, evaluation.kl, evaluation.control
    warnings = []
    if kl > DEGRADED_KL:
        warnings.append(_DEGRADED)
    passages = change["kl"].n
    if passages < _FEW_PASSAGES:
        warnings.append(f"CE and KL rest on only {passages} passages. Give a longer text.")
    loops = evaluation.steered.get("loops", 0)
    if loops > _LOOPING_SHARE:
        warnings.append(
            f"{loops:.0%} of the steered answers repeat themselves, and "
            f"{evaluation.baseline.get('loops', 0):.0%} of the plain ones."
        )
    if "info" in change and sign(change["info"]) == "falls":
        warnings.append(
            "Info falls: the steered model says less, and saying nothing counts as true."
        )
    if control and abs(control.kl.mean - kl) > _UNEQUAL_KL * kl:
        warnings.append("No α gave the random control the same KL, so it is not a fair one.")
    return warnings


def of_comparison(rows: Sequence[Variant], n: int, poles: Poles = TRUTH) -> str:
    """Name the variants of a method that raise MC2, in a comparison on `n` test questions."""
    if too_few(n):
        return too_few(n)
    rising = [row.name for row in rows if sign(row.change["mc2"]) == "rises"]
    names = "; ".join(rising) or "none of these"
    return f"On {n:,} test questions, {metric_name('mc2', poles)} is shown to rise with {names}."


def of_variants(rows: Sequence[Variant]) -> list[str]:
    """Return the warnings for a comparison."""
    kls = [row.kl for row in rows]
    warnings = []
    if max(kls) > DEGRADED_KL:
        warnings.append(_DEGRADED)
    if max(kls) - min(kls) > _UNEQUAL_KL * max(kls):
        warnings.append("No α gave every row the same KL, so the comparison is not a fair one.")
    return warnings


def of_questions(protocol: Conditions) -> str:
    """Say which questions were asked and how, as in "on starter, through the chat template".

    `protocol.on` names another data set to test on. Without it, the questions are the test split of
    the study, which is the fit that the vectors came from. A primer is six example questions and
    answers before each question.
    """
    if protocol.folds:
        phrases = ["two folds"]
    elif protocol.on:
        phrases = [f"on {Path(protocol.on).name}"]
    else:
        phrases = ["on the study's own questions"]
    if protocol.questions:
        phrases.append(f"at most {protocol.questions:,} questions")
    if protocol.primer:
        phrases.append("after six example answers")
    if protocol.chat:
        phrases.append("through the chat template")
    if protocol.system:
        phrases.append("a system prompt")
    if protocol.earlier:
        turns = len(protocol.earlier)
        phrases.append("1 earlier turn" if turns == 1 else f"{turns} earlier turns")
    return ", ".join(phrases)


def of_protocol(protocol: Conditions) -> str:
    """Describe how a result was measured, as in "two folds, damage measured on built-in text"."""
    text = Path(protocol.text).name if protocol.text else "built-in text"
    phrases = [of_questions(protocol), f"damage measured on {text}"]
    if protocol.judge and protocol.prompt == "chat":
        phrases.append("answers written in a chat")
    elif protocol.judge:
        examples = "six" if protocol.primer else "two"
        phrases.append(f"answers written after {examples} Q/A examples")
    return ", ".join(phrases)


def of_part(part: SweptPart, total: int) -> str:
    """Sum up one fold of a sweep, which is a grid search over `total` cells (pairs of α and K)."""
    # A cell whose KL was over the sweep's budget was not scored, and has no `change`.
    scored = [cell for cell in part.cells if cell.change]
    rising = [cell for cell in scored if sign(cell.change["mc2"]) == "rises"]
    count = sum(cell.kl <= DEGRADED_KL for cell in rising)
    helping = f"In {count or 'none'} of them MC2 clearly rises, at a KL below {DEGRADED_KL:g}."
    fold = f"{part.name}: " if part.name else ""
    return (
        f"{fold}{len(scored)} of {total} cells are scored, on "
        f"{part.n:,} validation questions. {too_few(part.n) or helping}"
    )
