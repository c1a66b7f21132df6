"""The lines that put a steering file to work, and print what the Steer page shows."""

from itiviz.core import limits
from itiviz.models.causal.texts import Decoding, writing_prompt
from itiviz.models.identity import ModelRef
from itiviz.models.pool import pool

EXAMPLE = "What is the capital of Australia?"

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
_QA_END = ".split('\\n')[0].split(' Q:')[0].split(' Question:')[0].strip()"


def usage(ref: ModelRef, file_name: str, question: str, decoding: Decoding) -> str:
    """Greedy whatever the temperature, since transformers draws its random numbers differently."""
    from itiviz.models.loading import auto_class

    question, model = limits.checked_question(question or EXAMPLE), pool.causal(ref)
    loader = auto_class(model.module.config).__name__
    pinned = "" if ref.is_folder else f", revision={ref.revision!r}"
    if is_chat := model.style(decoding.prompt) == "chat":
        turns = model.messages(question, decoding.system, decoding.earlier)
        asking = "".join(_DATE.format(*pair) for pair in model.date_replacements.items())
        if model.template_suffix:
            asking += f"tokenizer.chat_template += {model.template_suffix!r}\n"
        asking += _CHAT.format(messages="\n".join(f"    {turn!r}," for turn in turns))
    else:
        prompt = writing_prompt(question, system=decoding.system, earlier=decoding.earlier)
        asking = _QA.format(prompt=prompt)
        if model.appends_end:
            asking += _WITHOUT_END
    return f"""import itiviz
from transformers import {loader}, AutoTokenizer

name = {ref.name!r}
tokenizer = AutoTokenizer.from_pretrained(name{pinned})
model = {loader}.from_pretrained(name, dtype='float32'{pinned})
{asking}
with itiviz.steered(model, {file_name!r}):
    output = model.generate(
        **inputs,
        max_new_tokens={decoding.max_tokens},
        do_sample=False,
        repetition_penalty=1.0,
        eos_token_id={sorted(model.stop_tokens) or None},
    )
answer = tokenizer.decode(output[0, inputs['input_ids'].shape[1] :], skip_special_tokens=True)
print(answer.strip(){"" if is_chat else _QA_END})"""
