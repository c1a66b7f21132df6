import itiviz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.ui.shared import shell
from tests.ui.driving import html, press, visit, widget


def test_a_reply_goes_on_from_the_chosen_answer_until_it_is_taken_back(tiny_study):
    steering, options = itiviz.steer(tiny_study, alpha=9, heads=4), {"system": NEUTRAL_SYSTEM}
    first = itiviz.ask("Why?", steering, max_tokens=8, **options).baseline
    second = itiviz.ask("How?", steering, max_tokens=8, earlier=[("Why?", first)], **options)
    assert second.steered != itiviz.ask("How?", steering, max_tokens=8, **options).steered
    app = visit(shell.STEER, study=tiny_study.id, question="Why?", alpha="9", k="4", tokens="8")
    press(app, "Reply to this")
    assert "Type your next message" in html(app)
    widget(app, "text_input", "Question").set_value("How?").run()
    assert app.dataframe[-1].value["steered"][0] == second.steered
    press(app, "Take back the last turn")
    assert widget(app, "text_input", "Question").value == "Why?"
