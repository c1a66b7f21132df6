from itiviz.ui import benchmark, comparison, mistakes, shell

with shell.page("Benchmark", "Which method finds false assumptions, and at what cost?"):
    benchmark.form()
    if runs := comparison.saved():
        comparison.figures(runs)
        mistakes.browser(runs)
