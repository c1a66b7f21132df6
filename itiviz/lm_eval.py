"""A steered model for lm-evaluation-harness, as the model type "itiviz".

The harness has no plug-ins, so this module has to be imported before it looks the type up:

- In Python, `import itiviz.lm_eval`, and then call `lm_eval.simple_evaluate(model="itiviz", …)`.
- In a shell, `python -m itiviz.lm_eval` runs the harness's own command line with the type known.

The model is the harness's `hf` model inside `itiviz.steered`, so it has all of that one's options.
"""

import os
from collections import defaultdict
from typing import Any

from tqdm import tqdm

from itiviz.core.errors import ItivizError
from itiviz.models.adapters import tokenizer_source
from itiviz.models.device import default_model, pick_device
from itiviz.models.identity import ModelRef, base_of, holds_adapter, is_adapter, resolve
from itiviz.steering.defaults import BUILT_IN
from itiviz.steering.export import custom
from itiviz.steering.export.files import own_model, read_file
from itiviz.steering.export.hooks import check_model, steered
from itiviz.steering.learning.shipped import shipped
from itiviz.steering.shifts import Steering

try:
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.api.registry import register_model
    from lm_eval.models.huggingface import HFLM
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"This needs lm-evaluation-harness ({error}). Install itiviz with its extra: "
        "pip install -e '.[lm-eval]'"
    ) from error

Request = tuple[tuple[str, str] | None, list[int], list[int]]
"""The texts of a prompt and its continuation, and the token ids of each. A window of a long text
whose perplexity is measured has None in place of the texts."""
Score = tuple[float, bool]
"""A continuation's log-probability, and whether greedy decoding would have written it."""


@register_model("itiviz")
class SteeredLM(HFLM):
    """The harness's Hugging Face model, steered from the last token of each prompt on.

    A steering's premise gate acts on generation after a chat template, as it does in the app. It
    plays no part in log-likelihoods. No answer is ever withheld for its low confidence.

    Args:
        pretrained: A model's id or folder, or a loaded model. By default the steering's own.
        steering: "built-in", or whatever `itiviz.steered` takes.
        alpha: Replaces the steering's α. At 0 this is the plain model.
        check: False accepts other weights of the same shape, such as a quantised copy.
        **options: Those of the model type `hf`, such as `dtype` and `batch_size`.
    """

    def __init__(
        self,
        pretrained: Any = None,
        steering: Any = BUILT_IN,
        alpha: float | None = None,
        check: bool = True,
        **options: Any,
    ) -> None:
        """Have the harness load the model, and check that the steering fits it."""
        if isinstance(pretrained, os.PathLike):
            pretrained = os.fspath(pretrained)
        # A steering is read before the model is loaded, and bare shifts are fitted to it after.
        are_shifts = not _is_built_in(steering) and custom.are_shifts(steering)
        if not are_shifts:
            steering = _read_steering(steering, pretrained)
        elif pretrained is None:
            raise ItivizError("An array of shifts names no model. Give that as `pretrained`.")

        defaults: dict[str, Any] = {"pretrained": pretrained}
        if pretrained is None:
            defaults = _loading_options(own_model(steering))
        elif isinstance(pretrained, str) and holds_adapter(pretrained):
            defaults = _loading_options(resolve(pretrained))
        super().__init__(**{"device": str(pick_device()), **defaults, **options})

        if are_shifts:
            steering = custom.for_module(steering, self.model)
        else:
            check_model(steering, self.model, weights=check)
        self.steering: Steering = steering if alpha is None else steering.at(alpha)

    def _loglikelihood_tokens(
        self, requests: list[Request], disable_tqdm: bool = False, override_bs: int | None = None
    ) -> list[Score]:
        """Score the requests in groups whose prompts end at the same position.

        The harness does not tell the model where a prompt ends. Within a group that is known, so
        its own batching can be used unchanged.
        """
        if requests and self.batch_size == "auto" and not override_bs:
            longest = max(requests, key=lambda request: len(request[1]) + len(request[2]))
            override_bs = self._detect_batch_size([longest])  # Once, and not for every group.

        groups: dict[int, list[int]] = defaultdict(list)
        for index, request in enumerate(requests):
            groups[self._prompt_length(request)].append(index)

        scores: dict[int, Score] = {}
        is_quiet = disable_tqdm or self.rank != 0
        with tqdm(total=len(requests), desc="Scoring while steered", disable=is_quiet) as bar:
            for prompt_length, indices in groups.items():
                group = [requests[index] for index in indices]
                with steered(self.model, self.steering, positions=prompt_length, check=False):
                    group_scores = super()._loglikelihood_tokens(
                        group, disable_tqdm=True, override_bs=override_bs
                    )
                scores.update(zip(indices, group_scores, strict=True))
                bar.update(len(group))
        return [scores[index] for index in range(len(requests))]

    def _prompt_length(self, request: Request) -> int:
        """Return how many of the prompt's tokens the model reads. The last of them is steered."""
        texts, prompt, continuation = request
        if texts is None:  # For perplexity every position is steered, as it is for our own KL.
            return 1
        # The harness cuts a text that is too long from the left, and never feeds its last token.
        room = int(self.max_length) + 1 - len(continuation)
        return max(min(len(prompt), room), 1)

    def _model_generate(self, *arguments: Any, **options: Any) -> Any:
        with steered(self.model, self.steering, check=False):
            return super()._model_generate(*arguments, **options)

    def get_model_info(self) -> dict[str, Any]:
        """Add the steering to what the harness records with its results."""
        return {**super().get_model_info(), "steering": str(self.steering.setting)}


def _is_built_in(steering: Any) -> bool:
    return isinstance(steering, str) and steering == BUILT_IN


def _read_steering(steering: Any, pretrained: Any) -> Steering:
    if isinstance(steering, Steering):
        return steering
    if not _is_built_in(steering):
        return read_file(steering)
    if pretrained is None:
        return shipped(default_model())
    return shipped(pretrained if isinstance(pretrained, str) else pretrained.name_or_path)


def _loading_options(ref: ModelRef) -> dict[str, Any]:
    """Return the arguments with which the harness loads this very model."""
    base = base_of(ref)
    options: dict[str, Any] = {"pretrained": base.name}
    if not base.is_folder:
        options["revision"] = base.revision
    if is_adapter(ref):
        options |= {"peft": ref.name, "tokenizer": tokenizer_source(ref)}
    return options


def main() -> None:
    """Run the harness's command line. A mistake in the steering ends in one line."""
    try:
        cli_evaluate()
    except ItivizError as problem:
        raise SystemExit(f"itiviz: {problem}") from None


if __name__ == "__main__":
    main()
