"""English word classes and inflection, from a lexicon. No word is tagged in context."""

import re
from collections.abc import Sequence

import lemminflect

Words = Sequence[str]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WH = _set("what which who whom whose why when where how")
DO = _set("do does did")
BE = _set("am is are was were")
AUXILIARIES = DO | BE | _set("has have had can cannot could will would shall should may might must")
PREPOSITIONS = _set(
    "about across after against along among around as at before behind below between by during "
    "for from in inside into like near of off on onto over since than through to under until "
    "with within without"
)
POSSESSIVES = _set("its his her their")
DETERMINERS = POSSESSIVES | _set("the a an my our your some any each every no")
PERSONAL = _set("i me my we us our you your i'm i've we're you're")
PRONOUNS = POSSESSIVES | _set("it he she they them him this that these those")
CONJUNCTIONS = _set("and or but if because while although though so not")
FUNCTION_WORDS = WH | AUXILIARIES | PREPOSITIONS | DETERMINERS | PERSONAL | PRONOUNS | CONJUNCTIONS
NUMBERS = _set("one two three four five six seven eight nine ten eleven twelve twenty hundred")


def plain(word: str) -> str:
    return word.lower().strip(',;:"()')


def lemma(word: str, part: str) -> str | None:
    """The word's dictionary form as a VERB, NOUN, ADJ or ADV, if it can be one."""
    forms = lemminflect.getAllLemmas(plain(word), part).get(part)
    return None if not forms else plain(word) if plain(word) in forms else forms[0]


def verb_forms(word: str) -> set[str]:
    """The Penn tags that the word can have as a verb. A capital marks a name."""
    lemmas = lemminflect.getAllLemmas(plain(word), "VERB").get("VERB", ()) if word.islower() else ()
    return {
        tag
        for base in lemmas
        for tag in ("VB", "VBZ", "VBD", "VBN", "VBG")
        if plain(word) in lemminflect.getInflection(base, tag)
    }


def inflect(verb: str, tag: str) -> str:
    base = lemma(verb, "VERB") or plain(verb)
    return str(next(iter(lemminflect.getInflection(base, tag)), base))


def is_finite(word: str) -> bool:
    if plain(word) in FUNCTION_WORDS:
        return plain(word) in AUXILIARIES
    return bool(verb_forms(word) & {"VB", "VBZ", "VBD"})


def is_plural(noun: str) -> bool:
    singular = lemminflect.getAllLemmas(plain(noun), "NOUN").get("NOUN", ())
    if not singular:
        return noun.islower() and noun.endswith("s") and not noun.endswith(("ss", "us", "is"))
    return singular[0] != plain(noun) or plain(noun) == "people"


def is_nominal(word: str) -> bool:
    """Whether it can stand in a noun phrase. Names and unknown words can."""
    if plain(word) in FUNCTION_WORDS:
        return False
    parts = lemminflect.getAllLemmas(plain(word))
    return not word.islower() or not parts or bool({"NOUN", "ADJ"} & parts.keys())


def indefinite(phrase: Words) -> list[str]:
    """A bare noun phrase with "a" or "an", where it needs one."""
    end = next((i for i, w in enumerate(phrase) if i and plain(w) in FUNCTION_WORDS), len(phrase))
    if is_plural(phrase[end - 1]) or plain(phrase[0]) in NUMBERS | DETERMINERS:
        return list(phrase)
    vowel = re.match(r"(?!eu|un[ei]|us[eu]|one\b)[aeiou]", plain(phrase[0]))
    return ["an" if vowel else "a", *phrase]


def uncapitalised(word: str) -> str:
    """A word that opened a sentence. One that the lexicon lacks is taken for a name."""
    known = plain(word) in FUNCTION_WORDS or lemminflect.getAllLemmas(plain(word))
    return word.lower() if known else word


def sentence(words: Words) -> str:
    text = " ".join(words).strip(" ,;:.").replace("can not", "cannot")
    return f"{text[:1].upper()}{text[1:]}."
