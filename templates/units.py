"""Seconds and bytes in the units of batch systems. A limit is only ever rounded up."""

import time


def clock_time(seconds: int) -> str:
    """H:MM:SS, with as many hours as it takes."""
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def minutes(seconds: int) -> int:
    return -(-seconds // 60)


def utc_time(epoch: int, layout: str) -> str:
    """A moment as batch commands read it, since they are run with TZ=UTC."""
    return time.strftime(layout, time.gmtime(epoch))


def kilobytes(size: int) -> int:
    return -(-size // 2**10)


def megabytes(size: int) -> int:
    return -(-size // 2**20)
