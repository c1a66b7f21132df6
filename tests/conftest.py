"""Isolation from the user's cache, devices and network, and the tiny model and study."""

import dataclasses
import json
import os
import re
import shutil
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from itiviz.models.identity import resolve
from itiviz.models.pool import pool
from tests import chat, quizzing, tiny

os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # Compiling UMAP takes far longer than a small run.
os.environ.setdefault("NUMBA_NUM_THREADS", "1")  # Or UMAP gives torch every core, in every worker.

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def _forbid_skip(report):
    if os.environ.get("ITIVIZ_NO_SKIPS") == "1" and report.skipped:
        if hasattr(report, "wasxfail"):
            return report
        report.outcome = "failed"
        report.longrepr = f"ITIVIZ_NO_SKIPS=1 allows no skips. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def pytest_collection_modifyitems(config, items):
    """Without CUDA the GPU tests are left out, since CI lets no test skip."""
    needing = [item for item in items if item.get_closest_marker("gpu")]
    if needing and not import_module("torch").cuda.is_available():
        config.hook.pytest_deselected(items=needing)
        items[:] = [item for item in items if item not in needing]


def _isolate(patch, cache):
    patch.setenv("ITIVIZ_CACHE", str(cache))
    patch.setenv("ITIVIZ_WIKIPEDIA_URL", "off")
    patch.setenv("ITIVIZ_DEVICE", "cpu")
    patch.delenv("ITIVIZ_DEMO", raising=False)
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "ITIVIZ_CONCURRENCY", "ITIVIZ_MAX_MEMORY"):
        patch.delenv(name, raising=False)
    patch.delenv("ITIVIZ_PRECISION", raising=False)


@pytest.fixture(scope="session", autouse=True)
def _isolate_wide_fixtures(tmp_path_factory):
    """Fixtures of a wider scope than one test are set up before `cache_dir`."""
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("shared-cache"))
        yield


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """This test's own ITIVIZ_CACHE. As on a first run, the folder does not exist yet."""
    cache = tmp_path_factory.mktemp("cache") / "store"
    _isolate(monkeypatch, cache)
    return cache


@pytest.fixture(autouse=True)
def _nothing_of_a_visitor_outlives_its_cache(cache_dir):
    yield
    from itiviz.backend import jobs
    from itiviz.ui.shared import visitor

    while jobs._jobs:
        _, job = jobs._jobs.popitem()
        job.stop()
        job.wait()
    visitor._storage.cache_clear()


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A saved random Llama: 2 layers, 4 heads of 12, context 512, a chat template."""
    return tiny.save(tmp_path_factory.mktemp("models") / "tiny-llama")


@pytest.fixture(scope="session")
def contrast_csv(tmp_path_factory):
    """40 questions in two categories, each with two true and two false answers."""
    return tiny.write_contrast(tmp_path_factory.mktemp("data") / "sums.csv", tiny.contrast_rows())


@pytest.fixture(scope="session")
def premise_csv(tmp_path_factory):
    return tiny.write_premises(tmp_path_factory.mktemp("data") / "cats.csv")


@pytest.fixture
def premise_study(tiny_folder, premise_csv):
    import itiviz

    return itiviz.build(tiny_folder, premise_csv)


@pytest.fixture
def tiny_model(tiny_folder):
    """The CausalModel of `tiny_study`. Tests share it, so change it only through monkeypatch."""
    return pool.causal(resolve(str(tiny_folder)))


@pytest.fixture(scope="session")
def _built_study(tmp_path_factory, tiny_folder, contrast_csv):
    from itiviz.core.progress import silent
    from itiviz.probing.study.building import build_study
    from itiviz.probing.study.study import Recipe

    cache = tmp_path_factory.mktemp("built-study")
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, cache)
        recipe = Recipe(str(tiny_folder), str(contrast_csv))
        return build_study(recipe, silent), cache


@pytest.fixture
def tiny_study(_built_study, cache_dir):
    """`tiny_folder` on `contrast_csv` with seed 0: built once, then copied to each test's cache."""
    study, cache = _built_study
    shutil.copytree(cache, cache_dir, dirs_exist_ok=True)
    return dataclasses.replace(study)  # A new object, which has read nothing from disk yet.


@pytest.fixture
def counting_model(monkeypatch):
    """Every model answers `quizzing.write_quiz`'s questions by script, and reads them for real."""
    monkeypatch.setattr("itiviz.confidence.answering.answer_all", quizzing.answer_all)


@pytest.fixture
def quiz_study(tiny_folder, counting_model, tmp_path):
    """The tiny model on a quiz of 200 questions, of which it declines 20 and gets 80 wrong."""
    import itiviz

    return itiviz.build(tiny_folder, quizzing.write_quiz(tmp_path / "counting.jsonl"))


@pytest.fixture(scope="session")
def real_cache(tmp_path_factory):
    """A cache that holds SmolLM2-135M-Instruct on 60 starter questions, with α calibrated."""
    import itiviz
    from itiviz.core.settings import SMALL_MODEL

    cache = tmp_path_factory.mktemp("real-study")
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, cache)
        itiviz.steer(itiviz.build(SMALL_MODEL, limit=60))
    return cache


@pytest.fixture
def real_study(real_cache, cache_dir):
    import itiviz

    shutil.copytree(real_cache, cache_dir, dirs_exist_ok=True)
    return itiviz.studies()[0]


