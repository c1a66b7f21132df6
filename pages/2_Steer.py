"""The Steer page: ask a question, and see the answers pushed toward false and toward true.

The steering comes from an uploaded file, from the one that ships with itiviz, or from the open
study (a model read on a set of true and false answers), in that order of preference.
"""

from itiviz.ui.shared import conversation, open_study, questions, shell, text
from itiviz.ui.steer import asking, built_in, comparing, history, layout, source, steering_file

with shell.page("Steer", asking.purpose):
    places = layout.places()
    with places.question:
        conversation.show_turns()
        is_first_turn = not conversation.earlier_turns()
        question = questions.question_box(
            "steer", prefilled=is_first_turn, own_examples=asking.own_examples()
        )
    with places.asking:
        asking.show_controls()
    with places.answers, text.errors_as_notices():
        chosen: source.Source | None
        from_file = steering_file.upload_box(places.file)
        study = open_study.current()
        if from_file:
            chosen = steering_file.source(from_file, places.pushing)
        elif built_in.applies(study):
            chosen = built_in.source(study, places.pushing)
        elif study:
            chosen = source.from_study(study, places.pushing)
        else:
            chosen = None
            built_in.explain_absence()
        if chosen:
            comparing.show(question, chosen, places)
    with places.history:
        history.show_table()
