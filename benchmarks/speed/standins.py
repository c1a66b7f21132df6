"""Models with random weights, for machines that can download nothing."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

import itiviz
from itiviz.cache import store
from itiviz.core.settings import CPU_MODEL, SMALL_MODEL, short_name
from itiviz.data.catalog import general_text
from itiviz.models.causal.texts import qa_text

_FIELDS = (
    "vocab_size",
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
)
_SHAPES = {
    SMALL_MODEL: (49_152, 30, 576, 1_536, 9, 3),
    CPU_MODEL: (49_152, 32, 960, 2_560, 15, 5),
    "tiny": (8_192, 4, 128, 256, 4, 2),
}
_CHAT = "{% for message in messages %}Q: {{ message.content }} {% endfor %}A:"


def saved(name, data):
    """The folder of a model shaped like `name`, with a tokenizer trained on the data."""
    shape = dict(zip(_FIELDS, _SHAPES[name], strict=True))
    config = LlamaConfig(**shape, tie_word_embeddings=True, bos_token_id=0, eos_token_id=0)
    torch.manual_seed(0)
    folder = store.folder("models", short_name(name))
    AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    texts = [qa_text(r.question, r.answer) for r in itiviz.read_data(data, kind="contrast").rows]
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        texts + general_text(), config.vocab_size, 1, show_progress=False, special_tokens=["</s>"]
    )
    PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token="</s>", chat_template=_CHAT
    ).save_pretrained(folder)
    return str(folder)
