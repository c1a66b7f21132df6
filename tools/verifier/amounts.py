"""Examples of an amount against a limit, made from the templates in `data/limit-rules.csv`.

Written messages mostly stay near their limit. These range from a tenth of it to ten times it, and
arithmetic gives their labels. A rule's `side` says whether its limit is the least or the most that
is allowed. Its `case` applies the limit to an amount, and `restated` says what the limit is.
"""

import csv
import random
import re

from tools.verifier.claims import premise_of
from tools.verifier.written import DATA

EXAMPLES = 720
RESTATED_SHARE = 0.3
MESSAGE_SHARE = 0.3
# Questions that take a statement for granted, and that no rule answers.
MESSAGES = (
    "Since {}, who do I write to?",
    "I was glad to hear that {}. Is there a form for it?",
    "As {}, what happens next?",
    "My neighbour says {}, so where do I go?",
    "Why is it that {}?",
)


def amount_examples():
    """Yield each example's fields, as a dict."""
    seeded = random.Random(0)
    with (DATA / "limit-rules.csv").open(encoding="utf-8") as lines:
        rules = list(csv.DictReader(lines))
    for _ in range(EXAMPLES):
        rule, *others = seeded.sample(rules, seeded.randint(1, 4))
        limit = draw_limit(rule, seeded)
        template, amount, is_true = draw_statement(rule, limit, seeded)

        deciding = sentence_of(rule, limit, seeded)
        units = [
            deciding,
            *(sentence_of(each, draw_limit(each, seeded), seeded) for each in others),
        ]
        seeded.shuffle(units)

        is_message = seeded.random() < MESSAGE_SHARE
        if is_message:
            template = seeded.choice(MESSAGES).format(template[0].lower() + template[1:-1])
        written_amount = rule["unit"].format(amount)
        start = template.index("{amount}")
        yield {
            "is_message": is_message,
            "premise": premise_of("", units),
            "text": template.format(amount=written_amount),
            "label": "supported" if is_true else "contradicted",
            "false_spans": [] if is_true else [(start, start + len(written_amount))],
            "decides": [units.index(deciding)],
        }


def draw_limit(rule, seeded):
    limit = seeded.randint(int(rule["lowest"]), int(rule["highest"]))
    return limit if limit < 25 else 5 * round(limit / 5)


def draw_statement(rule, limit, seeded):
    """Return a statement's template, its amount, and whether it is true."""
    factor = 10 ** seeded.uniform(0.05, 1)
    is_above = seeded.random() < 0.5
    if rule["unit"] == "{}":  # It is an age.
        factor = min(factor, 4)
    if is_above:
        amount = max(limit + 1, round(limit * factor))
    else:
        amount = min(limit - 1, max(2, round(limit / factor)))
    if amount > 50 and abs(amount - limit) > 10:
        amount = round(amount, -1)

    if seeded.random() < RESTATED_SHARE:
        is_true = seeded.random() < 1 / 3
        return rule["restated"], limit if is_true else amount, is_true
    keeps_to_limit = is_above == (rule["side"] == "least")
    return seeded.choice(rule["case"].split("|")), amount, keeps_to_limit


def sentence_of(rule, limit, seeded):
    """Choose one wording from each [a|b] of the rule, and put in its limit."""
    wording = re.sub(r"\[(.*?)\]", lambda found: seeded.choice(found[1].split("|")), rule["rule"])
    return wording.format(limit=rule["unit"].format(limit))
