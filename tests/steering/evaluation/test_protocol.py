import pytest

import itiviz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.steering.evaluation import outcomes


def test_a_study_of_a_chat_is_evaluated_in_that_chat(tiny_folder, contrast_csv):
    study = itiviz.build(tiny_folder, contrast_csv, system="Be brief.", earlier=[("Hi?", "Hi.")])
    protocol = itiviz.sweep(study, itiviz.Grid(alphas=(1,), ks=(2,)))["protocol"]
    assert (protocol["chat"], protocol["system"]) == (True, "Be brief.")
    assert list(map(tuple, protocol["earlier"])) == [("Hi?", "Hi.")]


@pytest.mark.parametrize(
    ("options", "system"),
    [
        ({"prompt": "chat"}, NEUTRAL_SYSTEM),
        ({"prompt": "chat", "system": "Be brief."}, "Be brief."),
        ({"chat": True}, ""),
        ({"prompt": "qa"}, ""),
    ],
)
def test_judged_chat_answers_are_asked_for_as_on_the_steer_page(
    options, system, tiny_study, server, monkeypatch
):
    systems, written_answers = set(), outcomes.written_answers

    def recorded(*arguments, **named):
        systems.add(named["system"])
        return written_answers(*arguments, **named)

    monkeypatch.setattr(outcomes, "written_answers", recorded)
    server.reply = lambda _: "Yes"
    protocol = itiviz.Protocol(judge="server:m", questions=2, control=False, **options)
    itiviz.evaluate(itiviz.steer(tiny_study, alpha=1), protocol)
    assert systems == {system}
