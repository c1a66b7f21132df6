"""Local models behind the `Language` interface. Decoding is greedy."""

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
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.model import CausalModel
from itiviz.models.causal.texts import Decoding
from itiviz.models.clients import messages
from itiviz.models.clients.messages import Prompt, Reply
from itiviz.models.device import pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading

_SEQ2SEQ_TOKENS = 2_048


@contextmanager
def _only_this_call_fails() -> Iterator[None]:
    """A text beyond the model's context does not stop a run."""
    try:
        yield
    except ItivizError as error:
        raise CallError(str(error)) from error


def _decision(tokenizer: Any, logits: torch.Tensor, tokens: int) -> Reply:
    def mass(words: Sequence[str]) -> float:
        spelled = (tokenizer(word, add_special_tokens=False).input_ids for word in words)
        return float(logits.softmax(dim=-1)[list({i[0] for i in spelled if len(i) == 1})].sum())

    p_yes = messages.share_of_yes(mass(messages.YES), mass(messages.NO))
    return Reply(tokenizer.decode([int(logits.argmax())]).strip(), tokens + 1, p_yes=p_yes)


class CausalWriter:
    def __init__(self, model: CausalModel) -> None:
        self.model = model
        self._chat = bool(model.tokenizer.chat_template)

    def _ids(self, prompt: Prompt) -> tuple[int, ...]:
        model = self.model
        with _only_this_call_fails():
            ids = model.chat_ids(prompt.messages) if self._chat else model.encode(prompt.text).ids
            model.check_length(ids, prompt.max_tokens)
        return ids

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        ids = self._ids(prompt)
        decoding = Decoding(prompt="chat" if self._chat else "qa", max_tokens=prompt.max_tokens)
        for (row,) in generate_from_ids(self.model, ids, decoding):
            enough = messages.first_sentences(row.text, prompt.sentences)
            yield Reply(enough or row.text, len(ids) + len(row.ids), not (enough or row.ended))
            if enough:
                return

    def write_with_adapter(self, folder: Path, text: str, max_tokens: int) -> Iterator[Reply]:
        model = self.model
        with _only_this_call_fails():
            model.check_length(prompt := model.encode(text).ids, max_tokens)
        for ids in Adapter(folder, model).generate(prompt, max_tokens):
            written = model.tokenizer.decode(ids, skip_special_tokens=True)
            yield Reply(written, len(prompt) + len(ids), cut=ids[-1] not in model.stop_tokens)

    def decide(self, prompt: Prompt) -> Reply:
        ids = self._ids(prompt)
        logits, _ = self.model.step(torch.tensor([ids[-1:]]), self.model.prefill(ids[:-1]), None)
        return _decision(self.model.tokenizer, logits[0], len(ids))

    def heads(self, text: str, heads: Sequence[tuple[int, int]]) -> tuple[Floats, int]:
        """(1, head, head_dim) at the text's last token, and its length."""
        with _only_this_call_fails():
            ids = self.model.encode(text).ids
        return next(self.model.token_activations([Tokens(ids, len(ids) - 1)], heads)), len(ids)


class Seq2SeqWriter:
    """An encoder-decoder such as Flan-T5."""

    def __init__(self, ref: ModelRef) -> None:
        with loading(ref) as source:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name, split_special_tokens=True, **source
            )
            module = AutoModelForSeq2SeqLM.from_pretrained(
                ref.name, dtype=torch.float32, **NO_HUB_KERNELS, **source
            )
        self._module = module.eval().to(pick_device())
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def _generate(self, prompt: Prompt, max_tokens: int) -> tuple[Any, int]:
        inputs = self._tokenizer(prompt.text, return_tensors="pt", verbose=False)
        if (length := inputs.input_ids.shape[1]) > _SEQ2SEQ_TOKENS:
            raise CallError(f"The prompt has {length:,} tokens; the limit is {_SEQ2SEQ_TOKENS:,}.")
        output = self._module.generate(
            **inputs.to(self._module.device),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return output, length

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        with self._lock:
            output, length = self._generate(prompt, prompt.max_tokens)
        ids = output.sequences[0, 1:].tolist()
        text = str(self._tokenizer.decode(ids, skip_special_tokens=True)).strip()
        yield Reply(text, length + len(ids), cut=ids[-1] != self._tokenizer.eos_token_id)

    def decide(self, prompt: Prompt) -> Reply:
        with self._lock:
            output, length = self._generate(prompt, 1)
        return _decision(self._tokenizer, output.logits[0][0].cpu(), length)
