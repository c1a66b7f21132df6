"""The Compare page: the open study (a model probed on a data set) against others of its model."""

from itiviz.ui.compare import relation
from itiviz.ui.shared import shell

with shell.page("Compare", "Do two data sets light up the same heads of a model?"):
    if study := shell.require_study():
        comparison = relation.controls(study)
        if comparison:
            relation.show_findings(comparison)
            relation.show_heatmaps(comparison)
            relation.show_details(comparison)
