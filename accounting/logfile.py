"""A growing log, read in blocks of complete lines from where the last reading stopped."""

import gzip
import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

# Also the longest line that is read.
BLOCK_BYTES = 2**20
_FINGERPRINT_BYTES = 4096
_ROTATED_SUFFIX = re.compile(r"[._-]\d[\d._-]*(\.gz)?|\.gz")


class Bookmark(NamedTuple):
    bytes_read: int = 0
    lines_read: int = 0
    # Of the text before the mark. Inodes are reused, and survive truncation.
    fingerprint: str = ""
    modified_ns: int = 0


class Block(NamedTuple):
    first_line: int
    # Without their newlines. A line that is too long is cut to BLOCK_BYTES.
    lines: list[bytes]
    after: Bookmark


class LogFile:
    def __init__(self, file: BufferedIOBase, modified_ns: int) -> None:
        self._file = file
        self.bookmark = Bookmark(modified_ns=modified_ns)
        self.ends_mid_line = False

    def resume(self, bookmark: Bookmark) -> bool:
        """Go on from a bookmark, if this file holds the text that was read up to it."""
        if self._fingerprint(bookmark.bytes_read) != bookmark.fingerprint:
            return False
        self.bookmark = bookmark._replace(modified_ns=self.bookmark.modified_ns)
        return True

    def blocks(self) -> Iterator[Block]:
        self._file.seek(self.bookmark.bytes_read)
        while text := self._file.read(BLOCK_BYTES):
            complete = text[: text.rfind(b"\n") + 1]
            if complete:
                yield self._advance(complete.split(b"\n")[:-1], len(complete))
            elif len(text) == BLOCK_BYTES and self._skip_rest_of_line():
                yield self._advance([text], self._file.tell() - self.bookmark.bytes_read)
            else:
                self.ends_mid_line = True
                return

    def _skip_rest_of_line(self) -> bool:
        pieces = iter(lambda: self._file.readline(BLOCK_BYTES), b"")
        return any(piece.endswith(b"\n") for piece in pieces)

    def _advance(self, lines: list[bytes], size: int) -> Block:
        before = self.bookmark
        offset = before.bytes_read + size
        self.bookmark = Bookmark(
            offset, before.lines_read + len(lines), self._fingerprint(offset), before.modified_ns
        )
        return Block(before.lines_read + 1, lines, self.bookmark)

    def _fingerprint(self, offset: int) -> str:
        """Leaves the file at the offset."""
        start = max(0, offset - _FINGERPRINT_BYTES)
        self._file.seek(start)
        return hashlib.sha256(self._file.read(offset - start)).hexdigest()


@contextmanager
def open_log(path: Path) -> Iterator[LogFile]:
    modified_ns = path.stat().st_mtime_ns
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield LogFile(file, modified_ns)


def files_in(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.is_file() and path.name[0] != ".")


def rotated_copies(path: Path, since_ns: int) -> list[Path]:
    """Files such as accounting.0 or accounting-20250401.gz that were written since a time."""
    return [
        other
        for other in (files_in(path.parent) if path.parent.is_dir() else [])
        if other.name.startswith(path.name)
        and _ROTATED_SUFFIX.fullmatch(other.name, len(path.name))
        # Some compressors keep only whole seconds.
        and other.stat().st_mtime_ns // 10**9 >= since_ns // 10**9
    ]
