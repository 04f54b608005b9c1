"""LDIF (RFC 2849) and DNs (RFC 4514), in the spellings that a BDII reads back unchanged."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import NamedTuple

Value = str | int

_PLAIN_VALUE = re.compile(r"(?![ :<])[ -~]*(?<! )")
# RFC 4514 allows a bare `=`, but slapd escapes it, and a BDII then sees two different entries.
_SPECIAL_IN_DN = re.compile(r'["+,;<=>\\]|[^ -~]|\A[ #]| \Z')


class Entry(NamedTuple):
    dn: str
    attributes: Mapping[str, Value | list[Value]]


def child_dn(parent: str, attribute: str, value: str) -> str:
    escaped = _SPECIAL_IN_DN.sub(lambda match: "\\" + match[0].encode().hex("\\").upper(), value)
    return f"{attribute}={escaped},{parent}"


def render_ldif(entries: Iterable[Entry]) -> str:
    return "".join(map(_render_entry, entries))


def _render_entry(entry: Entry) -> str:
    lines = [_line("dn", entry.dn)]
    for name, values in entry.attributes.items():
        lines += [
            _line(name, str(each)) for each in (values if isinstance(values, list) else [values])
        ]
    return "".join(lines) + "\n"


def _line(name: str, value: str) -> str:
    # A BDII starts a new entry at `dn:`, even in mid-line or in base64. LDAP ignores the case.
    value = value.replace("dn:", "DN:")
    if _PLAIN_VALUE.fullmatch(value):
        return f"{name}: {value}\n"
    return f"{name}:: {b64encode(value.encode()).decode()}\n"
