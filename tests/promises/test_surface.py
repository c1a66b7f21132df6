"""What a program may rely on. `surface-1.txt` is the first release's, and is never edited.

A new name, flag, key or parameter is a new promise: append its line to `surface-added.txt`.
"""

import hashlib
import json
import re
from operator import attrgetter
from pathlib import Path

import pytest

import itiviz
from tests.promises import surface

RELEASED, ADDED = (Path(__file__).with_name(f"surface-{part}.txt") for part in ("1", "added"))


# CHANGELOG.md gives the upgrade step for each.
CHANGED = re.compile(
    r"python check(_many)?\(evidence\) = \(.*"
    r"|command itiviz ask --direction = 'mass-mean'|command itiviz \w+ --system = ''"
)


def check(kind, found):
    lines = [line for path in (RELEASED, ADDED) for line in path.read_text("utf-8").splitlines()]
    lines = [line for line in lines if not CHANGED.fullmatch(line)]
    promised, found = {line for line in lines if line.startswith(kind)}, set(found)
    assert sorted(promised - found) == [], "These promises are broken."
    assert sorted(found - promised) == [], f"Append these to {ADDED.name}."


def test_the_released_list_is_unchanged():
    digest = hashlib.sha256(RELEASED.read_text("utf-8").encode()).hexdigest()
    assert digest[:16] == "663e52c2fc962c2d"


def test_python_names_and_signatures():
    check("python", surface.python_names())


def test_commands_and_flags():
    check("command", surface.command_line())


def test_pages_and_their_parameters():
    check("url", surface.page_urls())


@pytest.mark.usefixtures("scripted")
def test_json_keys(record, server, tiny_folder, contrast_csv, premise_csv, tmp_path):
    printed = surface.printed_json(record, server, tiny_folder, contrast_csv, premise_csv, tmp_path)
    check("json", (line for pair in printed for line in surface.json_keys(*pair)))


@pytest.mark.usefixtures("scripted")
def test_returned_objects_have_their_documented_attributes(tiny_study, premise_csv, tmp_path):
    steering = itiviz.steer(tiny_study, alpha=1, heads=2)
    file = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "a.safetensors"))
    data, result = itiviz.read_data(premise_csv), itiviz.evaluate(steering, _QUICK)
    promised = [
        (data, "kind questions positives warnings rows"),
        (data.rows[0], "question answer label category"),
        (tiny_study, "id title kind cached accuracy test_accuracy best_head top_heads"),
        (tiny_study, "baselines.majority baselines.words test_baselines.shuffled"),
        (itiviz.compare_studies(tiny_study, tiny_study), "record"),
        (steering, "study alpha k heads direction at"),
        (file, "alpha k heads direction at"),
        (itiviz.ask("Why?", file, max_tokens=1), "question baseline steered steering kl warnings"),
        (result, "tables keys items values get"),
        (
            itiviz.check("Why do cows purr?", "none"),
            "question has_false_assumption decided_by answer unaided notices assumptions asked "
            "reading ruling",
        ),
        (
            itiviz.benchmark(premise_csv, evidence="none", limit=2),
            "n accuracy macro_f1 false_alarm_rate labels breakdowns scores",
        ),
    ]
    for value, names in promised:
        attrgetter(*names.split())(value)
    assert json.loads(json.dumps(dict(result)))["steered"].keys() >= {"mc1", "mc2", "mc3", "ce"}
    with pytest.raises(TypeError):
        result["kl"] = 0


_QUICK = itiviz.Protocol(questions=2, control=False)
