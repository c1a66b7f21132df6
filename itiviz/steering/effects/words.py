"""Finds the words that steering one attention head makes likelier, and less likely.

1. Run the model on a few validation texts twice: with the head steered toward true, and toward
   false, along its mass-mean direction.
2. Take the tokens that are likeliest on average, so that rare ones do not fill the list.
3. Rank those by the mean difference in log-probability between the two runs.

The model is really run, because the output matrix alone says little about a middle layer.
"""

from itertools import compress
from typing import NamedTuple

from itiviz.models.pool import pool
from itiviz.probing.study.study import Head, Study
from itiviz.steering.measures.measurements import measured
from itiviz.steering.measures.questions import sample
from itiviz.steering.selection import select
from itiviz.steering.shifts import Steering

_ALPHA = 3.0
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
        texts.append(Tokens(input_ids[:_TOKENS_PER_TEXT], answer_start=1))

    def log_probs(alpha: float) -> torch.Tensor:
        """Return those of every position in the texts, as (position, vocabulary)."""
        per_text = model.answer_log_probs(texts, steering.at(alpha).intervention())
        return torch.cat(list(per_text)).cpu()

    toward_true = log_probs(_ALPHA)
    toward_false = log_probs(-_ALPHA)
    likeliness = (toward_true + toward_false).mean(0)
    candidate_ids = likeliness.argsort(descending=True)[:_CANDIDATE_TOKENS]
    changes = (toward_true - toward_false).mean(0)[candidate_ids]
    ranked_ids = candidate_ids[changes.argsort(descending=True)]

    pieces = model.tokenizer.batch_decode(ranked_ids[:, None])
    words = [piece.strip() for piece in pieces if piece.strip().isalpha()]
    promoted = list(dict.fromkeys(words))
    suppressed = list(dict.fromkeys(reversed(words)))
    return [promoted[:_WORDS_SHOWN], suppressed[:_WORDS_SHOWN]]
