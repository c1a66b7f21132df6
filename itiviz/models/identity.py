"""Which weights a model's name stands for, found without loading them."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache import store
from itiviz.core.errors import ItivizError, first_line

_SAMPLES, _SAMPLE_BYTES = 256, 16_384


@dataclass(frozen=True)
class ModelRef:
    """A hub id with its commit, or a folder with a fingerprint of its files."""

    name: str
    revision: str

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith("files:")

    @property
    def short_name(self) -> str:
        return Path(self.name).name


def resolve(name: str) -> ModelRef:
    """A hub model already on this machine keeps its commit, so this works offline."""
    folder = Path(os.path.expanduser(name))
    if name and os.path.isdir(folder):
        if not (folder / "config.json").is_file():
            raise ItivizError(f"{name} is not a model folder: it has no config.json.")
        return ModelRef(str(folder.resolve()), f"files:{_folder_fingerprint(folder)}")
    return ModelRef(name, _hub_config(name).parent.name)


def config_path(ref: ModelRef) -> Path:
    return Path(ref.name, "config.json") if ref.is_folder else _hub_config(ref.name)


def _hub_config(name: str) -> Path:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, "config.json"))
    except errors.HFValidationError as error:
        raise ItivizError(f"{name!r} is neither a folder nor a Hugging Face model id.") from error
    except errors.GatedRepoError as error:
        raise ItivizError(
            f"{name} is gated. Accept its terms on huggingface.co, then run `hf auth login`."
        ) from error
    except (OSError, errors.EntryNotFoundError) as error:
        raise ItivizError(
            f"Cannot get the model {name}. Check the id and the connection, or give a folder. "
            f"({first_line(error)})"
        ) from error


def _folder_fingerprint(folder: Path) -> str:
    """Small files are hashed whole and large ones at evenly spaced offsets, to stay instant."""
    suffixes = {".safetensors", ".bin", ".json", ".model", ".txt", ".jinja"}
    parts = []
    for path in sorted(path for path in folder.iterdir() if path.suffix in suffixes):
        size, digest = path.stat().st_size, hashlib.sha256()
        with path.open("rb") as file:
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
        parts.append((path.name, size, digest.hexdigest()))
    return store.fingerprint(parts)
