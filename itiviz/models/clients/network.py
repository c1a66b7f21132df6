"""What the clients of chat servers and of Wikipedia share."""

import asyncio
import threading
from collections.abc import Awaitable
from typing import TypeVar

R = TypeVar("R")


_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


def in_time(request: Awaitable[R], seconds: float) -> R:
    """Cancels the request with a TimeoutError after `seconds` in all.

    An HTTP client's own timeout is for each read, so a server that trickles bytes never meets it.
    """
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(request, seconds), _loop).result()


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no tokenizer, index or terminal takes."""
    return text.encode(errors="replace").decode()
