"""Train the decomposer's adapter on the package's examples, and write it into the package.

python tools/train_decomposer.py CHECKPOINTS

It goes on from the last checkpoint in that folder. Without bfloat16 it is over twice as slow.
"""

import random
import sys
import time
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

from itiviz.assumptions.decomposing import notation
from itiviz.core import settings
from itiviz.models.device import training_precision

HELD_OUT, TOKENS_A_STEP, EPOCHS, RATE, WARM_UP, CHECKPOINT_EVERY = 60, 300, 2, 1e-3, 20, 50
REPEATED, FINISHING_RATE = 250, 5e-4
DTYPE = getattr(torch, training_precision(torch.device("cpu")))
WEIGHTS = "adapter_model.safetensors"
LORA = LoraConfig(
    r=6,
    lora_alpha=12,
    target_modules=[f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")],
    task_type="CAUSAL_LM",
)


def tokenized(tokenizer, example):
    """Its tokens, and how many of them are the prompt's."""
    asked, written = (tokenizer(text, split_special_tokens=True).input_ids for text in example)
    return [*asked, *written, tokenizer.eos_token_id], len(asked)


def steps(examples):
    found = [[]]
    for example in examples:
        if sum(len(ids) for ids, _ in found[-1]) >= TOKENS_A_STEP:
            found.append([])
        found[-1].append(example)
    return found


@torch.autocast("cpu", enabled=torch.bfloat16 == DTYPE)
def loss(model, step):
    """Of the completions. Examples lie end to end, and their positions keep them apart."""
    fed, positions, scored, targets = [], [], [], []
    for ids, asked in step:
        scored += range(len(fed) + asked - 1, len(fed) + len(ids) - 1)
        fed += ids[:-1]
        positions += range(len(ids) - 1)
        targets += ids[asked:]
    logits = model(
        input_ids=torch.tensor([fed]),
        position_ids=torch.tensor([positions]),
        logits_to_keep=torch.tensor(scored),
        use_cache=False,
    ).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), torch.tensor(targets))


def save(model, folder):
    model.peft_config["default"].save_pretrained(folder)
    weights = {name: each.half() for name, each in get_peft_model_state_dict(model).items()}
    save_file(weights, folder / WEIGHTS)


def train(model, epochs, peak, checkpoint):
    shuffled = (random.Random(n).sample(epoch, len(epoch)) for n, epoch in enumerate(epochs))
    training = [step for epoch in shuffled for step in steps(epoch)]
    trained = [each for each in model.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(trained, peak, betas=(0.9, 0.98), weight_decay=0, fused=True)
    rate = get_linear_schedule_with_warmup(optimizer, WARM_UP, len(training))
    if checkpoint.exists():
        weights, *states = torch.load(checkpoint)
        set_peft_model_state_dict(model, weights)
        for part, state in zip((optimizer, rate), states, strict=True):
            part.load_state_dict(state)
    start = time.perf_counter()
    for number, step in list(enumerate(training, 1))[rate.last_epoch :]:
        (error := loss(model, step)).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimizer.step()
        rate.step()
        optimizer.zero_grad()
        seconds = time.perf_counter() - start
        print(f"{number}/{len(training)}: loss {error.item():.3f}, {seconds:.0f} s", flush=True)
        if number % CHECKPOINT_EVERY == 0:
            weights = get_peft_model_state_dict(model)
            torch.save((weights, optimizer.state_dict(), rate.state_dict()), checkpoint)


def main(checkpoints):
    """A first round, then a short one on the finishing examples with some of the others again."""
    torch.manual_seed(0)
    checkpoints.mkdir(parents=True, exist_ok=True)
    tokenizer = AutoTokenizer.from_pretrained(settings.CPU_MODEL)
    examples, finishing = (
        [tokenized(tokenizer, each) for each in notation.examples(folder)]
        for folder in (notation.EXAMPLES, notation.FINISHING)
    )
    random.Random(0).shuffle(examples)
    held_out, rest = steps(examples[:HELD_OUT]), examples[HELD_OUT:]
    base = AutoModelForCausalLM.from_pretrained(
        settings.CPU_MODEL, dtype=DTYPE, attn_implementation="eager"
    )
    model = get_peft_model(base, LORA)
    if not (checkpoints / WEIGHTS).exists():
        train(model, [rest] * EPOCHS, RATE, checkpoints / "first.pt")
        save(model, checkpoints)
    set_peft_model_state_dict(model, load_file(checkpoints / WEIGHTS))
    mixed = [finishing + rest[n * REPEATED : (n + 1) * REPEATED] for n in range(EPOCHS)]
    train(model, mixed, FINISHING_RATE, checkpoints / "finishing.pt")
    save(model, notation.ADAPTER)
    with torch.no_grad():
        print(f"Held-out loss {sum(loss(model, step) for step in held_out) / len(held_out):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
