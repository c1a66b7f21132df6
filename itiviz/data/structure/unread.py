"""Words the notice about what a reader of a document sees, and itiviz cannot read."""

from collections import Counter
from collections.abc import Iterable

PICTURE = "picture"
CHART = "chart"
DIAGRAM = "diagram"
OBJECT = "embedded object"
SPEAKER_NOTE = "speaker note"
UNSAVED_FORMULA = "uncalculated formula"

_MAX_ICON_PIXELS = 64


def is_icon(width: float, height: float) -> bool:
    """Whether a picture is too small or too thin to say anything. Sizes are in CSS pixels."""
    return max(width, height) <= _MAX_ICON_PIXELS or min(width, height) <= _MAX_ICON_PIXELS / 4


def notices(parts: Iterable[str]) -> list[str]:
    """Count the parts in one notice, which follows the file's name. No parts give no notice."""
    counted = []
    for noun, count in Counter(parts).items():
        counted.append(f"1 {noun}" if count == 1 else f"{count:,} {noun}s")
    if not counted:
        return []
    return [f" has parts that are not read: {', '.join(counted)}."]
