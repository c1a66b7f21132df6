"""What a chat server's error means: whether it fails one question, or would fail them all."""

import re
from typing import Any

import openai

_BAD_KEY = re.compile(
    r"api[ _]key (?:is )?(?:not valid|invalid|expired)|(?:invalid|incorrect|valid)[ _]api[ _]key",
    re.IGNORECASE,
)
# Gemini words a limit for each minute as OpenAI words no credit. Only their codes differ.
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:quota|credit|balance|funds)|credit balance is too low|billing_\w+",
    re.IGNORECASE,
)
_UNUSABLE = re.compile(r"invalid_model|model_not_found|FAILED_PRECONDITION|PerDay")


def is_bad_key(error: openai.APIStatusError) -> bool:
    """Gemini and xAI answer 400, not 401."""
    if error.status_code == 400:
        return bool(_BAD_KEY.search(str(error.body)))
    return error.status_code == 401


def is_out_of_credit(error: openai.APIStatusError) -> bool:
    """402 for DeepSeek and OpenRouter, 429 for OpenAI and 400 for Anthropic."""
    if error.status_code in (400, 403, 429):
        return bool(_NO_CREDIT.search(str(error.body)))
    return error.status_code == 402


def is_unusable(error: openai.APIStatusError) -> bool:
    """There is no such model, it is not offered here, or the day's quota is used up."""
    if error.status_code in (400, 429):
        return bool(_UNUSABLE.search(str(error.body)))
    return error.status_code == 404


def refusal(error: Exception) -> str:
    """What the server says is wrong with the request's fields. Empty for any other error."""
    if not isinstance(error, openai.APIStatusError) or error.status_code not in (400, 403, 422):
        return ""
    if is_bad_key(error) or is_out_of_credit(error):
        return ""
    return str(error.body)


def message(body: Any) -> str:
    """The sentence in an error's body. Gemini puts the whole body in a list."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = body.get("message", body)
    return str(body)
