"""Turning a wh-question into the statement that it takes for granted.

With no parser, the end of the subject and the place of the gap are unknown. So each rule offers
every wording that the lexicon allows, and a language model picks the most natural.
"""

from collections.abc import Iterator
from itertools import pairwise

from itiviz.assumptions.decomposing import words as w
from itiviz.assumptions.decomposing.words import Words, plain

_LONGEST_SUBJECT = 9
_OCCASIONS = frozenset(("year", "time", "day", "date", "month", "age", "century", "decade", "way"))
_INSTALMENTS = frozenset(("episode", "season", "chapter", "volume"))
_QUALITIES = frozenset(("colour", "color", "shape", "size", "flavour", "flavor", "nationality"))
_MEASURES = frozenset(("time", "times", "years", "months", "weeks", "days", "hours", "miles"))
_KINDS = frozenset(("kind", "kinds", "type", "types", "sort", "sorts"))
_TENSES = {"do": "VB", "does": "VBZ", "did": "VBD"}


def wordings(question: Words, choice: Words = ()) -> list[Words]:
    """Candidates for one statement. A yes/no question has none: its point is asked, not assumed."""
    preposition = [question[0]] if question[0] in w.PREPOSITIONS else []
    wh, *rest = question[len(preposition) :] or [""]
    if plain(wh) not in w.WH or not rest:
        return []
    if wh == "how" and rest[0] == "come":
        return [rest[1:]]
    if wh in ("why", "when", "where") and _is_in_statement_order(rest):
        return [rest]
    return list(_wordings(preposition, plain(wh), rest, ["either", *choice] if choice else []))


def _is_in_statement_order(words: Words) -> bool:
    """As in "why cats purr". An adverb or a phrase before the auxiliary does not count."""
    first = plain(words[0])
    if first in w.AUXILIARIES | w.PREPOSITIONS | {"not"} or first.endswith("ly"):
        return False
    return any(map(w.is_finite, words[1:])) and w.verb_forms(words[0]) != {"VB"}


def yes_no_wordings(question: Words) -> list[Words]:
    """A choice between alternatives has no one statement."""
    auxiliary, *body = question
    if auxiliary not in w.AUXILIARIES or "or" in body:
        return []
    return list(_uninverted(auxiliary, body[body[:1] == ["not"] :], []))


def _wordings(preposition: Words, wh: str, rest: Words, choice: Words) -> Iterator[Words]:
    verbs = [i for i, word in enumerate(rest) if w.is_finite(word)]
    auxiliary = next((i for i in verbs if plain(rest[i]) in w.AUXILIARIES), None)
    if auxiliary is not None and _is_wh_phrase(wh, rest[:auxiliary]):
        phrase, verb, body = rest[:auxiliary], plain(rest[auxiliary]), rest[auxiliary + 1 :]
        filler = choice or _filler(wh, phrase)
        if wh in ("when", "where") and body:
            body = [*body, *(["somewhere"] if body[-1] in ("from", "go") else []), *phrase]
        if phrase and phrase[0] in _INSTALMENTS and verb in w.DO and not preposition:
            yield from _uninverted(verb, [*body, *(["in", *phrase[2:]] if phrase[2:] else [])], [])
        elif verb in w.BE and len(phrase) == 1 and phrase[0] in _QUALITIES:
            have = {"is": "has", "are": "have"}.get(verb, "had")
            yield [*body, verb, *choice] if choice else [*body, have, *filler]
        elif filler and verb in w.BE and body[:1] == ["there"]:
            yield ["there", verb, *filler, *body[1:]]
        elif preposition and filler:
            yield from _uninverted(verb, [*body, *preposition, *filler], [])
        elif filler and _lacks_subject(verb, body, phrase):
            yield [*filler, verb, *body]
            if verb in w.BE and phrase and phrase[0] in _KINDS and body and w.is_nominal(body[-1]):
                yield [*body, verb, "a", *phrase]
        elif verb in w.BE and wh == "when" and _is_bare_name(body):
            yield ["there", verb, *body]
        elif verb in w.BE and wh == "what" and "like" in body[1:]:
            yield ["there", verb, *(word for word in body if word not in ("like", "the"))]
        elif verb in w.BE and wh != "why" and not _has_predicate(body, bool(filler)):
            yield from _existence(verb, body)
        else:
            turned = list(_uninverted(verb, body, filler))
            yield from turned or ([[*filler, verb, *body]] if filler else [])
        return
    if choice and wh == "which":
        verbs = [i for i in verbs if i] or verbs
    for i in verbs[:1] if choice or wh == "who" or _is_bare_what(wh, rest) else verbs:
        if any(b in w.DETERMINERS and a not in w.PREPOSITIONS for a, b in pairwise(rest[:i])):
            return  # The wh-phrase has run on into the verb's object.
        if (filler := choice or _filler(wh, rest[:i])) and (i or choice or wh != "which"):
            yield from list(_effect(wh, rest[i:])) or [[*filler, *rest[i:]]]


