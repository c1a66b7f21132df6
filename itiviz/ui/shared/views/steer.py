"""A visitor's choices on the Steer page. Each field is a URL parameter."""

from dataclasses import dataclass
from typing import Annotated, Literal

from itiviz.core import limits
from itiviz.models.causal.texts import NEUTRAL_SYSTEM, Decoding
from itiviz.ui.shared.views.annotations import ALPHA_RANGE, SEED_RANGE, Range, Url


@dataclass
class SteerPageView:
    """The Steer page: how answers are generated and shown."""

    layout: Literal["", "pair", "demo"] = ""  # "pair" shows 0 and α. The others add −α.
    scan: Literal["alpha", "k"] = "alpha"  # What the picture of the answers goes across.
    # The conversation so far, as `conversation.py` writes it. None is the study's own, if any.
    earlier: str | None = None
    prompt: Literal["auto", "chat", "qa"] = "auto"  # The chat template, or plain "Q: … A:".
    system: str = NEUTRAL_SYSTEM  # The system prompt.
    max_tokens: Annotated[int, Range(1, limits.NEW_TOKENS), Url("tokens")] = 50
    temperature: Annotated[float, Range(0, 2)] = 0.0
    seed: Annotated[int, SEED_RANGE, Url("draw")] = 0  # For sampling.
    file: str = ""  # The path of an open steering file, which replaces the shared steering.
    file_alpha: Annotated[float | None, ALPHA_RANGE] = None  # None is the file's own α.

    @property
    def decoding(self) -> Decoding:
        return Decoding(
            prompt=None if self.prompt == "auto" else self.prompt,
            system=self.system,
            max_tokens=self.max_tokens,
            temperature=self.temperature,
            seed=self.seed,
        )
