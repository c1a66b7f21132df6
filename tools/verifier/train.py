"""Train the verifier's LoRA adapter and token head, and write them into the package.

python -m tools.verifier.train FOLDER

FOLDER has the examples that `tools.verifier.examples` wrote. A stopped run goes on from its last
checkpoint there. On a CPU without bfloat16 instructions it is over twice as slow.

There are five rounds of one epoch. The second is on the noisy search results, the third on
questions that their collection mostly does not cover, the fourth on comparisons and long rules, and
the fifth on amounts far from a limit. Each repeats some earlier examples, so that those are not
forgotten. The fifth alone leaves the verifier too lenient, so what is saved is the mean of the
weights before and after it.
"""

import random
import sys
import time
import zlib
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from itiviz.assumptions.deciding.verifier import ADAPTER
from itiviz.core import settings
from itiviz.models.clients import verifier
from itiviz.models.clients.deberta import speed_up_attention
from itiviz.models.clients.int8 import quantize_linears
from itiviz.models.device import encoder_precision, pick_device, training_precision
from tools.verifier.examples import read_examples

BATCH_SIZE = 8
SORTED_BATCHES = 24  # The examples of this many batches are sorted by length, to spare padding.
LEARNING_RATES = (7e-4, 4e-4, 3e-4, 4e-4, 4e-4)  # One for each round.
REPEATED_EXAMPLES = 600  # How many of the first round's are in the second.
REPEATED_ONE_IN = 7  # The third round repeats one in this many of the earlier examples.
FOURTH_SOURCES = ("limits", "debian", "vitaminc", "foolmetwice")
REPEATED_IN_FOURTH = 480
REPEATED_IN_FIFTH = 200
HEAD_LEARNING_RATE = 1e-3
WARMUP_STEPS = 15
STEPS_PER_CHECKPOINT = 20
LABEL_SMOOTHING = 0.03
DTYPE = getattr(torch, training_precision(pick_device()))
ENTAILMENT_LABELS = {
    "supported": "entailment",
    "not covered": "neutral",
    "contradicted": "contradiction",
}
# The query and key projections are left alone, so that their table of positions can be cached.
LORA = LoraConfig(
    r=8,
    lora_alpha=16,
    target_modules=["value_proj", "output.dense", "intermediate.dense"],
    layers_to_transform=list(range(10, 24)),
    layers_pattern="layer",
)


def examples_by_round(examples):
    training = [example for example in examples if not example.is_validation]
    amounts = [example for example in training if example.source == "amounts"]
    written = [example for example in training if example.source != "amounts"]
    fourth = [example for example in written if example.source in FOURTH_SOURCES]
    training = [example for example in written if example.source not in FOURTH_SOURCES]
    uncovered = [example for example in training if example.source.startswith("uncovered-")]
    earlier = [example for example in training if not example.source.startswith("uncovered-")]
    noisy = [example for example in earlier if example.source.startswith("noisy-")]
    first = [example for example in earlier if not example.source.startswith("noisy-")]
    second = noisy + sample(first, REPEATED_EXAMPLES)
    third = uncovered + [example for example in earlier if is_repeated(example.text)]
    fourth += sample(training, REPEATED_IN_FOURTH)
    fifth = amounts + sample(written, REPEATED_IN_FIFTH)
    return first, second, third, fourth, fifth


def sample(examples, count):
    return random.Random(0).sample(examples, min(len(examples), count))


def is_repeated(text):
    return zlib.crc32(text.encode()) % REPEATED_ONE_IN == 0


def make_batches(examples):
    """Return seeded batches, each of examples of about one length."""
    seeded = random.Random(0)
    shuffled = seeded.sample(examples, len(examples))
    batches = []
    for start in range(0, len(shuffled), BATCH_SIZE * SORTED_BATCHES):
        some = shuffled[start : start + BATCH_SIZE * SORTED_BATCHES]
        some.sort(key=lambda example: len(example.premise.text) + len(example.text))
        sorted_batches = [some[i : i + BATCH_SIZE] for i in range(0, len(some), BATCH_SIZE)]
        batches += seeded.sample(sorted_batches, len(sorted_batches))
    return batches


def unit_loss(logits, right_units):
    """The likeliest of the right units should be chosen, and none of the others."""
    wrong = [index for index in range(len(logits)) if index not in right_units]
    loss = torch.nn.functional.softplus(logits[wrong]).sum()
    if right_units:
        loss = loss + torch.nn.functional.softplus(-logits[right_units].max())
    return loss


