"""A natural-language inference model: does a premise support a statement, or contradict it?

The premise is a passage of evidence. The answer is a `Stance`, which holds both probabilities.
The same weights serve as the verifier, with its adapter switched on. See `verifier.py`.
"""

import threading
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from itiviz.core import settings
from itiviz.models.causal.fast import half_weights
from itiviz.models.clients import deberta, int8, verifier
from itiviz.models.clients.messages import Premise, Stance, Verification
from itiviz.models.device import encoder_precision, pick_device
from itiviz.models.identity import ModelRef
from itiviz.models.loading import NO_HUB_KERNELS, loading
from itiviz.models.lora import LoraHooks, read_lora

_BATCH_SIZE = 16


class EntailmentModel:
    """A classifier with an "entailment" label. Threads may share it.

    One that has no "contradiction" label can support a statement, but never contradict it.
    """

    def __init__(self, ref: ModelRef) -> None:
        """Load the model, and swap in the fastest layers that suit it and this machine."""
        # `hub_kwargs` pins the model's revision. `NO_HUB_KERNELS` forbids downloading layers' code.
        with loading(ref, "entailment") as hub_kwargs:
            self._tokenizer = AutoTokenizer.from_pretrained(
                ref.name,
                split_special_tokens=True,  # A "[SEP]" in the text is read as ordinary characters.
                **hub_kwargs,
            )
            module = AutoModelForSequenceClassification.from_pretrained(
                ref.name, dtype=encoder_precision(), **NO_HUB_KERNELS, **hub_kwargs
            )
        device = pick_device()
        deberta.speed_up_attention(module)
        if module.dtype == torch.float32 and half_weights.available(device):
            half_weights.pack_linears(module)  # Store the weights in 16 bits, which is faster.
        elif module.dtype == torch.bfloat16 and ref.name == settings.ENTAILMENT_MODEL:
            int8.quantize_linears(module.base_model.encoder)  # It is measured on this model only.
        self._module = module.eval().requires_grad_(False).to(device)
        self._labels = [module.config.id2label[i].lower() for i in range(module.config.num_labels)]
        self._verifiers: dict[Path, tuple[LoraHooks, nn.Linear]] = {}
        self._lock = threading.Lock()
        self.size = half_weights.weight_bytes(module)

    def stances(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[Stance], int]:
        """Return the stance of each (premise, statement) pair, and the number of tokens read."""
        # Pairs of similar length go in one batch, which then needs little padding.
        lengths = [len(premise) + len(statement) for premise, statement in pairs]
        order = sorted(range(len(pairs)), key=lambda index: lengths[index])
        stance_by_index: dict[int, Stance] = {}
        num_tokens = 0
        for start in range(0, len(order), _BATCH_SIZE):
            indices = order[start : start + _BATCH_SIZE]
            stances, batch_tokens = self._run_batch([pairs[index] for index in indices])
            stance_by_index.update(zip(indices, stances, strict=True))
            num_tokens += batch_tokens
        return [stance_by_index[index] for index in range(len(pairs))], num_tokens

    def _run_batch(self, pairs: list[tuple[str, str]]) -> tuple[list[Stance], int]:
        with self._lock, torch.inference_mode():
            inputs = self._tokenizer(
                [premise for premise, _ in pairs],
                [statement for _, statement in pairs],
                padding=True,
                truncation=True,
                max_length=verifier.MAX_TOKENS,
                return_tensors="pt",
            )
            logits = self._module(**inputs.to(self._module.device)).logits
        return [self._stance(row) for row in logits], int(inputs.attention_mask.sum())

    def _stance(self, logits: Tensor) -> Stance:
        by_label = dict(zip(self._labels, logits.float().softmax(dim=-1).tolist(), strict=True))
        return Stance(by_label["entailment"], by_label.get("contradiction", 0.0))

    def verify(self, adapter: Path, premise: Premise, text: str) -> tuple[Verification, int]:
        """Read a text with the verifier in the folder `adapter`. Also return the tokens read."""
        with self._lock:
            if adapter not in self._verifiers:
                self._verifiers[adapter] = self._load_verifier(adapter)
            hooks, token_head = self._verifiers[adapter]
            with torch.inference_mode(), hooks.applied():
                pairs = [(premise, text)]
                (logits,) = verifier.forward(self._module, token_head, self._tokenizer, pairs)
        return verifier.to_verification(logits, self._stance(logits.stance)), logits.token_count

    def _load_verifier(self, adapter: Path) -> tuple[LoraHooks, nn.Linear]:
        module = self._module
        token_head = verifier.new_token_head(module.config.hidden_size)
        token_head.load_state_dict(load_file(adapter / verifier.TOKEN_HEAD_FILE))
        hooks = LoraHooks(module, read_lora(adapter, module.dtype), module.device)
        return hooks, token_head.to(module.device)
