"""What kind of model a name stands for, found without loading it."""

import json
from dataclasses import dataclass
from typing import Literal

from itiviz.cache import kinds
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.models.identity import ModelRef, config_path, resolve

SERVED = "server:"

ModelKind = Literal[
    "served", "causal", "seq2seq", "entailment", "classifier", "embedding", "reranker", "reader"
]


@dataclass(frozen=True)
class Handle:
    """A served model's revision is a fingerprint of its server's address."""

    kind: ModelKind
    ref: ModelRef

    @property
    def precision(self) -> str:
        """Only a causal model's depends on the device."""
        if self.kind != "causal":
            return "float32"
        from itiviz.models.device import precision

        return precision()

    @property
    def key(self) -> str:
        """Of all that its answers depend on, beside the request."""
        return kinds.CALLS.key(self, self.precision)


def is_served(name: str | None) -> bool:
    return bool(name and name.startswith(SERVED))


def is_minicheck(name: str) -> bool:
    return is_served(name) and "minicheck" in name.lower()


def identify(name: str, kind: ModelKind | None = None) -> Handle:
    """Give `kind` where the configuration does not tell it, as for an embedding model."""
    if is_served(name) and kind is None:
        if not (model := name.removeprefix(SERVED).strip()):
            raise ItivizError(f"Name the served model, as in {SERVED}llama3.1.")
        return Handle("served", ModelRef(model, fingerprint(settings.server_url())))
    if is_served(name):
        raise ItivizError(f"The {kind} model must be a local one, not {name}.")
    ref = resolve(name)
    return Handle(kind or _kind(ref), ref)


def _kind(ref: ModelRef) -> ModelKind:
    try:
        config = json.loads(config_path(ref).read_bytes())
        labels = {str(label).lower() for label in config.get("id2label", {}).values()}
    except (ValueError, AttributeError) as error:
        raise ItivizError(f"Cannot load {ref.name}: its config.json is not valid.") from error
    if "entailment" in labels:
        return "entailment"
    return "seq2seq" if config.get("is_encoder_decoder") else "causal"
