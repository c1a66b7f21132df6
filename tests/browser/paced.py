"""The `itiviz` command, whose answers and builds halt midway while its folder has a file `hold`.

A test can then act on unfinished work, however slow the browser is beside the model.
"""

import time
from contextlib import closing
from pathlib import Path

from itiviz.backend import workbench
from itiviz.cli.main import main

_TOKENS = 6
_stream_answers, _build = workbench.stream_answers, workbench.build


def _waited():
    if held := Path("hold").exists():
        time.sleep(0.2)
    return held


def _held_answers(*arguments):
    with closing(_stream_answers(*arguments)) as stream:
        for written, rows in enumerate(stream, 1):
            yield rows
            while written == _TOKENS and _waited():
                yield rows  # Drawing is where Streamlit cancels a run.


def _held_build(*arguments, progress, **options):
    def report(stage, done, total):
        progress(stage, done, total)
        while done > 128 and _waited():
            progress(stage, done, total)  # Reporting is where a job stops.

    return _build(*arguments, progress=report, **options)


if __name__ == "__main__":
    workbench.stream_answers, workbench.build = _held_answers, _held_build
    main()
