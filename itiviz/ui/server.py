"""Streamlit's server, in this process, so that what the command has imported is not lost."""

from streamlit.web import cli

from itiviz.core import settings


def run(flags: list[str]) -> None:
    cli.main(["run", str(settings.app_script()), *flags], standalone_mode=False)
