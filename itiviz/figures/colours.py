"""The colours of every figure and page, each of which means the same everywhere.

True and false are blue and orange, which colour-blind readers can tell apart.
"""

TRUE = "#2E86C9"
FALSE = "#D55E00"
NEUTRAL = "#8A8F98"
WARNING = "#E69F00"
SELECTED = "#F0508C"
ARROW = "#009E73"  # What steering adds.
ACCURACY_SCALE = "Cividis"
EFFECT_SCALE = ((0, FALSE), (0.5, "#E8E8E8"), (1, TRUE))
CATEGORIES = ("#C9A800", "#CC79A7", "#6A4FD0", "#44AA99", "#882255", "#117733", "#88CCEE")
PATHS = {-1: "#CC79A7", 0: NEUTRAL, 1: ARROW}  # An answer's tokens, by the sign of its α.
DIFFERENCE_SCALE = ((0, "#9970AB"), (0.5, "#E8E8E8"), (1, "#1B7837"))
