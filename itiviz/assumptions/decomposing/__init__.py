"""From a question to the statements that it takes for granted."""
