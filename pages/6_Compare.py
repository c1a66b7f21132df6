from itiviz.ui.compare import relation
from itiviz.ui.shared import shell

with shell.page("Compare", "Do studies of one model find the same heads, and do those carry over?"):
    if (study := shell.study()) and (found := relation.chosen(study)):
        relation.heatmaps(found)
        relation.figures(found)
