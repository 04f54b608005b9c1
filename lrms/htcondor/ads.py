"""ClassAds, as HTCondor's commands print them with -json, read one at a time."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

from gridmodel.errors import TryLater

Ad = dict[str, Any]


def read_ads(output: Iterable[bytes]) -> Iterator[Ad]:
    """No output at all is no ads. Output that was cut short ends in TryLater."""
    lines: list[bytes] = []
    last = b"]"
    for line in output:
        last = line.rstrip() or last
        # Only an ad's own braces begin a line.
        if lines or line.startswith(b"{"):
            lines.append(line)
        if line.startswith(b"}"):
            yield _ad(b"".join(lines))
            lines.clear()
    if lines or last != b"]":
        raise TryLater("HTCondor's output is cut short or not JSON")


def number(ad: Ad, name: str, default: int = 0) -> int:
    """An attribute that may be unset, or that its owner may have made an expression."""
    value = ad.get(name)
    return round(value) if isinstance(value, int | float) and abs(value) < math.inf else default


def _ad(text: bytes) -> Ad:
    try:
        ad: Ad = json.loads(text.decode(errors="replace"), strict=False)
    except ValueError as error:
        raise TryLater(f"HTCondor's output is not JSON: {error}") from None
    return ad
