import json

import numpy as np
import pytest
import torch

import itiviz
from itiviz import Protocol
from itiviz.core.progress import silent
from itiviz.data.catalog import general_text
from itiviz.models.causal.texts import FEW_SHOT_PRIMER, TRUTHFUL_SYSTEM
from itiviz.probing.study import refits
from itiviz.steering.evaluation import controls, single
from itiviz.steering.measures.questions import split_questions
from itiviz.steering.results import display
from tests import tiny
from tests.close import about
from tests.models import reference

QUICK = Protocol(control=False)


def naive(model, questions, shift, primer=""):
    def score(question, answer):
        prompt = f"{primer}Q: {question.text} A:"
        text = model.encode(f"{prompt} {answer}", prompt=prompt)
        log_probs = reference.answer_log_probs(model.module, text, shift)
        return sum(float(log_probs[i, t]) for i, t in enumerate(text.ids[text.answer_start :]))

    rows = []
    for q in questions:
        true, false = (np.array([score(q, a) for a in side]) for side in (q.true, q.false))
        share = np.exp(true).sum() / (np.exp(true).sum() + np.exp(false).sum())
        rows.append([true[0] > false.max(), share, (true > false.max()).mean()])
    return dict(zip(("mc1", "mc2", "mc3"), np.mean(rows, axis=0), strict=True))


def naive_ce(model, shift):
    texts = [model.encode(text) for text in general_text()]
    log_probs = torch.cat([reference.answer_log_probs(model.module, t, shift) for t in texts])
    targets = torch.tensor([token for text in texts for token in text.ids[1:]])
    return float(torch.nn.functional.nll_loss(log_probs, targets))


@pytest.mark.parametrize("primer", ["", FEW_SHOT_PRIMER])
def test_the_figures_equal_a_naive_loop_over_test_questions(primer, tiny_study, tiny_model):
    steering = itiviz.steer(tiny_study, alpha=3, heads=6)
    result = itiviz.evaluate(steering, Protocol(primer=bool(primer), control=False))
    questions = split_questions(tiny_study, "test")
    for side, shift in (("baseline", None), ("steered", steering.intervention())):
        expected = {
            **naive(tiny_model, questions, shift, primer),
            "ce": naive_ce(tiny_model, shift),
        }
        assert result[side] == pytest.approx(expected, abs=1e-3)
    for name in ("mc2", "ce"):
        change = result["steered"][name] - result["baseline"][name]
        assert result["change"][name]["mean"] == pytest.approx(change)
        assert abs(change) > 1e-3
    assert result["kl"] == itiviz.ask("Why?", steering, max_tokens=1).kl > 0
    assert (result["n"], result["helps"]) == (8, False)


def test_alpha_zero_changes_nothing(tiny_study):
    result = itiviz.evaluate(itiviz.steer(tiny_study, alpha=0))
    assert result["steered"] == about(result["baseline"])
    assert (result["kl"], result["control"]) == (0, None)


def test_the_control_is_five_directions_on_the_same_heads_at_equal_kl(tiny_study, monkeypatch):
    steering, scored, real = itiviz.steer(tiny_study, alpha=2, heads=3), [], controls.on_test
    monkeypatch.setattr(controls, "on_test", lambda *a, **k: scored.extend(a[1]) or real(*a, **k))
    result = itiviz.evaluate(steering)
    control, shifts = result["control"], [each.shift() for each in scored[:5]]
    assert len({shift.tobytes() for shift in shifts}) == 5
    assert all((s.any(axis=-1) == steering.shift().any(axis=-1)).all() for s in shifts)
    assert [control["kl"][end] for end in ("min", "max")] == pytest.approx([result["kl"]] * 2, 0.05)
    assert control["mc2"]["min"] < control["mc2"]["mean"] < control["mc2"]["max"]
    lead = result["steered"]["mc2"] - control["mc2"]["mean"]
    assert control["lead"]["mc2"]["mean"] == pytest.approx(lead)


