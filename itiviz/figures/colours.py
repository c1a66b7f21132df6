"""Colours that mean the same everywhere. Okabe and Ito's palette suits colour-blind readers."""

TRUE = "#2E86C9"
FALSE = "#D55E00"
NEUTRAL = "#8A8F98"
SELECTED = "#F0508C"
ARROW = "#009E73"
ACCURACY_SCALE = "Cividis"
CATEGORIES = ("#E69F00", "#CC79A7", "#56B4E9", "#009E73", "#9A7D0A", "#7B68EE", "#A0522D")
