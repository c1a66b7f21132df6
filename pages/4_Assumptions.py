from itiviz.ui.assumptions import batch, question
from itiviz.ui.shared import demo, questions, shell, view, widgets

with shell.page("Assumptions", "What does a question take for granted, and is it so?"):
    if not demo.on():
        widgets.choice("Check", "mode", {"one": "One question", "file": "A file of questions"})
    if view.current().mode == "one":
        if not demo.on():
            batch.reminder()
        question.breakdown(questions.box("assumptions"), *question.controls())
    else:
        batch.results(batch.upload(), *question.controls())
