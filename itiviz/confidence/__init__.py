"""Reading a model's finished answer, to say how likely it is to be right."""
