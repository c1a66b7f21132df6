from itiviz.ui.benchmark import comparison, mistakes, running
from itiviz.ui.shared import demo, shell

with shell.page("Benchmark", "Which method finds false assumptions, and at what cost?"):
    if not demo.on():
        running.form()
    if runs := comparison.saved():
        comparison.figures(runs)
        mistakes.browser(runs)
