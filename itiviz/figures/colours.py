"""The colours of every figure and page. Each colour means the same everywhere.

True and false are blue and orange, which colour-blind readers can tell apart.
"""

TRUE = "#2E86C9"
FALSE = "#D55E00"
NEUTRAL = "#8A8F98"
WARNING = "#E69F00"
SELECTED = "#F0508C"
ARROW = "#009E73"  # Green, for the vector that steering adds to an attention head's output.
ACCURACY_SCALE = "Cividis"
# For values with a neutral middle, such as whether a head favours false or true answers.
EFFECT_SCALE = ((0, FALSE), (0.5, "#E8E8E8"), (1, TRUE))
# For groups that have no order, such as the categories of questions.
CATEGORIES = ("#C9A800", "#CC79A7", "#6A4FD0", "#44AA99", "#882255", "#117733", "#88CCEE")
# For one accuracy minus another, from purple where it is negative to green where it is positive.
DIFFERENCE_SCALE = ((0, "#9970AB"), (0.5, "#E8E8E8"), (1, "#1B7837"))
