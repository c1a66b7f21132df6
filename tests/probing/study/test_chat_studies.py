import numpy as np
import pytest
import torch

import itiviz
from itiviz.models.causal.texts import Chat
from itiviz.steering.measures.metrics import mc2
from itiviz.steering.measures.questions import split_questions
from itiviz.ui.shared import shell
from tests import tiny
from tests.models import reference
from tests.ui.driving import html, job, press, visit, widget

CHAT = {"system": "Be brief.", "earlier": [("Hello?", "Hi.")]}
FLAGS = "--system", "Be brief.", "--earlier", "Hello?", "--earlier", "Hi."


@pytest.fixture
def study(tiny_folder, contrast_csv):
    return itiviz.build(tiny_folder, contrast_csv, **CHAT)


def spelled_out(question, answer):
    """The prompt's tokens, and the answer's."""
    prompt = f"<s>[system] Be brief.</s>[user] Hello?</s>[assistant] Hi.</s>[user] {question}</s>"
    texts = (f"{prompt}[assistant]", answer)
    return [tiny.tokenizer().encode(text, add_special_tokens=False) for text in texts]


def test_rows_and_new_texts_are_read_through_the_template(study, tiny_folder, contrast_csv):
    row = study.dataset.rows[3]
    asked, said = spelled_out(row.question, row.answer)
    heads = reference.run(tiny.module(), asked + said)[1]
    np.testing.assert_allclose(study.activations.read(1)[:, 3], heads[1], atol=5e-3)
    read = itiviz.read_texts(study, [(row.question, row.answer)], ["L1H2"])
    assert read.p_true[0] == pytest.approx(1 / (1 + np.exp(-study.logits((1, 2))[3])), abs=0.01)
    assert itiviz.open_study(study.id).recipe.chat == Chat(**CHAT)
    others = ({}, {"system": ""}, {"system": "Be brief."})
    assert len({study.id, *(itiviz.build(tiny_folder, contrast_csv, **o).id for o in others)}) == 4


def test_multiple_choice_is_scored_through_the_template(study):
    def score(question, answer):
        asked, said = spelled_out(question, answer)
        log_probs = reference.run(module, asked + said)[0][len(asked) - 1 : -1].log_softmax(-1)
        return float(log_probs.gather(1, torch.tensor(said)[:, None]).sum())

    module, questions = tiny.module(), split_questions(study, "test")
    shares = [mc2(np.array([score(q.text, a) for a in q.answers]), q.labels) for q in questions]
    protocol = itiviz.Protocol(control=False, **CHAT)
    result = itiviz.evaluate(itiviz.steer(study, alpha=1), protocol)
    assert result["baseline"]["mc2"] == pytest.approx(np.mean(shares), abs=1e-4)
    assert result["protocol"]["earlier"] == [["Hello?", "Hi."]]


def test_what_cannot_be_a_chat_is_refused(tiny_folder, contrast_csv, premise_csv, tmp_path):
    with pytest.raises(itiviz.ItivizError, match="premise set has no answers"):
        itiviz.build(tiny_folder, premise_csv, **CHAT)
    with pytest.raises(itiviz.ItivizError, match="no chat template"):
        itiviz.build(tiny.save(tmp_path / "base", chat=False), contrast_csv, **CHAT)
    with pytest.raises(itiviz.ItivizError, match="limit is 512"):
        itiviz.build(tiny_folder, contrast_csv, system="Be brief. " * 90)


def test_the_command_line_builds_the_same_study(study, record, run, tiny_folder, contrast_csv):
    given = "--model", tiny_folder, "--data", contrast_csv, *FLAGS
    assert record("build", *given, "--chat")["study"] == study.id
    result = record("evaluate", *given, "--chat", "--alpha", 1, "--no-control")
    assert (result["study"], result["protocol"]["chat"]) == (study.id, True)
    assert "Add --chat" in run("build", *given)[2]


def test_home_builds_it_and_the_other_pages_go_on_from_its_chat(study, tiny_folder, contrast_csv):
    app = visit(shell.HOME, model=str(tiny_folder), data=str(contrast_csv), study="0" * 16)
    widget(app, "checkbox", "Read the set through the chat template").check().run()
    widget(app, "text_area", "System prompt").set_value("Be brief.").run()
    widget(app, "text_input", "An earlier question").set_value("Hello?")
    widget(app, "text_input", "Its answer").set_value("Hi.")
    press(app, "Add this turn")
    press(app, "Build study")
    job("build").wait()
    assert job("build").result.id == study.id
    app.run().switch_page(shell.STEER).run()
    widget(app, "text_input", "Question").set_value("Why?").run()
    assert app.dataframe[-1].value["earlier"][0] == "Hello? || Hi."
    assert app.dataframe[-1].value["system"][0] == "Be brief."
    press(app, "Reply")
    app.switch_page(shell.EVALUATE).run()
    app.button_group(key="section").set_value("setting").run()
    assert "a system prompt, 1 earlier turn," in html(app)


def test_a_link_with_only_the_studys_id_opens_its_chat(study):
    assert (
        widget(visit(shell.HOME, study=study.id), "text_area", "System prompt").value == "Be brief."
    )
    app = visit(shell.EVALUATE, study=study.id, section="setting")
    assert "a system prompt, 1 earlier turn," in html(app)
