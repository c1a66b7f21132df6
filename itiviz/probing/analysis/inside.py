"""What every head makes of one text, token by token."""

from dataclasses import dataclass

import numpy as np

from itiviz.core import limits
from itiviz.core.arrays import Floats
from itiviz.models.causal.texts import Chat, Text, exchange, premise_text
from itiviz.models.pool import pool
from itiviz.probing.analysis.projections import probe_axes
from itiviz.probing.probes.linear import sigmoid
from itiviz.probing.study.study import Study


@dataclass(frozen=True, eq=False)
class TextReading:
    """`pieces` are the tokens' texts. `p_true` and `attention` are (layer, head, token), and the
    latter is the last token's, if it can be had. `position` is (layer, head, 2), on θ and θ′.
    """

    pieces: tuple[str, ...]
    p_true: Floats
    attention: Floats | None
    position: Floats


def format_like_study(study: Study, question: str, answer: str, chat: Chat | None = None) -> Text:
    """Written out like the study's rows. Either part alone is a statement, or a premise."""
    given = [text for text in (question, answer) if str(text).strip()] or [""]
    first, *second = (limits.checked_question(text, "text") for text in given)
    if study.kind == "premise":
        return premise_text(first)
    return exchange(first, second[0], chat) if second else exchange("", first, chat)


def read_text(study: Study, question: str, answer: str) -> TextReading:
    from itiviz.models.causal.attention_weights import read_with_attention

    text, model = (
        format_like_study(study, question, answer, study.recipe.chat),
        pool.causal(study.model),
    )
    x, attention = read_with_attention(model, ids := model.encode(text).ids)
    logits = (
        np.einsum("tlhd,lhd->lht", x, study.array("weight")) + study.array("intercept")[..., None]
    )
    position = np.einsum("lhd,lhad->lha", x[-1], probe_axes(study))
    return TextReading(model.pieces(ids), sigmoid(logits), attention, position)
