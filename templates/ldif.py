"""LDIF (RFC 2849) and DNs (RFC 4514), in the spellings that a BDII reads back unchanged."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

# An attribute whose value is None, or an empty list, is left out.
Value = str | int | float | Sequence[str | int] | None
Attributes = Mapping[str, Value]

_PLAIN_VALUE = re.compile(r"(?![ :<])[ -~]*(?<! )")
# RFC 4514 allows a bare `=`, but slapd escapes it, and a BDII then sees two different entries.
_SPECIAL_IN_DN = re.compile(r'["+,;<=>\\]|[^ -~]|\A[ #]| \Z')


class Entry(NamedTuple):
    dn: str
    attributes: Attributes

    def values(self, name: str) -> list[str]:
        """An attribute's values, whatever the case of its name."""
        wanted = name.lower()
        return [
            text
            for key, value in self.attributes.items()
            if key.lower() == wanted
            for text in _texts(value)
        ]


def child_dn(parent: str, attribute: str, value: str) -> str:
    escaped = _SPECIAL_IN_DN.sub(lambda match: "\\" + match[0].encode().hex("\\").upper(), value)
    return f"{attribute}={escaped},{parent}"


def render_ldif(entries: Iterable[Entry]) -> str:
    return "".join(map(_render_entry, entries))


def _render_entry(entry: Entry) -> str:
    lines = [_line("dn", entry.dn)]
    for name, values in entry.attributes.items():
        lines += [_line(name, text) for text in _texts(values)]
    return "".join(lines) + "\n"


def _texts(value: Value) -> list[str]:
    if value is None:
        return []
    return [str(value)] if isinstance(value, str | int | float) else list(map(str, value))


def _line(name: str, value: str) -> str:
    # A BDII starts a new entry at `dn:`, even in mid-line or in base64. LDAP ignores the case.
    value = value.replace("dn:", "DN:")
    if _PLAIN_VALUE.fullmatch(value):
        return f"{name}: {value}\n"
    return f"{name}:: {b64encode(value.encode()).decode()}\n"
