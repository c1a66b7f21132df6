"""The Evaluate page, which scores and exports a model steered toward truthful answers."""
