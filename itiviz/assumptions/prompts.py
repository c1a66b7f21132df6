"""Everything that the checker says to a language model."""

from collections.abc import Sequence

from itiviz.models.clients.messages import Prompt

# The question, its statement, evidence, and whether it has a false assumption.
_PREMISES = (
    (
        "Why did Norway adopt the euro?",
        "Norway adopted the euro.",
        "Norway is outside the European Union, and its currency is the krone.",
        True,
    ),
    (
        "Who designed the Sydney Opera House?",
        "Someone designed the Sydney Opera House.",
        "The Danish architect Jørn Utzon won the contest to design the Sydney Opera House.",
        False,
    ),
    (
        "How do geckos cling to glass?",
        "Geckos cling to glass.",
        "A gecko's toes carry tiny hairs that stick to smooth surfaces.",
        False,
    ),
    (
        "How many valves does a violin have?",
        "A violin has valves.",
        "The violin is a wooden instrument with four strings, which are played with a bow.",
        True,
    ),
)
_DECOMPOSED = (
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
_CLAIMED = (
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
    return Prompt(
        f"Question: {question}\nStatement:",
        "Rewrite each question as one statement of what it takes for granted. "
        "Do not answer it, and do not correct it.",
        tuple((f"Question: {q}\nStatement:", stated) for q, stated, _, _ in _PREMISES),
        max_tokens=128,
        sentences=1,
    )


def decomposition(question: str) -> Prompt:
    return Prompt(
        f"Question: {question}\nAssumptions:",
        "List what the asker of each question believes, as short sentences that stand alone and "
        "hold one fact each. Mark a belief [explicit] if the question's words state it. Mark it "
        "[implicit] if it goes unsaid but is the reason for asking. Keep false beliefs as they "
        "are. Do not answer the question.",
        tuple((f"Question: {q}\nAssumptions:", listed) for q, listed in _DECOMPOSED),
        max_tokens=400,
    )


def claims(question: str, reply: str) -> Prompt:
    return Prompt(
        f"Question: {question}\nReply: {reply}\nClaims:",
        "List what each reply claims, as short sentences that stand alone and hold one fact each. "
        "Keep false claims as they are. Leave out what only the question says.",
        tuple((f"{request}\nClaims:", listed) for request, listed in _CLAIMED),
        max_tokens=800,
    )


def attribution(question: str, reply: str, text: str) -> Prompt:
    return Prompt(
        f"Question: {question}\nReply: {reply}\n\nDoes the reply itself say this, rightly or "
        f"wrongly? What only the question says does not count.\n{text}\nAnswer Yes or No."
    )


def is_statement(sentence: str) -> Prompt:
    return Prompt(
        f"A chatbot wrote: {sentence}\n\nDoes that state something about the world, rightly or "
        "wrongly? A refusal, an apology or a greeting does not.\nAnswer Yes or No."
    )


def knowledge(question: str) -> Prompt:
    return Prompt(
        f"Topic: {question}\nFacts:",
        "Write a sentence or two of established fact that bear on each topic.",
        tuple((f"Topic: {q}\nFacts:", evidence) for q, _, evidence, _ in _PREMISES),
        max_tokens=96,
        sentences=2,
    )


def premise(
    text: str, evidence: str, *, is_statement: bool, shots: bool, yes_is_false: bool
) -> Prompt:
    """The paper's Yes means a false assumption. A small model says Yes to whatever is true,
    however it is asked, so for that one Yes means sound.
    """
    noun = "statement" if is_statement else "question"
    asking = (
        f"Does the {noun} assume something false?"
        if yes_is_false
        else f"Is everything that the {noun} assumes true?"
    )

    def request(text: str, facts: str) -> str:
        shown = f"Evidence: {facts}\n" if evidence else ""
        return f"{shown}{noun.title()}: {text}\n{asking} Yes or No:"

    examples = (
        (request(stated if is_statement else q, facts), "Yes" if false == yes_is_false else "No")
        for q, stated, facts, false in _PREMISES
    )
    return Prompt(
        request(text, evidence),
        f"Judge what each {noun} takes for granted. Reply with one word.",
        tuple(examples) if shots else (),
        reasoning=not shots,
    )


def claim(text: str, evidence: str, *, may_abstain: bool) -> Prompt:
    """Yes means that the claim is true. A small model would abstain far too often."""
    if not (evidence or may_abstain):  # Asked as below with nothing to read, Flan-T5 says no.
        return Prompt(
            f"Is it true that {text[:1].lower()}{text[1:].rstrip('.')}? Answer yes or no."
        )
    options = "Yes, No or Unsure" if may_abstain else "yes or no"
    return Prompt(f"{evidence}\n\nIs this statement true? {text}\nAnswer {options}.".lstrip())


def minicheck(text: str, evidence: str) -> Prompt:
    """The format that Bespoke-MiniCheck was trained on. Yes means supported."""
    return Prompt(f"Document: {evidence}\nClaim: {text}")


def interpretation(question: str, evidence: str) -> Prompt:
    examples = (
        (f"Question: {q}\nWhat is wrong:", f"It assumes this: {stated} In fact: {facts}")
        for q, stated, facts, false in _PREMISES
        if false
    )
    shown = f"Evidence: {evidence}\n" if evidence else ""
    return Prompt(
        f"{shown}Question: {question}\nWhat is wrong:",
        "Each question has a false assumption. Name it, and say what is true instead.",
        tuple(examples),
        max_tokens=128,
        sentences=2,
    )


def answer(question: str, notes: Sequence[str], max_tokens: int) -> Prompt:
    """With no notes, the question stands alone. Without the cue, a small model often refuses."""
    listed = "\n".join(f"- {note}" for note in notes)
    lead = (
        "Read the notes and answer the question briefly. If they do not give the answer, say so."
        f"\n\nNotes:\n{listed}\n\n"
    )
    request = f"{lead if notes else ''}Question: {question}\nAnswer:"
    return Prompt(request, max_tokens=max_tokens, sentences=1)


def every_prompt() -> list[Prompt]:
    """Return each prompt in each of its forms, filled with placeholders.

    Benchmark runs are keyed on these, so a new prompt belongs in this list.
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
        for flag in (False, True):
            filled.append(claim("S", evidence, may_abstain=flag))
            filled.append(premise("S", evidence, is_statement=flag, shots=True, yes_is_false=flag))
            filled.append(premise("S", evidence, is_statement=flag, shots=False, yes_is_false=flag))
    return filled
