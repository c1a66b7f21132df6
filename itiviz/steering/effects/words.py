"""The words that a head's direction makes likelier, and less likely."""

from itertools import compress
from typing import NamedTuple

from itiviz.models.pool import pool
from itiviz.probing.study.study import Head, Study
from itiviz.steering.measures.measurements import measured
from itiviz.steering.measures.questions import sample
from itiviz.steering.selection import select

_ALPHA, _TEXTS, _TOKENS, _CANDIDATES, _SHOWN = 3.0, 6, 20, 4_000, 12


class Words(NamedTuple):
    promoted: list[str]
    suppressed: list[str]


def moved_words(study: Study, head: Head) -> Words:
    """By really steering along mass-mean: the output matrix alone says little of a middle layer."""
    steering = select(study, [head]).at(_ALPHA)

    def measure() -> list[list[str]]:
        import torch

        from itiviz.models.causal.fast.packing import Tokens

        model = pool.causal(study.model)
        rows = sample(list(compress(study.dataset.rows, study.split.validation)), _TEXTS)
        texts = [model.encode(row.answer or row.question) for row in rows]
        texts = [Tokens(text.ids[:_TOKENS], 1) for text in texts]
        up, down = (
            torch.cat([*model.answer_log_probs(texts, steering.at(alpha).intervention())]).cpu()
            for alpha in (_ALPHA, -_ALPHA)
        )
        likely = (up + down).mean(0).argsort(descending=True)[:_CANDIDATES]
        ranked = likely[(up - down).mean(0)[likely].argsort(descending=True)]
        pieces = model.tokenizer.batch_decode(ranked[:, None])
        words = [piece.strip() for piece in pieces if piece.strip().isalpha()]
        return [list(dict.fromkeys(each))[:_SHOWN] for each in (words, words[::-1])]

    return Words(*measured(steering, ("words", _TEXTS, _TOKENS, _CANDIDATES), measure))
