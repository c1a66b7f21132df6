"""Tells whether text has the colour of its background, so that nobody sees it.

A colour is written as in CSS, such as "white" or "#1f3864". None stands for a colour that is not
known, such as that of a picture. Text is kept whenever either of the two colours is not known.
"""

from functools import lru_cache

from tinycss2.color3 import RGBA, parse_color

_LEAST_CONTRAST = 0.04  # In any of red, green and blue, which each run from 0 to 1.


@lru_cache(maxsize=1_024)
def blends_in(text_colour: str | None, background: str | None) -> bool:
    front = parse_color(text_colour or "")
    back = parse_color(background or "")
    if not isinstance(front, RGBA) or not isinstance(back, RGBA) or back.alpha < 1:
        return False
    differences = [abs(first - second) for first, second in zip(front, back, strict=True)]
    return bool(max(differences) < _LEAST_CONTRAST)
