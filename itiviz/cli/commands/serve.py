"""The commands that serve the web app, and get it ready for an audience."""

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
from itiviz.core.progress import within


def app(
    port: Annotated[int, Option(min=1, max=65_535, help="The port to listen on.")] = 8_501,
    address: Annotated[
        str, Option(help="The address to listen on, such as 0.0.0.0.")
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

    _check_free(address, port)
    is_local = settings.is_loopback(address)
    if demo is None and not is_local:
        demo = True
    if demo is not None:  # Otherwise each request decides, as it may come through a proxy.
        os.environ["ITIVIZ_DEMO"] = str(int(demo))
    demo = settings.demo()
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    lines = [f"itiviz is starting at {url}{', as a demo' * demo}"]
    if demo:
        lines.append("A demo measures nothing new. Run `itiviz prepare` first, if you have not.")
    if not (demo or is_local):
        lines.append("Warning: whoever reaches it can read, write and delete files as this user.")
    show(as_json, {"url": url, "demo": demo}, *lines)
    sys.stdout.flush()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Streamlit's own lines are progress.
    server.run(address, port, browser=browser)


def _check_free(address: str, port: int) -> None:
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
    """Download and measure beforehand what a demo or a lesson would otherwise wait for."""
    from itiviz.backend import checking, workbench

    with progress_bar() as progress:
        studies = list(map(itiviz.open_study, ids or ())) or itiviz.studies()
        for study in (studies := studies or [itiviz.build(progress=progress)]):
            workbench.prepare(study, within(progress, study.title))
        if checker:
            progress("Loading the checker", 0, 0)
            checking.prepare()
    ready = [study.title for study in studies] + ["The assumption checker"] * checker
    record = {"studies": [study.id for study in studies], "checker": checker}
    show(as_json, record, *(f"Ready: {name}" for name in ready))
