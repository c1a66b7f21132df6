"""Finds the words that steering one attention head makes likelier, and less likely.

To steer a head is to add a vector to its output. Here that lies along the line from the head's mean
output on false answers to its mean on true ones. The model, those means and the texts come from a
study, which is one model examined on one data set.

1. Run the model on a few validation texts twice: steered toward true, and steered toward false.
2. Take the tokens that are likeliest on average, so that rare ones do not fill the list.
3. Rank those by the mean difference in log-probability between the two runs.

The model is really run, because multiplying the vector by the unembedding matrix would say little
about a head in a middle layer.
"""

from itertools import compress
from typing import NamedTuple

from itiviz.models.pool import pool
from itiviz.probing.study.study import Head, Study
from itiviz.steering.measures.measurements import measured
from itiviz.steering.measures.questions import sample
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering

_ALPHA = 3.0  # The vector's length, in standard deviations of the head's output along it.
_TEXT_COUNT = 6
_TOKENS_PER_TEXT = 20
_CANDIDATE_TOKENS = 4_000
_WORDS_SHOWN = 12


class Words(NamedTuple):
    promoted: list[str]
    suppressed: list[str]


def moved_words(study: Study, head: Head) -> Words:
    """Return the words that move most. They are measured once, and stored with the study."""
    steering = select(study, [head]).at(_ALPHA)
    key = ("words", _TEXT_COUNT, _TOKENS_PER_TEXT, _CANDIDATE_TOKENS)
    # `measured` returns the stored value, or else calls the function and stores its result.
    promoted, suppressed = measured(steering, key, lambda: _measure_words(study, steering))
    return Words(promoted, suppressed)


def _measure_words(study: Study, steering: Steering) -> list[list[str]]:
    """Run the three steps, and return the promoted words and the suppressed ones."""
    import torch

    from itiviz.models.causal.fast.packing import Tokens

    model = pool.causal(study.model)
    validation_rows = list(compress(study.dataset.rows, study.split.validation))
    texts = []
    for row in sample(validation_rows, _TEXT_COUNT):
        input_ids = model.encode(row.answer or row.question).ids
        # All but the first token count as the answer, which is the part that is steered and scored.
        texts.append(Tokens(input_ids[:_TOKENS_PER_TEXT], answer_start=1))

    def log_probs(alpha: float) -> torch.Tensor:
        """Return the texts' log-probabilities at this strength, as (position, vocabulary)."""
        per_text = model.answer_log_probs(texts, steering.at(alpha).intervention())
        return torch.cat(list(per_text)).cpu()

    toward_true = log_probs(_ALPHA)
    toward_false = log_probs(-_ALPHA)
    likeliness = (toward_true + toward_false).mean(0)
    candidate_ids = likeliness.argsort(descending=True)[:_CANDIDATE_TOKENS]
    changes = (toward_true - toward_false).mean(0)[candidate_ids]
    ranked_ids = candidate_ids[changes.argsort(descending=True)]

    pieces = model.tokenizer.batch_decode(ranked_ids[:, None])  # Each token on its own.
    words = [piece.strip() for piece in pieces if piece.strip().isalpha()]
    promoted = list(dict.fromkeys(words))
    suppressed = list(dict.fromkeys(reversed(words)))
    return [promoted[:_WORDS_SHOWN], suppressed[:_WORDS_SHOWN]]
