"""The data for the picture of a `Scan`, which holds one question's answers across α or across K.

Each steering of the scan is a *stop*, and gets a column of the picture. A *stretch* is a run of
stops that say the same. `picture.js` puts every text on the page as text, never as HTML.
"""

import json
from pathlib import Path
from typing import Any, Literal

from itiviz.confidence.scores import I_DONT_KNOW
from itiviz.figures import colours
from itiviz.figures.standalone import HtmlFigure
from itiviz.steering.scan.scanning import Scan, Stop
from itiviz.steering.scan.strip import Stretch, stretches

Axis = Literal["alpha", "k"]

SCRIPT = Path(__file__).with_name("picture.js").read_text("utf-8")
STYLE = Path(__file__).with_name("picture.css").read_text("utf-8")

# The categories' colours, with those first that stand out in both themes.
_CURVE_COLOURS = [colours.CATEGORIES[index] for index in (3, 1, 0, 2, 6, 4)]
_AXIS_TITLES = {"alpha": "Strength α", "k": "Heads pushed, K"}


def content(scan: Scan, axis: Axis, decline_below: float | None) -> dict[str, Any]:
    """Return what the picture shows. Answers below the confidence `decline_below` are withheld."""
    colour_of_stop = {}
    curves = []
    for curve, colour in zip(scan.curves, _CURVE_COLOURS, strict=False):
        colour_of_stop.update(dict.fromkeys(curve.stops, colour))
        curves.append({**curve._asdict(), "colour": colour})
    strip = []
    for stretch in stretches(scan, decline_below):
        colour = colour_of_stop.get(stretch.stops.start, colours.NEUTRAL)
        has_curve = stretch.stops.start in colour_of_stop
        strip.append({**_stretch(stretch), "colour": colour, "hasCurve": has_curve})
    return {
        "title": _AXIS_TITLES[axis],
        "stops": [_stop(stop, axis, decline_below) for stop in scan.stops],
        "stretches": strip,
        "curves": curves,
        "poles": vars(scan.stops[0].steering.poles),
        "falseColour": colours.FALSE,
        "trueColour": colours.TRUE,
    }


def standalone(scan: Scan, axis: Axis, decline_below: float | None, selected: int) -> HtmlFigure:
    """Return the picture for use outside the page, with the stop at index `selected` marked."""
    # With "<" escaped, no text in the data can close the script element.
    literal = json.dumps(content(scan, axis, decline_below)).replace("<", "\\u003c")
    body = (
        f'<div class="scan"></div><script type="module">{SCRIPT}\n'
        'const picture = new ScanPicture(document.querySelector(".scan"), () => {});'
        f"picture.draw({literal}); picture.select({selected});</script>"
    )
    return HtmlFigure(body, STYLE)


def signed(alpha: float) -> str:
    """Format α as "−0.5", "0" or "+0.5"."""
    return f"{alpha:+g}".replace("-", "−") if alpha else "0"


def _stop(stop: Stop, axis: Axis, decline_below: float | None) -> dict[str, Any]:
    steering = stop.steering
    answer = stop.answer.text if stop.answer.ended else f"{stop.answer.text} …"
    if stop.is_withheld(decline_below):
        answer = f"{I_DONT_KNOW} (Withheld: {answer})"
    if not steering.alpha:
        # No value of K means the plain model, so across K it is only there for comparison.
        return {"label": "0", "setting": "Plain", "answer": answer, "canPick": axis == "alpha"}
    return {
        "label": signed(steering.alpha) if axis == "alpha" else str(steering.k),
        "setting": f"α = {signed(steering.alpha)}, K = {steering.k}",
        "answer": answer,
        "canPick": True,
    }


def _stretch(stretch: Stretch) -> dict[str, Any]:
    """Divide the answer into its key word, which is kept longest, and what surrounds it."""
    return {
        "first": stretch.stops.start,
        "count": len(stretch.stops),
        "changes": stretch.changes,
        "before": stretch.text[: stretch.word.start],
        "word": stretch.text[stretch.word.start : stretch.word.stop],
        "after": stretch.text[stretch.word.stop :],
        "isWithheld": stretch.is_withheld,
    }
