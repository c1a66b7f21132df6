"""Which tokens of a user's own forward pass are steered.

Steering adds vectors to the outputs of attention heads. It does so from the last prompt token on,
because those are the positions that predict the answer. A forward pass does not say where its
prompt ends, so the positions come from the first of these that is available:

1. What the user gave to `itiviz.steered` as `positions`.
2. The prompt that was passed to `generate`.
3. The pass's own arguments: its labels, its key/value cache, or `logits_to_keep=1`.

Any other pass is refused, since a wrong guess would steer other tokens than were steered when the
vectors were evaluated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from itiviz.core.errors import ItivizError

Positions = int | Sequence[int] | Literal["all"] | Tensor | ArrayLike

_NO_LABEL = -100  # The label that transformers leaves out of the loss.
# A baked model is an export that has the vectors in its biases, so it steers every token.
_CHOICES = (
    "the prompt's length in tokens, a list with one length for each row, a boolean mask of the "
    'tokens to steer, or "all" to steer the prompt too, as a baked model does'
)


@dataclass(frozen=True)
class ForwardPass:
    """What is known of one call of the model.

    Attributes:
        rows: The batch size.
        copies: How many neighbouring rows `generate` made of each prompt, for beams or samples.
        length: The tokens that each row feeds in this pass.
        cached: The tokens before those, which are in the key/value cache.
        is_token: (row, cached + length), False at padding. None under a custom attention mask.
        labels: (row, length), if the caller passed labels for a loss.
        predicts_last_only: Whether the caller passed `logits_to_keep=1`.
        extends_previous: Whether it reads the previous pass's text again, and one more token.
    """

    rows: int
    copies: int
    length: int
    cached: int
    is_token: Tensor | None
    labels: Tensor | None
    predicts_last_only: bool
    extends_previous: bool

    @property
    def total(self) -> int:
        return self.cached + self.length

    def everywhere(self) -> Tensor:
        return torch.ones(1, self.length, dtype=torch.bool)


def checked_positions(positions: Positions) -> Tensor:
    """Convert the user's `positions` to one length, (row,) lengths or a (row, position) mask."""
    refusal = ItivizError(f"`positions` must be {_CHOICES}.")
    try:
        values = torch.as_tensor(positions).cpu()
    except (TypeError, ValueError, RuntimeError) as error:
        raise refusal from error
    if values.dtype == torch.bool and values.ndim in (1, 2):
        if not values.any():
            raise ItivizError("The mask in `positions` marks no token to steer.")
        return values.reshape(-1, values.shape[-1])
    is_whole = not (values.dtype == torch.bool or values.is_floating_point() or values.is_complex())
    if not is_whole or values.ndim > 1 or not values.numel():
        raise refusal
    if values.min() < 1:
        raise ItivizError("A prompt's length in `positions` must be at least 1.")
    return values


def as_given(positions: Tensor, forward: ForwardPass) -> Tensor:
    """Return the (row, position) mask of steered tokens, given `checked_positions`' result."""
    if positions.ndim == 0:
        _check_prompt_fits(int(positions), forward.total)
        return after_prompt(int(positions), forward)
    if positions.ndim == 1:
        return _after_each_prompt(_for_each_row(positions, forward), forward)
    return _masked(_for_each_row(positions, forward), forward)


def after_prompt(prompt_length: int, forward: ForwardPass) -> Tensor:
    """Mark the last prompt token and all after it.

    `prompt_length` counts padding, so every row's prompt must end in that column.
    """
    last = prompt_length - 1
    if forward.is_token is not None and not forward.is_token[:, last:prompt_length].all():
        raise ItivizError(
            "A prompt ends in padding. Pad the batch on the left, or outside `generate` give "
            "`positions` one length for each row."
        )
    return torch.arange(forward.cached, forward.total)[None] >= last


def inferred(forward: ForwardPass) -> Tensor:
    """Work out the (row, position) mask from the pass's own arguments, or say what to pass."""
    if forward.labels is not None and _masks_prompt(forward.labels, forward):
        is_labelled = forward.labels != _NO_LABEL
        # A label is predicted by the token before it, so the mask moves one place to the left. The
        # last column has no label after it, and keeps its own value.
        return torch.cat([is_labelled[:, 1:], is_labelled[:, -1:]], dim=1)
    if forward.length == 1:  # One step of decoding.
        return forward.everywhere()
    # The prompt is taken to be in the cache, so all the new tokens belong to the answer.
    if forward.cached and not forward.predicts_last_only:
        return forward.everywhere()
    # The pass reads a whole new prompt, to predict the first token of the answer.
    if forward.predicts_last_only and not forward.cached and not forward.extends_previous:
        return after_prompt(forward.length, forward)
    raise ItivizError(
        "This forward pass does not say where the answer starts. "
        f"Give `itiviz.steered` the keyword `positions`: {_CHOICES}."
    )


def _masks_prompt(labels: Tensor, forward: ForwardPass) -> bool:
    """Whether the labels leave out a prompt, and so mark only an answer.

    If any row's first real token has a label, they do not.
    """
    if labels.shape != (forward.rows, forward.length):
        return False
    is_labelled = labels != _NO_LABEL
    first_token = torch.zeros(forward.rows, 1, dtype=torch.long)
    if forward.is_token is not None:
        # `argmax` finds each row's first token that is not padding.
        first_token = forward.is_token[:, forward.cached :].int().argmax(dim=1, keepdim=True)
    return bool(is_labelled.any() and not is_labelled.gather(1, first_token).any())


def _check_prompt_fits(prompt_length: int, text_length: int) -> None:
    if prompt_length > text_length:
        raise ItivizError(
            f"`positions` gives a prompt of {prompt_length} tokens, and the text has only "
            f"{text_length}, so nothing would be steered."
        )


def _for_each_row(values: Tensor, forward: ForwardPass) -> Tensor:
    """Repeat the user's rows to fill the batch. They give one for all prompts, or one for each."""
    if len(values) not in (1, forward.rows // forward.copies):
        raise ItivizError(
            f"`positions` has {len(values)} rows, and the batch has "
            f"{forward.rows // forward.copies}."
        )
    return values.repeat_interleave(forward.rows // len(values), dim=0)


def _after_each_prompt(lengths: Tensor, forward: ForwardPass) -> Tensor:
    """Mark each row from its last prompt token on. `lengths` do not count padding."""
    if forward.is_token is None:
        raise ItivizError(
            "Lengths for each row need a (row, position) attention mask, which shows the padding. "
            "Give `positions` a boolean mask."
        )
    tokens_so_far = forward.is_token.cumsum(dim=1)
    for prompt_length, text_length in zip(lengths, tokens_so_far[:, -1], strict=True):
        _check_prompt_fits(int(prompt_length), int(text_length))
    return tokens_so_far[:, forward.cached :] >= lengths[:, None]


def _masked(mask: Tensor, forward: ForwardPass) -> Tensor:
    """Return the columns of the user's mask for this pass's tokens, without the cached ones.

    The text grows as the model generates. A mask that is too short is extended with True, provided
    that every row of it ends in True.
    """
    width = mask.shape[1]
    if width > forward.total or (width < forward.total and not mask[:, -1].all()):
        raise ItivizError(
            f"The mask in `positions` covers {width} tokens, and the text has {forward.total}."
        )
    generated = torch.ones(len(mask), forward.total - width, dtype=torch.bool)
    return torch.cat([mask, generated], dim=1)[:, forward.cached :]
