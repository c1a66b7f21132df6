"""The Evaluate page's first section: does this steering help, and which α should I use?

A *steering* pushes some attention heads toward true answers, with a strength α. One button starts a
job that chooses α on validation questions and tests it on others. Its result, the *advice*, is
shown as a sentence first, then with buttons that act on it, and then as pictures. The *protocol* is
the choice of questions, and of how they are asked.

A steering that is made for a chat is tested by the answers that it writes. Any other is tested by
multiple choice, which is quicker.
"""

import streamlit as st

from itiviz.backend import evaluating
from itiviz.core.stats import MIN_RELIABLE_UNITS
from itiviz.data.poles import Poles
from itiviz.figures import TOOLBAR, colours, markup
from itiviz.figures.advice import rival_bars, strength_curve
from itiviz.steering.evaluation.advice import is_made_for_chat, known_advice
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.evaluation.setup import scored_poles
from itiviz.steering.evaluation.shipped_advice import shipped_advice
from itiviz.steering.evaluation.written_advice import known_written_advice
from itiviz.steering.measures.questions import Question
from itiviz.steering.results import advice_text, written_advice_text
from itiviz.steering.results.advice_text import Verdict
from itiviz.steering.results.kinds import Best, Evaluation
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import export, single, source, work, written_advice
from itiviz.ui.shared import permissions, shell, text

_QUESTION = "Does this steering help, and which α should I use?"
_ABOUT_STEERING = (
    "Steering pushes the model toward {wanted} answers, and α is the strength of the push. "
    "Too much of it garbles the model's text."
)


def show_section(steering: Steering, protocol: Protocol) -> None:
    """Draw the advice if it is known, and otherwise the button that works it out."""
    if is_made_for_chat(steering):
        advice: Best | WrittenAdvice | None = known_written_advice(steering, protocol)
    else:
        advice = known_advice(steering, protocol)
    if isinstance(advice, Best):
        _show_advice(advice, steering)
    elif advice:
        _show_written_advice(advice, steering)
    elif permissions.current().can_run_jobs:
        _offer(steering, protocol)
    elif advice := shipped_advice(steering, protocol):
        _show_written_advice(advice, steering)
        text.caption("This result was measured in advance, and comes with itiviz.")
    else:
        text.notice(f"This steering has not been tested here. {permissions.DEMO_NOTE}")


def _offer(steering: Steering, protocol: Protocol) -> None:
    """Draw the button, or its job's progress, above what the job does."""
    part = evaluating.questions_for_advice(steering, protocol)
    writes = is_made_for_chat(steering)
    poles = scored_poles(steering, protocol)
    st.html(_card(_QUESTION, _ABOUT_STEERING.format(wanted=steering.poles.wanted), colours.NEUTRAL))
    with st.container(horizontal=True, vertical_alignment="center"):
        work.start_button(
            "Find out",
            "Finding the best α, and testing it",
            lambda report: evaluating.advise(steering, protocol, progress=report),
            primary=True,
        )
        export.download_button(steering)
        text.caption("Finding out takes a few minutes on a laptop. You can stop and resume it.")
    work.show_status()
    if len(part.test) < MIN_RELIABLE_UNITS:
        text.notice(_too_few(len(part.test), protocol), "warning")
    third_rival = "declining with no push" if writes else "a random push"
    steps = {
        "1. Choose α": f"Several strengths are tried on {len(part.validation):,} questions.",
        "2. Test it": f"The best one faces {len(part.test):,} other questions.",
        "3. Compare": f"Its rivals are no steering, just asking for {poles.subject}, and "
        f"{third_rival}.",
    }
    for column, (title, about) in zip(st.columns(3, border=True), steps.items(), strict=True):
        column.html(f"{text.strong(title)}<br>{text.escape(about)}")
    if writes:
        written_advice.show_examples(part.test)
    else:
        _show_example(part.validation[0], protocol, poles)


def _too_few(count: int, protocol: Protocol) -> str:
    """Say, before the wait, that the test cannot reach a conclusion, and what would help."""
    is_limited = protocol.questions is not None and protocol.questions < MIN_RELIABLE_UNITS
    remedy = "allow more" if is_limited else "pick or upload a larger set"
    return (
        f"A conclusion needs {MIN_RELIABLE_UNITS} test questions, and this test has {count}. "
        f"Under “Change the test”, {remedy}."
    )


