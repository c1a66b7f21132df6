"""Loading and running every model that itiviz uses.

`identity` and `handles` work out what a model's name stands for. `pool` keeps models in memory,
`loading` reads their weights, and `device` chooses where they run. `causal` is the language model
that is probed and steered, and `clients` has the models that check and judge text.
"""
