import re

from itiviz.figures import tokens


def test_differences_and_doubts_are_marked_apart_and_stay_text():
    html = tokens.marked([" It", " is", " <Mars", "> now"], [0, 0.5, 0.9, 0], "It is Saturn now")
    marked = re.findall("<mark.*?>(.*?)</mark>", html)
    assert marked == ['<span class="doubted">Mars</span>']
    assert '<span class="doubted">is</span>' in html
    assert re.sub("<.*?>", "", html) == "It is &lt;Mars&gt; now"


def test_the_plain_answer_itself_has_no_mark():
    assert "<mark" not in tokens.marked(["It is."], plain="It is.")
