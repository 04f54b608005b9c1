"""Days and months, which in accounting are always those of UTC. A month is written 2025-04."""

from calendar import monthrange, timegm
from datetime import date

DAY = 86400


def start_of(day: date) -> int:
    return timegm(day.timetuple())


def first_and_last_second(month: str) -> tuple[int, int]:
    first = date.fromisoformat(f"{month}-01")
    start = start_of(first)
    return start, start + monthrange(first.year, first.month)[1] * DAY - 1
