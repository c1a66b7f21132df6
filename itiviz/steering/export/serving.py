"""The commands that serve an export with other people's engines."""

from pathlib import Path
from shlex import quote


def gguf_lines(path: Path) -> str:
    return f"""# With llama.cpp:
llama-server --model {quote(str(path))}

# With Ollama. These lines were never run by itiviz's makers.
printf 'FROM "%s"\\n' {quote(str(path))} > Modelfile
ollama create steered && ollama run steered"""


def baked_lines(folder: Path) -> str:
    return f"""# With transformers:
transformers serve {quote(str(folder))}

# With vLLM. This line was never run by itiviz's makers.
vllm serve {quote(str(folder))}"""
