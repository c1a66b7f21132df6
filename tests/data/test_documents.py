import json

import pytest

from itiviz.data.documents import read_documents
from itiviz.data.structure.units import split_sentences


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_front_matter_is_not_evidence_and_hides_no_title(newline, tmp_path):
    text = "---\ndate: 2020\ntags:\n  - bees\n---\n# Bees\nThey hum.\n"
    (file := tmp_path / "a.md").write_text(text, newline=newline)
    (document,) = read_documents(file).documents
    assert (document.title, split_sentences(document.text)) == ("Bees", ["Bees", "They hum."])


def test_text_between_two_rules_is_kept(tmp_path):
    (file := tmp_path / "a.md").write_text("---\nBees hum.\n---\nCows moo.\n")
    assert "Bees hum." in read_documents(file).documents[0].text


def test_bullets_in_a_cell_stay_apart(tmp_path):
    (file := tmp_path / "a.json").write_text(json.dumps([{"text": "- Bees hum\n- Cows moo"}]))
    assert split_sentences(read_documents(file).documents[0].text) == ["Bees hum", "Cows moo"]
