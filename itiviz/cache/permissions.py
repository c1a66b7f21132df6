"""Making the cache folder private to the user who owns it.

To "close" a path is to take away all permissions of the group and of others. Where the system
refuses, the path stays as it is. The cache has a subfolder for each `Kind` of file that itiviz
saves. It may also hold files of the user's own, which are left alone.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from itiviz.cache import kinds
from itiviz.cache.kinds import Kind

FOLDER_MODE = 0o700
FILE_MODE = 0o600

_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO
_FOLDER_NAMES = {kind.folder for kind in kinds.FOLDERS}
_EXPECTED_NAMES = _FOLDER_NAMES | {kinds.CONTACT_FILE, "README.md", ".DS_Store"}


def close_cache(root: Path) -> None:
    """Close itiviz's own folders, and `root` itself unless it holds other things as well."""
    with suppress(OSError):
        is_for_everyone = root.stat().st_mode & stat.S_ISVTX  # The sticky bit, as on /tmp.
        if not is_for_everyone and set(os.listdir(root)) <= _EXPECTED_NAMES:
            _close(root.resolve())
    _close(root / kinds.CONTACT_FILE)
    for kind in kinds.FOLDERS:
        with suppress(OSError):
            _close_folder(root, kind)


def _close_folder(root: Path, kind: Kind) -> None:
    """Close a kind's files, the subfolders that they lie in, and then its folder.

    As the folder comes last, one that is already closed can be skipped with all that is in it.
    """
    folder = root / kind.folder
    if not folder.stat().st_mode & _GROUP_AND_OTHERS:
        return
    subfolders: set[Path] = set()
    for path in kinds.paths_in(root, kind):
        close_tree(path)
        folders_between = [parent for parent in path.parents if folder in parent.parents]
        subfolders.update(folders_between)
    for subfolder in subfolders:
        _close(subfolder)
    _close(folder.resolve())


def close_tree(path: Path) -> None:
    """Close a path and all that is under it. Call it on a folder that a library has written."""
    for inner in path.rglob("*"):
        _close(inner)
    _close(path)


def _close(path: Path) -> None:
    """Close one path, unless it is a symbolic link. The owner's permissions stay as they are."""
    with suppress(OSError):
        mode = path.lstat().st_mode
        if mode & _GROUP_AND_OTHERS and not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode) & ~_GROUP_AND_OTHERS)
