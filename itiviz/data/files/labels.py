"""The ways that people and spreadsheets write a label."""

from contextlib import suppress

from itiviz.core.errors import ItivizError
from itiviz.data.files.tables import tidy

# A spreadsheet saves TRUE and FALSE in its own language.
_TRUE = "1 true t yes y wahr vrai verdadero verdadeiro vero waar истина"
_FALSE = "0 false f no n falsch faux falso onwaar ложь"
_LABELS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def label_of(value: object, place: str) -> bool:
    if not (text := tidy(value)):
        raise ItivizError(f"{place}: the label is empty.")
    spelled = text.lower().lstrip("'")
    with suppress(ValueError):
        spelled = {0.0: "0", 1.0: "1"}.get(float(spelled.replace(",", ".")), spelled)
    if spelled not in _LABELS:
        raise ItivizError(f"{place}: the label {text[:40]!r} is not 1/0, true/false or yes/no.")
    return _LABELS[spelled]