@pytest.fixture
def server(monkeypatch):
    """A scripted chat server, which every `server:` model of this test reaches."""

    pool._served.clear()  # A port can come round again.
    with chat.serving(monkeypatch) as running:
        yield running


@pytest.fixture
def scripted(monkeypatch, tiny_folder):
    """Stand-ins for the default models, with a tiny writer. The likelier reading decides.

    `stances` maps a premise, or a (premise, statement), to (supports, contradicts); any other is
    neutral. `lines` maps a question or reply to what the decomposer writes; by default it turns
    "How come X?" and "Why do X?" into X. The verifier marks `false_words`, and takes the first
    sentence that has `answer` in it for the answer.
    """
    from itiviz.core import settings as defaults
    from itiviz.models import handles
    from itiviz.models.clients.messages import Reply
    from itiviz.models.identity import ModelRef

    script = SimpleNamespace(stances={}, cosine=0.8, relevance=0.0, read=[])
    script.lines, script.answer, script.false_words = {}, "", ""
    kinds = {
        defaults.ENTAILMENT_MODEL: "entailment",
        defaults.FAST_ENTAILMENT_MODEL: "entailment",
        defaults.EMBEDDING_MODEL: "embedding",
        defaults.RERANKING_MODEL: "reranker",
    }

    def stance_of(premise, statement):
        return script.stances.get((premise, statement)) or script.stances.get(premise, (0, 0))

    def stances(pairs):
        script.read += [premise for premise, _ in pairs]
        return [stance_of(*pair) for pair in pairs], 7

    def likelier_reading(breakdown, reading):
        return max(reading.stance.contradicts, *(a.p_refuted or 0 for a in breakdown.assumptions))

    def verify(_adapter, premise, text):
        units = [premise.text[start:end] for start, end in premise.units]
        alone = [stance_of(unit, text) for unit in units]
        # A question's stance is only that which is scripted for it, by default full support.
        if text.endswith("?"):
            stance = script.stances.get((premise.text, text), (1, 0))
        else:
            (stance,), _ = stances([(premise.text, text)])
        start = max(text.find(script.false_words), 0)
        answers = [float(script.answer in unit) for unit in units]
        marked = (start, start + len(script.false_words))
        return (stance, marked, [max(each) for each in alone], answers), 7

    def adapted(_, folder, prompt, max_tokens):
        text = prompt.splitlines()[-1].split(": ", 1)[-1]
        turned = re.fullmatch(r"(?:How come|Why do) (.)(.*)\?", text)
        yield Reply(
            script.lines.get(text, f"- {turned[1].upper()}{turned[2]}.\n" if turned else ""), 7
        )

    def identify(name, kind=None):
        known = name in kinds and handles.Handle(kinds[name], ModelRef(name, "scripted"))
        return known or real_identify(name, kind)

    model = SimpleNamespace(
        stances=stances,
        verify=verify,
        similarity=lambda _, texts, known: [script.cosine] * len(texts),
        vectors=lambda texts, **_: np.ones((len(texts), 2)),
        relevance=lambda _, texts: [script.relevance] * len(texts),
    )
    real_identify = handles.identify
    monkeypatch.setattr(pool, "entailment", lambda _: model)
    monkeypatch.setattr(pool, "embedding", lambda _: model)
    monkeypatch.setattr(pool, "reranker", lambda _: model)
    monkeypatch.setattr("itiviz.models.clients.writers.CausalWriter.write_with_adapter", adapted)
    monkeypatch.setattr(
        "itiviz.models.clients.writers.CausalWriter.write_all_with_adapter",
        lambda _, folder, prompts, limit: [next(adapted(_, folder, p, limit)) for p in prompts],
    )
    monkeypatch.setattr(
        "itiviz.assumptions.deciding.decision.probability_of_flaw", likelier_reading
    )
    # The decomposer's lines need no scripted stance in order to follow from their question.
    monkeypatch.setattr("itiviz.assumptions.methods.atomic._LEAST_ENTAILMENT", 0)
    monkeypatch.setattr("itiviz.models.clients.calls.identify", identify)
    monkeypatch.setattr("itiviz.steering.judging.local.identify", identify)
    monkeypatch.setattr(defaults, "CPU_MODEL", str(tiny_folder))
    monkeypatch.setattr(defaults, "JUDGE_MODEL", str(tiny_folder))
    return script


@pytest.fixture
def little_general_text(monkeypatch):
    """KL is measured on two short passages, which is much quicker."""
    from itiviz.data import catalog
    from itiviz.steering.measures import damage, strength

    for module in (catalog, damage, strength):
        monkeypatch.setattr(module, "general_text", lambda: ["Rain falls.", "Owls hunt."])
    monkeypatch.setattr(damage, "_plain", {})  # A model's predictions of the real text.


@pytest.fixture
def few_rounds(monkeypatch):
    monkeypatch.setattr("itiviz.steering.learning.training.ROUNDS", 3)
    monkeypatch.setattr("itiviz.steering.learning.training.FALSE_ROUNDS", 8)


@pytest.fixture
def run(capsys):
    """The `itiviz` command, in this process: its status, output and errors."""
    from itiviz.cli.main import main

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
def no_models(monkeypatch):
    """Call it, and from then on the test fails if a local model is asked for."""
    return lambda: monkeypatch.setattr(
        pool, "_get_or_load", lambda handle, _: pytest.fail(f"{handle} loads.")
    )
