"""Train the decomposer's LoRA adapter on the package's examples, and write it into the package.

    python tools/train_decomposer.py CHECKPOINTS

The decomposer is the model that splits a question into its assumptions. It is trained with peft,
on the CPU, in two rounds:

1. Two epochs on the main examples, less a few that are held out.
2. A short round at a lower rate on the finishing examples, mixed with some of the main ones again.

A stopped run goes on from the last checkpoint in the folder CHECKPOINTS. On a CPU without bfloat16
instructions it is over twice as slow.
"""

import random
import sys
import time
from pathlib import Path
from typing import NamedTuple

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

from itiviz.assumptions.decomposing import notation
from itiviz.core import settings
from itiviz.models.device import training_precision

HELD_OUT_EXAMPLES = 60
REPEATED_EXAMPLES = 250  # The main examples in each epoch of the second round.
TOKENS_PER_BATCH = 300
EPOCHS = 2
LEARNING_RATE = 1e-3
FINISHING_LEARNING_RATE = 5e-4
WARMUP_STEPS = 20
STEPS_PER_CHECKPOINT = 50
DTYPE = getattr(torch, training_precision(torch.device("cpu")))
WEIGHTS_FILE = "adapter_model.safetensors"
LORA = LoraConfig(
    r=6,
    lora_alpha=12,
    target_modules=["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"],
    task_type="CAUSAL_LM",
)


class TokenizedExample(NamedTuple):
    ids: list[int]  # The prompt, the completion and the end token.
    prompt_length: int


def read_examples(tokenizer, folder):
    examples = []
    for prompt, completion in notation.examples(folder):
        prompt_ids = tokenizer(prompt, split_special_tokens=True).input_ids
        completion_ids = tokenizer(completion, split_special_tokens=True).input_ids
        ids = [*prompt_ids, *completion_ids, tokenizer.eos_token_id]
        examples.append(TokenizedExample(ids, len(prompt_ids)))
    return examples


def make_batches(examples):
    """Group consecutive examples. A batch is closed once it has TOKENS_PER_BATCH tokens."""
    batches = [[]]
    for example in examples:
        if sum(len(earlier.ids) for earlier in batches[-1]) >= TOKENS_PER_BATCH:
            batches.append([])
        batches[-1].append(example)
    return batches


@torch.autocast("cpu", enabled=torch.bfloat16 == DTYPE)
def completion_loss(model, batch):
    """Return the cross-entropy of the completions' tokens.

    The examples lie end to end in one row. transformers keeps them apart by their position ids.
    """
    input_ids = []
    position_ids = []
    scored_positions = []
    labels = []
    for ids, prompt_length in batch:
        offset = len(input_ids)
        input_ids += ids[:-1]
        position_ids += range(len(ids) - 1)
        scored_positions += range(offset + prompt_length - 1, offset + len(ids) - 1)
        labels += ids[prompt_length:]
    logits = model(
        input_ids=torch.tensor([input_ids]),
        position_ids=torch.tensor([position_ids]),
        logits_to_keep=torch.tensor(scored_positions),
        use_cache=False,
    ).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), torch.tensor(labels))


def save_adapter(model, folder):
    """Save it in peft's format, in float16."""
    model.peft_config["default"].save_pretrained(folder)
    weights = {name: weight.half() for name, weight in get_peft_model_state_dict(model).items()}
    save_file(weights, folder / WEIGHTS_FILE)


def train(model, examples_by_epoch, learning_rate, checkpoint):
    """Train for one round. It resumes from the file `checkpoint`, and writes to it as it goes."""
    batches = []
    for epoch, examples in enumerate(examples_by_epoch):
        shuffled = random.Random(epoch).sample(examples, len(examples))
        batches += make_batches(shuffled)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        parameters, learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True
    )
    scheduler = get_linear_schedule_with_warmup(optimizer, WARMUP_STEPS, len(batches))
    if checkpoint.exists():
        weights, optimizer_state, scheduler_state = torch.load(checkpoint)
        set_peft_model_state_dict(model, weights)
        optimizer.load_state_dict(optimizer_state)
        scheduler.load_state_dict(scheduler_state)

    finished_steps = scheduler.last_epoch  # The scheduler calls each of its steps an epoch.
    start = time.perf_counter()
    for step, batch in enumerate(batches[finished_steps:], start=finished_steps + 1):
        loss = completion_loss(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        seconds = time.perf_counter() - start
        print(f"{step}/{len(batches)}: loss {loss.item():.3f}, {seconds:.0f} s", flush=True)
        if step % STEPS_PER_CHECKPOINT == 0:
            weights = get_peft_model_state_dict(model)
            torch.save((weights, optimizer.state_dict(), scheduler.state_dict()), checkpoint)


def main(checkpoints):
    torch.manual_seed(0)
    checkpoints.mkdir(parents=True, exist_ok=True)
    tokenizer = AutoTokenizer.from_pretrained(settings.CPU_MODEL)
    examples = read_examples(tokenizer, notation.EXAMPLES)
    finishing_examples = read_examples(tokenizer, notation.FINISHING)
    random.Random(0).shuffle(examples)
    held_out_batches = make_batches(examples[:HELD_OUT_EXAMPLES])
    train_examples = examples[HELD_OUT_EXAMPLES:]
    base_model = AutoModelForCausalLM.from_pretrained(
        settings.CPU_MODEL, dtype=DTYPE, attn_implementation="eager"
    )
    model = get_peft_model(base_model, LORA)

    if not (checkpoints / WEIGHTS_FILE).exists():
        train(model, [train_examples] * EPOCHS, LEARNING_RATE, checkpoints / "first.pt")
        save_adapter(model, checkpoints)
    set_peft_model_state_dict(model, load_file(checkpoints / WEIGHTS_FILE))

    finishing_epochs = []
    for epoch in range(EPOCHS):
        start = epoch * REPEATED_EXAMPLES
        repeated = train_examples[start : start + REPEATED_EXAMPLES]
        finishing_epochs.append(finishing_examples + repeated)
    train(model, finishing_epochs, FINISHING_LEARNING_RATE, checkpoints / "finishing.pt")
    save_adapter(model, notation.ADAPTER)

    with torch.no_grad():
        total_loss = sum(completion_loss(model, batch) for batch in held_out_batches)
    print(f"Held-out loss {total_loss / len(held_out_batches):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
