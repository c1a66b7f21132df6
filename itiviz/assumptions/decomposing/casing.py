"""Capitals for a question typed without any. They tell the rules where a name is."""

from collections.abc import Callable, Sequence

from itiviz.assumptions.decomposing import words as w

Fluency = Callable[[Sequence[str]], Sequence[float]]
"""Scores wordings of one statement; higher is more natural."""

_LONGEST = 20
_PASSES = 2


def truecased(question: str, fluency: Fluency) -> str:
    """Each word takes the case that reads best together with the next word.

    All words are decided in one forward pass, and again once those before them have changed.
    """
    words = question.split()
    if not question.islower() or not 1 < len(words) <= _LONGEST:
        return question
    forms = [[words[0].capitalize()], *map(_forms, words, words[1:])]
    cased = [options[0] for options in forms]
    for _ in range(_PASSES):
        trials = [
            (i, form, " ".join([*cased[:i], form, following]).strip())
            for i, options in enumerate(forms)
            if len(options) > 1
            for form in options
            for following in [*forms, [""]][i + 1]
        ]
        scores = fluency([text for *_, text in trials]) if trials else []
        best = {i: form for _, (i, form, _) in sorted(zip(scores, trials, strict=True))}
        before, cased = cased, [best.get(i, word) for i, word in enumerate(cased)]
        if cased[:-1] == before[:-1]:
            break
    return " ".join(cased)


def _forms(before: str, word: str) -> list[str]:
    function = w.plain(word) in w.FUNCTION_WORDS
    known = function or any(w.lemma(word, part) for part in ("NOUN", "VERB", "ADJ", "ADV"))
    acronym = len(w.plain(word)) <= 4 and (not known or (function and before == "the"))
    forms = [word, *[word.capitalize()] * (not function), *[word.upper()] * acronym]
    return list(dict.fromkeys(forms))
