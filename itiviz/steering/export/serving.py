"""The commands that serve an export with other people's engines."""

from pathlib import Path
from shlex import quote


def gguf_lines(path: Path) -> str:
    return f"""# With llama.cpp:
llama-server --model {quote(str(path))}

# With Ollama (never run by us):
printf 'FROM "%s"\\n' {quote(str(path))} > Modelfile
ollama create steered && ollama run steered"""


def baked_lines(folder: Path) -> str:
    return f"""# With transformers:
transformers serve {quote(str(folder))}

# With vLLM (never run by us):
vllm serve {quote(str(folder))}"""
