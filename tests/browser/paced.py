"""The `itiviz` command, with answers that stop midway while its folder holds a file named `hold`.

A test can then act on an unfinished answer, however slow the browser is beside the model.
"""

import time
from contextlib import closing
from pathlib import Path

from itiviz.backend import workbench
from itiviz.cli.main import main

_TOKENS = 6
_stream_answers = workbench.stream_answers


def _held(*arguments):
    with closing(_stream_answers(*arguments)) as stream:
        for written, rows in enumerate(stream, 1):
            yield rows
            while written == _TOKENS and Path("hold").exists():
                time.sleep(0.2)
                yield rows  # Drawing is where Streamlit cancels a run.


if __name__ == "__main__":
    workbench.stream_answers = _held
    main()
