"""`itiviz app` on a free loopback port."""

import os
import subprocess
from contextlib import contextmanager

from tests.serving import free_port, wait_for


def environment(folder):
    return {**os.environ, "ITIVIZ_CACHE": str(folder / "cache"), "PYTHONPATH": ""}


@contextmanager
def serving(program, folder, *options, checkout=""):
    """With a `checkout`, its code is served whatever is installed."""
    port = free_port()
    command = [*program, "app", "--port", str(port), "--no-browser", *options]
    place = {"cwd": folder, "env": environment(folder) | {"PYTHONPATH": str(checkout)}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as server:
        try:
            server.stdout.readline()  # Until this line, the command itself may hold the port.
            wait_for(server, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
