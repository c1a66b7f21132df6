"""A model on an OpenAI-compatible chat server. The key goes in a header and nowhere else."""

import math
import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import openai

from itiviz.core import settings
from itiviz.core.errors import CallError, ItivizError, encodable
from itiviz.models.clients import server_errors
from itiviz.models.clients.deadline import run_with_deadline
from itiviz.models.clients.messages import Prompt, Reply, said_yes, share_of_yes

TIMEOUT_SECONDS = 120.0
RETRIES = 2
UNANSWERED_IN_A_ROW = 8
REASONING_TOKENS = 4_096
_SMALL_CONTEXT_TOKENS = 1_024
_TOO_MANY = re.compile(r"context|too large|at most|exceed|less than or equal|<=", re.IGNORECASE)
_TOO_FEW = "Could not finish the message"
_CUT = ("length", "model_length")
_THOUGHT_FIELDS = ("reasoning", "reasoning_content")
_OPTIONAL = {
    "temperature": ("temperature",),
    "logprobs": ("logprobs", "top_logprobs"),
    "max_tokens": ("max_tokens",),
}


class ServedModel:
    """Remembers the fields that its server refuses, and whether the model thinks first."""

    def __init__(self, name: str, url: str, key: str) -> None:
        self._name, self._key = name, key
        self._host = urlsplit(url).netloc.rpartition("@")[2]
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "unused",
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=5.0),
            max_retries=RETRIES,
        )
        self._slots = threading.Semaphore(settings.concurrency())
        self._unanswered = 0
        self._refused: set[str] = set()
        self._reasons: bool | None = None
        self._has_worked = False

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        yield self._ask(prompt, deciding=False)

    def decide(self, prompt: Prompt) -> Reply:
        return self._ask(prompt, deciding=True)

    def _ask(self, prompt: Prompt, *, deciding: bool) -> Reply:
        """A short budget first, as a model that does not reason may ramble."""
        roomy = prompt.reasoning or self._reasons
        reply = self._complete(prompt, REASONING_TOKENS if roomy else prompt.max_tokens, deciding)
        if not roomy and self._is_unfinished(reply, deciding):
            again = self._complete(prompt, REASONING_TOKENS, deciding)
            reply = replace(again, tokens=reply.tokens + again.tokens)
        if self._is_unfinished(reply, deciding):
            raise CallError(f"{self._name} used up its tokens without answering.")
        return reply

    def _is_unfinished(self, reply: Reply, deciding: bool) -> bool:
        """A cut reply is believed only from a model that a whole one has shown not to reason.

        From any other, it may be a thought with no opening tag, or what the thought left room for.
        """
        if not reply.cut:
            return False
        is_empty = reply.p_yes is None if deciding else not reply.text
        return is_empty or self._reasons is not False

    def _complete(self, prompt: Prompt, budget: int, deciding: bool) -> Reply:
        response = self._request(prompt, budget, deciding)
        try:
            choice, usage = response.choices[0], response.usage
            if choice.finish_reason == "content_filter":
                raise CallError(f"{self._host} filtered the reply.")
            thought, closed, text = _content(choice.message).rpartition("</think>")
            text = text.partition("<think>")[0].strip()
            cut = choice.finish_reason in _CUT
            hidden = _has_hidden_thought(choice.message, usage)
            if hidden or thought.removeprefix("<think>").strip():
                self._reasons = True
            elif not cut:
                self._reasons = bool(self._reasons)
            logprobs = None if closed or hidden else choice.logprobs  # They start with any thought.
            p_yes = _p_yes(text, cut, logprobs) if deciding else None
            return Reply(self._redacted(text), int(usage.total_tokens) if usage else 0, cut, p_yes)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise CallError(f"The reply of {self._host} is not a chat completion.") from error

    def _request(self, prompt: Prompt, budget: int, deciding: bool) -> Any:
        """Each field that the server refuses costs one more try."""
        wanted: dict[str, Any] = {"temperature": 0, "max_tokens": budget}
        wanted |= {"logprobs": True, "top_logprobs": 5} if deciding else {}
        messages: Any = prompt.messages
        while True:
            fields = {name: value for name, value in wanted.items() if name not in self._refused}
            if "max_tokens" not in fields:
                fields["max_completion_tokens"] = budget
            try:
                return self._sent(model=self._name, messages=messages, **fields)
            except (openai.OpenAIError, ValueError, RecursionError, TimeoutError) as error:
                said = server_errors.refusal(error)
                too_many, too_few = _TOO_MANY.search(said), _TOO_FEW in said
                if too_many and budget > _SMALL_CONTEXT_TOKENS:
                    return self._request(prompt, _SMALL_CONTEXT_TOKENS, deciding)
                if too_few and budget < _SMALL_CONTEXT_TOKENS:
                    self._reasons = True
                    return self._request(prompt, REASONING_TOKENS, deciding)
                named = [name for name in _OPTIONAL if name in fields and name in said.lower()]
                if too_many or too_few or not named:
                    # The library's error can quote the key, so it is not kept as the cause.
                    raise self._worded(error) from None
                self._refused.update(_OPTIONAL[named[0]])

    def _sent(self, **fields: Any) -> Any:
        """One deadline covers every try, the waits between them and the whole reply."""
        with self._slots:
            request = self._client.chat.completions.create(**fields)
            response = run_with_deadline(request, (RETRIES + 1) * TIMEOUT_SECONDS)
        self._has_worked, self._unanswered = True, 0
        return response

    def _overdue(self) -> ItivizError:
        """A server that has stopped answering ends the run, rather than delay every question."""
        self._unanswered += 1
        if self._unanswered < UNANSWERED_IN_A_ROW:
            return CallError(f"{self._host} did not answer in time.")
        return ItivizError(
            f"{self._host} left {self._unanswered} requests in a row unanswered. "
            "Check the server, or lower ITIVIZ_CONCURRENCY."
        )

    def _worded(self, error: Exception) -> ItivizError:
        """A CallError where the next question may fare better."""
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return self._overdue()
        if isinstance(error, openai.APIConnectionError):
            return ItivizError(f"Cannot reach {self._host}. Check OPENAI_BASE_URL and the server.")
        if not isinstance(error, openai.APIStatusError):
            return CallError(f"The reply of {self._host} is not a chat completion.")
        status = f"{self._host} answered HTTP {error.status_code} for {self._name}"
        said = " ".join(self._redacted(server_errors.message(error.body)).split())[:200]
        if server_errors.is_out_of_credit(error):
            return ItivizError(f"{status}. The account has no credit left: {said}")
        if server_errors.is_bad_key(error) or (error.status_code == 403 and not self._has_worked):
            return ItivizError(f"{status}. Check OPENAI_API_KEY.")
        if server_errors.is_unusable(error):
            return ItivizError(f"{status}: {said}")
        return CallError(f"{status}: {said}")

    def _redacted(self, text: str) -> str:
        """Keyless servers are given placeholders such as "none", which are ordinary words."""
        return encodable(text.replace(self._key, "[key]") if len(self._key) >= 8 else text)


