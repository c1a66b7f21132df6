"""The default models, and the settings that come from environment variables.

Each function reads its variable anew on every call, so a change takes effect at once. "A demo" is
the app in its public mode, in which visitors see saved work and can start nothing costly. "A served
model" is one that runs on an OpenAI-compatible chat server, and is named like `server:NAME`.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import platformdirs

from itiviz.core.errors import ItivizError

# The default language models without and with a large enough GPU, and a smaller one to suggest.
CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GPU_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# These two say whether one text supports another, contradicts it, or does neither.
ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
FAST_ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
JUDGE_MODEL = "google/flan-t5-base"  # Is asked directly whether a question's assumptions hold.
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"  # Turns sentences into vectors.
RERANKING_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"  # Scores a text's relevance to a query.

DEFAULT_CACHE_LIMIT = "2GB"

_BYTES = {"KB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}
_PACKAGE = Path(__file__).resolve().parents[1]

stranger_checks: set[Callable[[], bool]] = set()
"""Functions that say whether the current request comes from another machine.

The app registers one here, because this module may not import Streamlit.
"""


def _checkout() -> Path | None:
    """The root of the source checkout that itiviz runs from, or None if it is installed."""
    root = _PACKAGE.parent
    return root if (root / "app.py").is_file() and (root / "pyproject.toml").is_file() else None


def app_script() -> Path:
    """The checkout's `app.py`, or the copy that the wheel carries."""
    return (_checkout() or _PACKAGE / "_app") / "app.py"


def cache_dir() -> Path:
    """ITIVIZ_CACHE, or else `cache/` in a checkout, or else the user's cache folder."""
    if folder := os.environ.get("ITIVIZ_CACHE"):
        return Path(os.path.expanduser(folder))
    checkout = _checkout()
    return checkout / "cache" if checkout else platformdirs.user_cache_path("itiviz")


def cache_limit() -> int:
    """The most bytes that the cache may use for files that can be computed or downloaded again."""
    text = os.environ.get("ITIVIZ_CACHE_LIMIT", "").replace(" ", "") or DEFAULT_CACHE_LIMIT
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([KMGT]B)", text.upper())
    if not match:
        raise ItivizError(f"ITIVIZ_CACHE_LIMIT must be a size like 500MB or 2GB, not {text!r}.")
    number, unit = match.groups()
    return round(float(number) * _BYTES[unit])


def demo_setting() -> bool | None:
    """Whether ITIVIZ_DEMO makes the app a demo for everyone or for no one. None if it is unset."""
    text = os.environ.get("ITIVIZ_DEMO", "").strip().lower()
    if not text:
        return None
    return text not in ("0", "false", "no", "off")


def demo() -> bool:
    """Whether the current visitor gets the demo. Call it on the thread that runs their page."""
    setting = demo_setting()
    if setting is not None:
        return setting
    return any(is_stranger() for is_stranger in stranger_checks)


def is_loopback(address: str) -> bool:
    with suppress(ValueError):
        return ip_address(address).is_loopback
    return address == "localhost"


def device_name() -> str | None:
    return os.environ.get("ITIVIZ_DEVICE", "").strip().lower() or None


def precision_name() -> str | None:
    """The dtype that ITIVIZ_PRECISION asks language models to run in, or None if it is unset."""
    name = os.environ.get("ITIVIZ_PRECISION", "").strip().lower()
    if name and name not in ("float32", "bfloat16"):
        raise ItivizError(f"ITIVIZ_PRECISION must be float32 or bfloat16, not {name!r}.")
    return name or None


def memory_limits() -> dict[int | str, str]:
    """ITIVIZ_MAX_MEMORY as accelerate's `max_memory`, such as {0: "20GB", "cpu": "60GB"}."""
    text = os.environ.get("ITIVIZ_MAX_MEMORY", "").replace(" ", "")
    by_device: dict[int | str, str] = {}
    for entry in text.split(","):
        if not entry:
            continue
        match = re.fullmatch(r"(\d+|cpu)=(\d+(?:\.\d+)?[KMG]i?B)", entry)
        if not match:
            raise ItivizError(
                f"ITIVIZ_MAX_MEMORY must be like 0=20GB,1=20GB,cpu=60GB, not {text!r}."
            )
        device, size = match.groups()
        by_device[device if device == "cpu" else int(device)] = size
    return by_device


def rank(variable: str = "RANK") -> int:
    """This process's number under torchrun, and otherwise 0. LOCAL_RANK counts within a node."""
    number = os.environ.get(variable, "") if "TORCHELASTIC_RUN_ID" in os.environ else ""
    return int(number) if number.isdecimal() else 0


def wikipedia_url() -> str | None:
    """The MediaWiki API endpoint, or None when it is switched off."""
    url = os.environ.get("ITIVIZ_WIKIPEDIA_URL", "").strip() or "https://en.wikipedia.org/w/api.php"
    return None if url.lower() == "off" else url


def contact() -> str:
    """How Wikipedia's operators can reach whoever runs this copy."""
    return os.environ.get("ITIVIZ_CONTACT", "").strip()


def server_url() -> str:
    """The chat server's address. A key without one means OpenAI's own."""
    url = os.environ.get("OPENAI_BASE_URL", "").strip()
    if not (url or server_key()):
        raise ItivizError("A served model needs OPENAI_BASE_URL, or OPENAI_API_KEY for OpenAI.")
    # The parts are: a scheme, any "user:password@", a host or [IPv6 address], any port, any path.
    if url and not re.fullmatch(r"https?://([^/\s]+@)?([\w.-]+|\[[\w:]+\])(:\d+)?(/\S*)?", url):
        raise ItivizError("OPENAI_BASE_URL must be an address like http://localhost:11434/v1.")
    return url or "https://api.openai.com/v1"


def server_key() -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ItivizError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
    return key


def concurrency() -> int:
    """How many requests a served model gets at once."""
    text = os.environ.get("ITIVIZ_CONCURRENCY", "").strip() or "4"
    if not text.isdecimal() or not 1 <= int(text) <= 64:
        raise ItivizError(f"ITIVIZ_CONCURRENCY must be between 1 and 64, not {text!r}.")
    return int(text)


def short_name(model: str) -> str:
    """A model's name without its owner or the folders above it. `server:NAME` stays whole."""
    is_served = ":" in model[2:]  # An earlier colon is that of a Windows drive.
    return model if is_served else Path(model).name
