from itiviz.ui.compare import relation
from itiviz.ui.shared import shell

with shell.page("Compare", "Do the same heads do both jobs? Two studies of one model."):
    if (study := shell.study()) and (found := relation.chosen(study)):
        relation.heatmaps(found)
        relation.figures(found)
