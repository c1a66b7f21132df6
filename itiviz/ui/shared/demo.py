"""Detects that the app can be reached from other machines, and then turns it into a demo.

A *demo* is the app's restricted mode: its visitors may look at saved results and ask questions, but
not upload, build or download. Unless the environment variable ITIVIZ_DEMO says otherwise:

1. A server that listens on any address but loopback is a demo for everyone.
2. A server on loopback is a demo for each request that arrives through a proxy or a tunnel.

`settings.demo()` says whether the current visitor gets the demo. `settings.demo_setting()` is only
ITIVIZ_DEMO, as True, False or None if it is unset. `permissions.py` lists what visitors may do.
"""

import os
from urllib.parse import urlsplit

import streamlit as st

from itiviz.core import settings
from itiviz.ui import streamlit_internals

_FORWARDING_HEADER_PREFIXES = (
    "forwarded",
    "x-forwarded-",
    "x-original-",
    "x-real-ip",
    "x-client-ip",
    "true-client-ip",
    "via",
    "cf-connecting-ip",
    "tailscale-",
    "x-envoy-",
)


def start_if_exposed() -> None:
    """Apply both rules. Every page calls this, so it also covers a plain `streamlit run`."""
    settings.stranger_checks.add(is_forwarded)  # Rule 2: `settings.demo()` calls each of these.
    address = st.get_option("server.address") or ""  # With none, it listens on every address.
    has_browser = bool(st.context.headers)
    if settings.demo_setting() is None and has_browser and not settings.is_loopback(address):
        os.environ["ITIVIZ_DEMO"] = "1"  # Rule 1.
    if settings.demo_setting():
        os.environ["HF_HUB_OFFLINE"] = "1"  # A demo for everyone downloads no model.
    if settings.demo():
        st.set_option("client.showErrorDetails", "none")


def is_forwarded() -> bool:
    """Return whether this visitor came through a proxy or a tunnel.

    Such a request comes from a loopback address too. But it has a header that names the real
    client, or it names another host than this one.
    """
    if not streamlit_internals.is_running_page():
        return False
    headers = {name.lower(): value for name, value in st.context.headers.items()}
    if any(name.startswith(_FORWARDING_HEADER_PREFIXES) for name in headers):
        return True
    hosts = [headers[name] for name in ("host", "origin") if name in headers]
    return not all(_names_this_machine(host) for host in hosts)


def _names_this_machine(host_or_url: str) -> bool:
    # `urlsplit` finds a host only after "//", which "localhost:8501" lacks.
    url = host_or_url if "//" in host_or_url else f"//{host_or_url}"
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return False
    return settings.is_loopback(host or "")
