"""A language model on an OpenAI-compatible chat server.

Servers and models differ in ways that cannot be looked up, so the client learns them as it goes:

- A server may refuse an optional field, such as `temperature`. The request is sent again without
  it, and so are all later ones.
- A reasoning model thinks before it answers, and can use up a short token limit doing so. A request
  is first sent with the prompt's own limit, as a model that does not reason may ramble. If that
  reply is unfinished, it is sent again with a long limit.

A `Reply` holds the text, the tokens used, whether the token limit `cut` it off, and for a yes/no
prompt `p_yes`, the probability of yes. The model's "thought", or reasoning, is removed from it.

Callers often work through many questions. After a `CallError` they go on to the next. Any other
`ItivizError`, such as that for a wrong API key, would fail every question, and so stops them. The
API key goes in a header and nowhere else: it is removed from replies and error messages.
"""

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
UNANSWERED_IN_A_ROW = 8  # After this many timeouts in a row, the server is given up on.
REASONING_TOKENS = 4_096  # The long token limit, which leaves a model room to think.
_SMALL_CONTEXT_TOKENS = 1_024  # The limit to fall back on, if a server finds the long one too high.
_MIN_SECRET_KEY_LENGTH = 8

# How servers say that a request's token limit is too high, as in "max_tokens is too large".
_LIMIT_TOO_HIGH = re.compile(
    r"context|too large|at most|exceed|less than or equal|<=", re.IGNORECASE
)
# How a server says that a model's thinking used up the whole limit.
_LIMIT_TOO_LOW = "Could not finish the message"
_CUT_FINISH_REASONS = ("length", "model_length")
_THOUGHT_FIELDS = ("reasoning", "reasoning_content")  # Where servers put a thought in a message.
# For each field that a server's error may name, the fields to leave out from then on.
_OPTIONAL_FIELDS = {
    "temperature": ("temperature",),
    "logprobs": ("logprobs", "top_logprobs"),
    "max_tokens": ("max_tokens",),
}


