from itiviz.ui import assumptions, questions, shell

with shell.page("Assumptions", "What does a question take for granted, and is it so?"):
    question = questions.box("assumptions")
    evidence = assumptions.evidence()
    assumptions.breakdown(question, evidence)
