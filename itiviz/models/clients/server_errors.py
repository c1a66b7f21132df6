"""Reading the HTTP errors of OpenAI-compatible chat servers.

itiviz may send a server many questions in a row. A wrong key, no credit and an unusable model would
fail all of them, so they must be told apart from errors that fail only one. Providers report them
with different status codes and words.
"""

import re
from typing import Any

import openai

# It matches "API key not valid", "Incorrect API key" and "Please pass a valid API key".
_BAD_KEY = re.compile(
    r"api[ _]key (?:is )?(?:not valid|invalid|expired)|(?:invalid|incorrect|valid)[ _]api[ _]key",
    re.IGNORECASE,
)
# It matches "insufficient_quota" and "billing_not_active". It looks for such error codes because
# the sentence beside them can mislead: Gemini words its per-minute rate limit just as OpenAI
# words a lack of credit.
_NO_CREDIT = re.compile(
    r"insufficient[ _](?:quota|credit|balance|funds)|credit balance is too low|billing_\w+",
    re.IGNORECASE,
)
# The error codes of an unknown model, of one that is not offered in this region
# (FAILED_PRECONDITION), and of a daily quota that is used up (its name contains "PerDay").
_UNUSABLE = re.compile(r"invalid_model|model_not_found|FAILED_PRECONDITION|PerDay")


def is_bad_key(error: openai.APIStatusError) -> bool:
    """Return whether the API key was refused. Gemini and xAI answer 400 for that, not 401."""
    if error.status_code == 400:
        return bool(_BAD_KEY.search(str(error.body)))
    return error.status_code == 401


def is_out_of_credit(error: openai.APIStatusError) -> bool:
    """Return whether the account has no credit left.

    The status is 402 from DeepSeek and OpenRouter, 429 from OpenAI and 400 from Anthropic.
    """
    if error.status_code in (400, 403, 429):
        return bool(_NO_CREDIT.search(str(error.body)))
    return error.status_code == 402


def is_unusable(error: openai.APIStatusError) -> bool:
    """Return whether the model is unknown, is not offered here, or has used up the day's quota."""
    if error.status_code in (400, 429):
        return bool(_UNUSABLE.search(str(error.body)))
    return error.status_code == 404


def refusal(error: Exception) -> str:
    """Return what the server says is wrong with the request's fields, or "" for other errors."""
    if not isinstance(error, openai.APIStatusError) or error.status_code not in (400, 403, 422):
        return ""
    if is_bad_key(error) or is_out_of_credit(error):
        return ""
    return str(error.body)


def message(body: Any) -> str:
    """Return the sentence in an error's body. Gemini puts the whole body in a list."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error", body)
    if isinstance(body, dict):
        body = body.get("message", body)
    return str(body)
