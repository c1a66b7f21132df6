"""Finding the steering file that a name stands for: a file, a folder, or a Hugging Face repository.

A folder or a repository holds the file as `steering.safetensors`. A repository is named
"owner/name", or "owner/name@revision" for a branch, a tag or a commit. What is on disk comes first,
as it does for models. The Hugging Face library is imported late, because it is slow to import.
"""

import os
import re
from pathlib import Path

from itiviz.core import settings
from itiviz.core.destinations import Location
from itiviz.core.errors import ItivizError, first_line
from itiviz.models.identity import hub_failure

FILE_NAME = "steering.safetensors"
_FILE_SUFFIXES = (".safetensors", ".npy", ".npz")
_REPOSITORY = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*))?", re.ASCII)


def locate(location: Location) -> Path:
    """Return the path of a steering file. A repository's is downloaded, unless it is unchanged.

    A name that is neither on disk nor like a repository's is returned as a path, for the reader to
    report as missing.
    """
    path = Path(os.path.expanduser(location))
    if os.path.isdir(path):
        return path / FILE_NAME
    # A mistyped path such as out/steering.safetensors is not sent to the hub.
    if not isinstance(location, str) or os.path.exists(path) or path.suffix in _FILE_SUFFIXES:
        return path
    repository = _REPOSITORY.fullmatch(location)
    if repository is None:
        return path
    return _download(repository["id"], repository["revision"])


def _download(name: str, revision: str | None) -> Path:
    """Fetch the file into Hugging Face's cache. With no network, the cached copy is used."""
    from huggingface_hub import hf_hub_download

    # In demo mode, in which the app is open to the public, nothing is downloaded.
    is_demo = settings.demo()
    try:
        return Path(hf_hub_download(name, FILE_NAME, revision=revision, local_files_only=is_demo))
    except Exception as error:  # The hub lets its HTTP library's own errors through.
        raise _explained(error, name, revision) from error


def _explained(error: Exception, name: str, revision: str | None) -> ItivizError:
    from huggingface_hub import errors

    is_unknown = isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError)
    if is_unknown and not isinstance(error, errors.GatedRepoError):
        return ItivizError(
            f"There is no steering file or Hugging Face repository {name}. Check the name, and "
            "for a private repository run `hf auth login`."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return ItivizError(f"The repository {name} has no revision {revision}.")
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return ItivizError(f"The repository {name} has no {FILE_NAME}.")
    return hub_failure(name, error) or ItivizError(f"Cannot download {name}: {first_line(error)}")
