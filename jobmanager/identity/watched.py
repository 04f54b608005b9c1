"""Files that are read again when they change. A bad replacement keeps the last good content."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gridmodel.errors import BadConfiguration, Place

MAX_BYTES = 64 * 2**20
MAX_LINE_BYTES = 16_384
# File times are coarse, so a file this young may change again and keep its stamp.
SETTLING_SECONDS = 2

Content = TypeVar("Content")
Parser = Callable[[bytes, str], Content]


class _Seen(NamedTuple):
    content: Any = None
    stamp: tuple[int, ...] | None = None
    digest: bytes = b""
    problem: BadConfiguration | None = None
    ever_good: bool = False


class WatchedFiles:
    """Not thread-safe. `version` grows whenever anything that was read has changed."""

    def __init__(self) -> None:
        self.version = 0
        self._seen: dict[Path, _Seen] = {}
        self._wanted: set[Path] = set()

    def read(self, path: Path, parse: Parser[Content]) -> Content | None:
        """The last good content; None if the file is absent or has never been good."""
        content: Content | None = self._look(path, lambda old: _read(path, parse, old)).content
        return content

    def require(self, path: Path, parse: Parser[Content]) -> Content | None:
        """As `read`, but raise the fault of a file that has been bad from the start."""
        content = self.read(path, parse)
        seen = self._seen[path]
        if seen.problem and not seen.ever_good:
            raise seen.problem.with_traceback(None)
        return content

    def listing(self, directory: Path) -> list[Path]:
        return self._look(directory, lambda _: _Seen(sorted(directory.iterdir()))).content or []

    def problems(self) -> list[BadConfiguration]:
        return [seen.problem for seen in self._seen.values() if seen.problem]

    @contextmanager
    def rereading(self) -> Iterator[None]:
        """Afterwards forget the files that were not asked for, unless the reading failed."""
        self._wanted = set()
        yield
        self._seen = {path: seen for path, seen in self._seen.items() if path in self._wanted}

    def _look(self, path: Path, load: Callable[[_Seen], _Seen]) -> _Seen:
        old = self._seen.get(path, _Seen())
        try:
            new = load(old)._replace(problem=None, ever_good=True)
        except (FileNotFoundError, NotADirectoryError):
            new = _Seen(ever_good=True)
        except OSError as error:
            problem = BadConfiguration(str(error.strerror), place=Place(str(path)))
            new = old._replace(problem=problem)
        except BadConfiguration as error:
            new = old._replace(problem=error)
        if new.content != old.content:
            self.version += 1
        self._wanted.add(path)
        self._seen[path] = new
        return new


def _read(path: Path, parse: Parser[Any], old: _Seen) -> _Seen:
    status = path.stat()
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if stamp == old.stamp:
        return old
    if status.st_size > MAX_BYTES:
        raise BadConfiguration(f"the file is larger than {MAX_BYTES} bytes", place=Place(str(path)))
    settled = time.time() - status.st_ctime > SETTLING_SECONDS
    source = path.read_bytes()
    digest = hashlib.sha256(source).digest()
    content = old.content if digest == old.digest else parse(source, str(path))
    return _Seen(content, stamp if settled else None, digest)


def meaningful_lines(source: bytes, file: str) -> Iterator[tuple[Place, str]]:
    """The lines that are neither blank nor comments, without the blanks around them."""
    for number, raw in enumerate(source.splitlines(), 1):
        place = Place(file, number)
        if len(raw) > MAX_LINE_BYTES:
            raise BadConfiguration(f"the line is longer than {MAX_LINE_BYTES} bytes", place=place)
        try:
            line = raw.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise BadConfiguration(
                "this is not UTF-8 text", place=place, remedy="save it as UTF-8"
            ) from None
        if line and not line.startswith("#"):
            yield place, line
