"""One deadline for a whole HTTP request, for the clients of chat servers and of Wikipedia.

An HTTP client's own timeout applies to each read, so it never fires for a server that keeps sending
a few bytes. An asynchronous request, though, can be cancelled at any point. So requests run on an
event loop in one background thread, while the calling thread waits for the result.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")

_start_lock = threading.Lock()


def run_with_deadline(request: Awaitable[Result], seconds: float) -> Result:
    """Return the request's result, or cancel it with a TimeoutError after `seconds` in all."""
    with _start_lock:
        loop = _event_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(asyncio.wait_for(request, seconds), loop)
    return future.result()


@cache
def _event_loop(process_id: int) -> asyncio.AbstractEventLoop:
    """Start the event loop and its thread, or return the loop that this process already has.

    `process_id` serves only as the key for `@cache`. A forked process has lost its parent's
    threads, and so needs a loop of its own.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
