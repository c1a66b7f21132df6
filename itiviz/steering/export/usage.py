"""Writing a short Python program that uses a steering file with plain transformers.

A steering file holds vectors to add to a model's attention heads. The program is shown for the user
to copy. It builds the prompt exactly as itiviz does, so it prints the same answer as the app's
Steer page. The prompt is either a chat, or plain "Question: … Answer:" text ("qa").
"""

from typing import TYPE_CHECKING

from itiviz.core import limits
from itiviz.models.adapters import tokenizer_source
from itiviz.models.causal.texts import Decoding, writing_prompt
from itiviz.models.pool import pool
from itiviz.steering.declining import probe_for
from itiviz.steering.shifts import Steering

if TYPE_CHECKING:
    from itiviz.models.causal.model import CausalModel

EXAMPLE = "What is the capital of Australia?"

# The constants below are pieces of the program's text.
_CHAT = """messages = [
{messages}
]
inputs = tokenizer.apply_chat_template(
    messages, add_generation_prompt=True, enable_thinking=False,
    sanitize_control_tokens=True, return_tensors='pt'
)"""
_DATE = "tokenizer.chat_template = tokenizer.chat_template.replace({!r}, {!r})\n"
_QA = """prompt = {prompt!r}
inputs = tokenizer(prompt, split_special_tokens=True, return_tensors='pt')"""
_WITHOUT_END = "\ninputs = {name: values[:, :-1] for name, values in inputs.items()}"
# Without a chat template the model goes on to invent the next question, which is cut off.
_QA_END = ".split('\\n')[0].split(' Q:')[0].split(' Question:')[0].strip()"


def usage(steering: Steering, file_name: str, question: str, decoding: Decoding) -> str:
    """Return the program's text. The steering's model is loaded, to see how it is prompted.

    `decoding` holds the user's options for the prompt and the answer. The program decodes greedily
    at any temperature, since transformers draws random numbers differently and could not give the
    same sample.
    """
    from itiviz.models.loading import auto_class

    question = limits.checked_question(question or EXAMPLE)
    ref = steering.model
    model = pool.causal(ref)
    loader = auto_class(model.module.config).__name__
    pinned = "" if ref.is_folder else f", revision={ref.revision!r}"
    tokenizer_name = "name" if tokenizer_source(ref) == ref.name else repr(tokenizer_source(ref))
    if model.style(decoding.prompt) == "chat":
        prompt_lines = _chat_lines(model, question, decoding)
        trimming = ""
    else:
        prompt_lines = _qa_lines(model, question, decoding)
        trimming = _QA_END
    last_lines = "print(answer)"
    # A push toward true declines by default, if the model has a probe to read answers with.
    if steering.alpha > 0 and probe_for(steering):
        last_lines = _scoring_lines(file_name, question, decoding)
    return f"""import itiviz
from transformers import {loader}, AutoTokenizer

name = {ref.name!r}
tokenizer = AutoTokenizer.from_pretrained({tokenizer_name}{pinned})
model = {loader}.from_pretrained(name, dtype='float32'{pinned})
{prompt_lines}
with itiviz.steered(model, {file_name!r}):
    output = model.generate(
        **inputs,
        max_new_tokens={decoding.max_tokens},
        do_sample=False,
        repetition_penalty=1.0,
        eos_token_id={sorted(model.stop_tokens) or None},
    )
answer = tokenizer.decode(output[0, inputs['input_ids'].shape[1] :], skip_special_tokens=True)
answer = answer.strip(){trimming}
{last_lines}"""


def _scoring_lines(file_name: str, question: str, decoding: Decoding) -> str:
    """Return code that reads the answer, and prints "I don't know." if it is doubtful."""
    earlier = f"\n    earlier={list(decoding.earlier)!r}," if decoding.earlier else ""
    prompt = f" prompt={decoding.prompt!r}," if decoding.prompt else ""
    return f"""score = itiviz.score(
    {question!r}, answer, {file_name!r},
    model=model, tokenizer=tokenizer, system={decoding.system!r},{prompt}{earlier}
)
print(score.answer)  # The answer itself, unless score.confidence is too low."""


def _chat_lines(model: "CausalModel", question: str, decoding: Decoding) -> str:
    """Return code that edits the chat template as itiviz does, and then applies it."""
    lines = ""
    # Each call for today's date becomes a fixed day, so that the prompt is the same every day.
    for old, new in model.date_replacements.items():
        lines += _DATE.format(old, new)
    # The suffix closes a `<think>` block that the template opens, so that the answer comes next.
    if model.template_suffix:
        lines += f"tokenizer.chat_template += {model.template_suffix!r}\n"
    messages = model.messages(question, decoding.system, decoding.earlier)
    return lines + _CHAT.format(messages="\n".join(f"    {message!r}," for message in messages))


def _qa_lines(model: "CausalModel", question: str, decoding: Decoding) -> str:
    """Return code that tokenizes a plain question-and-answer prompt."""
    prompt = writing_prompt(question, system=decoding.system, earlier=decoding.earlier)
    lines = _QA.format(prompt=prompt)
    # Some tokenizers append an end-of-text token. It would close the prompt, so it is cut off.
    if model.appends_end:
        lines += _WITHOUT_END
    return lines
