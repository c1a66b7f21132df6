"""`itiviz.steered`: applying a steering to a transformers model that the user loaded.

A *steering* is a vector, its *shift*, for each of some attention heads, with a strength α. It is
read from a file, or made from a *study*, which fitted it to one model on one data set. A *baked*
model is a copy that has a shift in its biases already.

Forward hooks add the shift to the heads' outputs. They must act only on the tokens that predict the
answer, so a `_Tracker` watches the model's calls to see where each prompt ends. `positions.py` has
the rules for that. The built-in steering also has a *gate*, which decides whether an answer opens
by objecting to its question. `gating.py` adds that to each call of `generate`.
"""

import inspect
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from itiviz.confidence.gate import PremiseGate
from itiviz.core.errors import ItivizError
from itiviz.models.causal.heads import find_heads
from itiviz.models.causal.intervention import shift_hooks, stack_shifts
from itiviz.models.pool import pool
from itiviz.steering.export import custom
from itiviz.steering.export.biases import baked_from
from itiviz.steering.export.files import read_file
from itiviz.steering.export.gating import with_gate
from itiviz.steering.export.positions import (
    ForwardPass,
    Positions,
    after_prompt,
    as_given,
    checked_positions,
    inferred,
)
from itiviz.steering.export.signature import is_full_precision, matches, signature
from itiviz.steering.shifts import Steering


def check_model(steering: Steering, module: Any, *, weights: bool = True) -> None:
    """Refuse a transformers model that is not the steering's, whatever its name.

    With `weights=False`, only the numbers of layers and heads and the heads' size are compared.
    """
    name = module.config.name_or_path or f"this {module.config.model_type} model"
    shape = find_heads(module).shape
    if shape != steering.shape:
        difference = f"has {_describe_shape(shape)}, not {_describe_shape(steering.shape)}"
        raise _wrong_model(steering, name, difference)
    custom.check_precision(steering.direction, module)
    if not weights:
        return
    if not _has_same_weights(steering, module):
        raise _wrong_model(steering, name, "has other weights")
    # In half precision, a small baked shift can pass the check above as a rounding error.
    if baked_from(name) == steering.model.name:
        raise _wrong_model(steering, name, "has a shift baked in")


def _has_same_weights(steering: Steering, module: Any) -> bool:
    """Compare the two models' signatures, which are their heads' outputs on a few fixed tokens.

    A steering file recorded its model's signature, in `origin`. For a study's steering, the
    original model is loaded to compute it.
    """
    if steering.origin:
        expected, full_precision = steering.origin.signature, steering.origin.full_precision
    else:
        original = pool.causal(steering.model)
        with original.exclusive():
            expected = signature(original.module)
        full_precision = is_full_precision(original.module)
    return matches(expected, module, full_precision=full_precision)


def _describe_shape(shape: tuple[int, ...]) -> str:
    layers, heads, head_dim = shape
    return f"{layers} layers of {heads} heads of size {head_dim}"


def _wrong_model(steering: Steering, name: str, difference: str) -> ItivizError:
    model = steering.model
    if name == model.name:  # It is another revision, or has an adapter merged in.
        name = "the model that was loaded"
    return ItivizError(
        f"This steering was made for {model.name} (revision {model.revision[:12]}), "
        f"and {name} {difference}. A steering does not carry over to another model."
    )


class _Prompt(NamedTuple):
    """The size of the batch that `generate` was given. `length` counts padding."""

    rows: int
    length: int


def _prompt_of(arguments: tuple[Any, ...], options: dict[str, Any]) -> _Prompt:
    """Read the prompt's size from the positional and keyword arguments of a `generate` call."""
    # The mask comes first, as it also covers a part of the prompt that is already cached.
    names = ("attention_mask", "inputs_embeds", "inputs", "input_ids")
    candidates = [options.get(name) for name in names] + list(arguments[:1])
    for candidate in candidates:
        if isinstance(candidate, Tensor):
            return _Prompt(rows=candidate.shape[0], length=candidate.shape[1])
    return _Prompt(rows=1, length=1)  # With no input, `generate` starts from one token.


