"""The Assumptions page: check one question, or a file of them, for false assumptions."""

from itiviz.ui.assumptions import batch, controls, question, viewer
from itiviz.ui.shared import questions, shell

with shell.page("Assumptions", "What does a question take for granted, and is it so?"):
    viewer.show()
    if controls.mode_buttons() == "one":
        asked = questions.question_box("assumptions")
        method, sources = controls.method_and_evidence()
        question.show(asked, method, sources)
        batch.mention_saved_check()
    else:
        batch.show()
