"""Streamlit's server, in this process, so that what the command has imported is not lost."""

from unittest.mock import patch

from streamlit.web import cli

from itiviz.core import settings

# It reads every installed package's metadata, to find components that itiviz does not use.
_SCAN = "streamlit.components.v2.manifest_scanner.scan_component_manifests"


def run(address: str, port: int, *, browser: bool) -> None:
    """A private server answers only to its own names, which stops DNS rebinding."""
    is_private = settings.is_loopback(address) and not settings.demo()
    hosts = ("localhost", "127.0.0.1", address) if is_private else ("*",)
    options = [f"address={address}", f"port={port}", *(f"allowedHosts={host}" for host in hosts)]
    options += ["headless=true"] * (not browser) + ["maxUploadSize=1"] * bool(settings.demo())
    # The welcome message would ask the internet for this machine's public address.
    flags = [*(f"--server.{option}" for option in options), "--logger.hideWelcomeMessage=true"]
    with patch(_SCAN, return_value=[], create=True):
        cli.main(["run", str(settings.app_script()), *flags], standalone_mode=False)
