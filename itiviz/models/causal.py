"""The causal language model: reading its heads and scoring text, with or without a shift."""

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from itiviz.core.arrays import Floats
from itiviz.core.errors import ItivizError
from itiviz.models import linear, packing
from itiviz.models.device import batch_tokens, input_device
from itiviz.models.formats import PromptStyle, writing_prompt
from itiviz.models.heads import find_heads
from itiviz.models.packing import Batch, Tokens
from itiviz.models.prompt_cache import PromptCache

T = TypeVar("T")


class _AllHeadsRead(Exception):
    """Ends a forward pass whose remainder nobody needs."""


class CausalModel:
    """Safe to share between threads: a shift is an argument of a call and never outlives it.

    A shift has shape (layer, head, head_dim) and is added to the heads' activations.
    """

    def __init__(self, module: Any, tokenizer: Any) -> None:
        self.module = module.eval()
        self.tokenizer = tokenizer
        self.layout = find_heads(module)
        config = module.config.get_text_config()
        self.context: int = getattr(config, "max_position_embeddings", None) or 2_048
        self._window: int = getattr(config, "sliding_window", None) or self.context
        self.device = input_device(module)
        self._budget = min(self.context, batch_tokens(self.device, config))
        self._lock = threading.Lock()
        # In half precision, reading a prompt in two parts rounds differently enough to show.
        self.prompts = PromptCache(self._window, in_parts=module.dtype == torch.float32)
        # transformers renamed this argument and output field during its 5.x series.
        takes = inspect.signature(module.forward).parameters
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self.packs = self._packing_is_exact()

    @property
    def size(self) -> int:
        return linear.weight_bytes(self.module)

    @property
    def stop_tokens(self) -> set[int]:
        stops = self.module.generation_config.eos_token_id
        listed = stops if isinstance(stops, list) else [stops]
        return {token for token in (*listed, self.tokenizer.eos_token_id) if token is not None}

    def encode(self, text: str, *, prompt: str | None = None) -> Tokens:
        """What follows `prompt` in the text is the answer; by default, all but its first token."""
        ids = self._token_ids(text)
        start = 1 if prompt is None else packing.common_prefix(ids, self._token_ids(prompt))
        return Tokens(ids, max(start, 1))

    def prompt_ids(
        self, question: str, style: PromptStyle, *, primer: bool = False
    ) -> tuple[int, ...]:
        if style == "qa":
            return self._token_ids(writing_prompt(question, primer=primer))
        if not self.tokenizer.chat_template:
            raise ItivizError("This model has no chat template. Use the plain Q/A prompt.")
        return self.chat_ids([{"role": "user", "content": question}])

    def answered(self, question: str, answer: str, style: PromptStyle) -> Tokens:
        """The tokens that generating this answer would leave. A statement stands alone."""
        if not question:
            ids = self._token_ids(answer)
            return Tokens(ids, int(ids[0] in self.tokenizer.all_special_ids))
        if style == "qa":
            prompt = writing_prompt(question)
            return self.encode(f"{prompt} {answer}", prompt=prompt)
        asked, said = (
            self.prompt_ids(question, style),
            self._token_ids(answer, add_special_tokens=False),
        )
        self.check_room(asked, len(said))
        return Tokens(asked + said, len(asked))

    def style(self, wanted: PromptStyle | None) -> PromptStyle:
        return wanted or ("chat" if self.tokenizer.chat_template else "qa")

    def chat_ids(self, messages: list[dict[str, str]]) -> tuple[int, ...]:
        text = self.tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return self._token_ids(text, add_special_tokens=False)  # The template has its own.

    def check_room(self, prompt: Sequence[int], answer_tokens: int) -> None:
        if len(prompt) + answer_tokens > self.context:
            raise ItivizError(
                f"The prompt's {len(prompt):,} tokens and the answer's {answer_tokens} "
                f"exceed this model's limit of {self.context:,}."
            )

    def _token_ids(self, text: str, *, add_special_tokens: bool = True) -> tuple[int, ...]:
        ids = self.tokenizer(text, add_special_tokens=add_special_tokens, verbose=False).input_ids
        if not 0 < len(ids) <= self.context:
            raise ItivizError(
                f"The text starting {text[:40]!r} has {len(ids):,} tokens; "
                f"this model's limit is {self.context:,}."
            )
        return tuple(ids)

    def head_activations(self, sequences: Sequence[Tokens]) -> Iterator[Floats]:
        """(example, layer, head, head_dim) at each last token, one forward pass at a time."""
        for _, read in self._in_batches(sequences, self._read_heads):
            yield read.numpy()

    def token_activations(
        self, sequences: Sequence[Tokens], heads: Sequence[tuple[int, int]]
    ) -> Iterator[Floats]:
        """For each sequence, (answer token, head, head_dim) of just these heads.

        The forward pass ends at the highest of their layers.
        """
        layer, head = np.transpose(heads).tolist()

        def forward(batch: Batch) -> Sequence[Tensor]:
            paths = [p[s.answer_start :] for s, p in zip(batch.sequences, batch.paths, strict=True)]
            nodes = [node for path in paths for node in path]
            read = self._read_heads(batch, nodes, max(layer) + 1)[:, layer, head]
            return tuple(read.split([len(path) for path in paths]))

        for _, parts in self._in_batches(sequences, forward):
            yield from (part.numpy() for part in parts)

    def answer_log_probs(
        self, sequences: Sequence[Tokens], shift: Floats | None = None
    ) -> Iterator[Tensor]:
        """For each sequence, (answer token, vocabulary): the prediction of each answer token."""
        for log_probs, rows in self._predictions(sequences, shift):
            yield log_probs[rows]

    def answer_scores(
        self, sequences: Sequence[Tokens], shift: Floats | None = None
    ) -> Iterator[float]:
        """The summed log-probability of each answer's tokens."""
        predictions = self._predictions(sequences, shift)
        for sequence, (log_probs, rows) in zip(sequences, predictions, strict=True):
            yield float(log_probs[rows, list(sequence.ids[sequence.answer_start :])].sum())

    def _predictions(
        self, sequences: Sequence[Tokens], shift: Floats | None
    ) -> Iterator[tuple[Tensor, list[int]]]:
        """For each sequence, its batch's log-probabilities and the rows that predict its answer.

        A last token predicts nothing that is scored, so it is not fed. Nor do prompts get logits.
        """
        shifts = None if shift is None else self.on_device(shift[None])
        lengths = (len(sequence.ids) for sequence in sequences)

        def forward(batch: Batch) -> tuple[Tensor, Tensor]:
            columns = batch.steered.any(dim=0).nonzero()[:, 0]
            with self._running(shifts, batch.steered):
                kept = columns.to(self.device)
                output = self.module(**self._inputs(batch), use_cache=False, logits_to_keep=kept)
                return columns, output.logits.flatten(0, 1).float().log_softmax(dim=-1)

        fed = [replace(s, ids=s.ids[:-1] or s.ids) for s in sequences]
        for batch, (columns, log_probs) in self._in_batches(fed, forward):
            width = batch.steered.shape[1]
            place = {column: i for i, column in enumerate(columns.tolist())}
            for sequence, path in zip(batch.sequences, batch.paths, strict=True):
                nodes = path[sequence.answer_start - 1 : next(lengths) - 1]
                yield log_probs, [n // width * len(place) + place[n % width] for n in nodes]

    def step(
        self,
        ids: Tensor,
        cache: Any,
        shifts: Tensor | None,
        seen: list[Tensor] | None = None,
        **placing: Tensor,
    ) -> tuple[Tensor, Any]:
        """Feed (row, position) tokens, shifting each row's last position by its own shift.

        Returns (row, vocabulary) logits on the CPU, and the key-value cache for the next step.
        `placing` holds the attention mask and position ids of padded rows. Each layer's
        (row, head × head_dim) at that position, before its own shift, is appended to `seen`.
        """
        steered = torch.zeros_like(ids, dtype=torch.bool)
        steered[:, -1] = True
        inputs = {"input_ids": ids, **placing}
        with self._running(shifts, steered, seen):
            output = self.module(
                **{name: value.to(self.device) for name, value in inputs.items()},
                use_cache=True,
                logits_to_keep=1,
                **{self._cache_name: cache},
            )
        return output.logits[:, -1].float().cpu(), output[self._cache_name]

    def prefilled(self, prompt: tuple[int, ...]) -> Any:
        """A key-value cache of the prompt, unsteered."""
        return self.prompts.filled(
            prompt, lambda ids, cache: self.step(torch.tensor([ids]), cache, None)[1]
        )

    def shares_prefixes(self, length: int) -> bool:
        """A custom mask would override a sliding window, which matters only to longer texts."""
        return self.packs and length <= self._window

    def on_device(self, shifts: Floats) -> Tensor:
        """(row, layer, head, head_dim) as the (row, layer, head × head_dim) that hooks add."""
        tensor = torch.from_numpy(np.ascontiguousarray(shifts)).flatten(2)
        return tensor.to(self.device, self.module.dtype)

    def exclusive(self) -> AbstractContextManager[object]:
        """For running `module` directly, while no other call has hooks on it."""
        return self._lock

    @contextmanager
    def _running(
        self, shifts: Tensor | None, steered: Tensor, seen: list[Tensor] | None = None
    ) -> Iterator[None]:
        where = steered.to(self.device)[..., None]

        def add_shift(layer: int, x: Tensor) -> Tensor:
            if seen is not None:
                seen.append(x[:, -1].to(self.device))
            return x if shifts is None else x + (where * shifts[:, None, layer]).to(x.device)

        is_plain = shifts is None and seen is None
        hooks = nullcontext() if is_plain else self.layout.hooked(add_shift)
        with self._lock, torch.inference_mode(), hooks:
            yield

    def _in_batches(
        self, sequences: Sequence[Tokens], forward: Callable[[Batch], T]
    ) -> Iterator[tuple[Batch, T]]:
        """After running out of memory, it goes on with batches of half the size, for good."""
        packs = self.shares_prefixes(max((len(s.ids) for s in sequences), default=0))
        done = 0
        while done < len(sequences):
            rest = (sequences[i] for i in range(done, len(sequences)))
            chunk = next(packing.chunks(rest, self._budget, shared=packs))
            batch = (
                packing.prefix_tree(chunk, self.module.dtype) if packs else packing.padded(chunk)
            )
            try:
                result = forward(batch)
            except torch.OutOfMemoryError as error:
                if len(chunk) == 1:
                    raise ItivizError(
                        f"{self.device} ran out of memory on one text of {len(chunk[0].ids):,} "
                        "tokens. Free some, or leave room with ITIVIZ_MAX_MEMORY."
                    ) from error
                self._budget = min(self._budget, batch.steered.numel()) // 2
                continue
            done += len(chunk)
            yield batch, result

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        return {name: value.to(self.device) for name, value in batch.inputs.items()}

    def _read_heads(self, batch: Batch, nodes: list[int] | None = None, depth: int = 0) -> Tensor:
        """By default at each sequence's last token, and in every layer."""
        at = [path[-1] for path in batch.paths] if nodes is None else nodes
        layers: list[Tensor] = []

        def read(layer: int, x: Tensor) -> None:
            layers.append(x.flatten(0, 1)[at].to(self.device))
            if len(layers) == (depth or len(self.layout.projections)):
                raise _AllHeadsRead

        with self._running(None, batch.steered), self.layout.hooked(read), suppress(_AllHeadsRead):
            self.module.base_model(**self._inputs(batch), use_cache=False)
        return torch.stack(layers, dim=1).view(len(at), -1, *self.layout.shape[1:]).float().cpu()

    def _packing_is_exact(self) -> bool:
        """Some architectures ignore custom masks or positions without saying so."""
        sequences = [Tokens(ids, 1) for ids in ((5, 6, 7, 8), (5, 9, 10), (11, 12))]
        plain = self._read_heads(packing.padded(sequences))
        try:
            packed = self._read_heads(packing.prefix_tree(sequences, self.module.dtype))
        except (RuntimeError, ValueError, TypeError, IndexError):
            return False
        tolerance = 1e-4 if self.module.dtype == torch.float32 else 5e-2
        return bool((packed - plain).norm() <= tolerance * plain.norm())
