"""`itiviz app` on a free loopback port."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress


def environment(folder):
    return {**os.environ, "ITIVIZ_CACHE": str(folder / "cache"), "PYTHONPATH": ""}


@contextmanager
def serving(program, folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*program, "app", "--port", str(port), "--no-browser", *options]
    place = {"cwd": folder, "env": environment(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **place) as server:
        try:
            server.stdout.readline()  # Until this line, the command itself may hold the port.
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