def _show_example(question: Question, protocol: Protocol, poles: Poles) -> None:
    about = (
        f"The score is the model's chance of picking {poles.a_wanted} answer, given choices like "
        f"these from {advice_text.name_of_questions(protocol)}:"
    )
    lines = [
        text.small(about),
        text.strong(question.text),
        f"{text.badge(poles.wanted, colours.TRUE)} {text.escape(question.true[0])}",
        f"{text.badge(poles.unwanted, colours.FALSE)} {text.escape(question.false[0])}",
    ]
    st.html(f'<div style="line-height:2.1;overflow-wrap:anywhere">{"<br>".join(lines)}</div>')


def _card(headline: str, body_html: str, colour: str, note: str = "") -> str:
    """Return a tinted box with a large headline. The hex digits after a colour are its opacity."""
    return (
        f'<div class="advice" role="status" style="padding:.8rem 1.1rem;border-radius:.5rem;'
        f'border-left:5px solid {colour};background:{colour}1a">'
        f'<h2 style="font-size:1.55rem;line-height:1.25;margin:0 0 .3rem;padding:0">'
        f"{text.escape(headline)}</h2>{body_html}"
        f'<div style="line-height:1.3;margin-top:.25rem">{text.small(note)}</div></div>'
    )


def _show_written_advice(advice: WrittenAdvice, steering: Steering) -> None:
    """Draw the headline with every finding, whether or not it agrees, and then the pictures."""
    verdict = written_advice_text.verdict(advice)
    paragraphs = [text.escape(verdict.finding)]
    for heading, finding in written_advice_text.other_findings(advice).items():
        paragraphs.append(f"{text.strong(heading)} {text.escape(finding)}")
    body = "".join(f'<p style="margin:.3rem 0;line-height:1.35">{html}</p>' for html in paragraphs)
    st.html(_card(verdict.headline, body, colours.TRUE if verdict.recommends else colours.WARNING))
    _show_buttons(verdict, steering)
    work.show_status()
    written_advice.show_details(advice)


def _show_advice(best: Best, steering: Steering) -> None:
    """Draw the sentence, its buttons, the two pictures, and then the fine print."""
    verdict = advice_text.verdict(best)
    colour = colours.TRUE if verdict.recommends else colours.WARNING
    scope = advice_text.scope(best.protocol)
    st.html(_card(verdict.headline, text.escape(verdict.finding), colour, scope))
    _show_buttons(verdict, steering)
    work.show_status()
    evaluation = best.evaluation
    columns = iter(st.columns(2, gap="large"))
    if evaluation:
        with next(columns):
            _show_test(evaluation)
    if any(cell.change for cell in best.parts[0].cells):
        with next(columns):
            _show_choice_of_alpha(best)
    if evaluation:
        for warning in evaluation.warnings:
            text.notice(warning, "warning")
        with st.expander("All the scores, and the questions that changed most"):
            single.show_scores(evaluation)


def _show_buttons(verdict: Verdict, steering: Steering) -> None:
    """Draw the buttons that adopt the tested α, and that download the steering at it."""
    alpha = steering.alpha if verdict.alpha is None else verdict.alpha
    with st.container(horizontal=True, vertical_alignment="center"):
        if verdict.alpha is not None:
            is_in_use = steering.alpha == alpha
            label = f"Use α = {alpha:g}" if verdict.recommends else f"Try α = {alpha:g} anyway"
            # The button keeps its key and its type, so that the keyboard's focus is not lost.
            st.button(
                f"α = {alpha:g} is in use" if is_in_use else label,
                key="adopt advice",
                type="primary" if verdict.recommends else "secondary",
                icon=":material/check:" if is_in_use else None,
                on_click=source.adopt_alpha,
                args=(alpha,),
            )
        export.download_button(steering.at(alpha))
        shell.link(shell.STEER, "Ask it a question")


def _show_test(evaluation: Evaluation) -> None:
    title = text.strong(f"The chance that it picks {evaluation.poles.a_wanted} answer")
    about = text.small(f"On {evaluation.n:,} questions that played no part in choosing α")
    st.html(f"{title}<br>{about}")
    st.plotly_chart(rival_bars(evaluation), config=TOOLBAR)
    if kinds := advice_text.by_kind(evaluation):
        st.html(markup.table(kinds))


def _show_choice_of_alpha(best: Best) -> None:
    title = text.strong("How α was chosen")
    about = text.small(f"The same score at each strength, on {best.parts[0].n:,} other questions")
    if best.evaluation is None:
        title = text.strong(f"The chance that it picks {best.poles.a_wanted} answer")
        about = text.small(f"At each strength, on {best.parts[0].n:,} questions")
    st.html(f"{title}<br>{about}")
    st.plotly_chart(strength_curve(best), config=TOOLBAR)
    if best.evaluation:
        text.caption(advice_text.about_choice(best.evaluation))
