"""The verifier's training data, and the commands that train it. See docs/training.md."""
