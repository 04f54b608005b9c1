"""Times and sizes as Grid Engine spells them.

None is no limit. So is an odd spelling, since one user's request must not hide the whole cluster.
"""

from functools import lru_cache

_BYTES_IN = {
    **{unit: 1024**power for power, unit in enumerate("KMGT", 1)},
    **{unit: 1000**power for power, unit in enumerate("kmgt", 1)},
}


@lru_cache(4096)
def seconds_in(time: str | None) -> int | None:
    """Seconds, or H:M:S with or without days in front."""
    if not time:
        return None
    parts = zip(reversed(time.split(":")), (1, 60, 3600, 86400), strict=False)
    try:
        return int(sum(float(part or 0) * unit for part, unit in parts))
    except (ValueError, OverflowError):
        return None


@lru_cache(4096)
def bytes_in(size: str | None) -> int | None:
    if not size:
        return None
    unit = _BYTES_IN.get(size[-1])
    try:
        return int(float(size[:-1]) * unit if unit else float(size))
    except (ValueError, OverflowError):
        return None
