"""The command that serves the web app."""

import os
import socket
import sys
from typing import Annotated

from typer import Option

from itiviz.cli.options import Json
from itiviz.cli.output import show
from itiviz.core.errors import ItivizError

_ADDRESS = "127.0.0.1"


def app(
    port: Annotated[int, Option(min=1, max=65_535, help="The port on 127.0.0.1.")] = 8_501,
    browser: Annotated[bool, Option(help="Open a browser tab.")] = True,
    as_json: Json = False,
) -> None:
    """Start the web app, from any folder."""
    from itiviz.ui import server

    try:
        socket.create_server((_ADDRESS, port)).close()
    except OSError as error:
        raise ItivizError(f"Port {port} is taken or not allowed. Give another --port.") from error
    url = f"http://{_ADDRESS}:{port}"
    show(as_json, {"url": url}, f"itiviz is starting at {url}")
    sys.stdout.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Streamlit's own lines are progress.
    server.run([f"--server.port={port}", *([] if browser else ["--server.headless=true"])])
