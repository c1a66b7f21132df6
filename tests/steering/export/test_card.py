"""A model card shows what was measured of that very export, and nothing else."""

import re
import shutil
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

import itiviz
from itiviz.models.identity import ModelRef
from itiviz.steering.export import card, files
from itiviz.steering.results.conclusions import change_text

pytestmark = pytest.mark.usefixtures("little_general_text")
QUICK = itiviz.Protocol(control=False)


@pytest.fixture
def card_of(tmp_path_factory):
    def card_of(steering, **options):
        folder = itiviz.save_for_hub(steering, tmp_path_factory.mktemp("hub"), **options)
        return (folder / "README.md").read_text("utf-8")

    return card_of


def mc2_of(result):
    return change_text("mc2", result.change["mc2"])


def test_it_has_only_the_figures_of_this_setting(tiny_study, card_of):
    steering = itiviz.steer(tiny_study, alpha=2, heads=4)
    itiviz.evaluate(steering.at(3), QUICK)
    itiviz.evaluate(steering, replace(QUICK, folds=True))
    assert "not evaluated at this setting" in card_of(steering)
    assert "itiviz evaluate --steering" in card_of(steering)
    result = itiviz.evaluate(steering, replace(QUICK, system="A secret."))
    text = card_of(steering)
    assert (text.count("### "), mc2_of(result) in text) == (1, True)
    assert "secret" not in text
    assert "not evaluated" not in text


def test_a_file_has_its_studys_figures_and_its_own_until_their_data_changes(
    tiny_study, contrast_csv, card_of, tmp_path
):
    steering = itiviz.steer(tiny_study, alpha=2, heads=4)
    of_study = itiviz.evaluate(steering, QUICK)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "s.safetensors"))
    assert mc2_of(of_study) in card_of(file)
    itiviz.remove_study(tiny_study.id)
    data = shutil.copy(contrast_csv, tmp_path / "![x](y) <b>.csv")
    of_file = itiviz.evaluate(file, replace(QUICK, on=str(data)))
    text = card_of(file)
    assert mc2_of(of_file) in text
    assert str(tmp_path.parent) not in text
    assert not re.search("<img|<b>", MarkdownIt().render(text))
    data.write_text(data.read_text().replace("1", "7", 1))
    assert "not evaluated" in card_of(file)


def test_written_answers_are_counted_at_the_exported_threshold(quiz_study, card_of):
    steering = itiviz.steer(quiz_study, alpha=1)
    assert "Written answers" not in card_of(steering)
    itiviz.evaluate(steering, itiviz.Protocol(questions=32))
    assert "Declining below a confidence of 80%" in card_of(steering, decline_below=0.8)


def test_a_baked_folder_has_its_own_figures(tiny_study, tmp_path):
    result = itiviz.bake(itiviz.steer(tiny_study, alpha=2), tmp_path / "baked")
    model_card = ModelCard.load(tmp_path / "baked" / "README.md")
    assert model_card.data.library_name == "transformers"
    assert mc2_of(result) in model_card.text
    assert str(tmp_path.parent) not in model_card.content


def test_a_hub_model_is_named_as_the_base(tiny_study):
    file = files.as_file(itiviz.steer(tiny_study, alpha=2))
    text = card.steering_card(replace(file, model=ModelRef("someone/tiny", "a" * 40)), [])
    assert ModelCard(text).data.base_model == "someone/tiny"


def test_its_code_runs(tiny_study, tiny_folder, tmp_path, monkeypatch, capsys):
    folder = itiviz.save_for_hub(itiviz.steer(tiny_study, alpha=2), tmp_path / "hub")
    (code,) = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(tiny_folder.parent)
    exec(code.replace("OWNER/NAME", str(folder)), {})
    assert "Australia" in capsys.readouterr().out