def _is_bare_name(words: Words) -> bool:
    """A title with no verb in it, as in "when is Tales of the Fen season 2"."""
    named = bool(words) and not words[0].islower()
    return (
        named
        and not any(w.verb_forms(word) & {"VBN", "VBG"} for word in words)
        and all(word in ("of", "the") or w.is_nominal(word) for word in words)
    )


def _is_bare_what(wh: str, rest: Words) -> bool:
    return wh == "what" and bool(w.verb_forms(rest[0]) & {"VBZ", "VBD"})


def _is_wh_phrase(wh: str, phrase: Words) -> bool:
    """Whether the words before the first auxiliary all belong with the wh-word."""
    if not phrase or wh in ("why", "when", "where"):
        return True
    if wh == "who" or (len(phrase) > 1 and _is_bare_what(wh, phrase)):
        return False
    return not any(word in w.WH or word in ("that", "if") for word in phrase)


def _filler(wh: str, phrase: Words) -> Words:
    """What stands in for the thing asked about. A time, place, reason or manner needs nothing."""
    if wh == "how":
        counted = phrase[1:] if phrase[:1] in (["many"], ["much"]) else []
        if counted and counted[0] in _MEASURES:
            return []
        return ["some", *counted] if counted[:1] == ["of"] else counted
    if wh in ("why", "when", "where") or (len(phrase) == 1 and phrase[0] in _OCCASIONS):
        return []
    if phrase in ([], ["one"]):
        return ["something" if wh in ("what", "which") else "someone"]
    if phrase[0] in _KINDS and len(phrase) > 2:
        return phrase[2:]
    if wh == "whose":
        return ["someone's", *phrase]
    return ["one", *phrase] if phrase[0] == "of" else w.indefinite(phrase)


def _lacks_subject(verb: str, body: Words, phrase: Words) -> bool:
    """Whether the wh-phrase is itself the subject, as in "which bird can swim"."""
    words = [word for word in body if word != "not"]
    if not words:
        return True
    forms = w.verb_forms(words[0])
    if verb in w.BE:
        if plain(words[0]) in w.PREPOSITIONS or ("VBN" in forms and not w.lemma(words[0], "NOUN")):
            return True
        if w.lemma(words[0], "ADV") and words[1:] and "VBG" in w.verb_forms(words[1]):
            return True
        if ("to" in words and words[0] == "the") or (
            words[0].islower() and w.lemma(words[0], "ADV")
        ):
            return bool(phrase)
        return bool(phrase) and not _has_predicate(words, True)
    if verb in ("has", "have", "had"):
        return words[0] == "been" or not any("VBN" in w.verb_forms(word) for word in words[1:])
    if not any("VB" in w.verb_forms(word) and w.is_finite(word) for word in words[1:]):
        return True
    only_a_verb = not w.lemma(words[0], "NOUN") or words[1] in ("and", "or")
    return verb not in w.DO and "VB" in forms and only_a_verb


def _has_predicate(body: Words, has_gap: bool) -> bool:
    """After "be": is there more than a noun phrase, as in "the bridge built"?"""
    if body and plain(body[-1]) in w.PREPOSITIONS:
        return True
    for before, word in pairwise(body):
        if plain(word) in ("that", "who", "which", "to"):
            return False
        if plain(before) not in w.DETERMINERS | w.PREPOSITIONS:
            forms = w.verb_forms(word)
            if forms & {"VBN", "VBG"} and ("VB" not in forms or not has_gap):
                return True
            if not has_gap and w.lemma(word, "ADJ") and not w.lemma(word, "NOUN"):
                return True
    return False


