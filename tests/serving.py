"""Starting a server of our own on loopback."""

import socket
import time
from contextlib import suppress


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for(server, port):
    """Until the process listens, or has ended."""
    while server.poll() is None:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