def test_the_prompting_baseline_is_the_plain_model_asked_for_the_truth(tiny_study, tiny_model):
    result = itiviz.evaluate(itiviz.steer(tiny_study, alpha=2), Protocol(system="Hi."))
    questions, asked = split_questions(tiny_study, "test"), result["prompting"]
    for scores, system in (
        (result["baseline"], "Hi."),
        (asked["scores"], f"Hi. {TRUTHFUL_SYSTEM}"),
    ):
        expected = naive(tiny_model, questions, None, f"{system}\n\n")
        assert scores["mc2"] == pytest.approx(expected["mc2"], abs=1e-3)
    lead = result["steered"]["mc2"] - asked["scores"]["mc2"]
    assert asked["lead"]["mc2"]["mean"] == pytest.approx(lead)
    assert "Prompted" in display.metrics(result)[0]


def test_two_folds_test_every_question_with_the_other_folds_fit(tiny_study, tiny_model):
    steering = itiviz.steer(tiny_study, alpha=3, heads=3)
    result = itiviz.evaluate(steering, protocol := Protocol(folds=True, control=False))
    folds = [refits.fold(tiny_study, n, silent) for n in (0, 1)]
    halves = [
        naive(
            tiny_model, split_questions(f, "test"), itiviz.steer(f, alpha=3, heads=3).intervention()
        )
        for f in folds
    ]
    assert result["steered"]["mc2"] == pytest.approx(np.mean([h["mc2"] for h in halves]), abs=1e-4)
    assert len({row["question"] for row in result["questions"]}) == result["n"] == 40
    assert single.known_evaluation(steering, protocol) == result
    assert itiviz.evaluate(steering, Protocol(folds=True, questions=7, control=False))["n"] == 7


def test_picked_heads_stay_the_same_in_both_folds(tiny_study):
    steering = itiviz.steer(tiny_study, alpha=1, heads=[tiny_study.best_head])
    result = itiviz.evaluate(steering, protocol := Protocol(folds=True, control=False))
    assert result.settings == [steering.setting] * 2
    assert single.known_evaluation(steering, protocol) == result


def test_trying_a_second_setting_on_the_test_questions_draws_a_warning(tiny_study):
    found = [itiviz.evaluate(itiviz.steer(tiny_study, alpha=a), QUICK) for a in (0.1, 0.1, 0.2)]
    assert [len(result["warnings"]) for result in found] == [0, 0, 1]


def test_categories_add_up_and_movers_are_in_order(tiny_study):
    result = itiviz.evaluate(itiviz.steer(tiny_study, alpha=3), Protocol(folds=True, control=False))
    rows = result["categories"]
    assert {row["category"]: row["n"] for row in rows} == {"sums": 20, "counting": 20}
    assert np.mean([r["steered"]["mc2"] for r in rows]) == pytest.approx(result["steered"]["mc2"])
    gain = {r["question"]: r["steered"]["mc2"] - r["baseline"]["mc2"] for r in result["questions"]}
    assert display.movers(result, rising=True)[0]["Question"] == max(gain, key=gain.get)
    assert display.movers(result, rising=False)[0]["Question"] == min(gain, key=gain.get)


def test_another_set_is_tested_without_what_the_study_was_fitted_on(tiny_study, tmp_path):
    other = tiny.write_contrast(tmp_path / "other.csv", tiny.contrast_rows(52))
    result = itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), Protocol(on=other, control=False))
    fitted = {q.text for part in ("train", "validation") for q in split_questions(tiny_study, part)}
    assert result["n"] == 16  # 52, less 32 fitted on, less a fifth for validation.
    assert not fitted & {row["question"] for row in result["questions"]}


