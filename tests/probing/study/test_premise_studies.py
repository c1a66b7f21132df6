import numpy as np
import pytest

import itiviz
from itiviz.data import catalog
from itiviz.figures.scatter import scatter
from itiviz.models.causal.texts import premise_text
from itiviz.probing.analysis import summaries
from itiviz.probing.analysis.projections import project
from itiviz.steering.directions.ccs import contrast_pairs


def test_it_reads_the_question_alone(tiny_folder, tiny_model, tmp_path):
    studies = []
    for answer in ("Yes.", "No."):
        rows = (f"why {n * 7919},{answer},{n % 2}" for n in range(60))
        (path := tmp_path / "a.csv").write_text("question,answer,label\n" + "\n".join(rows))
        studies.append(itiviz.build(tiny_folder, path, kind="premise"))
    assert studies[0].id == studies[1].id
    assert studies[0].kind == "premise"
    (expected,) = tiny_model.head_activations([tiny_model.encode("Q: why 0?")])
    np.testing.assert_allclose(studies[0].activations.read(1)[:, 0], expected[0, 1], atol=1e-2)


@pytest.mark.parametrize("question", ["Why?", "Name one.", "为什么\N{FULLWIDTH QUESTION MARK}"])
def test_a_closed_question_gets_no_second_mark(question):
    assert premise_text(question) == f"Q: {question}"


def test_pairs_stay_together_and_are_the_unit_of_its_intervals(premise_study):
    study = itiviz.open_study(premise_study.id)
    assert np.array_equal(study.split.part[::2], study.split.part[1::2])
    assert study.dataset.unit_count == 60
    assert study.estimates["test"].n == 12


def test_the_words_floor_reads_the_questions(premise_study):
    assert premise_study.test_baselines.words == 1
    assert "the questions' wording" in summaries.describe_best_head(premise_study)


def test_sound_questions_lie_on_the_true_side(premise_study):
    projection = project(premise_study, [premise_study.best_head])
    sound, flawed = (t for t in scatter(projection).data if t.name in ("sound", "flawed"))
    assert (sound.name, flawed.name) == ("sound", "flawed")
    assert np.mean(sound.x) > projection.boundary > np.mean(flawed.x)
    assert all("warm" in hover and "sound" in hover for hover in sound.hovertext)


def test_it_is_evaluated_only_on_another_set(premise_study):
    with pytest.raises(itiviz.ItivizError, match="another set"):
        itiviz.evaluate(itiviz.steer(premise_study, alpha=1))


def test_qaqa_is_never_trained_on(tiny_folder, tmp_path):
    rows = (f"why {n},{('all_valid', 'has_invalid')[n % 2]}" for n in range(40))
    (path := tmp_path / "q.csv").write_text("question,all_assumptions_valid\n" + "\n".join(rows))
    with pytest.raises(itiviz.ItivizError, match="no model be trained"):
        itiviz.build(tiny_folder, path)


@pytest.mark.parametrize("question", ["why", 'Who wrote "Dune"', "Why (really)", "कहाँ है"])
def test_an_open_question_is_closed(question):
    assert premise_text(question) == f"Q: {question}?"


def test_ccs_pairs_a_question_with_its_twin(premise_study):
    dataset = premise_study.dataset
    pairs = contrast_pairs(dataset, premise_study.split.seen, np.random.default_rng(0))
    assert np.array_equal(*dataset.units[pairs].T)


def test_a_public_sets_bare_name_builds_on_its_training_split(
    tiny_folder, premise_csv, monkeypatch
):
    asked = []
    monkeypatch.setattr(
        catalog, "_downloaded", lambda found: asked.append(found.url) or premise_csv
    )
    assert itiviz.build(tiny_folder, "falseqa").recipe.data == "falseqa-train"
    assert [url.rsplit("/")[-1] for url in asked] == ["train.csv"]


def test_the_report_speaks_of_questions_and_says_who_wrote_them(tiny_folder, tmp_path):
    study = itiviz.build(tiny_folder, "starter-premises", limit=40)
    page = itiviz.save_report(study, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "starter-premises, which is model-written" in page
    assert "sound from flawed" in page
