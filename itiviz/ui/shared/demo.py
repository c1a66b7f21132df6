"""What a public demo leaves to its visitors. Anything not listed here is withheld."""

import os
import re
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlsplit

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from itiviz.assumptions.methods.table import METHODS
from itiviz.core import limits, settings
from itiviz.steering.directions.table import DIRECTIONS, MASS_MEAN

T = TypeVar("T")

NOTE = "This is a demo: it shows saved results, and starts no new measurements."

_HIDDEN = "This cannot be shown: a file that it needs is missing, damaged or not writable."

# How their names start, in lower case.
_FORWARDING_HEADERS = (
    *("forwarded", "x-forwarded-", "x-original-", "x-real-ip", "x-client-ip", "true-client-ip"),
    *("via", "cf-connecting-ip", "tailscale-", "x-envoy-"),
)

_PARAMETERS = {
    *("study", "head", "order", "projection", "scope", "colour", "other", "top", "along"),
    *("alpha", "k", "direction", "heads", "picked", "question", "layout", "meter", "prompt"),
    *("tokens", "temperature", "draw", "section", "folds", "primer", "questions", "judge"),
    *("asking", "control", "alphas", "ks", "goal", "budget", "metric", "fold", "vary"),
    *("evidence", "method", "caution", "sample", "baseline", "run", "errors", "system"),
    *("result", "reply", "show", "own_question", "own_text", "others", "ranking", "top_by"),
    *("edits", "held"),
}
CHOICES = {
    "projection": ("probe", "pca"),
    "scope": ("head",),
    "direction": (MASS_MEAN, "auto", *(n for n, d in DIRECTIONS.items() if d.in_demo)),
    "heads": ("top", "effect", "picked", "all"),
    "section": ("sweep", "setting", "compare"),
    "judge": ("", "local"),
    "method": tuple(
        n
        for n, each in METHODS.items()
        if each.has_step("decompose") or each.has_step("read_heads")
    ),
}


def on() -> bool:
    return settings.demo()


def is_forwarded() -> bool:
    """Whether this visitor came through a proxy or a tunnel, whose own address is loopback.

    Such a request has a header that names the real client, or names another host than this one.
    """
    if get_script_run_ctx(suppress_warning=True) is None:
        return False
    headers = {name.lower(): value for name, value in st.context.headers.items()}
    if any(name.startswith(_FORWARDING_HEADERS) for name in headers):
        return True
    hosts = [headers[name] for name in ("host", "origin") if name in headers]
    return not all(map(_names_this_machine, hosts))


def _names_this_machine(host_or_url: str) -> bool:
    try:
        host = urlsplit(host_or_url if "//" in host_or_url else f"//{host_or_url}").hostname
    except ValueError:
        return False
    return settings.is_loopback(host or "")


def start_if_exposed() -> None:
    """Also for a server that `streamlit run` started. With no address, it listens on them all."""
    settings.stranger_checks.add(is_forwarded)
    address = st.get_option("server.address") or ""
    if settings.demo_setting() is None and st.context.headers and not settings.is_loopback(address):
        os.environ["ITIVIZ_DEMO"] = "1"
    if settings.demo_setting():
        os.environ["HF_HUB_OFFLINE"] = "1"
    if on():
        st.set_option("client.showErrorDetails", "none")


def public(parameters: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in parameters.items() if k in _PARAMETERS or not on()}


def offered(field: str, options: Mapping[str, T]) -> dict[str, T]:
    allowed = CHOICES.get(field, options) if on() else options
    return {value: label for value, label in options.items() if value in allowed}


def longest_answer() -> int:
    return limits.DEMO_TOKENS if on() else limits.NEW_TOKENS


def screened(message: str) -> str:
    """An error can name a file of the cache or a model's folder."""
    return _HIDDEN if on() and re.search(r"[/\\]\w[\w.-]", message) else message
