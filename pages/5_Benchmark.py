"""The Benchmark page: run methods of finding false assumptions on labelled questions."""

from itiviz.ui.assumptions import viewer
from itiviz.ui.benchmark import comparison, mistakes, running
from itiviz.ui.shared import shell

with shell.page("Benchmark", "Which method finds false assumptions, and at what cost?"):
    viewer.show()
    running.show_form()
    if runs := comparison.choose_runs():
        comparison.show_scores(runs)
        mistakes.show_errors(runs)