def _content(message: Any) -> str:
    """Mistral's reasoning models send a list of chunks, of which some are thoughts."""
    if isinstance(message.content, list):
        return "".join(chunk["text"] for chunk in message.content if chunk["type"] == "text")
    return message.content or ""


def _has_hidden_thought(message: Any, usage: Any) -> bool:
    """Whether the model thought outside the reply's text."""
    if any(getattr(message, field, None) for field in _THOUGHT_FIELDS):
        return True
    if isinstance(message.content, list):
        return any(chunk["type"] == "thinking" for chunk in message.content)
    if usage is None:
        return False
    if getattr(usage.completion_tokens_details, "reasoning_tokens", 0):
        return True
    if usage.prompt_tokens is None:
        return False
    # Gemini's thoughts show only here, as tokens that belong to neither the prompt nor the reply.
    return bool(usage.total_tokens > usage.prompt_tokens + (usage.completion_tokens or 0))


def _p_yes(text: str, cut: bool, logprobs: Any) -> float | None:
    """The text decides whether there is a verdict, and log-probabilities how sure it is."""
    # A cut can leave "No" as the last word of a thought that was going somewhere else.
    if (yes := said_yes(f"{text} and" if cut else text)) is None:
        return None
    mass = {"yes": 0.0, "no": 0.0}
    tokens = (logprobs and logprobs.content) or []
    first = next((token for token in tokens if any(map(str.isalnum, token.token))), None)
    if first and first.token.strip().lower() in mass:
        for option in first.top_logprobs or []:
            if (word := option.token.strip().lower()) in mass:
                mass[word] += math.exp(min(option.logprob, 0))
    share = share_of_yes(mass["yes"], mass["no"])
    return float(yes) if share is None else share
