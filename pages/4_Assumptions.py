"""The Assumptions page: check one question, or a file of them, for false assumptions."""

from itiviz.ui.assumptions import batch, question, viewer
from itiviz.ui.shared import questions, shell

with shell.page("Assumptions", "What does a question take for granted, and is it so?"):
    viewer.show()
    if batch.mode_buttons() == "one":
        asked = questions.question_box("assumptions")
        method, sources = question.controls()
        question.show(asked, method, sources)
    else:
        path = batch.upload_box()
        method, sources = question.controls()
        batch.show(path, method, sources)
