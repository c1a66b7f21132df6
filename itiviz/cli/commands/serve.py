"""`itiviz app`, which serves the web app, and `itiviz prepare`, which readies it for an audience.

The app is built with Streamlit. It shows *studies*, each of which is the true/false classifiers
fitted to one model's attention heads on one data set. Its Assumptions page runs the *checker*,
which tests whether a question assumes something false.

A *demo* is the app's restricted mode for visitors, which shows only saved studies and starts no
long work. It is the default on any address that other machines can reach, which means any but a
*loopback* address such as 127.0.0.1. `prepare` does the downloads and measurements beforehand.
"""

import os
import socket
import sys
from typing import Annotated

from typer import Argument, Option

import itiviz
from itiviz.cli.options.common import Json
from itiviz.cli.output import progress_bar, show
from itiviz.core import settings
from itiviz.core.errors import ItivizError
from itiviz.core.progress import prefix_stages


def app(
    port: Annotated[int, Option(min=1, max=65_535, help="The port to listen on.")] = 8_501,
    address: Annotated[
        str, Option("--address", "--host", help="The address to listen on, such as 0.0.0.0.")
    ] = "127.0.0.1",
    demo: Annotated[
        bool | None,
        Option(
            help="Offer only saved studies and their models. By default this holds beyond "
            "loopback, and for visitors who come through a proxy or a tunnel."
        ),
    ] = None,
    browser: Annotated[bool, Option(help="Open a browser tab.")] = True,
    as_json: Json = False,
) -> None:
    """Start the web app, from any folder."""
    from itiviz.ui import server

    _check_port_is_free(address, port)
    is_local = settings.is_loopback(address)
    if demo is None and not is_local:
        demo = True
    # If `demo` is still None, the app decides for each request, since a proxy can bring outside
    # visitors even to a loopback address.
    if demo is not None:
        os.environ["ITIVIZ_DEMO"] = str(int(demo))
    demo = settings.demo()
    host = f"[{address}]" if ":" in address else address  # IPv6 goes in brackets.
    url = f"http://{host}:{port}"
    if demo:
        lines = [
            f"itiviz is starting at {url}, as a demo",
            "A demo measures nothing new. Run `itiviz prepare` first, if you have not.",
        ]
    else:
        lines = [f"itiviz is starting at {url}"]
    if not (demo or is_local):
        lines.append("Warning: whoever reaches it can read, write and delete files as this user.")
    show(as_json, {"url": url, "demo": demo}, *lines)
    sys.stdout.flush()
    # Send whatever Streamlit prints to standard error, so that standard output has only our result.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    server.run(address, port, browser=browser)


def _check_port_is_free(address: str, port: int) -> None:
    """Listen on the port for a moment, and raise an error with advice if that fails."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        raise ItivizError(
            f"Cannot listen on port {port} of {address}: {error.strerror}. "
            "Give another --port or --address."
        ) from error


def prepare(
    ids: Annotated[
        list[str] | None, Argument(help="Saved studies. By default all, or the default one.")
    ] = None,
    checker: Annotated[bool, Option(help="Also get the Assumptions page ready.")] = True,
    as_json: Json = False,
) -> None:
    """Download and measure beforehand what a demo or a lesson would otherwise wait for.

    For each study, that is the default α, its MC2 and the heads' effects.
    """
    from itiviz.backend import checking, workbench

    with progress_bar() as progress:
        if ids:
            studies = [itiviz.open_study(study_id) for study_id in ids]
        else:
            # If no study is saved yet, build the default one.
            studies = itiviz.studies() or [itiviz.build(progress=progress)]
        for study in studies:
            workbench.prepare(study, prefix_stages(progress, study.title))
        if checker:
            progress("Loading the checker", 0, 0)
            checking.prepare()
    lines = [f"Ready: {study.title}" for study in studies]
    if checker:
        lines.append("Ready: The assumption checker")
    record = {"studies": [study.id for study in studies], "checker": checker}
    show(as_json, record, *lines)