def _existence(verb: str, phrase: Words) -> Iterator[Words]:
    """ "What is the capital of Peru" takes it that Peru has a capital."""
    if not phrase or plain(phrase[0]) in w.PRONOUNS | w.PERSONAL:
        return
    if len(phrase) > 1 and plain(phrase[1]) in _INSTALMENTS:
        phrase = [phrase[0], plain(phrase[1]), *phrase[2:]]
    if phrase[0] in ("there", "a", "an"):
        yield ["there", verb, *phrase[phrase[0] == "there" :]]
    elif plain(phrase[0]) != "the" or len(phrase) < 2 or not phrase[1].islower():
        if all(map(w.is_nominal, phrase[1:])):
            yield [*phrase, {"is": "exists", "are": "exist"}.get(verb, "existed")]
        else:
            yield from _uninverted(verb, phrase, [])
    elif "to" in phrase[2:-1] and phrase[1] in ("first", "last", "only"):
        start = list(phrase).index("to") + 1
        yield ["someone", w.inflect(phrase[start], "VBD"), *phrase[start + 1 :]]
    elif "of" in phrase[2:4] and phrase[-1] != "of":
        of = list(phrase).index("of")
        for have in ("has", "have") if verb in ("is", "are") else ("had",):
            yield [*phrase[of + 1 :], have, *w.indefinite(phrase[1:of])]
    else:
        yield ["there", verb, *w.indefinite(phrase[1:])]


def _uninverted(auxiliary: str, body: Words, filler: Words) -> Iterator[Words]:
    """Put the auxiliary back after the subject, or fold "do" into the verb."""
    negation = ["not"] if body[:1] == ["not"] else []
    body = body[len(negation) :]
    if auxiliary == "did" and body[:2] == ["it", "take"] and "to" in body[3:-1]:
        body = list(body[2 + (body[2] == "for") :])
        body.remove("to")
    for end in range(1, min(len(body), _LONGEST_SUBJECT + 1)):
        subject, (verb, *rest) = body[:end], body[end:]
        if plain(subject[-1]) in w.DETERMINERS | w.PREPOSITIONS | {"and", "not"}:
            continue
        if auxiliary in w.DO and not negation and verb != "not":
            # People also inflect twice, as in "when did it ended".
            if not (forms := w.verb_forms(verb)) & {"VB", _TENSES[auxiliary]}:
                continue
            kept = auxiliary == "do" or "VB" not in forms
            predicate = [verb if kept else w.inflect(verb, _TENSES[auxiliary]), *rest]
        else:
            predicate = [auxiliary, *negation, verb, *rest]
        yield from ([*subject, *filled] for filled in _filled(predicate, filler))


def _filled(predicate: Words, filler: Words) -> Iterator[Words]:
    """The gap follows a preposition that has no object, or else a verb."""
    if not filler:
        yield predicate
        return
    words = [*map(plain, predicate), "of"]
    stranded = [
        i
        for i in range(1, len(words))
        if words[i - 1] in w.PREPOSITIONS and words[i] in w.PREPOSITIONS | w.CONJUNCTIONS
    ]
    after_verbs = [i for i, word in enumerate(predicate, 1) if w.verb_forms(word)]
    for gap in stranded or after_verbs[:3]:
        yield [*predicate[:gap], *filler, *predicate[gap:]]


def _effect(wh: str, predicate: Words) -> Iterator[Words]:
    """ "What makes the sky blue" takes it that the sky is blue."""
    verb, *body = predicate
    if wh != "what" or verb not in ("makes", "made", "causes", "caused"):
        return
    past = verb in ("made", "caused")
    if "to" in body[1:-1] and verb.startswith("cause"):
        body.remove("to")
    elif verb.startswith("cause"):
        return
    for auxiliary in ("was", "were", "did") if past else ("is", "are", "does", "do"):
        yield from _uninverted(auxiliary, body, [])
