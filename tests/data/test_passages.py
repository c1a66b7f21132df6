import pytest

from itiviz.core.errors import ItivizError
from itiviz.data.passages import MAX_PASSAGES, read_passages


def passages(tmp_path, text):
    (path := tmp_path / "text.txt").write_text(text, encoding="utf-8-sig")
    return read_passages(str(path))


@pytest.mark.parametrize("count", [12, 900])
def test_a_text_is_cut_between_words_and_none_is_lost(count, tmp_path):
    words = [f"word{n}" for n in range(count)]
    found = passages(tmp_path, "\r\n\r\n".join(words))
    assert len(found) >= 2
    assert " ".join(found).split() == words


def test_a_long_text_without_spaces_is_sampled_from_end_to_end(tmp_path):
    found = passages(tmp_path, "始" + "字" * 90_000 + "終")
    assert len(found) == MAX_PASSAGES
    assert (found[0][0], found[-1][-1], max(map(len, found)) < 400) == ("始", "終", True)


@pytest.mark.parametrize(("text", "message"), [(" \n", "has 0 characters"), ("Short.", "need 40")])
def test_too_little_text_is_refused(text, message, tmp_path):
    with pytest.raises(ItivizError, match=message):
        passages(tmp_path, text)
