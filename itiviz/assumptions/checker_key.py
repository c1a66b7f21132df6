"""A hash of what the assumption checker's verdicts depend on, besides its models and evidence.

It is part of the key of a benchmark run and of a stopped batch, so that neither mixes the verdicts
of two different checkers. The checker's code counts only through its version in `cache.kinds`.
"""

from dataclasses import astuple

from itiviz.assumptions import prompts
from itiviz.assumptions.deciding import decision
from itiviz.assumptions.methods import combined
from itiviz.cache import kinds
from itiviz.cache.digests import file_digest


def checker_key() -> str:
    """Hash the checker's version, its fitted weights and its prompts."""
    weights = [file_digest(combined.WEIGHTS), file_digest(decision.WEIGHTS)]
    prompt_texts = [astuple(prompt) for prompt in prompts.every_prompt()]
    return kinds.BENCHMARKS.key(weights, prompt_texts)
