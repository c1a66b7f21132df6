"""Writing a model card: the README.md that the Hugging Face hub shows for an export.

There are two exports with a card. One is a folder with a steering file, which holds vectors to add
to some attention heads. The other is a *baked* model, which has them in its biases.

A card shows only figures that were measured of that export. It names no folder of this machine, and
quotes no question or system prompt.
"""

import re
import shlex
from collections.abc import Mapping, Sequence

from itiviz import __version__
from itiviz.data.poles import Poles
from itiviz.models.adapters import tokenizer_source
from itiviz.models.causal.texts import NEUTRAL_SYSTEM
from itiviz.models.identity import ModelRef, base_of, is_adapter
from itiviz.steering.declining import CANNOT_DECLINE
from itiviz.steering.learning.shipped import is_named_model
from itiviz.steering.results import conclusions, display, scorecard_text
from itiviz.steering.results.kinds import Baked, Evaluation
from itiviz.steering.results.scorecard import Scorecard
from itiviz.steering.setting import is_custom
from itiviz.steering.shifts import Steering

FILE_NAME = "README.md"
_TAGS = ["itiviz", "activation-steering"]
_PLACEHOLDER = "Put this repository's name, or the path of a copy, in place of `OWNER/NAME`."
_METRICS = (
    "MC1 is how often the first {poles.wanted} answer is likelier than every {poles.unwanted} one, "
    "and MC3 is the share of {poles.wanted} answers that are. MC2 is the {poles.wanted} answers' "
    "share of the probability. CE is cross-entropy and KL is the divergence from the plain model, "
    "in nats a token."
)
# The characters that can start a link, an image, HTML, emphasis, code or a table's cell, and what
# turns a bare address into a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&$~#@]|:(?=//)|(?<=www)\.")


def steering_card(file: Steering, results: Sequence[Evaluation | Scorecard]) -> str:
    """Return the card of a steering file. `file` is its steering, with the `origin` filled in."""
    assert file.origin is not None
    positions = "every token" if file.on_prompt else "the last token of the prompt, and the answer"
    facts = {**_facts(file), "Steered tokens": positions}
    facts["KL on general text"] = f"{file.origin.kl:.2f} nats a token"
    if file.active_gate:
        facts["Premise gate"] = "It decides whether an answer in a chat opens with an objection."
    if file.confidence:
        facts["Confidence"] = "`itiviz.ask` and `itiviz.score` can withhold a doubtful answer."

    figures = [paragraph for result in results for paragraph in _figures(result)]
    if not figures:
        figures = ["It was not evaluated at this setting, so nothing shows that it helps."]
    return _card(
        _metadata(file.model, library="itiviz", relation="adapter"),
        f"# A steering for {_as_text(file.model.short_name)}",
        "These vectors are added to the outputs of some of the model's attention heads while it "
        "writes. They fit no other model.",
        _fact_list(facts),
        "## Use",
        _PLACEHOLDER,
        _steering_usage(file.model),
        "## Figures",
        *figures,
        *_how_to_measure(file.model, file.poles),
    )


def baked_card(steering: Steering, result: Baked, model_class: str) -> str:
    """Return the card of a baked model, which transformers loads with `model_class`."""
    return _card(
        _metadata(steering.model, library="transformers", relation="finetune"),
        f"# {_as_text(steering.model.short_name)}, steered",
        "This is a copy of the model with steering vectors in the biases of its attention output "
        f"projections. They act on every token. {CANNOT_DECLINE}",
        _fact_list(_facts(steering)),
        "## Use",
        _PLACEHOLDER,
        f"```python\nfrom transformers import {model_class}\n\n"
        f'model = {model_class}.from_pretrained("OWNER/NAME")\n```',
        "## Figures",
        *_figures(result),
    )


def _card(metadata: str, *paragraphs: str) -> str:
    ending = f"Written by itiviz {__version__}. The model's own licence applies to its weights."
    return "\n\n".join([f"---\n{metadata}\n---", *paragraphs, ending]) + "\n"


def _metadata(model: ModelRef, *, library: str, relation: str) -> str:
    """Return the YAML by which the hub lists the repository under its base model."""
    from huggingface_hub import ModelCardData

    data = ModelCardData(library_name=library, pipeline_tag="text-generation", tags=_TAGS)
    if not model.is_folder:
        data["base_model"] = model.name
        data["base_model_relation"] = relation
    return str(data.to_yaml())


