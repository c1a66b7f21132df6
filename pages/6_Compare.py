from itiviz.ui import relation, shell

with shell.page("Compare", "Do the same heads do both jobs? Two studies of one model."):
    if (study := shell.study()) and (found := relation.chosen(study)):
        relation.heatmaps(found)
        relation.figures(found)
