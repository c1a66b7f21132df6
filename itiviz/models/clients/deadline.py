"""One deadline for a whole request, for the clients of chat servers and of Wikipedia."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import TypeVar

R = TypeVar("R")


_starting = threading.Lock()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has lost its parent's threads, and needs its own."""
    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    return loop


def run_with_deadline(request: Awaitable[R], seconds: float) -> R:
    """Cancels the request with a TimeoutError after `seconds` in all.

    An HTTP client's own timeout is for each read, so a server that trickles bytes never meets it.
    """
    with _starting:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(request, seconds), loop).result()
