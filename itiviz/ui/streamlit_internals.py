"""Every use of a Streamlit name that is not public API, each behind one function.

A Streamlit release may move these names without notice. `tests/ui/test_streamlit_internals.py`
then fails, and only this file has to change.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from streamlit.components.v2 import manifest_scanner
from streamlit.runtime.scriptrunner import get_script_run_ctx


def is_running_page() -> bool:
    """Return whether this thread is running a page for a visitor. A background job is not."""
    return get_script_run_ctx(suppress_warning=True) is not None


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button started this run of the page."""
    context = get_script_run_ctx(suppress_warning=True)
    return context is not None and context.is_history_navigation


@contextmanager
def without_component_scan() -> Iterator[None]:
    """Keep a server that starts inside this block from searching for installed components.

    The search reads the metadata of every installed package, which delays the start, and itiviz
    uses no component that it could find.
    """
    original_scan = manifest_scanner.scan_component_manifests
    manifest_scanner.scan_component_manifests = lambda max_workers=None: []
    try:
        yield
    finally:
        manifest_scanner.scan_component_manifests = original_scan


def run_command_line(arguments: list[str]) -> None:
    """Run the `streamlit` command with these arguments, in this process."""
    from streamlit.web import cli

    cli.main(arguments, standalone_mode=False)
