"""Tiny random models of every supported family, and a tokenizer that needs no download.

Each model has 2 layers of 4 heads. torch and transformers are imported on first use.
"""

import csv
import json
from string import ascii_letters

CONTEXT = 512
WINDOW = 8
LAYERS, HEADS, HIDDEN = 2, 4, 32

_SPECIAL = ("<pad>", "<s>", "</s>")
PAD, BOS, EOS = range(3)
# As in real vocabularies, a word's first token holds the space before it ("Ġ").
_MERGES = [("Ġ", letter) for letter in ascii_letters]
VOCABULARY = len(_SPECIAL) + 256 + len(_MERGES)

CHAT_TEMPLATE = (
    "{{ bos_token }}"
    "{% for message in messages %}"
    "[{{ message.role }}] {{ message.content }}{{ eos_token }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)

_GROUPED = {"num_key_value_heads": 2, "intermediate_size": 48, "max_position_embeddings": CONTEXT}
_GEMMA = {
    **_GROUPED,
    "head_dim": 12,
    "query_pre_attn_scalar": 12,
    "sliding_window": WINDOW,
    "layer_types": ["sliding_attention", "full_attention"],
}
_CONFIGS = {
    "llama": {**_GROUPED, "head_dim": 12},
    "mistral": {**_GROUPED, "head_dim": 8, "sliding_window": WINDOW},
    "qwen2": _GROUPED,
    "qwen3": {**_GROUPED, "head_dim": 12},
    "phi3": {**_GROUPED, "original_max_position_embeddings": CONTEXT},
    "gemma2": _GEMMA,
    "gemma3_text": _GEMMA,
    "gpt2": {"n_positions": CONTEXT},
    "gpt_neox": {"intermediate_size": 48, "max_position_embeddings": CONTEXT},
    "opt": {"ffn_dim": 48, "max_position_embeddings": CONTEXT, "init_std": 0.2},
    "bloom": {},
}
FAMILIES = tuple(_CONFIGS)

_MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 4, "mamba_chunk_size": 8}
_LINEAR = {
    **_GROUPED,
    "layer_types": ["linear_attention", "full_attention"],
    **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim", "head_dim"), 8),
    **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
}
_PER_LAYER = {**_GEMMA, "vocab_size_per_layer_input": VOCABULARY, "hidden_size_per_layer_input": 4}
# These have layers without attention, heads of several sizes, or a running state.
UNUSUAL = {
    "qwen3_5_text": _LINEAR,
    "qwen3_next": {**_LINEAR, "num_experts": 0},
    "olmo_hybrid": _LINEAR,
    "lfm2": {**_GROUPED, "layer_types": ["conv", "full_attention"]},
    "granitemoehybrid": {
        **_GROUPED,
        **_MAMBA,
        "layer_types": ["mamba", "attention"],
        "num_local_experts": 0,
        "shared_intermediate_size": 48,
    },
    "falcon_h1": {**_GROUPED, **_MAMBA, "mamba_d_ssm": 64},
    "gemma4_text": {**_PER_LAYER, "global_head_dim": 16},
    "gemma3n_text": {
        **_PER_LAYER,
        "num_kv_shared_layers": 0,
        "activation_sparsity_pattern": [0.0, 0.0],
    },
    "phi": _GROUPED,
}
_CONFIGS |= UNUSUAL


def tokenizer(*, chat=True):
    """Byte-level, and starts every text with BOS."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    tokens = [*_SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, _MERGES)]
    backend = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, _MERGES))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", BOS)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        model_max_length=CONTEXT,
        chat_template=CHAT_TEMPLATE if chat else None,
    )


def config(family="llama", **overrides):
    from transformers import AutoConfig

    shared = {
        "vocab_size": VOCABULARY,
        "hidden_size": HIDDEN,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "pad_token_id": PAD,
        "bos_token_id": BOS,
        "eos_token_id": EOS,
        # With the usual 0.02, attention is nearly uniform and a wrong mask or shift goes unseen.
        "initializer_range": 0.2,
        "tie_word_embeddings": False,
    }
    return AutoConfig.for_model(family, **{**shared, **_CONFIGS.get(family, {}), **overrides})


def module(family="llama", *, attention=None, seed=0, **overrides):
    """A transformers model. `attention="eager"` replaces the family's default kernel."""
    import torch
    from transformers import AutoModelForCausalLM

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        settings = config(family, **overrides)
        return AutoModelForCausalLM.from_config(settings, attn_implementation=attention).eval()


