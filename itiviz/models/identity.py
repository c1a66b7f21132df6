"""Finding which weights a model's name stands for, without loading them.

A name is a Hugging Face id or a folder. `resolve` pins it to a revision: the hub's commit, or a
hash of the folder's files. itiviz caches its results under keys that include this revision, so
changed weights never reuse old results.

This module also turns failed downloads into advice, and refuses a model that comes with a PEFT
adapter. The Hugging Face library is imported inside functions, because it is slow to import.
"""

import errno
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from itiviz.cache.digests import file_digest
from itiviz.cache.keys import fingerprint
from itiviz.core import settings
from itiviz.core.errors import ItivizError, first_line
from itiviz.migration.model_folders import is_old_revision

_WEIGHT_SUFFIXES = (".safetensors", ".bin")
_ADAPTER_CONFIG = "adapter_config.json"
# A full disk, an exceeded quota, a read-only file system, and a denied permission.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


@dataclass(frozen=True)
class ModelRef:
    """A model's name, and the exact version of its files.

    For a hub id, `revision` is the commit. For a folder, it is "files:" and a hash of the files.
    """

    name: str
    revision: str

    @property
    def is_folder(self) -> bool:
        return self.revision.startswith("files:")

    @property
    def short_name(self) -> str:
        return Path(self.name).name


def resolve(name: str) -> ModelRef:
    """Pin a name to a revision. A downloaded hub model keeps its commit, so this works offline."""
    folder = Path(os.path.expanduser(name))
    if name and os.path.isdir(folder):
        if _ADAPTER_CONFIG in os.listdir(folder):
            raise _adapter_error(name)
        if "config.json" not in os.listdir(folder):
            raise ItivizError(f"{name} is not a model folder: it has no config.json.")
        path = str(folder.resolve())
        return ModelRef(path, _folder_revision(path))
    commit = _hub_config(name).parent.name  # The hub's cache has a folder for each commit.
    ref = ModelRef(name, commit)
    check_no_adapter(ref)
    return ref


def check_no_adapter(ref: ModelRef) -> None:
    """Refuse a hub model that came with a PEFT adapter. `resolve` looks into folders itself."""
    from huggingface_hub import errors, try_to_load_from_cache

    with suppress(errors.HFValidationError):  # The name is a path, not a hub id.
        cached = try_to_load_from_cache(ref.name, _ADAPTER_CONFIG, revision=ref.revision)
        if isinstance(cached, str):  # It is a path only if the file has been downloaded.
            raise _adapter_error(ref.name)


def _adapter_error(name: str) -> ItivizError:
    """Return the error that refuses a model with an adapter.

    transformers applies an adapter only where peft is installed, so the same name would stand for
    different weights on different machines.
    """
    return ItivizError(
        f"{name} holds a PEFT adapter, which itiviz does not apply. Merge it with peft's "
        "merge_and_unload() and save the result in a new folder, or use a copy of the model "
        "without the adapter_* files."
    )


def config_path(ref: ModelRef) -> Path:
    return Path(ref.name, "config.json") if ref.is_folder else _hub_config(ref.name)


def _hub_config(name: str) -> Path:
    """Return the path of a hub model's config.json, which is downloaded if need be."""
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
        raise hub_failure(name, error) or _download_error(name, error) from error


def _download_config(name: str) -> Path:
    """Download config.json, and any adapter's configuration for `check_no_adapter` to find."""
    from huggingface_hub import errors, hf_hub_download

    # In demo mode, in which the app is open to the public, only downloaded models may be used.
    config = Path(hf_hub_download(name, "config.json", local_files_only=bool(settings.demo())))
    with suppress(errors.EntryNotFoundError, errors.HfHubHTTPError):
        hf_hub_download(name, _ADAPTER_CONFIG, revision=config.parent.name)
    return config


def check_reachable(name: str) -> None:
    """Raise ItivizError if a hub model's weights are not downloaded and the hub is out of reach.

    With no network, transformers would try each file for minutes, and then call it missing.
    """
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if os.path.isdir(name):
        return
    try:
        config = try_to_load_from_cache(name, "config.json")
    except errors.HFValidationError:  # The name is a path, not a hub id.
        return
    if not isinstance(config, str):
        return
    snapshots = Path(config).parents[1]  # The path ends in snapshots/COMMIT/config.json.
    if any(path.suffix in _WEIGHT_SUFFIXES for path in snapshots.rglob("*")):
        return
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"))  # Only to see whether it answers.
    except errors.HfHubHTTPError:
        return  # The hub answered. Loading will explain its refusal.
    except Exception as error:
        raise _download_error(name, error) from error


def hub_failure(name: str, error: BaseException | None) -> ItivizError | None:
    """Turn a failed download into advice, or return None for any other error.

    transformers may have wrapped the failure in its own error, so the causes are searched too.
    """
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
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return ItivizError(
            f"Cannot read or store the files of {name}: {error.strerror}. "
            "Fix that, or for a download point HF_HOME at another folder."
        )
    is_network_error = type(error).__module__.startswith("httpx")
    if is_network_error or isinstance(error, errors.LocalEntryNotFoundError):
        return _download_error(name, error)
    return hub_failure(name, error.__cause__)


def _download_error(name: str, error: BaseException) -> ItivizError:
    return ItivizError(
        f"Cannot download {name}. Check the connection and HF_HUB_OFFLINE, or give a folder. "
        f"({first_line(error.__cause__ or error)})"
    )


def model_files(folder: str) -> list[Path]:
    """List the files whose hashes make up a folder's revision: weights, configs and tokenizer."""
    suffixes = {*_WEIGHT_SUFFIXES, ".json", ".model", ".txt", ".jinja"}
    return sorted(path for path in Path(folder).iterdir() if path.suffix in suffixes)


def _folder_revision(folder: str) -> str:
    try:
        files = [(f.name, f.stat().st_size, file_digest(f)) for f in model_files(folder)]
    except OSError as error:
        raise ItivizError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return f"files:{fingerprint(files)}"


def is_current(ref: ModelRef) -> bool:
    """Tell whether a model's folder still holds the files that `ref` stands for."""
    current = resolve(ref.name).revision
    if current == ref.revision:
        return True
    # `ref` may have been saved by an earlier release, which hashed only samples of each file.
    return is_old_revision(ref.name, model_files(ref.name), ref.revision, current)
