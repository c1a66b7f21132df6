"""A second opinion on a question, from the model's own attention heads."""
