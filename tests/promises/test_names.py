"""Every name that the manual shows exists, and every public name is in the manual.

The names are read from README.md and docs/, so a promise is made by writing it there. Its links
must lead somewhere too, and its generated pages must be current.
"""

import ast
import inspect
import json
import re
from collections import defaultdict
from dataclasses import fields

import pytest

import itiviz
from itiviz.assumptions.benchmark.published import published
from itiviz.assumptions.misconceptions import Misconception
from itiviz.steering.results.written_advice import WrittenAdvice
from itiviz.ui.shared import url
from tests import tiny
from tests.converting import write_gguf
from tests.promises import manual, stand_ins
from tools import write_reference

JSON_KEYS = "| Command | JSON keys |"
# The pages write these to find a running job again after a reload. No user writes them.
UNSHOWN_PARAMETERS = {"job", "running"}
# A key of a GGUF file's metadata, and packages that the architecture page names.
NOT_PUBLIC_NAMES = {"setting", "figures", "ui", "lm_eval"}


def whole_manual():
    return "\n".join(manual.pages().values())


def identifiers(text):
    """The names in the code spans of a text. Of `top_heads(k)` that is `top_heads`."""
    matches = [re.fullmatch(r"([a-z][a-z0-9_]*)(\(.*\))?", span) for span in manual.spans(text)]
    return {match[1] for match in matches if match}


def shown_signatures():
    return [" ".join(block.split()) for block in manual.blocks(manual.pages()["api.md"], "text")]


def check_signature(shown):
    """`shown` is a signature as the manual writes it, such as `open_study(study_id)`."""
    (definition,) = ast.parse(f"def {shown}: pass").body
    assert definition.name in itiviz.__all__, f"There is no itiviz.{definition.name}."
    parameters = inspect.signature(getattr(itiviz, definition.name)).parameters
    positional = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    by_keyword = {name for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}

    shown_positional = [argument.arg for argument in definition.args.args]
    shown_by_keyword = {argument.arg for argument in definition.args.kwonlyargs}
    assert (shown_positional, shown_by_keyword) == (positional, by_keyword)

    defaults = zip(reversed(shown_positional), reversed(definition.args.defaults), strict=False)
    for name, default in defaults:
        value = ast.literal_eval(default)
        assert value is ... or parameters[name].default == value, name


def check_flags(span):
    """`span` is a command in a sentence, such as `itiviz export PATH --force`, or a bare flag."""
    real = manual.real_commands()
    if span.startswith("itiviz "):
        name, _ = manual.split_command(span.split()[1:])
        flags = manual.flags_of(real[name])
    else:
        flags = set().union(*map(manual.flags_of, real.values()))
    assert manual.flags_in(span) - flags == set(), span


@pytest.mark.parametrize("name", write_reference.PAGES)
def test_a_generated_page_is_current(name):
    is_current = manual.pages()[name] == write_reference.PAGES[name]()
    assert is_current, "Run `python -m tools.write_reference`."


def test_every_link_leads_to_a_file_and_its_heading():
    paths = [*manual.paths(), manual.ROOT / "CHANGELOG.md", manual.ROOT / "cache/README.md"]
    paths += [*manual.ROOT.glob("tools/**/README.md"), *manual.ROOT.glob("itiviz/**/README.md")]
    assert [(path.name, link) for path in paths for link in manual.broken_links(path)] == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("## Does it help?\n[a](#does-it-help) [b](page.md#help) [c](gone.md)\n")
    assert manual.broken_links(page) == ["page.md#help", "gone.md"]


def test_the_readme_leads_to_every_page():
    for path in manual.paths()[1:]:
        assert f"({path.relative_to(manual.ROOT).as_posix()})" in manual.pages()["README.md"]


def test_every_page_that_the_source_names_exists():
    for path in [*manual.ROOT.glob("itiviz/**/*.py"), *manual.ROOT.glob("tools/**/*.py")]:
        for page in re.findall(r"docs/[\w/]+\.md", path.read_text("utf-8")):
            assert (manual.ROOT / page).exists(), path


