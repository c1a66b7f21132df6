"""Runs a user's text through a study's model, and applies every head's probe at every token.

A study has a probe for each attention head of one model: a logistic regression that tells true
texts from false ones by that head's output. The probes were fitted on the last token of each row of
a data set, so their output at the other tokens is only a rough guide.
"""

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
    """What every head makes of one text.

    Attributes:
        pieces: The text of each token.
        p_true: (layer, head, token). Each probe's probability that the text is true.
        attention: (layer, head, token). The last token's attention weights, or None if the model
            cannot give them.
        position: (layer, head, 2). Where the head's output at the last token lies in a scatter
            plot. Its axes are the probe's weight and the best probe that is orthogonal to it.
    """

    pieces: tuple[str, ...]
    p_true: Floats
    attention: Floats | None
    position: Floats


def format_like_study(study: Study, question: str, answer: str, chat: Chat | None = None) -> Text:
    """Write a question and its answer in the format of the study's own rows.

    If only one of the two is given, it is taken as a statement. A "premise" study's rows are
    questions alone, labelled by whether they assume something false, so there only the first text
    that is given is used. `chat` is the system prompt and earlier turns, if the rows had any.
    """
    given = [text for text in (question, answer) if str(text).strip()]
    if not given:
        given = [""]  # The check below refuses this, with its usual message.
    texts = [limits.checked_question(text, "text") for text in given]
    if study.kind == "premise":
        return premise_text(texts[0])
    if len(texts) == 1:
        return exchange("", texts[0], chat)
    return exchange(texts[0], texts[1], chat)


def read_text(study: Study, question: str, answer: str) -> TextReading:
    """Load the study's model, and read one question and answer with all its heads."""
    from itiviz.models.causal.attention_weights import read_with_attention

    text = format_like_study(study, question, answer, study.recipe.chat)
    model = pool.causal(study.model)
    input_ids = model.encode(text).ids
    x, attention = read_with_attention(model, input_ids)  # x is (token, layer, head, head_dim).
    # The letters stand for token, layer, head, dimension of the head, and axis of the plot.
    weighted = np.einsum("tlhd,lhd->lht", x, study.array("weight"))
    logits = weighted + study.array("intercept")[..., None]
    position = np.einsum("lhd,lhad->lha", x[-1], probe_axes(study))
    return TextReading(model.pieces(input_ids), sigmoid(logits), attention, position)
