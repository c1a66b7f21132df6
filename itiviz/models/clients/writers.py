"""Local models that write text, by greedy decoding.

Both classes have the methods of a `LanguageModel`. `write` yields a reply as it grows. `decide`
answers a yes/no prompt from the probabilities of the reply's first token. A `Reply` holds the text,
the number of tokens in the prompt and reply together, and whether the token limit `cut` it off.

A prompt that is too long raises a `CallError`. Code that works through many questions takes that as
the failure of one question, and goes on to the next.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from itiviz.core.arrays import Floats
from itiviz.core.errors import CallError, ItivizError
from itiviz.models.causal.adapter import Adapter
from itiviz.models.causal.decoding import generate_from_ids
from itiviz.models.causal.fast import half_weights
from itiviz.models.causal.fast.packing import TokenIds, Tokens
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Decoding
from itiviz.models.clients import messages
from itiviz.models.clients.messages import Prompt, Reply
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_SEQ2SEQ_MAX_TOKENS = 2_048


class CausalWriter:
    """A decoder-only model, prompted through its chat template if it has one."""

    def __init__(self, model: CausalModel) -> None:
        self.model = model
        self._style = model.style(None)  # "chat" if it has a template, or else "qa" for plain text.

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        prompt_ids = self._prompt_ids(prompt)
        decoding = Decoding(prompt=self._style, max_tokens=prompt.max_tokens)
        # After each token, the generator yields a list of answers so far. Here it has only one.
        for (answer,) in generate_from_ids(self.model, prompt_ids, decoding):
            num_tokens = len(prompt_ids) + len(answer.ids)
            # It is None until the number of sentences that the prompt asks for is complete.
            wanted_sentences = messages.first_sentences(answer.text, prompt.sentences)
            if wanted_sentences:
                yield Reply(wanted_sentences, num_tokens)
                return
            yield Reply(answer.text, num_tokens, cut=not answer.ended)

    def write_with_adapter(self, folder: Path, text: str, max_tokens: int) -> Iterator[Reply]:
        """Continue a plain text with the LoRA adapter in `folder`, and yield the reply so far."""
        prompt_ids = self._plain_ids(text, max_tokens)
        for new_ids in Adapter(folder, self.model).generate(prompt_ids, max_tokens):
            yield self._plain_reply(prompt_ids, new_ids)

    def write_all_with_adapter(
        self, folder: Path, texts: Sequence[str], max_tokens: int
    ) -> list[Reply]:
        """Return the finished reply of `write_with_adapter` for each text, from one batch."""
        prompts = [self._plain_ids(text, max_tokens) for text in texts]
        continuations = Adapter(folder, self.model).generate_all(prompts, max_tokens)
        return list(map(self._plain_reply, prompts, continuations))

    def _plain_ids(self, text: str, max_tokens: int) -> TokenIds:
        with _as_call_error():
            ids = self.model.encode(text).ids
            self.model.check_length(ids, max_tokens)
        return tuple(ids)

    def _plain_reply(self, prompt_ids: TokenIds, new_ids: Sequence[int]) -> Reply:
        text = self.model.tokenizer.decode(new_ids, skip_special_tokens=True)
        has_ended = new_ids[-1] in self.model.stop_tokens
        return Reply(text, len(prompt_ids) + len(new_ids), cut=not has_ended)

    def decide(self, prompt: Prompt) -> Reply:
        prompt_ids = self._prompt_ids(prompt)
        # `prefill` returns a key-value cache, but no logits. So the last token is left for `step`.
        # The `None` there means that nothing is added to the model's activations.
        cache = self.model.prefill(prompt_ids[:-1])
        logits, _ = self.model.step(torch.tensor([prompt_ids[-1:]]), cache, None)
        return _yes_no_reply(self.model.tokenizer, logits[0], len(prompt_ids))

    def heads(self, text: str, heads: Sequence[tuple[int, int]]) -> tuple[Floats, int]:
        """Read the outputs of some attention heads, given as (layer, head), at the last token.

        Returns:
            Their activations as (1, head, head_dim), and the number of tokens in the text.
        """
        with _as_call_error():
            ids = self.model.encode(text).ids
        # `token_activations` reads the tokens from `answer_start` on: here, only the last.
        last_token_as_answer = Tokens(ids, answer_start=len(ids) - 1)
        activations = next(self.model.token_activations([last_token_as_answer], heads))
        return activations, len(ids)

    def _prompt_ids(self, prompt: Prompt) -> TokenIds:
        with _as_call_error():
            if self._style == "chat":
                ids = self.model.chat_ids(prompt.messages)
            else:
                ids = self.model.encode(prompt.text).ids
            self.model.check_length(ids, prompt.max_tokens)
        return ids


class Seq2SeqWriter:
    """An encoder-decoder such as Flan-T5, which threads may share."""

    def __init__(self, ref: ModelRef) -> None:
        with loading(ref, "seq2seq") as hub_kwargs:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name,
                split_special_tokens=True,  # A "</s>" in the text is read as ordinary characters.
                **hub_kwargs,
            )
            module = AutoModelForSeq2SeqLM.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **hub_kwargs
            )
        self._module = module.eval().to(pick_device())
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        with self._lock:
            output, prompt_length = self._generate(prompt, prompt.max_tokens)
        new_ids = output.sequences[0, 1:].tolist()  # The first is the decoder's start token.
        text = str(self._tokenizer.decode(new_ids, skip_special_tokens=True)).strip()
        has_ended = new_ids[-1] == self._tokenizer.eos_token_id
        yield Reply(text, prompt_length + len(new_ids), cut=not has_ended)

    def decide(self, prompt: Prompt) -> Reply:
        with self._lock:
            output, prompt_length = self._generate(prompt, max_tokens=1)
        first_token_logits = output.logits[0][0].cpu()  # The first step, and the only row.
        return _yes_no_reply(self._tokenizer, first_token_logits, prompt_length)

    def _generate(self, prompt: Prompt, max_tokens: int) -> tuple[Any, int]:
        """Return the output of transformers' `generate`, and the number of tokens in the prompt."""
        inputs = self._tokenizer(prompt.text, return_tensors="pt", verbose=False)
        prompt_length = inputs.input_ids.shape[1]
        if prompt_length > _SEQ2SEQ_MAX_TOKENS:
            raise CallError(
                f"The prompt has {prompt_length:,} tokens; the limit is {_SEQ2SEQ_MAX_TOKENS:,}."
            )
        output = self._module.generate(
            **inputs.to(self._module.device),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return output, prompt_length


@contextmanager
def _as_call_error() -> Iterator[None]:
    """Raise the block's errors as `CallError`, so that an overlong text fails only its question."""
    try:
        yield
    except ItivizError as error:
        raise CallError(str(error)) from error


def _yes_no_reply(tokenizer: Any, logits: torch.Tensor, prompt_length: int) -> Reply:
    """Return the likeliest token, and the probability of yes, from one token's logits."""
    probabilities = logits.softmax(dim=-1)
    p_yes = float(probabilities[_single_token_ids(tokenizer, messages.YES)].sum())
    p_no = float(probabilities[_single_token_ids(tokenizer, messages.NO)].sum())
    text = tokenizer.decode([int(logits.argmax())]).strip()
    return Reply(text, prompt_length + 1, p_yes=messages.share_of_yes(p_yes, p_no))


def _single_token_ids(tokenizer: Any, words: Sequence[str]) -> list[int]:
    """Return the distinct ids of those words that are one token each."""
    token_ids = set()
    for word in words:
        ids = tokenizer(word, add_special_tokens=False).input_ids
        if len(ids) == 1:
            token_ids.add(ids[0])
    return list(token_ids)
