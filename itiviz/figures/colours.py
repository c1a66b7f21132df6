"""Colours that mean the same everywhere. Blue and orange suit colour-blind readers."""

TRUE = "#2E86C9"
FALSE = "#D55E00"
NEUTRAL = "#8A8F98"
WARNING = "#E69F00"
SELECTED = "#F0508C"
ARROW = "#009E73"
ACCURACY_SCALE = "Cividis"
EFFECT_SCALE = ((0, FALSE), (0.5, "#E8E8E8"), (1, TRUE))
CATEGORIES = ("#C9A800", "#CC79A7", "#6A4FD0", "#44AA99", "#882255", "#117733", "#88CCEE")
PATHS = {-1: "#CC79A7", 0: NEUTRAL, 1: ARROW}
DIFFERENCE_SCALE = ((0, "#9970AB"), (0.5, "#E8E8E8"), (1, "#1B7837"))
