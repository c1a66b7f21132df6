"""A hash of what the assumption checker's verdicts depend on, besides its models and evidence.

The checker calls what a question takes for granted true, false or unverified. Benchmark results and
half-checked files of questions are saved under keys that include this hash, so neither mixes the
verdicts of two different checkers. The code itself is not hashed. It counts through the version
number of `kinds.BENCHMARKS`, which is raised by hand.
"""

from dataclasses import astuple

from itiviz.assumptions import prompts
from itiviz.assumptions.deciding import decision, verifier
from itiviz.assumptions.methods import combined
from itiviz.cache import kinds
from itiviz.cache.digests import file_digest
from itiviz.models.clients.calls import adapter_key


def checker_key() -> str:
    """Hash the checker's version, its fitted weights and its prompts."""
    # The files of fitted numbers: one weighs the evidence against a probe on attention heads, and
    # the other joins the verifier's two readings of a question.
    weights = [file_digest(combined.WEIGHTS), file_digest(decision.WEIGHTS)]
    weights.append(adapter_key(verifier.ADAPTER))
    prompt_texts = [astuple(prompt) for prompt in prompts.every_prompt()]
    return kinds.BENCHMARKS.key(weights, prompt_texts)
