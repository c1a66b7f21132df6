"""Whether a generated answer is true and informative, and how far that judgement can be trusted."""
