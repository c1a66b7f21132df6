"""Finding which weights a model's name stands for, without loading them.

A name is a Hugging Face id or a folder. `resolve` pins it to a revision: the hub's commit, or a
hash of the folder's files. itiviz caches its results under keys that include this revision, so
changed weights never reuse old results.

A folder may hold a PEFT adapter, which is a small change to the weights of a *base* model. Its
revision then covers the base too.

This module also turns failed downloads into advice. The Hugging Face library is imported inside
functions, because it is slow to import.
"""

import errno
import json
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
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_MODEL_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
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
            return _resolve_adapter(folder.resolve())
        if "config.json" not in os.listdir(folder):
            raise ItivizError(f"{name} is not a model folder: it has no config.json.")
        path = str(folder.resolve())
        return ModelRef(path, _folder_revision(path))
    return _resolve_on_hub(name)


def _resolve_on_hub(name: str, revision: str | None = None) -> ModelRef:
    commit = _hub_config(name, revision).parent.name  # The cache has a folder for each commit.
    ref = ModelRef(name, commit)
    check_no_adapter(ref)
    return ref


def _resolve_adapter(folder: Path) -> ModelRef:
    if any(any(folder.glob(pattern)) for pattern in _MODEL_WEIGHTS):
        raise _adapter_error(str(folder))
    if not any((folder / name).exists() for name in _ADAPTER_WEIGHTS):
        raise ItivizError(f"The adapter in {folder} has no {_ADAPTER_WEIGHTS[0]}.")
    revisions = _folder_revision(str(folder)), _resolve_base(folder).revision
    return ModelRef(str(folder), f"files:{fingerprint(revisions)}")


def is_adapter(ref: ModelRef) -> bool:
    return ref.is_folder and holds_adapter(ref.name)


def holds_adapter(folder: str) -> bool:
    return os.path.exists(Path(os.path.expanduser(folder), _ADAPTER_CONFIG))


def base_of(ref: ModelRef) -> ModelRef:
    """Return the model that has the full weights: an adapter's base, or else the model itself."""
    return _resolve_base(Path(ref.name)) if is_adapter(ref) else ref


def _resolve_base(adapter: Path) -> ModelRef:
    """Pin the model that an adapter's configuration names, at any revision that it names."""
    config_file = adapter / _ADAPTER_CONFIG
    try:
        config = json.loads(config_file.read_bytes())
        name, revision = config.get("base_model_name_or_path"), config.get("revision")
    except (ValueError, AttributeError) as error:
        raise ItivizError(f"{config_file} is not an adapter's configuration.") from error
    if not name or not isinstance(name, str):
        raise ItivizError(f"{config_file} names no model as its base_model_name_or_path.")
    if holds_adapter(name):
        raise ItivizError(f"The base of {adapter} has an adapter too. Merge that one first.")
    try:
        if revision and not os.path.isdir(os.path.expanduser(name)):
            return _resolve_on_hub(name, str(revision))
        return resolve(name)
    except ItivizError as error:
        raise ItivizError(f"Cannot use the base model that {config_file} names. {error}") from error


def check_no_adapter(ref: ModelRef) -> None:
    """Refuse a hub model that has a PEFT adapter too. `resolve` looks into folders itself."""
    from huggingface_hub import errors, try_to_load_from_cache

    with suppress(errors.HFValidationError):  # The name is a path, not a hub id.
        cached = try_to_load_from_cache(ref.name, _ADAPTER_CONFIG, revision=ref.revision)
        if isinstance(cached, str):  # It is a path only if the file has been downloaded.
            raise _adapter_error(ref.name)


def _adapter_error(name: str) -> ItivizError:
    """Return the error that refuses a model with an adapter beside its weights.

    Nothing tells whether the adapter has been merged into those weights already.
    """
    return ItivizError(
        f"{name} holds a PEFT adapter beside a model's files, so it is unclear which is meant. "
        "Name a folder that has only the adapter_* files, or only the others."
    )


def config_path(ref: ModelRef) -> Path:
    base = base_of(ref)
    return Path(base.name, "config.json") if base.is_folder else _hub_config(base.name)


def _hub_config(name: str, revision: str | None = None) -> Path:
    """Return the path of a hub model's config.json, which is downloaded if need be."""
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        return Path(cached) if isinstance(cached, str) else _download_config(name, revision)
    except errors.HFValidationError as error:
        raise ItivizError(f"{name!r} is neither a folder nor a Hugging Face model id.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise ItivizError(
            f"{name} has no config.json. Choose a model in transformers' format, "
            "not a GGUF file. If it is an adapter, download it and name its folder."
        ) from error
    except Exception as error:  # The hub lets its HTTP library's own errors through.
        raise hub_failure(name, error) or _download_error(name, error) from error


def _download_config(name: str, revision: str | None) -> Path:
    """Download config.json, and any adapter's configuration for `check_no_adapter` to find."""
    from huggingface_hub import errors, hf_hub_download

    # In demo mode, in which the app is open to the public, only downloaded models may be used.
    is_demo = bool(settings.demo())
    config = Path(hf_hub_download(name, "config.json", revision=revision, local_files_only=is_demo))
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
