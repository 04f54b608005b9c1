"""Slurm's way of writing a length of time."""

import re

_DURATION = re.compile(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+(?:\.\d+)?)")


def seconds_in(text: str) -> int | None:
    """[[D-]H:]M:S, with or without a fraction. None for a word such as UNLIMITED."""
    found = _DURATION.fullmatch(text)
    if not found:
        return None
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
