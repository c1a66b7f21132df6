from itiviz.data.structure.units import Unit
from itiviz.ui.assumptions import document_html


def test_lines_without_a_closing_mark_are_not_run_together():
    texts = ["Sales", "Revenue rose 12%", "It may fall.", "Nobody knows."]
    blocks = document_html._blocks([Unit(text) for text in texts], texts)
    assert [block.sentences for block in blocks] == [texts[:1], texts[1:2], texts[2:]]
