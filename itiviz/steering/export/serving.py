"""The shell commands that serve an exported model with llama.cpp, Ollama, transformers or vLLM.

itiviz makes a model more truthful (steers it) by adding vectors to its attention heads. An export
holds those in the biases of the attention output projections, either in a GGUF file or in a
transformers folder, which is called a *baked* model. Only engines that load those biases are
offered. The commands are returned as text, for the user to copy.
"""

import json
from pathlib import Path
from shlex import quote

# The model types whose attention output has a bias in vLLM 0.36's source. vLLM builds some others,
# such as Qwen3, without one. It then skips the exported bias and serves the unsteered model.
_VLLM_LOADS_BIAS = (
    "llama",
    "gemma2",
    "gemma3",
    "gemma3_text",
    "granite",
    "granitemoehybrid",
    "gpt2",
    "gpt_neox",
    "opt",
    "bloom",
    "phi",
)


def gguf_lines(path: Path) -> str:
    """Return the commands for a GGUF file.

    No check is needed, as itiviz exports only architectures whose bias both engines load.
    """
    return f"""# With llama.cpp:
llama-server --model {quote(str(path))}

# With Ollama (never run by us):
printf 'FROM "%s"\\n' {quote(str(path))} > Modelfile
ollama create steered && ollama run steered"""


def baked_lines(folder: Path) -> str:
    """Return the commands for a baked model folder."""
    lines = f"# With transformers:\ntransformers serve {quote(str(folder))}\n\n"
    if _model_type(folder) in _VLLM_LOADS_BIAS:
        return lines + f"# With vLLM (never run by us):\nvllm serve {quote(str(folder))}"
    return lines + "# Other engines may skip this model's baked biases, and serve it unsteered."


def _model_type(folder: Path) -> str | None:
    """Read the model type, or return None if the folder has since been moved or damaged."""
    try:
        return str(json.loads((folder / "config.json").read_bytes())["model_type"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
