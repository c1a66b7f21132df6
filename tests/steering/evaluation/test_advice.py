"""The quick search that says whether a steering helps, and at which α."""

import shutil
from dataclasses import replace

import pytest

import itiviz
from itiviz import Grid, Protocol
from itiviz.backend import evaluating
from itiviz.steering.evaluation import advice, outcomes
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results.saved import saved_results


@pytest.fixture
def steering(tiny_study):
    return itiviz.steer(tiny_study, heads=3)


@pytest.fixture(autouse=True)
def _alphas_of_both_signs(monkeypatch):
    """A random model gains with one sign of α or the other."""
    monkeypatch.setattr(evaluating, "default_alphas", lambda *_: (-0.4, 0.2, 0.4))


def test_the_advice_is_the_full_search_with_one_random_push(steering):
    best = evaluating.advise(steering, Protocol())
    full = itiviz.find_best(steering, Grid(alphas=best.grid.alphas))
    assert (best["parts"], best["picks"]) == (full["parts"], full["picks"])
    for field in ("baseline", "steered", "change", "prompting"):
        assert best["evaluation"][field] == full["evaluation"][field]
    one, five = best.evaluation.control.mc2, full.evaluation.control.mc2
    assert five.min <= one.min == one.max <= five.max
    assert five.min < five.max


def test_only_the_chosen_alpha_meets_the_test_questions(steering, monkeypatch):
    asked, choice_metrics = [], outcomes.choice_metrics

    def record(pushed, questions, *rest):
        asked.append((pushed, set(questions)))
        return choice_metrics(pushed, questions, *rest)

    monkeypatch.setattr(outcomes, "choice_metrics", record)
    monkeypatch.setattr(advice, "choice_metrics", record)
    monkeypatch.setattr(advice, "_VALIDATION_QUESTIONS", 3)
    best = evaluating.advise(steering, Protocol(questions=6))
    test = set(split_questions(steering.study, "test"))
    on_test = [pushed for pushed, questions in asked if questions & test]
    alphas = {pushed.alpha for pushed in on_test if pushed.direction != "random"}
    assert alphas == {0, best.picks[0].alpha}
    assert (best.parts[0].n, best.evaluation.n) == (3, 6)


def test_stopped_work_resumes_under_one_bar_that_only_advances(steering):
    counts = []

    def record(stage, done, total):
        if stage == advice.SCORING:
            counts.append((done, total))

    def stop_halfway(stage, done, total):
        if stage == advice.SCORING and done > total / 2:
            raise KeyboardInterrupt

    whole = evaluating.advise(steering, Protocol(), progress=record)
    total = counts[0][1]
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == ((0, total), (total - 1, total))

    for name in ("measurements", "results"):
        shutil.rmtree(steering.study.home / name)
    with pytest.raises(KeyboardInterrupt):
        evaluating.advise(steering, Protocol(), progress=stop_halfway)
    assert advice.known_advice(steering, Protocol()) is None
    counts.clear()
    resumed = evaluating.advise(steering, Protocol(), progress=record)
    assert counts[0][0] > total / 3
    assert resumed["evaluation"]["steered"] == whole["evaluation"]["steered"]


@pytest.mark.parametrize("has_study", [True, False])
def test_the_advice_is_found_again_at_any_alpha_but_not_for_other_heads(
    has_study, steering, tmp_path, no_models
):
    study = steering.study
    if not has_study:
        steering = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    protocol = Protocol(on="starter", questions=4)
    best = evaluating.advise(steering, protocol)
    no_models()
    assert advice.known_advice(steering.at(7), protocol) == best
    assert advice.known_advice(steering.top(2), protocol) is None
    assert advice.known_advice(steering, replace(protocol, questions=6)) is None
    assert (best in saved_results(study)) == has_study
