"""A Llama model as a GGUF file, for the tests and the benchmark that run llama.cpp."""

import json

import gguf


def write_gguf(module, tokenizer, path, kind="Q8_0"):
    """The tokenizer must be a byte-level BPE. Matrices are of that `kind`."""
    config, writer = module.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer, tokenizer, config.vocab_size)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in module.named_parameters():
        values = weight.detach().float().cpu()
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbours.
            values = (
                values.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        own = gguf.GGMLQuantizationType[kind if weight.dim() == 2 else "F32"]
        packed = gguf.quantize(values.numpy(), own)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), packed, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_tokenizer(writer, tokenizer, size):
    tokens = tokenizer.convert_ids_to_tokens(range(size))
    special = tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([token or f"[{i}]" for i, token in enumerate(tokens)])
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if i in special else "NORMAL"] for i in range(size)]
    )
    writer.add_token_merges(list(map(" ".join, merges)))
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)