class _Tracker(threading.local):
    """Follows a model's calls, to tell which positions of each forward pass are steered.

    Each thread has its own copy of the state, so that threads can generate at the same time. So
    `__init__` runs again in each, after `model.generate` was replaced. The argument `generate` is
    the original.
    """

    def __init__(
        self,
        model: Any,
        generate: Callable[..., Any],
        gate: PremiseGate | None,
        user_positions: Tensor | None,
        on_every_token: bool,
    ) -> None:
        self.is_paused = False  # While it is true, nothing is steered.
        self._model = model
        self._generate = generate
        self._gate = gate
        self._user_positions = user_positions
        self._on_every_token = on_every_token
        self._prompt: _Prompt | None = None
        self._model_arguments: dict[str, Any] = {}
        self._previous_ids: Tensor | None = None
        # This mask broadcasts to every row and position. It stays if every token is steered.
        self._steered = torch.ones(1, 1, dtype=torch.bool)

    def generate(self, *arguments: Any, **options: Any) -> Any:
        """Stand in for `model.generate`, and remember the prompt's size while it runs."""
        if self._gate:
            with unsteered(self._model):
                options = with_gate(self._model, self._gate, arguments, options)
        self._prompt = _prompt_of(arguments, options)
        try:
            return self._generate(*arguments, **options)
        finally:
            self._prompt = None

    def before_model(self, model: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
        """Remember the model's arguments, as the decoder gets no `labels` or `logits_to_keep`."""
        self._model_arguments = _by_name(model, arguments, options)

    def before_decoder(
        self, decoder: Any, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> None:
        """Decide which tokens of this pass are steered, just before the layers run."""
        inputs = {**self._model_arguments, **_by_name(decoder, arguments, options)}
        self._model_arguments = {}
        if not (self._on_every_token or self.is_paused):
            self._steered = self._positions(self._describe_pass(inputs))

    def steered(self, _length: int) -> Tensor:
        """Return the current pass's (row, position) mask of steered tokens."""
        return torch.zeros(1, 1, dtype=torch.bool) if self.is_paused else self._steered

    def _positions(self, forward: ForwardPass) -> Tensor:
        if self._user_positions is not None:
            return as_given(self._user_positions, forward)
        if self._prompt:
            return after_prompt(self._prompt.length, forward)
        return inferred(forward)

    def _describe_pass(self, inputs: dict[str, Any]) -> ForwardPass:
        input_ids = _on_cpu(inputs.get("input_ids"))
        tokens = inputs["inputs_embeds"] if input_ids is None else input_ids
        rows, length = tokens.shape[:2]
        cached = _cached_length(inputs)
        logits_to_keep = inputs.get("logits_to_keep")
        previous_ids = self._previous_ids
        self._previous_ids = input_ids
        return ForwardPass(
            rows=rows,
            # For beams or several samples, `generate` repeats each prompt's row.
            copies=max(rows // self._prompt.rows, 1) if self._prompt else 1,
            length=length,
            cached=cached,
            is_token=_is_token(inputs.get("attention_mask"), (rows, cached + length)),
            labels=_on_cpu(inputs.get("labels")),
            predicts_last_only=isinstance(logits_to_keep, int) and logits_to_keep == 1,
            extends_previous=_extends(input_ids, previous_ids),
        )


def _cached_length(inputs: dict[str, Any]) -> int:
    """Return how many earlier tokens are in the key/value cache."""
    for name in ("cache", "past_key_values"):
        if inputs.get(name) is not None:
            return int(inputs[name].get_seq_length())
    return 0


def _by_name(module: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    """Return all the arguments of a call of `module`, with the positional ones named too."""
    names = inspect.signature(module.forward).parameters
    return dict(zip(names, arguments, strict=False)) | options


def _on_cpu(values: Tensor | None) -> Tensor | None:
    return None if values is None else values.cpu()


def _is_token(attention_mask: object, shape: tuple[int, int]) -> Tensor | None:
    """Return a mask that is False at padding, or None if the attention mask has another form."""
    if attention_mask is None:
        return torch.ones(shape, dtype=torch.bool)
    if isinstance(attention_mask, Tensor) and attention_mask.shape == shape:
        return attention_mask.cpu().bool()
    return None


def _extends(ids: Tensor | None, previous: Tensor | None) -> bool:
    """Whether each row is a row of the previous pass plus one token.

    That is how a hand-written decoding loop without a key/value cache calls the model.
    """
    if ids is None or previous is None or ids.shape[1] != previous.shape[1] + 1:
        return False
    # (row, previous row): whether this row, less its last token, equals that one.
    is_same_text = (ids[:, None, :-1] == previous[None]).all(dim=2)
    return bool(is_same_text.any(dim=1).all())


@contextmanager
def steered(
    model: Any,
    steering: str | os.PathLike[str] | Steering | custom.Shifts,
    *,
    alpha: float | None = None,
    positions: Positions | None = None,
    check: bool = True,
) -> Iterator[None]:
    """Within the block, your own model is steered as in the app: from the last prompt token on.

    `model.generate` needs nothing more. Nor does a forward pass whose `labels` mask the prompt,
    that continues a key/value cache, or that reads a prompt with `logits_to_keep=1`. Any other
    pass needs `positions`, and raises an ItivizError without it.

    Args:
        model: A transformers model, as `AutoModelForCausalLM` loads it.
        steering: A steering file's path, its Hugging Face repository, what `steer` or
            `load_steering` returned, or your own shifts in a form that `custom_steering` takes.
        alpha: Replaces the steering's α.
        positions: Where to steer in every call of the block. One of:
            the prompt's length with any left padding, as in `input_ids.shape[1]`;
            a list with each row's own number of prompt tokens, without padding;
            a (row, position) boolean mask of the tokens to steer;
            "all", which steers the prompt too, as a baked model does.
        check: False accepts other weights of the same shape, such as a quantised copy. To
            check them for a steering from `steer`, itiviz loads its own copy of the model.

    Returns:
        A context manager. Its hooks act on every thread's calls, and are gone when the block ends.

    Example:
        >>> with itiviz.steered(model, "steering.safetensors"):
        ...     output = model.generate(**inputs, max_new_tokens=50)
    """
    if not hasattr(model, "generate"):
        raise ItivizError("Pass the model itself, as AutoModelForCausalLM loads it.")
    if custom.are_shifts(steering):
        steering = custom.for_module(steering, model)
        check = False  # They name no model whose weights could be compared.
    elif not isinstance(steering, Steering):
        steering = read_file(steering)
    own_generate = vars(model).get("generate")  # Set only if someone replaced the class's method.
    if _tracker_of(model):
        raise ItivizError("This model is already steered. Leave that block first.")
    if alpha is not None:
        steering = steering.at(alpha)
    intervention = steering.intervention()
    tracker = _new_tracker(model, steering, positions)
    check_model(steering, model, weights=check)
    with ExitStack() as stack:
        stack.enter_context(model.register_forward_pre_hook(tracker.before_model, with_kwargs=True))
        stack.enter_context(
            model.get_decoder().register_forward_pre_hook(tracker.before_decoder, with_kwargs=True)
        )
        stack.enter_context(
            shift_hooks(find_heads(model), stack_shifts([intervention]), tracker.steered)
        )
        model.generate = tracker.generate
        if own_generate:
            stack.callback(setattr, model, "generate", own_generate)
        else:
            stack.callback(delattr, model, "generate")
        yield


def _tracker_of(model: Any) -> _Tracker | None:
    """Return the tracker whose method a `steered` block has put in place of `generate`, if any."""
    owner = getattr(vars(model).get("generate"), "__self__", None)
    return owner if isinstance(owner, _Tracker) else None


@contextmanager
def unsteered(model: Any) -> Iterator[None]:
    """Within the block, this thread's passes are not steered, even inside a `steered` block."""
    tracker = _tracker_of(model)
    if tracker is None:
        yield
        return
    tracker.is_paused = True
    try:
        yield
    finally:
        tracker.is_paused = False


def _new_tracker(model: Any, steering: Steering, positions: Positions | None) -> _Tracker:
    """Make the tracker for the user's `positions`.

    `on_prompt` marks a steering that was trained to act on the prompt too. It covers every token
    whatever prompt lengths are given, and only an explicit mask overrides that.
    """
    gate = steering.active_gate
    if isinstance(positions, str) and positions == "all":
        return _Tracker(model, model.generate, gate, None, on_every_token=True)
    given = None if positions is None else checked_positions(positions)
    is_mask = given is not None and given.dtype == torch.bool
    on_every_token = steering.on_prompt and not is_mask
    return _Tracker(model, model.generate, gate, given, on_every_token)
