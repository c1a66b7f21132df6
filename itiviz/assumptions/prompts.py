"""Everything that the checker says to a language model."""

FLUENCY_LEAD = "She said:"

GROUNDED_ANSWER = """Notes:
{notes}

Answer in one or two sentences, using the notes where they help.
{question}"""
