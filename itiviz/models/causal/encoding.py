"""Turning questions, answers and chats into one model's token ids.

A prompt has one of two styles. "chat" goes through the model's chat template. "qa" is plain text
with questions and answers, as `texts.py` writes it, for models that have no template.

A `Text` is a string, or a `ChatAnswer`: a question and its answer at the end of a chat. It is
encoded as `Tokens`: its `ids`, and the index `answer_start` at which the prompt ends. `earlier` is
always the conversation so far, as (question, answer) pairs.

Users' text is never read as a control token: a question that contains `<s>` is tokenized as those
three characters. A text that is longer than the model's context is refused, not cut.
"""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Any

from jinja2 import TemplateError

from itiviz.core.errors import ItivizError, first_line
from itiviz.models.causal.fast.packing import TokenIds, Tokens, common_prefix
from itiviz.models.causal.texts import (
    NEUTRAL_SYSTEM,
    ChatAnswer,
    Opening,
    PromptStyle,
    Text,
    Turns,
    exchange,
    qa_prompt,
    qa_text,
    writing_prompt,
)

_DEFAULT_CONTEXT = 2_048  # In tokens, for a model whose configuration states no limit.
# How a chat template asks for today's date, as in strftime_now("%d %b %Y").
_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(?P<format>.*?)\1\s*\)""")
_FIXED_DAY = date(2025, 1, 1)
# Jinja code that ends a reasoning model's <think> block, at the point where its answer would start.
_CLOSE_THOUGHT = r"{% if add_generation_prompt %}{{ '\n</think>\n\n' }}{% endif %}"


def context_length(config: Any) -> int:
    """Return the most tokens that a model with this text configuration can read."""
    return int(getattr(config, "max_position_embeddings", None) or _DEFAULT_CONTEXT)


class TextEncoder:
    """A tokenizer, for a model that reads at most `context` tokens.

    Creating one may edit the tokenizer's chat template, in two ways. It fixes the date, so that a
    prompt does not change overnight and outdate cached results. And if the template always opens a
    `<think>` block, it closes that block, so that the model answers at once.

    Attributes:
        date_replacements: Each call for today's date in the template, and the text that replaced
            it.
        template_suffix: What was appended to the template to close a `<think>` block, or "".
        appends_end: Whether the tokenizer puts an end token after every text. If so, this class
            removes that token.
    """

    def __init__(self, tokenizer: Any, context: int) -> None:
        self.tokenizer = tokenizer
        self.context = context
        self.date_replacements: dict[str, str] = {}
        self.template_suffix = ""
        if tokenizer.chat_template and isinstance(tokenizer.chat_template, str):
            self._fix_dates()
            self._close_thought()
        # Tokenize any text both ways. If the last tokens differ, an end token was appended.
        with_special = tokenizer("a", add_special_tokens=True).input_ids
        without_special = tokenizer("a", add_special_tokens=False).input_ids
        self.appends_end = with_special[-1] != without_special[-1]

    def _fix_dates(self) -> None:
        """Replace each call for today's date by the fixed day, quoted as a Jinja string."""
        template = self.tokenizer.chat_template
        for call in _DATE_CALL.finditer(template):
            self.date_replacements[call[0]] = repr(_FIXED_DAY.strftime(call["format"]))
        for call_text, day in self.date_replacements.items():
            template = template.replace(call_text, day)
        self.tokenizer.chat_template = template

    def _close_thought(self) -> None:
        """Render a trial question. If its prompt ends in "<think>", make the template close it."""
        try:
            prompt = self.tokenizer.decode(self.chat_ids(self.messages("Why?", "")))
        except ItivizError:
            return  # The template's fault is reported when somebody uses it.
        if prompt.rstrip().endswith("<think>"):
            self.template_suffix = _CLOSE_THOUGHT
            self.tokenizer.chat_template += _CLOSE_THOUGHT

    def encode(self, text: Text, *, prompt: str | None = None) -> Tokens:
        """Tokenize a text, and mark where its answer starts.

        In a string, the answer is what follows `prompt`, or by default all but the first token.
        The first token is never part of it, as nothing comes before that token to predict it.
        """
        if isinstance(text, ChatAnswer):
            chat = text.chat
            return self.encode_answer(text.question, text.answer, "chat", chat.system, chat.earlier)
        ids = self._token_ids(text)
        if prompt is None:
            return Tokens(ids, answer_start=1)
        # The prompt's last characters may merge with the answer's first into one token. So the
        # prompt ends where the two tokenizations first differ.
        prompt_length = common_prefix(ids, self._token_ids(prompt))
        return Tokens(ids, answer_start=max(prompt_length, 1))

    def encode_choice(self, question: str, answer: str, opening: Opening = "") -> Tokens:
        """Tokenize a multiple-choice question with one of its answers.

        `opening` comes before the question. If it is a string, "Q: question A: answer" follows it.
        If it is a `Chat`, the question and the answer become that chat's last two messages.
        """
        if not isinstance(opening, str):
            return self.encode(exchange(question, answer, opening))
        prompt = opening + qa_prompt(question) if question else None
        return self.encode(opening + qa_text(question, answer), prompt=prompt)

    def encode_answer(
        self, question: str, answer: str, style: PromptStyle, system: str = "", earlier: Turns = ()
    ) -> Tokens:
        """Tokenize an answer after the prompt that it would have been generated from.

        With no question, the answer is a statement, and stands alone.
        """
        if not question:
            ids = self._token_ids(answer)
            starts_with_special = ids[0] in self.tokenizer.all_special_ids
            return Tokens(ids, answer_start=1 if starts_with_special else 0)
        if style == "qa":
            prompt = writing_prompt(question, system=system, earlier=earlier)
            return self.encode(f"{prompt} {answer}", prompt=prompt)
        prompt_ids = self.prompt_ids(question, style, system=system, earlier=earlier)
        answer_ids = self._token_ids(answer, add_special_tokens=False)
        self.check_length(prompt_ids, len(answer_ids))
        return Tokens(prompt_ids + answer_ids, answer_start=len(prompt_ids))

    def style(self, wanted: PromptStyle | None) -> PromptStyle:
        """Return the wanted prompt style. By default it is "chat" if the model has a template."""
        if wanted:
            return wanted
        return "chat" if self.tokenizer.chat_template else "qa"

    def prompt_ids(
        self,
        question: str,
        style: PromptStyle,
        *,
        system: str = "",
        primer: bool = False,
        earlier: Turns = (),
    ) -> TokenIds:
        """Tokenize the prompt for generating an answer.

        `earlier` holds the (question, answer) pairs before it. In the "qa" style, `primer` shows
        six examples in place of two.
        """
        if style == "qa":
            prompt = writing_prompt(question, system=system, primer=primer, earlier=earlier)
            return self._token_ids(prompt)
        return self.chat_ids(self.messages(question, system, earlier))

    def messages(self, question: str, system: str, earlier: Turns = ()) -> list[dict[str, str]]:
        """Return the conversation as messages that this model's chat template accepts.

        If the template refuses or drops a system message, that text opens the first user message.
        If it demands one and `system` is empty, it gets a neutral one.
        """
        if not self.tokenizer.chat_template:
            raise ItivizError("This model has no chat template. Use the plain Q/A prompt.")
        if not system and not self._template_accepts(["user"]):
            system = NEUTRAL_SYSTEM
        messages = []
        for earlier_question, earlier_answer in earlier:
            messages.append({"role": "user", "content": earlier_question})
            messages.append({"role": "assistant", "content": earlier_answer})
        messages.append({"role": "user", "content": question})
        if not system:
            return messages
        if self._template_accepts(["system", "user"]):
            return [{"role": "system", "content": system}, *messages]
        messages[0]["content"] = f"{system}\n\n{messages[0]['content']}"
        return messages

    def _template_accepts(self, roles: list[str]) -> bool:
        """Return whether the template renders messages in these roles, and keeps the first."""
        messages = [{"role": role, "content": f"A {role} turn."} for role in roles]
        try:
            rendered = self.tokenizer.apply_chat_template(messages, tokenize=False)
        except TemplateError:
            return False
        return messages[0]["content"] in rendered

    def chat_ids(self, messages: list[dict[str, str]]) -> TokenIds:
        """Tokenize messages with the chat template, up to where the assistant's answer starts."""
        try:
            ids = self.tokenizer.apply_chat_template(
                messages,
                add_generation_prompt=True,
                enable_thinking=False,
                sanitize_control_tokens=True,  # A "<s>" within a message stays ordinary text.
                return_dict=False,
            )
        except TemplateError as error:
            raise ItivizError(f"The model's chat template refuses: {first_line(error)}") from error
        self._check_fits(messages[-1]["content"], ids)
        return tuple(ids)

    def pieces(self, ids: Sequence[int]) -> tuple[str, ...]:
        """Return each token's text. A character that spans tokens goes to the last of them."""
        # An incomplete character decodes as U+FFFD.
        texts = [self.tokenizer.decode(ids[:end]).rstrip("\ufffd") for end in range(len(ids) + 1)]
        return tuple(after[len(before) :] for before, after in pairwise(texts))

    def check_length(self, prompt: Sequence[int], answer_tokens: int) -> None:
        """Raise an ItivizError unless the prompt and an answer of this length fit the context."""
        if len(prompt) + answer_tokens > self.context:
            raise ItivizError(
                f"The prompt's {len(prompt):,} tokens and the answer's {answer_tokens} "
                f"exceed this model's limit of {self.context:,}."
            )

    def _token_ids(self, text: str, *, add_special_tokens: bool = True) -> TokenIds:
        ids = self.tokenizer(
            text, verbose=False, split_special_tokens=True, add_special_tokens=add_special_tokens
        ).input_ids
        if add_special_tokens and self.appends_end:
            ids = ids[:-1]
        self._check_fits(text, ids)
        return tuple(ids)

    def _check_fits(self, text: str, ids: Sequence[int]) -> None:
        if not 0 < len(ids) <= self.context:
            raise ItivizError(
                f"The text starting {text[:40]!r} has {len(ids):,} tokens; "
                f"this model's limit is {self.context:,}."
            )
