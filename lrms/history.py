"""Looking jobs up by name in a batch system's accounting log."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Protocol, TypeVar

from gridhost.runner import Command
from gridmodel.errors import TryLater
from lrms.backend import AnyBackend

# The log does not exist until the first job ends, and not every host or account can read it.
# A directory may hold years of daily files, of which only the last month's can be of use.
_SEARCH = """
[ -r "$1" ] || exit 0
[ -d "$1" ] || exec grep -ahF -f - -- "$1"
exec find "$1/" -type f -mtime -32 -exec grep -sahF -f - -- {} +
"""
_GREP_FAILED = 2


class Named(Protocol):
    @property
    def name(self) -> str: ...


Entry = TypeVar("Entry", bound=Named)


def lines_naming(
    backend: AnyBackend, names: Collection[str], parse: Callable[[str], Entry | None]
) -> Iterator[Entry]:
    """The log's entries for jobs with these names, from one pass over it."""
    if not names:
        return
    argv = ["sh", "-c", _SEARCH, "search", str(backend.accounting_log())]
    patterns = "".join(f"{name}\n" for name in names).encode()
    reply = backend.runner.run(Command(argv, patterns, timeout=backend.settings.timeout))
    if reply.status >= _GREP_FAILED:
        raise TryLater(f"cannot search the {backend.title} accounting log: {reply.words}")
    wanted = set(names)
    for line in reply.stdout.decode(errors="replace").split("\n")[:-1]:
        # A line that is still being written will be whole at the next look.
        with suppress(ValueError):
            entry = parse(line)
            if entry and entry.name in wanted:
                yield entry
