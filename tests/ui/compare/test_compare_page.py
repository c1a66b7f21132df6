import itiviz
from itiviz.ui.shared import shell
from tests.ui.driving import html, visit


def test_a_lone_study_is_offered_a_second(premise_study):
    app = visit(shell.COMPARE)
    assert "needs a second study" in html(app)
    assert "the starter set of true and false answers" in html(app)
    assert [button.label for button in app.main.button] == ["Build that study"]


def test_a_newer_premise_study_is_compared_but_not_opened_unasked(tiny_study, premise_study):
    page = html(visit(shell.COMPARE, top="3").main)
    assert page.index("The same heads?") < page.index("<b>A</b>")
    assert page.index("<b>A</b>") < page.index("on sums.csv") < page.index("<b>B</b>")
    assert "of their best 3 heads" in page
    assert "B&#x27;s heads on A&#x27;s test rows" in page


def test_no_effects_are_offered_against_a_premise_study(tiny_study, premise_study):
    app = visit(shell.COMPARE, top_by="effect")
    assert "heads go by accuracy here" in html(app)
    assert "of their best" in html(app)
    assert not app.main.button
    assert "Best heads by" not in [group.label for group in app.button_group]


def test_ranking_a_comparison_leaves_the_steering_alone(tiny_study, tiny_folder, contrast_csv):
    itiviz.build(tiny_folder, contrast_csv, seed=1)
    app = visit(shell.COMPARE, top_by="effect")
    assert [button.label for button in app.main.button] == ["Measure the effects"]
    assert app.session_state["view"].steering.ranking == "accuracy"
    assert "of their best" in html(visit(shell.COMPARE, ranking="effect"))
