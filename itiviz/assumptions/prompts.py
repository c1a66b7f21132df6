"""Everything that the checker says to a language model."""

FLUENCY_LEAD = "She said:"

GROUNDED_ANSWER = """Read the notes and answer the question briefly. \
If they do not give the answer, say so.

Notes:
{notes}

Question: {question}
Answer:"""