@pytest.mark.parametrize("shown", shown_signatures())
def test_a_function_has_the_signature_that_is_shown(shown):
    check_signature(shown)


def test_the_manual_and_the_package_have_the_same_public_names():
    assert {shown.partition("(")[0] for shown in shown_signatures()} == set(itiviz.__all__)
    mentioned = set(re.findall(r"(?<![\w/.-])itiviz\.(\w+)", whole_manual()))
    assert mentioned - NOT_PUBLIC_NAMES - {"__version__"} <= set(itiviz.__all__)


@pytest.mark.parametrize("name", itiviz.__all__)
def test_a_public_docstring_has_args_returns_and_an_example(name):
    public = getattr(itiviz, name)
    docstring = inspect.getdoc(public)
    signature = inspect.signature(public)
    assert re.search(r"^Example:\n +>>> ", docstring, re.MULTILINE)
    if not inspect.isclass(public) and signature.return_annotation is not None:
        assert "\nReturns:\n" in docstring
    arguments = docstring.partition("\nArgs:\n")[2].partition("\n\n")[0]
    explained = re.findall(r"^    \*?(\w+):", arguments, re.MULTILINE)
    assert set(explained) == set(signature.parameters)


def test_every_command_and_flag_that_is_shown_exists():
    for span in manual.spans(whole_manual()):
        if span.startswith(("itiviz ", "--")):
            check_flags(span)


def test_every_command_and_flag_is_in_the_manual():
    text = whole_manual()
    shown = manual.flags_in(text) | {"--help"}
    for name, command in manual.real_commands().items():
        assert f"itiviz {name}" in text
        for flag in manual.flags_of(command):
            # Of a pair such as --browser and --no-browser, one is enough.
            spellings = {flag, flag.replace("--no-", "--"), flag.replace("--", "--no-")}
            assert spellings & shown, f"itiviz {name} {flag}"


def test_the_url_parameters_are_those_shown():
    rows = manual.table("| Parameter | Values |")
    shown = {span for row in rows for span in manual.spans(row[0])}
    assert shown == set(url.parameters()) - UNSHOWN_PARAMETERS


def test_the_environment_variables_are_those_shown():
    variable = r"(?:ITIVIZ|OPENAI)_[A-Z_]+"
    source = "\n".join(path.read_text("utf-8") for path in manual.ROOT.glob("itiviz/**/*.py"))
    read = set(re.findall(rf'environ\.get\("({variable})"', source))
    rows = manual.table("| Variable | Effect |")
    assert {span for row in rows for span in manual.spans(row[0])} == read
    assert set(re.findall(variable, whole_manual())) == read


@pytest.mark.parametrize(
    ("check", "wrong"),
    [
        (check_signature, "open_studies(study_id)"),
        (check_signature, "open_study(name)"),
        (check_signature, 'directions(study, direction="probe")'),
        (check_flags, "itiviz bild"),
        (check_flags, "itiviz cache list --force"),
        (check_flags, "--alfa 2"),
    ],
)
def test_a_wrong_name_is_noticed(check, wrong):
    with pytest.raises(AssertionError):
        check(wrong)


def keys_in(value):
    """Every key of a JSON value, at any depth."""
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    return set()


def missing_keys(description, value):
    """The keys that a cell of the manual names and a JSON value lacks.

    In "`best` {`head`, `test`}", the last two must be inside `best`. A remark in round brackets
    names no keys.
    """
    description = re.sub(r"\([^()]*\)", "", description)
    missing = identifiers(description) - keys_in(value)
    for outer, inner in re.findall(r"`(\w+)` \[?\{([^{}]*)\}", description):
        missing |= identifiers(inner) - keys_in(list(values_under(outer, value)))
    return missing


