import json

import pytest

from itiviz.cli.main import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def record(run):
    def record(*arguments):
        status, out, _ = run(*arguments, "--json")
        assert status == 0
        return json.loads(out)

    return record


@pytest.fixture
def study(tiny_folder, contrast_csv):
    return "--model", tiny_folder, "--data", contrast_csv