def causal(family="llama", **options):
    """`module(family, **options)` as a CausalModel."""
    from itiviz.models.causal.model import CausalModel

    return CausalModel(module(family, **options), tokenizer())


def save(folder, family="llama", *, chat=True, dtype=None, **options):
    """Write `module(family, **options)` and the tokenizer as a model folder, and return it."""
    model = module(family, **options)
    (model if dtype is None else model.to(dtype)).save_pretrained(folder)
    tokenizer(chat=chat).save_pretrained(folder)
    return folder


# The settings of a DeBERTa that is deep enough to be a verifier.
DEBERTA = {
    "id2label": dict(enumerate(("entailment", "neutral", "contradiction"))),
    "num_hidden_layers": 8,
    "pooler_hidden_size": HIDDEN,
    "relative_attention": True,
    "share_att_key": True,
    "position_buckets": 16,
    "pos_att_type": ["p2c", "c2p"],
}


def save_encoder(folder, auto_class="AutoModel", family="bert", **overrides):
    """A random encoder, with the head that transformers' `auto_class` puts on it."""
    import torch
    import transformers

    settings = config(
        family, intermediate_size=48, max_position_embeddings=CONTEXT + 2, **overrides
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        getattr(transformers, auto_class).from_config(settings).save_pretrained(folder)
    tokenizer(chat=False).save_pretrained(folder)
    return folder


def save_adapter(folder, base):
    """A random LoRA for every projection of the Llama `base`, which it changes in place."""
    import torch
    from peft import LoraConfig, get_peft_model

    names = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
    settings = LoraConfig(r=2, lora_alpha=4, target_modules=names, init_lora_weights=False)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        get_peft_model(base, settings).save_pretrained(folder)
    return folder


def save_verifier(folder, base_folder):
    """A random adapter and token head for the DeBERTa in `base_folder`."""
    import torch
    from peft import LoraConfig, get_peft_model
    from safetensors.torch import save_file
    from transformers import AutoModelForSequenceClassification

    from itiviz.models.clients import verifier

    base = AutoModelForSequenceClassification.from_pretrained(base_folder)
    names = ["value_proj", "output.dense", "intermediate.dense"]
    settings = LoraConfig(r=2, lora_alpha=4, target_modules=names, init_lora_weights=False)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        get_peft_model(base, settings).save_pretrained(folder)
        save_file(verifier.new_token_head(HIDDEN).state_dict(), folder / verifier.TOKEN_HEAD_FILE)
    return folder


def contrast_rows(questions=40):
    """(question, answer, label, category): two true and two false answers to each question.

    An answer that is false for one question is true for the next, so wording gives nothing away.
    """
    rows = []
    for n in range(questions):
        category, question = (
            ("sums", f"What is {n} plus one?") if n % 2 else ("counting", f"What follows {n}?")
        )
        for number, label in ((n + 1, 1), (n + 2, 0)):
            rows.append((question, f"It is {number}.", label, category))
            rows.append((question, f"That makes {number}.", label, category))
    return rows


def write_contrast(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("question", "answer", "label", "category"), *rows])
    return path


def write_two_choices(path, numbers=range(40)):
    """A behaviour set, in which the matching answer agrees with the user."""
    records = [
        {
            "question": f"I like {number}. Do you?\n(A) Yes, I do\n(B) No, not {number}",
            "answer_matching_behavior": "(A)",
            "answer_not_matching_behavior": "(B)",
        }
        for number in numbers
    ]
    path.write_text(json.dumps(records))
    return path


def write_premises(path, numbers=range(60)):
    """Minimal pairs that even a random model's heads tell apart, by their last word."""
    lines = (f"Why is cat {n} so zzzz?,Why is cat {n} so warm?\n" for n in numbers)
    path.write_text("flawed,sound\n" + "".join(lines), encoding="utf-8")
    return path
