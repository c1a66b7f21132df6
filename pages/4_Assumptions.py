from itiviz.ui import assumptions, batch, demo, questions, shell, view

with shell.page("Assumptions", "What does a question take for granted, and is it so?"):
    if not demo.on():
        view.choice("Check", "mode", {"one": "One question", "file": "A file of questions"})
    if view.current().mode == "one":
        assumptions.breakdown(questions.box("assumptions"), *assumptions.controls())
    else:
        batch.results(batch.upload(), *assumptions.controls())
