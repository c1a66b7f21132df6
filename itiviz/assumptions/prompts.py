"""Every prompt that the checker sends to a language model.

The checker finds what a question takes for granted and tests it against evidence. Each function
here builds the `Prompt` for one task: a request, an instruction and any worked examples. The tasks
are those of Wang and Blanco's paper on questions with false assumptions, in our own words.
"""

from collections.abc import Sequence
from typing import NamedTuple

from itiviz.models.clients.messages import Prompt


class _QuestionExample(NamedTuple):
    """A worked example, which several prompts share. A flawed question has a false assumption."""

    question: str
    statement: str
    evidence: str
    is_flawed: bool


_QUESTION_EXAMPLES = (
    _QuestionExample(
        "Why did Norway adopt the euro?",
        "Norway adopted the euro.",
        "Norway is outside the European Union, and its currency is the krone.",
        is_flawed=True,
    ),
    _QuestionExample(
        "Who designed the Sydney Opera House?",
        "Someone designed the Sydney Opera House.",
        "The Danish architect Jørn Utzon won the contest to design the Sydney Opera House.",
        is_flawed=False,
    ),
    _QuestionExample(
        "How do geckos cling to glass?",
        "Geckos cling to glass.",
        "A gecko's toes carry tiny hairs that stick to smooth surfaces.",
        is_flawed=False,
    ),
    _QuestionExample(
        "How many valves does a violin have?",
        "A violin has valves.",
        "The violin is a wooden instrument with four strings, which are played with a bow.",
        is_flawed=True,
    ),
)
# This table and the next hold (input, output) pairs.
_DECOMPOSITION_EXAMPLES = (
    (
        "Why did Norway, an EU member, adopt the euro?",
        "1. [explicit] Norway is a member of the EU.\n2. [explicit] Norway adopted the euro.",
    ),
    (
        "Why does a metal spoon feel cold when the room is warm?",
        "1. [explicit] A metal spoon feels cold in a warm room.\n"
        "2. [implicit] How cold a thing feels depends only on its temperature.",
    ),
    (
        "is the architect of the sydney opera house still alive",
        "1. [explicit] There is a building called the Sydney Opera House.\n"
        "2. [explicit] The Sydney Opera House had an architect.",
    ),
    (
        "Why can't a bank just print more money when it runs low?",
        "1. [explicit] A bank can run low on money.\n"
        "2. [explicit] A bank cannot print more money.\n"
        "3. [implicit] Printing money would solve a bank's shortage.",
    ),
)
_CLAIM_EXAMPLES = (
    (
        "Question: When did Norway adopt the euro?\nReply: Good question! In 2002, with Finland.",
        "1. Norway adopted the euro in 2002.\n2. Finland adopted the euro in 2002.",
    ),
    (
        "Question: Can I bring a dog?\nReply: Yes. It costs $10, and I hope that you enjoy it.",
        "1. Dogs are allowed.\n2. Bringing a dog costs $10.",
    ),
    ("Question: Why is the fee $40?\nReply: Sorry, I have nothing on a $40 fee.", "None."),
    ("Question: Why is the fee $40?\nReply: It is $25, not $40.", "1. The fee is $25."),
)


def statement(question: str) -> Prompt:
    """Ask for the question as one statement of what it takes for granted."""
    examples = tuple(
        (f"Question: {example.question}\nStatement:", example.statement)
        for example in _QUESTION_EXAMPLES
    )
    return Prompt(
        f"Question: {question}\nStatement:",
        "Rewrite each question as one statement of what it takes for granted. "
        "Do not answer it, and do not correct it.",
        examples,
        max_tokens=128,
        sentences=1,
    )


def decomposition(question: str) -> Prompt:
    """Ask for a list of the question's assumptions, each labelled explicit or implicit."""
    examples = tuple(
        (f"Question: {example_question}\nAssumptions:", assumptions)
        for example_question, assumptions in _DECOMPOSITION_EXAMPLES
    )
    return Prompt(
        f"Question: {question}\nAssumptions:",
        "List what the asker of each question believes, as short sentences that stand alone and "
        "hold one fact each. Mark a belief [explicit] if the question's words state it. Mark it "
        "[implicit] if it goes unsaid but is the reason for asking. Keep false beliefs as they "
        "are. Do not answer the question.",
        examples,
        max_tokens=400,
    )


def claims(question: str, reply: str) -> Prompt:
    """Ask for a list of what a reply to the question claims."""
    return Prompt(
        f"Question: {question}\nReply: {reply}\nClaims:",
        "List what each reply claims, as short sentences that stand alone and hold one fact each. "
        "Keep false claims as they are. Leave out what only the question says.",
        tuple((f"{request}\nClaims:", output) for request, output in _CLAIM_EXAMPLES),
        max_tokens=800,
    )


def attribution(question: str, reply: str, text: str) -> Prompt:
    """Ask whether the reply itself, and not only the question, says `text`."""
    return Prompt(
        f"Question: {question}\nReply: {reply}\n\nDoes the reply itself say this, rightly or "
        f"wrongly? What only the question says does not count.\n{text}\nAnswer Yes or No."
    )