class ServedModel:
    """The client of one model. Threads share it, and it limits how many requests run at once."""

    def __init__(self, name: str, url: str, key: str) -> None:
        self._name = name
        self._key = key
        _, _, self._host = urlsplit(url).netloc.rpartition("@")  # Without any user and password.
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "unused",  # The library insists on a key, though a local server may not.
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=5.0),
            max_retries=RETRIES,
        )
        self._request_slots = threading.Semaphore(settings.concurrency())
        self._timeouts_in_a_row = 0
        self._refused_fields: set[str] = set()
        self._is_reasoning_model: bool | None = None  # None until a reply has shown it.
        self._has_ever_answered = False

    def write(self, prompt: Prompt) -> Iterator[Reply]:
        """Yield the reply once, when it is whole. Local models yield theirs as it grows."""
        yield self._ask(prompt, is_yes_no=False)

    def decide(self, prompt: Prompt) -> Reply:
        """Answer a yes/no prompt, with `p_yes` filled in."""
        return self._ask(prompt, is_yes_no=True)

    def _ask(self, prompt: Prompt, *, is_yes_no: bool) -> Reply:
        """Get a finished reply, trying again with the long token limit if need be."""
        if prompt.reasoning or self._is_reasoning_model:
            reply = self._complete(prompt, REASONING_TOKENS, is_yes_no)
        else:
            reply = self._complete(prompt, prompt.max_tokens, is_yes_no)
            if self._is_unfinished(reply, is_yes_no):
                second_reply = self._complete(prompt, REASONING_TOKENS, is_yes_no)
                reply = replace(second_reply, tokens=reply.tokens + second_reply.tokens)
        if self._is_unfinished(reply, is_yes_no):
            raise CallError(f"{self._name} used up its tokens without answering.")
        return reply

    def _is_unfinished(self, reply: Reply, is_yes_no: bool) -> bool:
        """Return whether the reply was cut off before it could be of use.

        A reply that was cut off is accepted only from a model that is known not to reason. From any
        other, the text may be an unfinished thought that lacks its <think> tag, or just the first
        words of an answer after a long thought.
        """
        if not reply.cut:
            return False
        is_empty = reply.p_yes is None if is_yes_no else not reply.text
        return is_empty or self._is_reasoning_model is not False

    def _complete(self, prompt: Prompt, max_tokens: int, is_yes_no: bool) -> Reply:
        response = self._request(prompt, max_tokens, is_yes_no)
        try:
            return self._parse(response, is_yes_no)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise CallError(f"The reply of {self._host} is not a chat completion.") from error

    def _parse(self, response: Any, is_yes_no: bool) -> Reply:
        """Return the reply without any thought, and note whether the model is one that thinks."""
        choice = response.choices[0]
        usage = response.usage
        if choice.finish_reason == "content_filter":
            raise CallError(f"{self._host} filtered the reply.")
        # The content may be "<think>thought</think>text". With no closing tag, all of it is `text`.
        thought, closing_tag, text = _content(choice.message).rpartition("</think>")
        text, _, _unfinished_thought = text.partition("<think>")
        text = text.strip()
        is_cut = choice.finish_reason in _CUT_FINISH_REASONS

        has_hidden_thought = _has_hidden_thought(choice.message, usage)
        if has_hidden_thought or thought.removeprefix("<think>").strip():
            self._is_reasoning_model = True
        elif not is_cut and self._is_reasoning_model is None:
            self._is_reasoning_model = False

        # After a thought, the log-probabilities start with the thought's tokens, and are no use.
        logprobs = None if closing_tag or has_hidden_thought else choice.logprobs
        p_yes = _p_yes(text, is_cut, logprobs) if is_yes_no else None
        num_tokens = int(usage.total_tokens) if usage else 0
        return Reply(self._redact_key(text), num_tokens, is_cut, p_yes)

    def _request(self, prompt: Prompt, max_tokens: int, is_yes_no: bool) -> Any:
        """Return the server's response. If it refuses a field or the limit, adapt and retry."""
        while True:
            fields = self._fields(max_tokens, is_yes_no)
            try:
                return self._send(model=self._name, messages=prompt.messages, **fields)
            except (openai.OpenAIError, ValueError, RecursionError, TimeoutError) as error:
                # What the server says is wrong with the fields. It is "" for any other error.
                complaint = server_errors.refusal(error)
                is_too_high = bool(_LIMIT_TOO_HIGH.search(complaint))
                is_too_low = _LIMIT_TOO_LOW in complaint
                named_fields = [
                    name
                    for name in _OPTIONAL_FIELDS
                    if name in fields and name in complaint.lower()
                ]
                if is_too_high and max_tokens > _SMALL_CONTEXT_TOKENS:
                    max_tokens = _SMALL_CONTEXT_TOKENS
                elif is_too_low and max_tokens < _SMALL_CONTEXT_TOKENS:
                    self._is_reasoning_model = True
                    max_tokens = REASONING_TOKENS
                elif named_fields and not is_too_high and not is_too_low:
                    self._refused_fields.update(_OPTIONAL_FIELDS[named_fields[0]])
                else:
                    # The library's error can quote the key, so it is not kept as the cause.
                    raise self._error_for_user(error) from None

    def _fields(self, max_tokens: int, is_yes_no: bool) -> dict[str, Any]:
        """Return a request's optional fields, without those that the server has refused."""
        wanted: dict[str, Any] = {"temperature": 0, "max_tokens": max_tokens}
        if is_yes_no:
            wanted["logprobs"] = True
            wanted["top_logprobs"] = 5
        fields = {name: value for name, value in wanted.items() if name not in self._refused_fields}
        if "max_tokens" not in fields:
            fields["max_completion_tokens"] = max_tokens  # Its newer name.
        return fields

    def _send(self, **fields: Any) -> Any:
        """Send one request. One deadline covers the library's retries and the whole reply."""
        with self._request_slots:
            request = self._client.chat.completions.create(**fields)
            response = run_with_deadline(request, (RETRIES + 1) * TIMEOUT_SECONDS)
        self._has_ever_answered = True
        self._timeouts_in_a_row = 0
        return response

    def _error_for_user(self, error: Exception) -> ItivizError:
        """Return the error to raise. It is a CallError if the next question may fare better."""
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return self._count_timeout()
        if isinstance(error, openai.APIConnectionError):
            return ItivizError(f"Cannot reach {self._host}. Check OPENAI_BASE_URL and the server.")
        if not isinstance(error, openai.APIStatusError):
            return CallError(f"The reply of {self._host} is not a chat completion.")

        status = f"{self._host} answered HTTP {error.status_code} for {self._name}"
        server_message = self._redact_key(server_errors.message(error.body))
        server_message = " ".join(server_message.split())[:200]
        if server_errors.is_out_of_credit(error):
            return ItivizError(f"{status}. The account has no credit left: {server_message}")
        is_forbidden_from_the_start = error.status_code == 403 and not self._has_ever_answered
        if server_errors.is_bad_key(error) or is_forbidden_from_the_start:
            return ItivizError(f"{status}. Check OPENAI_API_KEY.")
        if server_errors.is_unusable(error):
            return ItivizError(f"{status}: {server_message}")
        return CallError(f"{status}: {server_message}")

    def _count_timeout(self) -> ItivizError:
        """Return a timeout's error. After many in a row, it is one that stops the caller."""
        self._timeouts_in_a_row += 1
        if self._timeouts_in_a_row < UNANSWERED_IN_A_ROW:
            return CallError(f"{self._host} did not answer in time.")
        return ItivizError(
            f"{self._host} left {self._timeouts_in_a_row} requests in a row unanswered. "
            "Check the server, or lower ITIVIZ_CONCURRENCY."
        )

    def _redact_key(self, text: str) -> str:
        """Remove the API key from a text, and replace any character that UTF-8 cannot encode.

        A short key is left in. It is a placeholder such as "none", which is also an ordinary word.
        """
        if len(self._key) >= _MIN_SECRET_KEY_LENGTH:
            text = text.replace(self._key, "[key]")
        return encodable(text)