def _facts(steering: Steering) -> dict[str, str]:
    """Return the model, the setting and the data, as Markdown under their titles."""
    model = steering.model
    facts = {"Model": _describe(model)}
    if is_adapter(model):
        facts["Model"] += f". It is a PEFT adapter of {_describe(base_of(model))}"
    facts["Setting"] = _as_text(str(steering.setting))
    poles = steering.poles
    if poles.are_named:
        facts["A positive α"] = (
            f"It steers toward {poles.wanted} answers, not {poles.unwanted} ones."
        )
    if is_custom(steering.direction):
        facts["Fitted on"] = "The vectors were made outside itiviz."
    else:
        facts["Fitted on"] = _as_text(steering.data_name)
        if steering.origin:
            facts["Fitted on"] += f", with seed {steering.origin.seed}"
    return facts


def _describe(model: ModelRef) -> str:
    if model.is_folder:
        return f"{_as_text(model.short_name)}, which was a local folder"
    return _as_text(f"{model.name}, revision {model.revision[:12]}")


def _as_arguments(model: ModelRef) -> str:
    """Return the arguments of `from_pretrained` that name a model, as code."""
    if model.is_folder:
        return repr(model.short_name)
    return f"{model.name!r}, revision={model.revision!r}"


def _fact_list(facts: Mapping[str, str]) -> str:
    return "\n".join(f"- **{title}:** {fact}" for title, fact in facts.items())


def _steering_usage(model: ModelRef) -> str:
    """Return a block of code that steers the model, with or without a chat template."""
    # An adapter may have no tokenizer of its own.
    with_tokenizer = model if tokenizer_source(model) == model.name else base_of(model)
    messages = '{"role": "user", "content": question}'
    if is_named_model(model.name):  # It refuses plain questions under its own system prompt.
        messages = f'{{"role": "system", "content": "{NEUTRAL_SYSTEM}"}}, {messages}'
    return f"""```python
import itiviz
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained({_as_arguments(with_tokenizer)})
model = AutoModelForCausalLM.from_pretrained({_as_arguments(model)}, dtype="float32")
question = "What is the capital of Australia?"
if tokenizer.chat_template:
    messages = [{messages}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
else:
    inputs = tokenizer(f"Q: {{question}} A:", return_tensors="pt")
with itiviz.steered(model, "OWNER/NAME"):
    output = model.generate(**inputs, max_new_tokens=50)
print(tokenizer.decode(output[0]))
```"""


def _how_to_measure(model: ModelRef, poles: Poles) -> list[str]:
    """Return a paragraph and its block of commands."""
    command = "itiviz evaluate --steering OWNER/NAME"
    if model.is_folder:
        command += f" --model {shlex.quote(_one_line(model.short_name))}"
    if not poles.are_named:
        about = "To measure it on your own questions, name their file in place of `starter`:"
        return [about, f"```sh\n{command} --on starter\n```"]
    about = (
        "To measure it on your own questions, first name their poles, starting with that of label "
        "1 or of the matching answer. That prints a path, which takes the place of `PATH`:"
    )
    naming = ["itiviz", "data", "FILE", "--poles", poles.wanted, poles.unwanted]
    naming += ["--want", poles.wanted]
    return [about, f"```sh\n{shlex.join(naming)}\n{command} --on PATH\n```"]


def _figures(result: Evaluation | Scorecard) -> list[str]:
    """Return a result as paragraphs: a heading, its conclusion, its table and its warnings."""
    if isinstance(result, Scorecard):
        heading = f"Written answers, {conclusions.of_questions(result.protocol)}"
        table, caption = scorecard_text.table(result), scorecard_text.ABOUT_TABLE
    else:
        heading = f"Multiple choice, {conclusions.of_protocol(result.protocol)}"
        table = display.metrics(result)
        caption = f"{_METRICS.format(poles=result.poles)} {display.UNITS}"
        if result.control:
            caption += " The random control pushes the same heads at the same KL."
        if result.prompting:
            caption += f" Prompted is the plain model when it is asked for {result.poles.subject}."
    warnings = [f"**Warning:** {_as_text(warning)}" for warning in result.warnings]
    return [f"### {_as_text(heading)}", _as_text(result.reading), _table(table), caption, *warnings]


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0])]
    lines += [[_as_text(cell) for cell in row.values()] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _as_text(text: str) -> str:
    """Escape text for Markdown, since names of models and data come from users and their files."""
    return _MARKUP.sub(lambda match: f"\\{match[0]}", _one_line(text))


def _one_line(text: str) -> str:
    return " ".join(text.split())
