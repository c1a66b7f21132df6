"""Smaller assumptions that single words and phrases bring with them."""

from collections.abc import Iterator
from itertools import takewhile

from itiviz.assumptions.decomposing import words as w
from itiviz.assumptions.decomposing.words import Words, plain

_ENDINGS = frozenset(("stop", "quit", "cease"))
_FACTIVES = frozenset(("discover", "prove", "realise", "realize", "know", "learn", "notice"))
_NOBODY = (["they"], ["we"], ["people"])
_ARTICLES = frozenset(("the", "a", "an"))
_WORKS = frozenset(("book", "novel", "song", "album", "movie", "film", "show", "series", "poem"))
_PLACES = frozenset(("in", "on", "at"))


def triggered(clause: Words) -> Iterator[list[Words]]:
    """Each assumption as its candidate wordings."""
    for i, word in enumerate(clause):
        before, after = clause[:i], clause[i + 1 :]
        verb = w.lemma(word, "VERB")
        if not after:
            return
        if verb in _FACTIVES and after[0] == "that" and len(after) > 2:
            yield [after[1:]]
        elif word in _WORKS and "the" in before[-2:] and (title := _title(after)):
            yield [["there", "is", *w.indefinite([word]), "called", *title]]
        elif word.endswith(("'s", "s'")) and (owned := _noun_phrase(after)):
            owner = [*_noun_phrase_ending(before), word.removesuffix("'s").removesuffix("'")]
            if owned[-1].islower():  # Otherwise it is a title, as in "Halley's Comet".
                yield from _having(owner, owned)
        elif word in w.POSSESSIVES and (owned := _noun_phrase(after)):
            subject = _subject(before)
            if word != "their" or any(map(w.is_plural, map(plain, subject[-1:]))):
                yield from _having(subject, [*owned, *_complement(after[len(owned) :])])
        elif word == "the" and (thing := _noun_phrase(after)):
            rest = after[len(thing) :]
            # In "the shop closes at noon", the phrase has swallowed the clause's only verb.
            verbs = [
                other for other in (*before, *rest) if w.is_finite(other) and other not in w.DO
            ]
            if clause[0] != "there" and (verbs or not any(map(w.is_finite, thing[1:] or thing))):
                yield from _described(thing, rest)


def restated(statement: Words) -> Words:
    """What had to be so beforehand: to stop doing a thing, one must once have done it.

    An impersonal subject gives way to the passive, which is how evidence would put it.
    """
    for i, word in enumerate(statement[1:-1], 1):
        rest = statement[i + 1 :]
        if w.lemma(word, "VERB") in _ENDINGS and "VBG" in w.verb_forms(rest[0]):
            subject = [word for word in statement[:i] if plain(word) not in w.AUXILIARIES]
            if [*map(plain, subject)] in _NOBODY and (thing := _noun_phrase(rest[1:])):
                be = "were" if w.is_plural(thing[-1]) else "was"
                return [*thing, be, w.inflect(rest[0], "VBN"), *rest[1 + len(thing) :]]
            return [*subject, "once", w.inflect(rest[0], "VBD"), *rest[1:]]
        ordinal = word in ("last", "first") and plain(statement[i - 1]) not in w.DETERMINERS
        if ordinal and "VBD" in w.verb_forms(rest[0]):
            return [*statement[:i], *rest]
    return statement


def _title(words: Words) -> Words:
    """The capitalised words at the start, with the little words inside a title."""
    inner = ("of", "the", "and", "a", "in")
    run = list(takewhile(lambda word: not word.islower() or word in inner, words))
    if run[-1:] == ["of"]:  # The title goes on, and nothing shows where it ends.
        return []
    while run and run[-1] in inner:
        run.pop()
    return run if run and run[0][:1].isupper() else []


def _complement(rest: Words) -> Words:
    """A name that completes a noun phrase, as in "her degree in Law"."""
    name = _noun_phrase(rest[1:]) if rest and rest[0] in ("in", "of", "to") else []
    return [rest[0], *name] if name and not name[-1].islower() else []


def _having(owner: Words, owned: Words) -> Iterator[list[Words]]:
    if owner and plain(owner[0]) not in ("someone", "something") and owned[0] != "own":
        forms = (owned, w.indefinite(owned))
        yield [[*owner, have, *form] for have in ("has", "have", "had") for form in forms]


def _described(thing: Words, rest: Words) -> Iterator[list[Words]]:
    """ "The moon that orbits Mars" and "the salt in the sea" both have to exist."""
    if len(rest) < 2:
        return
    if rest[0] == "that" and w.is_finite(rest[1]) and not w.AUXILIARIES & set(rest[2:]):
        yield [[*w.indefinite(thing), *rest[1:]]]
    article = rest[1:2] if rest[1] in _ARTICLES else []
    if not (place := _noun_phrase(rest[1 + len(article) :])) or not thing[-1].islower():
        return
    if rest[0] == "of" and thing[0] in w.NUMBERS:
        yield from _having([*article, *place], thing)
    elif rest[0] in _PLACES and not thing[0].endswith("est") and article not in (["a"], ["an"]):
        forms, where = (thing, w.indefinite(thing)), [rest[0], *article, *place]
        yield [["there", be, *form, *where] for be in ("is", "are", "was") for form in forms]


def _noun_phrase(words: Words) -> Words:
    """The bare noun phrase that the words start with. A plural or a comma ends it."""
    end = 0
    for word in words:
        inflected = end and w.verb_forms(word) and "VB" not in w.verb_forms(word)
        if not w.is_nominal(word) or (inflected and not w.is_plural(word)):
            break
        end += 1
        if w.is_plural(word) or word.endswith((",", "'s")):
            break
    phrase = [word.rstrip(",") for word in words[:end]]
    if end == len(words) > 1 and phrase[-1].islower() and w.lemma(phrase[-1], "ADJ"):
        phrase.pop()  # A last adjective is a predicate, as in "is the octopus's blood blue".
    return [] if phrase and phrase[-1].endswith("'s") else phrase


def _noun_phrase_ending(words: Words) -> Words:
    start = len(words)
    while start and w.is_nominal(words[start - 1]):
        start -= 1
    if not start or plain(words[start - 1]) not in _ARTICLES:
        start = max((i for i, word in enumerate(words, 1) if word.islower()), default=0)
    return words[start - (start > 0 and plain(words[start - 1]) in _ARTICLES) :]


def _subject(words: Words) -> Words:
    """What precedes the first verb, if it is a plain noun phrase."""
    for i, word in enumerate(words[:-1]):
        if plain(word) in _ARTICLES:
            continue
        if not w.is_nominal(word):
            break
        following = words[i + 1]
        tensed = following in w.AUXILIARIES or w.verb_forms(following) & {"VBZ", "VBD"}
        verb_follows = i + 2 < len(words) and w.is_finite(words[i + 2]) and w.is_plural(following)
        if w.is_finite(following) and (w.is_plural(word) or (tensed and not verb_follows)):
            return words[: i + 1]
    return []
