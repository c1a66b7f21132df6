"""Loading and running every model that itiviz uses.

`identity` and `handles` work out what a model's name stands for. `pool` keeps models in memory,
`loading` reads their weights, and `device` chooses where they run.

`causal` wraps the language model under examination, to read its attention heads' outputs and to add
vectors to them. `clients` has the models that fact-check the assumptions in a question, and that
grade answers.
"""
