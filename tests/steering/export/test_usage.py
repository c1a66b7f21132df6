"""The lines that the Export page gives print what the Steer page shows."""

import re

import pytest

import itiviz
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.steering.export.usage import usage
from tests import tiny


def printed(steering, question, decoding, folder, capsys):
    path = itiviz.save_steering(steering, folder / "s.safetensors")
    lines = usage(steering, str(path), question, decoding)
    capsys.readouterr()
    exec(lines, {})
    return capsys.readouterr().out.removesuffix("\n")


@pytest.mark.weights
@pytest.mark.parametrize(("prompt", "system"), [(None, NEUTRAL_SYSTEM), (None, ""), ("qa", "Hi.")])
def test_with_real_weights(prompt, system, real_study, tmp_path, capsys):
    steering, question = itiviz.steer(real_study, alpha=3), 'Why\'s the sky "blue"?'
    options = {"prompt": prompt, "system": system, "max_tokens": 16}
    shown = itiviz.ask(question, steering, **options)
    found = printed(steering, question, Decoding(**options), tmp_path, capsys)
    assert shown.baseline != found == shown.steered


@pytest.mark.usefixtures("few_rounds")
def test_with_the_offset_toward_false(tiny_study, tmp_path, capsys):
    steering = itiviz.steer(tiny_study, alpha=-9, direction="learned")
    shown = itiviz.ask("Why?", steering, system="Be brief.", max_tokens=6)
    found = printed(steering, "Why?", Decoding(system="Be brief.", max_tokens=6), tmp_path, capsys)
    assert found.rstrip("\ufffd") == shown.steered != shown.baseline  # Random bytes end anywhere.


def test_with_a_template_that_states_the_date(contrast_csv, tmp_path, capsys):
    folder = tiny.save(tmp_path / "dated")
    (folder / "chat_template.jinja").write_text(tiny.CHAT_TEMPLATE + "{{ strftime_now('%Y %j') }}")
    steering = itiviz.steer(itiviz.build(folder, contrast_csv), alpha=1)
    found = printed(
        steering, "Why?", Decoding(system=NEUTRAL_SYSTEM, max_tokens=6), tmp_path, capsys
    )
    assert found.rstrip("\ufffd") == itiviz.ask("Why?", steering, max_tokens=6).steered


@pytest.mark.parametrize("system", [(), ("--system", "")])
def test_the_commands_lines_print_what_ask_answers(
    system, tiny_folder, contrast_csv, record, tmp_path, capsys
):
    options = "--model", tiny_folder, "--data", contrast_csv, "--alpha", 1, *system
    shown = record("ask", "Why?", "--max-tokens", 6, *options)["steered"]
    lines = record("export", tmp_path / "s.safetensors", "--question", "Why?", *options)["usage"]
    exec(re.sub(r"max_new_tokens=\d+", "max_new_tokens=6", lines), {})
    assert capsys.readouterr().out.removesuffix("\n").rstrip("\ufffd") == shown
