"""Questions, answers and chats as one model's tokens."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import chain, cycle, pairwise
from typing import Any

from jinja2 import TemplateError

from itiviz.core.errors import ItivizError, first_line
from itiviz.models.causal.fast import packing
from itiviz.models.causal.fast.packing import Tokens
from itiviz.models.causal.texts import (
    NEUTRAL_SYSTEM,
    Opening,
    PromptStyle,
    Reply,
    Text,
    Turns,
    exchange,
    qa_prompt,
    qa_text,
    writing_prompt,
)

_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_FIXED_DAY = date(2025, 1, 1)
_CLOSES_THOUGHT = r"{% if add_generation_prompt %}{{ '\n</think>\n\n' }}{% endif %}"


class TextEncoder:
    """Refuses a text of more than `context` tokens.

    A chat template that states today's date would change a prompt under one key. `dates` maps each
    such call in it to the fixed day that replaces it. One that always opens a thought gets
    `closing` added, so that the answer comes next. An end mark after a text is left off.
    """

    def __init__(self, tokenizer: Any, context: int) -> None:
        self.tokenizer, self.context = tokenizer, context
        template = tokenizer.chat_template if isinstance(tokenizer.chat_template, str) else ""
        self.date_replacements = {
            m[0]: repr(_FIXED_DAY.strftime(m[2])) for m in _TODAY.finditer(template)
        }
        if self.date_replacements:
            tokenizer.chat_template = _TODAY.sub(
                lambda call: self.date_replacements[call[0]], template
            )
        self.template_suffix = _CLOSES_THOUGHT if template and self._opens_thought() else ""
        if self.template_suffix:
            tokenizer.chat_template += self.template_suffix
        marked, bare = (tokenizer("a", add_special_tokens=b).input_ids for b in (True, False))
        self.appends_end = marked[-1] != bare[-1]

    def _opens_thought(self) -> bool:
        with suppress(ItivizError):
            prompt = self.tokenizer.decode(self.chat_ids(self.messages("Why?", "")))
            return bool(prompt.rstrip().endswith("<think>"))
        return False

    def encode(self, text: Text, *, prompt: str | None = None) -> Tokens:
        """What follows `prompt` in a text is the answer; by default, all but its first token."""
        if isinstance(text, Reply):
            return self.encode_answer(text.question, text.answer, "chat", **vars(text.chat))
        ids = self._token_ids(text)
        start = 1 if prompt is None else packing.common_prefix(ids, self._token_ids(prompt))
        return Tokens(ids, max(start, 1))

    def encode_choice(self, question: str, answer: str, opening: Opening = "") -> Tokens:
        """An answer as multiple choice scores it."""
        if not isinstance(opening, str):
            return self.encode(exchange(question, answer, opening))
        prompt = opening + qa_prompt(question) if question else None
        return self.encode(opening + qa_text(question, answer), prompt=prompt)

    def prompt_ids(
        self,
        question: str,
        style: PromptStyle,
        *,
        system: str = "",
        primer: bool = False,
        earlier: Turns = (),
    ) -> tuple[int, ...]:
        if style == "qa":
            return self._token_ids(
                writing_prompt(question, system=system, primer=primer, earlier=earlier)
            )
        return self.chat_ids(self.messages(question, system, earlier))

    def messages(self, question: str, system: str, earlier: Turns = ()) -> list[dict[str, str]]:
        """Where a template refuses or drops the system role, that text opens the user's turn.

        One that demands a system turn gets a neutral one.
        """
        if not self.tokenizer.chat_template:
            raise ItivizError("This model has no chat template. Use the plain Q/A prompt.")
        system = system or ("" if self._takes("user") else NEUTRAL_SYSTEM)
        said = [*chain(*earlier), question]
        turns = [{"role": r, "content": t} for r, t in zip(cycle(("user", "assistant")), said)]
        if system and self._takes("system", "user"):
            return [{"role": "system", "content": system}, *turns]
        turns[0]["content"] = f"{system}\n\n{said[0]}" if system else said[0]
        return turns

    def _takes(self, *roles: str) -> bool:
        turns = [{"role": role, "content": f"A {role} turn."} for role in roles]
        try:
            return turns[0]["content"] in self.tokenizer.apply_chat_template(turns, tokenize=False)
        except TemplateError:
            return False

    def encode_answer(
        self, question: str, answer: str, style: PromptStyle, system: str = "", earlier: Turns = ()
    ) -> Tokens:
        """The tokens that generating this answer would leave. A statement stands alone."""
        if not question:
            ids = self._token_ids(answer)
            return Tokens(ids, int(ids[0] in self.tokenizer.all_special_ids))
        if style == "qa":
            prompt = writing_prompt(question, system=system, earlier=earlier)
            return self.encode(f"{prompt} {answer}", prompt=prompt)
        asked, said = (
            self.prompt_ids(question, style, system=system, earlier=earlier),
            self._token_ids(answer, add_special_tokens=False),
        )
        self.check_length(asked, len(said))
        return Tokens(asked + said, len(asked))

    def pieces(self, ids: Sequence[int]) -> tuple[str, ...]:
        """Each token's text. A character that spans tokens goes to the last of them."""
        texts = [self.tokenizer.decode(ids[:end]).rstrip("\ufffd") for end in range(len(ids) + 1)]
        return tuple(after[len(before) :] for before, after in pairwise(texts))

    def style(self, wanted: PromptStyle | None) -> PromptStyle:
        return wanted or ("chat" if self.tokenizer.chat_template else "qa")

    def chat_ids(self, messages: list[dict[str, str]]) -> tuple[int, ...]:
        try:
            ids = self.tokenizer.apply_chat_template(
                messages,
                add_generation_prompt=True,
                enable_thinking=False,
                sanitize_control_tokens=True,
                return_dict=False,
            )
        except TemplateError as error:
            raise ItivizError(f"The model's chat template refuses: {first_line(error)}") from error
        return self._fitting(messages[-1]["content"], ids)

    def check_length(self, prompt: Sequence[int], answer_tokens: int) -> None:
        if len(prompt) + answer_tokens > self.context:
            raise ItivizError(
                f"The prompt's {len(prompt):,} tokens and the answer's {answer_tokens} "
                f"exceed this model's limit of {self.context:,}."
            )

    def _token_ids(self, text: str, *, add_special_tokens: bool = True) -> tuple[int, ...]:
        """A text such as `<s>` stays text, and does not become the model's own marker."""
        options = {"split_special_tokens": True, "add_special_tokens": add_special_tokens}
        ids = self.tokenizer(text, verbose=False, **options).input_ids
        return self._fitting(text, ids[:-1] if add_special_tokens and self.appends_end else ids)

    def _fitting(self, text: str, ids: Sequence[int]) -> tuple[int, ...]:
        if not 0 < len(ids) <= self.context:
            raise ItivizError(
                f"The text starting {text[:40]!r} has {len(ids):,} tokens; "
                f"this model's limit is {self.context:,}."
            )
        return tuple(ids)
