"""Working out what kind of model a name stands for, without loading it.

A name is a Hugging Face id, a local folder, or `server:NAME` for a model on the user's
OpenAI-compatible server, which is called a "served" model. `identify` turns a name into a `Handle`.
That is the model's key in the pool of loaded models, and in the cache of models' replies.
"""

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
    "served", "causal", "mixed", "seq2seq", "entailment", "classifier", "embedding", "reranker"
]
"""The kinds of model.

"causal" (decoder-only) and "seq2seq" (encoder-decoder) models write text. An "entailment" model
says whether one text supports another, and a "classifier" whether a question assumes something
false. "embedding" and "reranker" models rank passages. "mixed" is a causal model's second copy, in
mixed precision.
"""


@dataclass(frozen=True)
class Handle:
    """One model, and the kind of model that it is used as.

    `ref` holds its name and revision. A served model's revision is a hash of its server's address.
    """

    kind: ModelKind
    ref: ModelRef

    @property
    def precision(self) -> str:
        """The name of the dtype that it computes in, which for some kinds varies by device."""
        if self.kind == "mixed":
            return "bfloat16"
        if self.kind not in ("causal", "entailment", "reranker", "embedding"):
            return "float32"
        from itiviz.models import device  # It imports torch, which is slow.

        return device.precision() if self.kind == "causal" else device.encoder_precision()

    @property
    def key(self) -> str:
        """A cache key for everything that the model's replies depend on, besides the request."""
        # `kinds.CALLS` is the part of the cache that holds replies. Its `key` hashes the arguments.
        return kinds.CALLS.key(self, self.precision)


def is_served(name: str | None) -> bool:
    """Return whether the name is that of a model on a server."""
    return bool(name and name.startswith(SERVED))


def is_minicheck(name: str) -> bool:
    """Return whether it is a served MiniCheck, a fact checker that needs a prompt of its own."""
    return is_served(name) and "minicheck" in name.lower()


def identify(name: str, kind: ModelKind | None = None) -> Handle:
    """Return the handle for a model's name. This may download its config.json.

    Give `kind` where the configuration does not tell it, as for an embedding model.
    """
    if not is_served(name):
        ref = resolve(name)
        return Handle(kind or _kind_from_config(ref), ref)
    if kind is not None:
        raise ItivizError(f"The {kind} model must be a local one, not {name}.")
    name_on_server = name.removeprefix(SERVED).strip()
    if not name_on_server:
        raise ItivizError(f"Name the served model, as in {SERVED}llama3.1.")
    return Handle("served", ModelRef(name_on_server, fingerprint(settings.server_url())))


def _kind_from_config(ref: ModelRef) -> ModelKind:
    try:
        config = json.loads(config_path(ref).read_bytes())
        labels = {str(label).lower() for label in config.get("id2label", {}).values()}
    except (ValueError, AttributeError) as error:
        raise ItivizError(f"Cannot load {ref.name}: its config.json is not valid.") from error
    if "entailment" in labels:
        return "entailment"
    return "seq2seq" if config.get("is_encoder_decoder") else "causal"
