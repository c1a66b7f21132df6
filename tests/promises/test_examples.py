"""The examples of the manual, the notebooks and the public docstrings run as they are written.

Each runs in an empty folder, with the stand-ins of `stand_ins.py` under the names that it uses.
An example that reads a new file needs a row in `stand_ins.INPUT_FILES`. The examples share one
cache, so that each study is built once.
"""

import ast
import doctest
import inspect
import re
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM

import itiviz
from itiviz.core import settings
from itiviz.data import catalog
from itiviz.steering.learning import shipped
from tests import tiny
from tests.promises import manual, stand_ins

# The examples that hold one of these texts are only parsed, for the reason beside it.
NOT_RUN = {
    "itiviz app": "It serves until it is stopped. tests/browser starts it.",
    "torchrun": "It needs several GPUs.",
    "ITIVIZ_MAX_MEMORY=0=": "It needs two GPUs.",
    "lm_eval": "It downloads its tasks. tests/test_lm_eval.py runs local ones.",
    "outcomes_figure": "It needs a premise gate. tests/backend/test_drawing.py makes one.",
    "OWNER/NAME": "It needs a hub. tests/faults/test_hub.py starts one.",
}
# The path that a Python example writes, which must not exist beforehand.
_SAVED_PATH = re.compile(r'(?:bake|save_\w+)\(.*?, "([^"]+)"')
_HEAD_NAME = re.compile(r"L\d+H\d+")


def command_lines():
    return [
        pytest.param(line, id=f"{page}: {line.text}")
        for page, text in manual.pages().items()
        for line in manual.command_lines(text)
    ]


def python_examples():
    examples = {}
    for page, text in manual.pages().items():
        for number, code in enumerate(manual.blocks(text, "python"), 1):
            examples[f"{page}: block {number}"] = code
    for path in sorted((manual.ROOT / "examples").glob("*.ipynb")):
        examples[path.name] = manual.notebook_code(path)
    for name in itiviz.__all__:
        prompts = doctest.DocTestParser().get_examples(inspect.getdoc(getattr(itiviz, name)) or "")
        examples[f"itiviz.{name}"] = "".join(prompt.source for prompt in prompts)
    return [pytest.param(code, id=name) for name, code in examples.items()]


def can_run(example):
    return not any(text in example for text in NOT_RUN)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The stand-ins that are made once.

    The shallow model is the quicker, and has enough heads for every K. The deep one is for the
    examples that name a head, such as L19H1.
    """
    folder = tmp_path_factory.mktemp("stand-ins")
    return SimpleNamespace(
        folder=folder,
        shallow=stand_ins.save_language_model(folder / "shallow", layers=6, heads=32),
        deep=stand_ins.save_language_model(folder / "deep", layers=20, heads=16),
        encoder=tiny.save_encoder(folder / "encoder"),
        data=stand_ins.write_builtin_data(folder / "builtin"),
    )


@pytest.fixture
def set_up(shared, scripted, counting_model, server, few_rounds, tmp_path, monkeypatch):
    """A function that readies the working folder for an example, given the example's text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ITIVIZ_CACHE", str(shared.folder / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("plotly.graph_objects.Figure.show", lambda *_, **__: None)
    monkeypatch.setattr(catalog, "BUILTIN", shared.data)
    monkeypatch.setattr(settings, "JUDGE_MODEL", str(shared.shallow))
    stand_ins.make_every_answer_a_mistake(monkeypatch)

    def download(source):
        path = shared.folder / f"{source.family}-{Path(source.url).stem}.csv"
        write = stand_ins.write_premises if source.family else stand_ins.write_contrast
        return write(path)

    monkeypatch.setattr(catalog, "_downloaded", download)

    def set_up(example, outputs=()):
        model = shared.deep if _HEAD_NAME.search(example) else shared.shallow
        monkeypatch.setattr(settings, "CPU_MODEL", str(model))
        stand_ins.link(stand_ins.ENCODER, shared.encoder)
        for name in set(stand_ins.LANGUAGE_MODELS) - set(outputs):
            stand_ins.link(name, model)
        for name, write in stand_ins.INPUT_FILES.items():
            if name.rstrip("/") in example and name not in outputs:
                write(Path(name))

    offsets = shared.folder / "offsets.safetensors"
    if not offsets.exists():
        study = itiviz.build(shared.shallow, "starter")
        steering = itiviz.steer(study, direction="learned")
        quiz_study = itiviz.build(shared.shallow, "quiz")
        itiviz.save_steering(steering.with_confidence(quiz_study), offsets)
    monkeypatch.setattr(shipped, "PATH", offsets)
    shipped.shipped.cache_clear()
    yield set_up
    shipped.shipped.cache_clear()


def with_real_ids(arguments):
    """The arguments, with a study's id for each placeholder such as STUDY_ID."""
    data_of = {
        "STUDY_ID": "starter",
        "STARTER_ID": "starter",
        "STARTER_PREMISES_ID": "starter-premises",
    }
    return [itiviz.build(data=data_of[word]).id if word in data_of else word for word in arguments]


def outputs_of(arguments):
    """The paths that a command writes, which must not exist beforehand."""
    pairs = pairwise(arguments)
    return [word for before, word in pairs if before in ("export", "--out")]


@pytest.mark.parametrize("line", command_lines())
def test_a_command_line_runs(line, request, run, monkeypatch):
    name, arguments = manual.split_command(line.arguments)
    manual.real_commands()[name].make_context(name, list(arguments))
    if not can_run(line.text):
        return
    request.getfixturevalue("set_up")(line.text, outputs_of(line.arguments))
    if name == "prepare":  # It readies every saved study, so it gets a cache without the others'.
        monkeypatch.setenv("ITIVIZ_CACHE", "cache")
    for variable, value in line.environment.items():
        monkeypatch.setenv(variable, value)
    if "path/to/cache" in arguments:
        Path("path/to").mkdir(parents=True)
    status, _, errors = run(*with_real_ids(line.arguments))
    assert status == 0, errors


def predefined_names():
    """The variables that an example may use without defining them."""
    names = {"itiviz": itiviz, "torch": torch, "prompt_ids": [1, 5, 6], "answer_ids": [7, 8]}
    names["questions"] = ["Why do cows purr?"]
    names["study"] = itiviz.build()
    names["steering"] = itiviz.steer(names["study"], alpha=1)
    names["model"] = AutoModelForCausalLM.from_pretrained(stand_ins.DEFAULT_MODEL)
    names["tokenizer"] = tiny.tokenizer()
    names["inputs"] = names["tokenizer"]("Why?", return_tensors="pt")
    return names


@pytest.mark.parametrize("code", python_examples())
def test_a_python_example_runs(code, set_up, monkeypatch):
    ast.parse(code)
    if not can_run(code):
        return
    set_up(code, outputs=_SAVED_PATH.findall(code))
    if "remove_study" in code:  # The other examples' studies are spared.
        monkeypatch.setenv("ITIVIZ_CACHE", "cache")
    exec(code, predefined_names())


@pytest.mark.parametrize("text", NOT_RUN)
def test_every_excuse_is_for_an_example_that_the_manual_has(text):
    assert any(text in page for page in manual.pages().values())
