"""The software tags that a VO's manager lists. That person is not trusted like an admin."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

MAX_FILES = 100
MAX_BYTES = 2**20
MAX_TAGS = 10_000


def read_tags(vo: str, directory: Path, warn: Callable[[str], None]) -> list[str]:
    """Only tags that start with VO-name-, so that no VO speaks for another or for the site."""
    allowed = re.compile(rf"(?ai)VO-{re.escape(vo)}-[A-Za-z0-9_.+=:/@-]{{1,200}}")
    tags: dict[str, None] = {}
    for path, text in _lists(directory, warn):
        lines = enumerate(text.splitlines(), 1)
        words = [(number, word) for number, line in lines for word in line.split("#")[0].split()]
        # A bad word is not shown, since the file may be a hard link to a private one.
        if bad := [number for number, word in words if not allowed.fullmatch(word)]:
            warn(f"{path}:{bad[0]}: left out {len(bad)} tags that are not of the form VO-{vo}-NAME")
        tags |= {word: None for _, word in words if allowed.fullmatch(word)}
        if len(tags) > MAX_TAGS:
            warn(f"{directory}: only the first {MAX_TAGS} tags are published")
            break
    return list(tags)[:MAX_TAGS]


def _lists(directory: Path, warn: Callable[[str], None]) -> Iterator[tuple[Path, str]]:
    try:
        paths = sorted(path for path in directory.iterdir() if path.suffix == ".list")
    except OSError as error:
        warn(f"{directory}: no software tags: {error.strerror}")
        return
    if len(paths) > MAX_FILES:
        warn(f"{directory}: only the first {MAX_FILES} lists are read")
    for path in paths[:MAX_FILES]:
        try:
            yield path, _text(path)
        except OSError as error:
            warn(f"{path}: left out: {error.strerror or error}")


def _text(path: Path) -> str:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise OSError(f"it is not a plain file of at most {MAX_BYTES} bytes")
        return os.read(descriptor, MAX_BYTES).decode("utf-8-sig", errors="replace")
    finally:
        os.close(descriptor)