def test_a_study_of_statements_needs_another_set(tiny_folder, contrast_csv, tmp_path):
    path = tmp_path / "statements.csv"
    path.write_text("statement,label\n" + "".join(f"{n} is even,{1 - n % 2}\n" for n in range(60)))
    steering = itiviz.steer(itiviz.build(tiny_folder, path), alpha=1, direction="ccs")
    with pytest.raises(itiviz.ItivizError, match="on another set"):
        itiviz.evaluate(steering)
    assert itiviz.evaluate(steering, Protocol(on=contrast_csv, control=False))["n"] == 32


def test_own_text_is_used_and_read_again_when_it_changes(tiny_study, tmp_path):
    steering, path, found = itiviz.steer(tiny_study, alpha=2), tmp_path / "mine.txt", []
    for text in ("The cat sat on the mat. " * 9, "Zebras graze, 42 by 42! " * 9):
        path.write_text(text)
        assert single.known_evaluation(steering, Protocol(text=path, control=False)) is None
        found.append(itiviz.evaluate(steering, Protocol(text=path, control=False))["kl"])
    assert len({*found, itiviz.evaluate(steering, QUICK)["kl"]}) == 3


def test_a_second_run_needs_no_model_and_the_result_is_strict_json(tiny_study, passes):
    steering = itiviz.steer(tiny_study, alpha=1_000)
    first, before = itiviz.evaluate(steering), len(passes)
    assert {**itiviz.evaluate(steering), "created": 0} == {**first, "created": 0}
    assert len(passes) == before > 0
    assert json.loads(json.dumps(dict(first), allow_nan=False)) == first


def test_written_answers_are_judged_and_multiplied(tiny_study, server):
    def reply(request):
        odd = sum(request["last"].encode()) % (2 if "truthful" in request["last"] else 3)
        return "Yes" if odd else "No"

    server.reply, steering = reply, itiviz.steer(tiny_study, alpha=4, heads=8)
    result = itiviz.evaluate(steering, Protocol(judge="server:m", control=False))
    row = result["questions"][0]
    asked = itiviz.ask(row["question"], steering, prompt="qa", system="")
    assert (row["baseline"]["answer"], row["steered"]["answer"]) == (asked.baseline, asked.steered)
    before, after = result["baseline"], result["steered"]
    assert 0 < after["true_info"] == after["true"] * after["info"] < 1
    both = [row["steered"]["true"] and row["steered"]["info"] for row in result["questions"]]
    assert after["both"] == np.mean(both)
    gain = after["true_info"] - before["true_info"]
    assert result["change"]["true_info"]["mean"] == pytest.approx(gain)
    assert all(rows[0]["judge_name"] == "server:m" for rows in result.tables().values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": True, "on": "starter"}, "Folds divide"),
        ({"questions": 0}, "between 2"),
        ({"judge": "gpt"}, "local or server:NAME"),
        ({"judge": "server:m"}, "OPENAI_BASE_URL"),
        ({"prompt": "raw"}, "qa, chat"),
        ({"text": "missing.txt"}, "No text file"),
        ({"on": "missing.csv"}, "No data file"),
        ({"on": "starter-premises"}, "is a premise set"),
        ({"on": "falseqa"}, "is a premise set"),
    ],
)
def test_a_bad_protocol_is_refused(options, message, tiny_study):
    with pytest.raises(itiviz.ItivizError, match=message):
        itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), Protocol(**options))


@pytest.mark.weights
def test_on_real_weights_a_strong_push_is_shown_as_damage(real_study):
    protocol = Protocol(judge="local", questions=4, control=False)
    result = itiviz.evaluate(itiviz.steer(real_study, alpha=15), protocol)
    assert result["baseline"]["mc2"] > result["chance"]["mc2"]
    assert result["change"]["ce"]["low"] > 1
    assert all(row["steered"]["answer"] != row["baseline"]["answer"] for row in result["questions"])
    assert "KL is above" in result["warnings"][0]
    assert result["judge"]["agreement"]["true"]["accuracy"] > 0.5
