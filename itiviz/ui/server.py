"""Starts the Streamlit server for `itiviz app`.

The server runs in this process, so the libraries that the command has imported stay loaded.

A *demo* is the app's public mode, whose visitors may look and ask but not build or upload.
"""

from itiviz.core import settings
from itiviz.ui import streamlit_internals

_DEMO_UPLOAD_MEGABYTES = 1


def run(address: str, port: int, *, browser: bool) -> None:
    """Serve the app until the process is stopped. With `browser`, also open it in one."""
    flags = [f"--server.address={address}", f"--server.port={port}"]
    for host in _allowed_hosts(address):
        flags.append(f"--server.allowedHosts={host}")
    if not browser:
        flags.append("--server.headless=true")
    if settings.demo():
        flags.append(f"--server.maxUploadSize={_DEMO_UPLOAD_MEGABYTES}")
    # The welcome message would ask the internet for this machine's public address.
    flags.append("--logger.hideWelcomeMessage=true")
    with streamlit_internals.without_component_scan():
        streamlit_internals.run_command_line(["run", str(settings.app_script()), *flags])


def _allowed_hosts(address: str) -> list[str]:
    """Return the host names that requests may use.

    A private server answers only to its own names. That stops DNS rebinding, in which a web page
    reaches a local server by pointing its own domain at 127.0.0.1.
    """
    is_private = settings.is_loopback(address) and not settings.demo()
    return ["localhost", "127.0.0.1", address] if is_private else ["*"]
