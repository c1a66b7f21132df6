"""Defaults, and the environment variables that override them. Read anew on every call."""

import os
from pathlib import Path

import platformdirs

CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
GPU_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_PACKAGE = Path(__file__).resolve().parents[1]


def _checkout() -> Path | None:
    root = _PACKAGE.parent
    return root if (root / "app.py").is_file() and (root / "pyproject.toml").is_file() else None


def app_script() -> Path:
    """The checkout's `app.py`, or the copy that the wheel carries."""
    return (_checkout() or _PACKAGE / "_app") / "app.py"


def cache_dir() -> Path:
    if folder := os.environ.get("ITIVIZ_CACHE"):
        return Path(folder).expanduser()
    checkout = _checkout()
    return checkout / "cache" if checkout else platformdirs.user_cache_path("itiviz")


def device_name() -> str | None:
    return os.environ.get("ITIVIZ_DEVICE", "").strip().lower() or None


def wikipedia_url() -> str | None:
    """The MediaWiki API endpoint, or None when it is switched off."""
    url = os.environ.get("ITIVIZ_WIKIPEDIA_URL", "").strip() or "https://en.wikipedia.org/w/api.php"
    return None if url.lower() == "off" else url


def contact() -> str:
    """How Wikipedia's operators can reach whoever runs this copy."""
    return os.environ.get("ITIVIZ_CONTACT", "").strip()
