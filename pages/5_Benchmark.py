"""The Benchmark page: run methods of finding false assumptions on labelled questions."""

from itiviz.ui.assumptions import viewer
from itiviz.ui.benchmark import comparison, mistakes, results, running
from itiviz.ui.shared import shell

with shell.page("Benchmark", "Which method finds false assumptions, and at what cost?"):
    viewer.show()
    all_runs = comparison.saved_runs()
    form = running.show_form(is_folded=any(run.finished for run in all_runs))
    if runs := comparison.choose_runs(all_runs, form):
        results.show_scores(runs)
        mistakes.show_errors(runs)