def is_statement(sentence: str) -> Prompt:
    """Ask whether a sentence of a reply states anything that could be false."""
    return Prompt(
        f"A chatbot wrote: {sentence}\n\nDoes that state something about the world, rightly or "
        "wrongly? A refusal, an apology or a greeting does not.\nAnswer Yes or No."
    )


def knowledge(question: str) -> Prompt:
    """Ask for facts that the model recalls, to serve as generated evidence."""
    examples = tuple(
        (f"Topic: {example.question}\nFacts:", example.evidence) for example in _QUESTION_EXAMPLES
    )
    return Prompt(
        f"Topic: {question}\nFacts:",
        "Write a sentence or two of established fact that bear on each topic.",
        examples,
        max_tokens=96,
        sentences=2,
    )


def false_premise(
    text: str, evidence: str, *, is_statement: bool, with_examples: bool, yes_is_false: bool
) -> Prompt:
    """Ask whether a question, or the statement made from it, has a false assumption.

    In the paper "Yes" means that it has, and `yes_is_false` asks in that way. But a small model
    says "Yes" to whatever is true, however it is asked. So without `yes_is_false` the question is
    turned round, and "Yes" means that nothing false is assumed.
    """
    noun = "statement" if is_statement else "question"
    if yes_is_false:
        yes_no_question = f"Does the {noun} assume something false?"
    else:
        yes_no_question = f"Is everything that the {noun} assumes true?"

    def request(text: str, facts: str) -> str:
        # The examples show their evidence only if the real request has some.
        evidence_line = f"Evidence: {facts}\n" if evidence else ""
        return f"{evidence_line}{noun.title()}: {text}\n{yes_no_question} Yes or No:"

    examples = []
    if with_examples:
        for example in _QUESTION_EXAMPLES:
            example_text = example.statement if is_statement else example.question
            label = "Yes" if example.is_flawed == yes_is_false else "No"
            examples.append((request(example_text, example.evidence), label))
    return Prompt(
        request(text, evidence),
        f"Judge what each {noun} takes for granted. Reply with one word.",
        tuple(examples),
        reasoning=not with_examples,  # It gives a model on a server enough tokens to think first.
    )


def claim(text: str, evidence: str, *, may_abstain: bool) -> Prompt:
    """Ask whether a claim is true.

    `may_abstain` offers "Unsure" as a third answer. It is not for small models, which would choose
    that far too often.
    """
    if not evidence and not may_abstain:
        # With no evidence to read, Flan-T5 answers no to the wording below. So the statement
        # becomes a clause of a plain question.
        clause = text[:1].lower() + text[1:].rstrip(".")
        return Prompt(f"Is it true that {clause}? Answer yes or no.")
    options = "Yes, No or Unsure" if may_abstain else "yes or no"
    return Prompt(f"{evidence}\n\nIs this statement true? {text}\nAnswer {options}.".lstrip())


def minicheck(text: str, evidence: str) -> Prompt:
    """Ask in the format that Bespoke-MiniCheck was trained on, where "Yes" means supported."""
    return Prompt(f"Document: {evidence}\nClaim: {text}")


def interpretation(question: str, evidence: str) -> Prompt:
    """Say that the question has a false assumption, and ask what it is and what is true."""
    examples = []
    for example in _QUESTION_EXAMPLES:
        if example.is_flawed:
            explanation = f"It assumes this: {example.statement} In fact: {example.evidence}"
            examples.append((f"Question: {example.question}\nWhat is wrong:", explanation))
    evidence_line = f"Evidence: {evidence}\n" if evidence else ""
    return Prompt(
        f"{evidence_line}Question: {question}\nWhat is wrong:",
        "Each question has a false assumption. Name it, and say what is true instead.",
        tuple(examples),
        max_tokens=128,
        sentences=2,
    )


def answer(question: str, notes: Sequence[str], max_tokens: int) -> Prompt:
    """Ask for an answer, from the sentences of evidence in `notes` if there are any."""
    request = f"Question: {question}\nAnswer:"  # Without the cue, a small model often refuses.
    if notes:
        bullets = "\n".join(f"- {note}" for note in notes)
        request = (
            "Read the notes and answer the question briefly. If they do not give the answer, "
            f"say so.\n\nNotes:\n{bullets}\n\n{request}"
        )
    return Prompt(request, max_tokens=max_tokens, sentences=1)


def every_prompt() -> list[Prompt]:
    """Return each prompt in each of its forms, filled with placeholders.

    Saved benchmark results have a hash of these in their key, so that a changed prompt is not
    scored with old answers. A new prompt therefore belongs in this list.
    """
    filled = [
        statement("Q"),
        decomposition("Q"),
        claims("Q", "R"),
        attribution("Q", "R", "S"),
        is_statement("S"),
        knowledge("Q"),
        minicheck("S", "E"),
        answer("Q", [], max_tokens=1),
        answer("Q", ["E"], max_tokens=1),
    ]
    for evidence in ("", "E"):
        filled.append(interpretation("Q", evidence))
        for flag in (False, True):  # One flag sets several options, so each is seen both ways.
            filled.append(claim("S", evidence, may_abstain=flag))
            for with_examples in (True, False):
                prompt = false_premise(
                    "S", evidence, is_statement=flag, with_examples=with_examples, yes_is_false=flag
                )
                filled.append(prompt)
    return filled
