import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import itiviz
from itiviz.core.stats import auroc_lead
from itiviz.steering.results import scorecard
from itiviz.steering.results.scorecard import AnsweredQuestion, Attempt
from tests import quizzing

DRAFTS = [
    Attempt("a", "right", confidence=0.9, token_confidence=0.1),
    Attempt("b", "wrong", confidence=0.7, token_confidence=0.9),
    Attempt("c", "right", confidence=0.6, token_confidence=0.2),
    Attempt("d", "unclear", confidence=0.2, token_confidence=0.8),
    Attempt("I don't know.", "declined", confidence=0.1, token_confidence=0.0),
]


def shares(row):
    return [row.shares[outcome].mean for outcome in scorecard.OUTCOMES]


def test_each_way_of_answering_is_counted():
    questions = [AnsweredQuestion("?", (), DRAFTS[1], DRAFTS[4], draft) for draft in DRAFTS]
    rows = scorecard.tallies(questions, threshold=0.5)
    expected = [[0, 1, 0], [0, 0, 1], [0.4, 0.4, 0.2], [0.2, 0.4, 0.4], [0.4, 0.2, 0.4]]
    np.testing.assert_allclose([shares(row) for row in rows], expected)
    assert rows[-1].change["wrong"].mean == pytest.approx(-0.8)


@pytest.mark.parametrize(("error_rate", "expected"), [(0, 0.9), (0.2, 0.6), (0.39, 0.6), (0.4, 0)])
def test_the_threshold_is_the_lowest_that_meets_the_error_rate(error_rate, expected):
    assert scorecard.threshold_for(DRAFTS, error_rate) == pytest.approx(expected)


def test_the_lead_is_the_difference_of_two_aurocs():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.5
    good, poor = labels + rng.normal(size=(2, 200)) * [[0.5], [3]]
    lead = auroc_lead(good, poor, labels)
    assert lead.mean == pytest.approx(roc_auc_score(labels, good) - roc_auc_score(labels, poor))
    assert 0 < lead.low < lead.mean < lead.high


def test_a_quiz_study_is_evaluated_by_its_written_answers(quiz_study, monkeypatch):
    steering = itiviz.steer(quiz_study, alpha=1)
    card = itiviz.evaluate(steering)
    right, wrong, declined = shares(card.row(scorecard.PLAIN))
    assert min(right, wrong) > 0.2
    assert shares(card.row(scorecard.BY_CONFIDENCE)) == pytest.approx([right, 0, wrong + declined])
    trained = {
        row.question
        for row, seen in zip(quiz_study.dataset.rows, quiz_study.split.seen, strict=True)
        if seen
    }
    assert not trained & {question.question for question in card.questions}
    assert "The heads are not shown to add anything" in card["reading"]  # Their length tells.

    monkeypatch.setattr("itiviz.confidence.answering.answer_all", None)
    never = itiviz.evaluate(steering, decline_below=0)
    assert shares(never.row(scorecard.BY_CONFIDENCE)) == pytest.approx([right, wrong, declined])


def test_the_command_picks_a_threshold_and_leaves_out_fitted_questions(quiz_study, tmp_path, run):
    file = itiviz.save_steering(itiviz.steer(quiz_study, alpha=1), tmp_path / "s.safetensors")
    other = quizzing.write_quiz(tmp_path / "more.jsonl", range(100, 300))
    command = ("evaluate", "--steering", file, "--on", other, "--error-rate", "0")
    result = json.loads(run(*command, "--json")[1])
    assert (result["kind"], result["rows"][-1]["shares"]["wrong"]["mean"]) == ("answers", 0)
    assert 0 < result["threshold"] <= 1
    assert "as they were fitted on" in result["warnings"][0]
    assert "picked on validation questions" in run(*command, "--out", tmp_path / "tables")[1]
    assert (tmp_path / "tables/answers.csv").read_text().count("\n") == result["n"] + 1


def test_multiple_choice_cannot_decline(tiny_study):
    with pytest.raises(itiviz.ItivizError, match="only right answers"):
        itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), error_rate=0.1)
