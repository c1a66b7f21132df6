"""Which weights a model's name stands for, found without loading them."""

import errno
import hashlib
import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache import keys, records, store
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line

_SAMPLES, _SAMPLE_BYTES = 256, 16_384
_WEIGHTS = (".safetensors", ".bin")
_ADAPTER = "adapter_config.json"
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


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
        if _ADAPTER in os.listdir(folder):
            raise _has_adapter(name)
        if "config.json" not in os.listdir(folder):
            raise ItivizError(f"{name} is not a model folder: it has no config.json.")
        return ModelRef(str(folder.resolve()), _revision(folder.resolve(), keys.digest))
    ref = ModelRef(name, _hub_config(name).parent.name)
    check_no_adapter(ref)
    return ref


def check_no_adapter(ref: ModelRef) -> None:
    """Refuses a hub model that came with a PEFT adapter. `resolve` looks into folders itself."""
    from huggingface_hub import errors, try_to_load_from_cache

    with suppress(errors.HFValidationError):  # A path, then.
        if isinstance(try_to_load_from_cache(ref.name, _ADAPTER, revision=ref.revision), str):
            raise _has_adapter(ref.name)


def _has_adapter(name: str) -> ItivizError:
    """transformers applies an adapter only where peft is installed, and otherwise ignores it."""
    return ItivizError(
        f"{name} holds a PEFT adapter, which itiviz does not apply. Merge it with peft's "
        "merge_and_unload() and save the result in a new folder, or use a copy of the model "
        "without the adapter_* files."
    )


def config_path(ref: ModelRef) -> Path:
    return Path(ref.name, "config.json") if ref.is_folder else _hub_config(ref.name)


def _hub_config(name: str) -> Path:
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        return Path(cached) if isinstance(cached, str) else _download_config(name)
    except errors.HFValidationError as error:
        raise ItivizError(f"{name!r} is neither a folder nor a Hugging Face model id.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise ItivizError(
            f"{name} has no config.json. Choose a model in transformers' format, "
            "not a GGUF file or an adapter."
        ) from error
    except Exception as error:  # The hub lets its HTTP library's own errors through.
        raise hub_failure(name, error) or _unreachable(name, error) from error


def _download_config(name: str) -> Path:
    """With the configuration of any adapter beside it, for `check_no_adapter` to find."""
    from huggingface_hub import errors, hf_hub_download

    config = Path(hf_hub_download(name, "config.json", local_files_only=bool(settings.demo())))
    with suppress(errors.EntryNotFoundError, errors.HfHubHTTPError):
        hf_hub_download(name, _ADAPTER, revision=config.parent.name)
    return config


def check_reachable(name: str) -> None:
    """For a model whose config is here and whose weights are not.

    With no network, transformers would try each file for minutes, and then call it missing.
    """
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    config = None
    with suppress(errors.HFValidationError):  # A path, then.
        config = None if os.path.isdir(name) else try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return
    if not any(path.suffix in _WEIGHTS for path in Path(config).parents[1].rglob("*")):
        try:
            with suppress(errors.HfHubHTTPError):
                get_hf_file_metadata(hf_hub_url(name, "config.json"))
        except Exception as error:
            raise _unreachable(name, error) from error


def hub_failure(name: str, error: BaseException | None) -> ItivizError | None:
    """What to do about a failed download, which transformers may have wrapped in its own error."""
    from huggingface_hub import errors

    if error is None:
        return None
    if isinstance(error, errors.GatedRepoError):
        return ItivizError(
            f"{name} is gated. Accept its terms on huggingface.co, then run `hf auth login`."
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return ItivizError(
            f"There is no folder or Hugging Face model {name}. Check the id, "
            "and for a private model run `hf auth login`."
        )
    if isinstance(error, OSError) and error.errno in _UNWRITABLE:
        return ItivizError(
            f"Cannot read or store the files of {name}: {error.strerror}. "
            "Fix that, or for a download point HF_HOME at another folder."
        )
    is_transport = type(error).__module__.startswith("httpx")
    if is_transport or isinstance(error, errors.LocalEntryNotFoundError):
        return _unreachable(name, error)
    return hub_failure(name, error.__cause__)


def _unreachable(name: str, error: BaseException) -> ItivizError:
    return ItivizError(
        f"Cannot download {name}. Check the connection and HF_HUB_OFFLINE, or give a folder. "
        f"({first_line(error.__cause__ or error)})"
    )


def _files(folder: Path) -> list[Path]:
    suffixes = {*_WEIGHTS, ".json", ".model", ".txt", ".jinja"}
    return sorted(path for path in folder.iterdir() if path.suffix in suffixes)


def _revision(folder: Path, digest: Callable[[Path], str]) -> str:
    try:
        return (
            f"files:{fingerprint([(f.name, f.stat().st_size, digest(f)) for f in _files(folder)])}"
        )
    except OSError as error:
        raise ItivizError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _sampled(path: Path) -> str:
    """Format 1's digest, which saw 4 MB of a file."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def is_current(ref: ModelRef, since: float = math.inf) -> bool:
    """Whether a folder holds what `ref` stands for, and had it all by the time `since`.

    A revision of format 1 stands for the files that were first seen to fit its samples.
    """
    folder, now = Path(ref.name), resolve(ref.name).revision
    return now == ref.revision or (
        _revision(folder, _sampled) == ref.revision
        and all(file.stat().st_mtime < since for file in _files(folder))
        and records.kept(store.folder("digests", f"{fingerprint(ref)}.json"), lambda: now) == now
    )