def _content(message: Any) -> str:
    """Return a message's text. Mistral sends a list of chunks, of which some are thoughts."""
    if isinstance(message.content, list):
        return "".join(chunk["text"] for chunk in message.content if chunk["type"] == "text")
    return message.content or ""


def _has_hidden_thought(message: Any, usage: Any) -> bool:
    """Return whether the model thought outside the reply's text. Each server has its own sign."""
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


def _p_yes(text: str, is_cut: bool, logprobs: Any) -> float | None:
    """Return the probability of yes, or None if the text says neither yes nor no.

    It comes from the first word's log-probabilities. Without those, it is 1 or 0, as the text says.
    """
    # `said_yes` accepts a lone "Yes" or "No" at the end of a text. But a reply that was cut off
    # after "No" may have been going on to "No one knows". Appending a word stops it from matching.
    is_yes = said_yes(f"{text} and" if is_cut else text)
    if is_yes is None:
        return None
    probability = {"yes": 0.0, "no": 0.0}
    first_word = _first_word(logprobs)
    if first_word and first_word.token.strip().lower() in probability:
        for candidate in first_word.top_logprobs or []:
            word = candidate.token.strip().lower()
            if word in probability:
                probability[word] += math.exp(min(candidate.logprob, 0))
    # This is yes / (yes + no), or None if those two add up to less than a half.
    share = share_of_yes(probability["yes"], probability["no"])
    return float(is_yes) if share is None else share


def _first_word(logprobs: Any) -> Any:
    """Return the log-probabilities' entry for the first token with a letter or digit, or None."""
    if not logprobs or not logprobs.content:
        return None
    for entry in logprobs.content:
        if any(character.isalnum() for character in entry.token):
            return entry
    return None