def values_under(key, value):
    """What a JSON value holds under this key, at any depth."""
    if isinstance(value, dict):
        if key in value:
            yield value[key]
        yield from values_under(key, list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from values_under(key, item)


@pytest.fixture
def printed(
    record,
    scripted,
    server,
    tiny_study,
    quiz_study,
    tiny_folder,
    contrast_csv,
    premise_csv,
    tmp_path,
    monkeypatch,
):
    """What each command prints with --json, in runs that ask for all of its optional parts."""
    server.reply = lambda request: "Yes" if "zzzz" in request["last"] else "No"
    scripted.stances["Cows do not purr."] = (0, 1)
    scripted.stances["Cows do not purr. Cats purr when they are warm."] = (0, 1)
    notes, questions, flawed = tmp_path / "notes.txt", tmp_path / "asked.txt", tmp_path / "f.csv"
    notes.write_text("Cows do not purr. Cats purr when they are warm.")
    questions.write_text("Why do cows purr?\n")
    flawed.write_text(
        "question,label,evidence,false_assumptions,true_assumptions\n"
        "Why do cows purr?,1,Cows do not purr.,Cows purr.,\n"
        "Why do cats purr?,0,Cats purr.,,Cats purr.\n"
    )
    stand_ins.make_every_answer_a_mistake(monkeypatch)
    stand_ins.INPUT_FILES["faq.csv"](tmp_path / "faq.csv")
    stand_ins.INPUT_FILES["FOLDER"](tmp_path / "judged")
    base = write_gguf(tiny.module(), tiny.tokenizer(), tmp_path / "base.gguf", "F32")

    study = "--model", tiny_folder, "--data", contrast_csv
    quick = *study, "--questions", 2, "--text", notes
    steered = "--alpha", 2, "--heads", 2
    grid = "--alphas", "1,-1,900", "--heads", 2
    judged = "--judge", "server:m"
    checker = "--model", tiny_folder, "--evidence", notes
    combined = *checker, "--method", "combined", "--train", premise_csv
    quiz = "--model", tiny_folder, "--data", tmp_path / "counting.jsonl"
    other_study = record("build", *study, "--seed", 1)["study"]
    runs = [
        ("build", *study),
        ("data", contrast_csv, "--column", "question=question"),
        ("mistakes", tmp_path / "faq.csv", "--out", tmp_path / "mistakes.csv", *judged),
        ("effects", *study, "--check", "L0H1"),
        *[("compare", tiny_study.id, other_study, "--heads", k) for k in range(1, 8)],  # For ties.
        ("learn", *study),
        ("ask", "Why?", *study, *steered, "--max-tokens", 2),
        ("evaluate", *quick, *steered, *judged),
        ("evaluate", *quick, *steered, "--compare", "data"),
        ("evaluate", *quiz, *steered, "--questions", 20),
        ("score", tmp_path / "faq.csv", "--confidence-from", quiz_study.id),
        ("sweep", *quick, *grid),
        ("sweep", *quick, *grid, "--best", "--no-control"),
        ("export", tmp_path / "a.safetensors", *study, *steered),
        ("export", tmp_path / "baked", "--format", "baked", *quick, *steered),
        ("export", tmp_path / "a.gguf", "--base", base, *quick, *steered),
        ("judge", tmp_path / "judged", *judged),
        ("check", "Why do cows purr?", *combined),
        ("check", "Why do cows purr?", *checker, "--reply", "Why do cows purr?"),
        ("check", "--file", questions, *checker),
        ("benchmark", "--data", flawed, *checker),
        ("benchmark", "--data", flawed, *combined),
        ("prepare", tiny_study.id, "--no-checker"),
        ("cache", "list"),
        ("cache", "copy", tiny_study.id, tmp_path / "copy"),
        ("cache", "remove", other_study, "--uploads"),
    ]
    by_command = defaultdict(list)
    for arguments in runs:
        name, _ = manual.split_command([str(argument) for argument in arguments])
        by_command[name].append(record(*arguments))
    by_command["benchmark"].append({"published": [row._asdict() for row in published("crepe")]})
    return by_command


@pytest.mark.usefixtures("few_rounds")
def test_every_json_key_that_is_shown_is_printed(printed):
    missing = {}
    for command, keys in manual.table(JSON_KEYS):
        name, _ = manual.split_command(manual.spans(command)[0].split()[1:])
        if name != "app":  # It serves until it is stopped.
            missing[command] = missing_keys(keys, printed[name])
    for keys, _ in manual.table("| An assumption's keys |"):
        missing[keys] = missing_keys(keys, list(values_under("assumptions", printed["check"])))
    for keys, _ in manual.table("| Key | Meaning |"):
        missing[keys] = missing_keys(keys.replace(".", "`, `"), printed["benchmark"])
    results = printed["evaluate"] + printed["sweep"] + printed["export"]
    for kind, keys in manual.table("| Kind | Keys |"):
        missing[kind] = missing_keys(keys, results) - {"data", "baked"}  # These two are values.
    assert {where: keys for where, keys in missing.items() if keys} == {}


def attributes_of(*values):
    names = set()
    for value in values:
        names |= set(dir(value))  # For a DataFrame, that includes its columns.
    return names


@pytest.mark.usefixtures("scripted")
def test_what_a_function_returns_has_the_attributes_shown(
    tiny_study, quiz_study, premise_csv, tmp_path
):
    study, head = tiny_study, tiny_study.best_head
    data = itiviz.read_data(premise_csv)
    steering = itiviz.steer(study, alpha=1, heads=2)
    loaded = itiviz.load_steering(itiviz.save_steering(steering, tmp_path / "a.safetensors"))
    quick = itiviz.Protocol(questions=2, control=False)
    result = itiviz.evaluate(steering, quick)
    written = itiviz.evaluate(itiviz.steer(quiz_study, alpha=1, heads=2), quick)
    rivals = itiviz.compare_steerings(steering, {"Loaded": loaded}, quick)
    grid = itiviz.Grid(alphas=[1], ks=[2])
    breakdown = itiviz.check("Why do cows purr?", "none")
    returned = {
        "read_data": attributes_of(data, data.rows[0]),
        "build": attributes_of(study),
        "activations": attributes_of(itiviz.activations(study)[1]),
        "projection": attributes_of(itiviz.projection(study)),
        "effects": attributes_of(itiviz.effects(study)),
        "check_effects": attributes_of(itiviz.check_effects(study, head)),
        "read_texts": attributes_of(itiviz.read_texts(study, ["Cats purr."])),
        "compare_studies": attributes_of(itiviz.compare_studies(study, study)),
        "steer": attributes_of(steering),
        "load_steering": attributes_of(loaded),
        "ask": attributes_of(itiviz.ask("Why?", loaded, max_tokens=1)),
        "custom_steering": attributes_of(loaded),
        "evaluate": attributes_of(result) | keys_in(dict(written)),
        "compare": keys_in(dict(rivals)),
        "compare_steerings": keys_in(dict(rivals)),
        "advise": attributes_of(WrittenAdvice) | {field.name for field in fields(WrittenAdvice)},
        "outcomes_figure": attributes_of(itiviz.text_figure(study, "Cats purr.")),
        "sweep": keys_in(dict(itiviz.sweep(study, grid, quick))),
        "find_best": keys_in(dict(itiviz.find_best(study, grid, quick))),
        "text_figure": attributes_of(itiviz.text_figure(study, "Cats purr.")),
        "scan_figure": attributes_of(itiviz.scan_figure("Why?", steering, max_tokens=1)),
        "check": attributes_of(breakdown),
        "score": attributes_of(itiviz.score("Why?", "So.", quiz_study)),
        "misconceptions": {field.name for field in fields(Misconception)},
        "benchmark": attributes_of(itiviz.benchmark(premise_csv, evidence="none", limit=2)),
    }
    for name in itiviz.__all__:
        docstring = inspect.getdoc(getattr(itiviz, name))
        description = docstring.partition("\nReturns:\n")[2].partition("\n\n")[0]
        shown = identifiers(description) - set(itiviz.__all__)
        assert shown - returned.get(name, set()) == set(), name

    (keys,) = [keys for command, keys in manual.table(JSON_KEYS) if "`itiviz check`" in command]
    assert identifiers(re.sub(r"\{[^{}]*\}", "", keys)) - attributes_of(breakdown) == set()
    assert json.loads(json.dumps(dict(result)))["steered"].keys() >= {"mc1", "mc2", "mc3", "ce"}
    with pytest.raises(TypeError):
        result["kl"] = 0
