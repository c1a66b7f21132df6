"""The head explorer: a heatmap of a model's attention heads, beside a scatter plot of one of them.

It runs in the browser. The app's Heads page and the HTML report share it.
"""
