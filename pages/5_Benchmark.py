from itiviz.ui import benchmark, comparison, demo, mistakes, shell

with shell.page("Benchmark", "Which method finds false assumptions, and at what cost?"):
    if not demo.on():
        benchmark.form()
    if runs := comparison.saved():
        comparison.figures(runs)
        mistakes.browser(runs)
