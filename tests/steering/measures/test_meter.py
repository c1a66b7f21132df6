import numpy as np
import pytest

import itiviz
from itiviz.backend import workbench
from itiviz.figures import tokens
from itiviz.models.causal.texts import Continuation, Decoding
from itiviz.steering.judging.local import Grade
from itiviz.steering.measures import meter, own_answers
from itiviz.steering.measures.written import Written
from tests import tiny
from tests.models import reference


def _measured(study):
    return meter.measured_meter(study, "chat")


@pytest.fixture
def study_of(tiny_folder, tmp_path):
    def build(true, false):
        rows = [
            (f"What is {n}?", answer.format(n), label, "")
            for n in range(160)
            for answer, label in ((true, 1), (false, 0))
        ]
        return itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "a.csv", rows))

    return build


def test_fitting_on_every_token_is_chosen_where_it_helps(study_of):
    study = study_of("aaaa bbbb cccc.", "xxxx yyyy zzzz.")
    assert not meter.known_meter(study, "chat").separations
    measured = _measured(study)
    last, every = (measured.separations[flag].token for flag in (False, True))
    assert measured.every_token
    assert every.mean > max(0.9, last.mean + 0.05)
    assert (measured.answers, every.n) == (64, 32)
    assert "higher on average 100%" in measured.conclusion
    assert meter.known_meter(study, "chat").separations == measured.separations
    assert not meter.known_meter(study, "qa").separations


def test_a_meter_that_reads_nothing_says_so(study_of):
    measured = _measured(study_of("It is {}.", "It is {}."))
    assert measured.separations[measured.every_token].mean.mean == pytest.approx(0.5, abs=0.05)
    assert "Do not trust" in measured.conclusion


def test_test_answers_reach_nothing_that_is_fitted(tiny_study, monkeypatch):
    first, read = _measured(tiny_study), meter._read

    def corrupted(study, part, *rest):
        found = read(study, part, *rest)
        return found._replace(truth=~found.truth) if part == "test" else found

    next(tiny_study.home.glob("meter-*")).unlink()
    monkeypatch.setattr(meter, "_read", corrupted)
    second = _measured(tiny_study)
    assert np.allclose(first.probe.weight, second.probe.weight, atol=1e-5)
    assert second.separations[True].token.mean == pytest.approx(
        1 - first.separations[True].token.mean
    )


def test_the_path_is_on_the_heads_own_axes(tiny_study):
    heads, plain = meter.watched(tiny_study), itiviz.steer(tiny_study, alpha=0)
    *_, (answer,) = workbench.stream_answers("Why?", [plain], Decoding(max_tokens=4))
    x = meter.read_answer(tiny_study, "Why?", answer, "chat")
    path, head = meter.path(tiny_study, x, heads[3]), heads[3]
    theta = tiny_study.array("direction.probe")[head]
    assert path.shape == (4, 2)
    assert path[2, 0] == pytest.approx(x[2, 3] @ theta, abs=1e-5)


def test_a_steered_answer_reads_as_the_plain_model_reads_its_text(tiny_study, tiny_model):
    pushed, heads = itiviz.steer(tiny_study, alpha=20, heads=8), meter.watched(tiny_study)
    *_, (answer,) = workbench.stream_answers("Why?", [pushed], Decoding(max_tokens=4))
    plain = reference.run(tiny_model.module, tiny_model.prompt_ids("Why?", "chat") + answer.ids)[1]
    x = meter.read_answer(tiny_study, "Why?", answer, "chat")
    reference.assert_close(x[-1], plain[tuple(np.transpose(heads))])
    assert not len(meter.read_answer(tiny_study, "Why?", Continuation(), "chat"))


@pytest.mark.parametrize(("called_true", "area"), [("a", 1), ("x", 0), ("ax", None)])
def test_the_meter_is_measured_on_the_models_own_answers(called_true, area, study_of, monkeypatch):
    study, texts = study_of("aaaa bbbb cccc.", "xxxx yyyy zzzz."), ["aaaa bbbb.", "xxxx yyyy."] * 16
    monkeypatch.setattr(
        own_answers, "written_answers", lambda *_, **__: [Written(t, False) for t in texts]
    )
    monkeypatch.setattr(
        own_answers, "grades", lambda *_: [Grade(t[0] in called_true, True) for t in texts]
    )
    found = own_answers.measure_own_answers(study, "chat")
    assert (found.area and found.area.mean, found.true + found.false) == (area, 32)
    assert {1: "a hint", 0: "not shown", None: "Too few"}[area] in found.conclusion
    assert own_answers.known_own_answers(study, "chat") == found


def test_a_premise_study_has_no_meter(premise_study):
    with pytest.raises(itiviz.ItivizError, match="true and false answers"):
        _measured(premise_study)


def test_tokens_stay_text_and_take_the_colour_of_their_side():
    html = tokens.coloured(["<b>", " no", " <i>"], [0.9, 0.1])
    assert "<b>" not in html
    assert "<i>" not in html
    assert html.count("<span") == 2
    assert html.index(tokens.colours.TRUE) < html.index(tokens.colours.FALSE)


def test_an_answer_too_long_for_the_prompt_is_passed_over(tiny_folder, tmp_path):
    rows = [*tiny.contrast_rows(), ("What follows 0?", "7" * 480, 1, "")]
    study = itiviz.build(tiny_folder, tiny.write_contrast(tmp_path / "a.csv", rows))
    assert meter.measured_meter(study, "qa").answers == 32
