"""Files, touched with the rights of a job's account and no more."""

import errno
import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO, Protocol


class FileAccess(Protocol):
    """Every method raises OSError as the system call would for that account."""

    def open(self, account: str, path: Path, flags: int) -> BinaryIO:
        """Open a regular file with `os.open` flags. A new one is private to the account."""

    def make_directory(self, account: str, path: Path) -> None:
        """Create a directory that is private to the account, unless it already has one there."""

    def remove(self, account: str, path: Path) -> None:
        """Remove a file or a directory tree, if it exists."""


class OwnFiles:
    """Access with this process's own rights, whichever account is named."""

    def open(self, account: str, path: Path, flags: int) -> BinaryIO:
        # A job could leave a named pipe where a file is expected, and opening that would block.
        descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        return as_file(descriptor, flags)

    def make_directory(self, account: str, path: Path) -> None:
        path.mkdir(0o700, exist_ok=True)
        if path.lstat().st_uid != os.geteuid():
            raise OSError(errno.EEXIST, "Another account has taken this name", str(path))

    def remove(self, account: str, path: Path) -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def as_file(descriptor: int, flags: int) -> BinaryIO:
    return os.fdopen(descriptor, "wb") if flags & os.O_WRONLY else os.fdopen(descriptor, "rb")
