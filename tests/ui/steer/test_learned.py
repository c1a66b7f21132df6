import pytest

import itiviz
from itiviz.steering.learning.offsets import has_offsets
from itiviz.ui.shared import shell
from itiviz.ui.shared.controls import ALPHA_LABEL, K_LABEL
from tests.ui.driving import html, job, press, visit

pytestmark = pytest.mark.usefixtures("few_rounds")


def direction(app):
    return next(box for box in app.selectbox if box.label == "Direction").value


def slider(app, label):
    return next(each for each in (*app.slider, *app.select_slider) if each.label == label)


@pytest.mark.usefixtures("built_in")
def test_a_newcomer_sees_three_answers_before_any_study(tiny_study):
    itiviz.remove_study(tiny_study.id)
    app = visit(shell.STEER, tokens="2")
    assert all(title in html(app) for title in ("Toward false", "Plain", "Toward true"))
    assert "α = −1, K = 8" in html(app)
    assert "α = +1, K = 3" in html(slider(app, K_LABEL).set_value(3).run())
    assert not itiviz.studies()


@pytest.mark.usefixtures("built_in")
def test_the_study_that_they_were_learned_on_takes_the_built_in_offsets(tiny_study):
    stages = set()
    steering = itiviz.steer(tiny_study, direction="learned", progress=lambda s, *_: stages.add(s))
    assert not any(stage.startswith("Learning") for stage in stages)
    assert steering.shift() == pytest.approx(itiviz.load_steering().shift())


def test_only_the_button_starts_training(tiny_study):
    app = visit(
        shell.STEER,
        study=tiny_study.id,
        direction="learned",
        question="Why?",
        tokens="3",
        alpha="0.5",
    )
    assert "Toward true" not in html(app)
    assert not has_offsets(tiny_study)
    press(app, "Learn a steering for this study")
    job("learn").wait()
    assert "α = −0.5, K = 8" in html(app.run())


def test_the_page_starts_on_learned_and_old_links_still_mean_mass_mean(tiny_study):
    assert direction(visit(shell.STEER, tokens="2")) == "mass-mean"
    itiviz.steer(tiny_study, direction="learned")
    assert direction(visit(shell.STEER, study=tiny_study.id, alpha="2")) == "mass-mean"
    app = visit(shell.STEER, tokens="2")
    assert (direction(app), slider(app, ALPHA_LABEL).value) == ("learned", 1)
    press(app, "Use the average difference, the paper's method")
    assert (direction(app), slider(app, K_LABEL).value) == ("mass-mean", 2)


@pytest.mark.parametrize("page", [shell.HEADS, shell.EVALUATE])
def test_the_other_pages_open_before_and_after_training(page, tiny_study):
    labels = {button.label for button in visit(page, direction="learned").button}
    assert labels & {"Learn a steering for this study", "Resume learning"}
    itiviz.steer(tiny_study, direction="learned")
    assert slider(visit(page, direction="learned"), K_LABEL).value == 8
