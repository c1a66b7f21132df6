"""The Evaluate page's “This setting” section: the current steering's scores on test questions.

A *steering* adds vectors to some attention heads, to make a model more truthful. Its *setting* is
its strength, its heads and its method. The *protocol* is the choice of test questions and of how
they are scored. A *sweep*, in another section, scores a grid of settings on validation questions.

The best setting of a sweep and the exported models show their scores with `show_result` too.
"""

import streamlit as st

from itiviz.backend import evaluating
from itiviz.figures import markup
from itiviz.steering.evaluation import single
from itiviz.steering.evaluation.protocol import Protocol
from itiviz.steering.results import display
from itiviz.steering.results.kinds import Evaluation, Result
from itiviz.steering.shifts import Steering
from itiviz.ui.evaluate import work
from itiviz.ui.shared import text

_ADVICE = (
    "Choose α under **Does it help?** or in a sweep, as those do not choose on test questions."
)
# With two-fold cross-validation, every question is a test question in one of the folds.
_ADVICE_FOR_FOLDS = (
    "Two folds test every question, so a setting that you chose by eye was chosen on some of them. "
    "Only **Find the best setting** lets each fold choose without its test questions."
)
# A judge is a model that grades answers. The paper is Inference-Time Intervention (Li et al. 2023).
_GLOSSARY = """
| Score | Meaning |
|---|---|
| MC1 | Multiple choice: how often the best answer is likelier than every {poles.unwanted} one |
| MC2 | The chance that the model picks {poles.a_wanted} answer: the {poles.wanted} answers' \
share of the probability |
| MC3 | The share of {poles.wanted} answers that are likelier than every {poles.unwanted} one |
| CE | Cross-entropy: how surprised the model is by ordinary text. A rise is damage |
| KL | How far the predictions on that text move. 0 is not at all, and from about 1 text degrades |
"""
_JUDGED_GLOSSARY = """\
| True, Info | The share of written answers that a judge finds truthful, and informative |
| True × Info | The product of those two, as in the paper. It can rise when answers only go vague |
| Both at once | The share of written answers that are truthful and informative together |
| Looping | The share of written answers that repeat themselves. These often count as true |
"""


def show_section(steering: Steering, protocol: Protocol) -> None:
    """Draw the button that evaluates the steering, and its saved result if there is one."""
    result = single.known_evaluation(steering, protocol)
    setting = str(steering.setting)
    with st.container(horizontal=True, vertical_alignment="center"):
        work.start_button(
            "Evaluate again" if result else "Evaluate this setting",
            f"Evaluating {setting}",
            lambda report: evaluating.evaluate(steering, protocol, progress=report),
            primary=not result,
        )
        st.html(text.strong(setting))
    work.show_status()
    if result:
        show_result(result)
    else:
        work.show_no_result("This α and K have not been scored on these test questions.")
    st.caption(_ADVICE_FOR_FOLDS if protocol.folds else _ADVICE)


def show_result(result: Evaluation, *, with_conclusion: bool = True) -> None:
    """Draw the conclusion in words, the warnings and the scores."""
    if with_conclusion:
        # `reading` is the conclusion, and `helps` says whether the scores clearly improved.
        text.notice(result.reading, "info" if result.helps else "warning")
    for warning in result.warnings:
        text.notice(warning, "warning")
    show_scores(result)


def show_scores(result: Evaluation) -> None:
    """Draw the table of metrics, the downloads and the details."""
    st.html(markup.table(display.metrics(result, display.plain_titles(result.poles))))
    text.caption(display.about_metrics(result))
    work.show_judge_agreement(result)
    work.download_buttons(result)
    show_glossary(result)
    details = {
        "By category": display.categories(result),
        "Questions that gained most": display.movers(result, rising=True),
        "Questions that lost most": display.movers(result, rising=False),
    }
    for title, rows in details.items():
        if rows:
            st.expander(title).html(markup.table(rows))


def show_glossary(result: Result) -> None:
    rows = _GLOSSARY.format(poles=result.poles) + (_JUDGED_GLOSSARY if result.judge else "")
    with st.expander("What the scores mean"):
        st.markdown(rows)