def example_losses(example, logits, label_ids):
    """Return the losses of the stance, the false words, and the deciding and answering units."""
    label = torch.tensor(label_ids[ENTAILMENT_LABELS[example.label]])
    losses = {"stance": cross_entropy(logits.stance, label, label_smoothing=LABEL_SMOOTHING)}
    if example.false_spans:
        is_false = [
            any(verifier.overlap(token, span) for span in example.false_spans)
            for token in logits.token_spans
        ]
        targets = torch.tensor(is_false, dtype=torch.float32)
        losses["words"] = binary_cross_entropy_with_logits(logits.false_tokens, targets)
    if example.decides is not None:
        losses["decides"] = 0.2 * unit_loss(logits.decides, example.decides)
    if example.answers is not None:
        losses["answers"] = 0.3 * unit_loss(logits.answers, example.answers)
    return losses


def save(model, token_head):
    """Save the adapter in peft's format, in float16, with the token head beside it."""
    model.peft_config["default"].save_pretrained(ADAPTER)
    weights = {name: weight.half() for name, weight in get_peft_model_state_dict(model).items()}
    save_file(weights, ADAPTER / "adapter_model.safetensors")
    save_file(token_head.state_dict(), ADAPTER / verifier.TOKEN_HEAD_FILE)


def load_model():
    base = AutoModelForSequenceClassification.from_pretrained(
        settings.ENTAILMENT_MODEL, dtype=DTYPE
    )
    speed_up_attention(base)
    if encoder_precision() == "bfloat16":  # The layers below the adapter need no gradients.
        quantize_linears(base.base_model.encoder.layer[: LORA.layers_to_transform[0]])
    token_head = verifier.new_token_head(base.config.hidden_size)
    torch.nn.init.zeros_(token_head.weight)
    torch.nn.init.constant_(token_head.bias, -1.5)
    model = get_peft_model(base, LORA).eval()  # One epoch needs no dropout, which is slow.
    return model.to(pick_device()), token_head.to(pick_device())


def train_round(model, token_head, batches, learning_rate, checkpoint):
    tokenizer = AutoTokenizer.from_pretrained(settings.ENTAILMENT_MODEL, split_special_tokens=True)
    label_ids = model.config.label2id
    adapter_weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": adapter_weights, "lr": learning_rate},
        {"params": token_head.parameters(), "lr": HEAD_LEARNING_RATE},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, WARMUP_STEPS, len(batches))
    resumable = (token_head, optimizer, scheduler)
    if checkpoint.exists():
        weights, *states = torch.load(checkpoint)
        set_peft_model_state_dict(model, weights)
        for part, state in zip(resumable, states, strict=True):
            part.load_state_dict(state)

    finished_steps = scheduler.last_epoch  # The scheduler calls each of its steps an epoch.
    start = time.perf_counter()
    for step, batch in enumerate(batches[finished_steps:], start=finished_steps + 1):
        pairs = [(example.premise, example.text) for example in batch]
        with torch.autocast(model.device.type, DTYPE, enabled=torch.float32 != DTYPE):
            all_logits = verifier.forward(model, token_head, tokenizer, pairs)
        totals = {}
        for example, logits in zip(batch, all_logits, strict=True):
            for name, loss in example_losses(example, logits, label_ids).items():
                totals[name] = totals.get(name, 0) + loss / len(batch)
        sum(totals.values()).backward()
        torch.nn.utils.clip_grad_norm_(adapter_weights, 1.0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        losses = ", ".join(f"{name} {loss.item():.2f}" for name, loss in sorted(totals.items()))
        print(f"{step}/{len(batches)}, {time.perf_counter() - start:.0f} s: {losses}", flush=True)
        if step % STEPS_PER_CHECKPOINT == 0 or step == len(batches):
            states = [part.state_dict() for part in resumable]
            torch.save([get_peft_model_state_dict(model), *states], checkpoint)


def main(folder):
    torch.manual_seed(0)
    model, token_head = load_model()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    weights += token_head.parameters()
    rounds = zip(examples_by_round(read_examples(folder)), LEARNING_RATES, strict=True)
    for number, (examples, learning_rate) in enumerate(rounds, start=1):
        before_round = [weight.detach().clone() for weight in weights]
        checkpoint = folder / f"round-{number}.pt"
        train_round(model, token_head, make_batches(examples), learning_rate, checkpoint)
    with torch.no_grad():
        for weight, earlier in zip(weights, before_round, strict=True):
            weight.lerp_(earlier, 0.5)
    save(model, token_head)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
