"""Seconds and bytes in the units of batch systems. A limit is only ever rounded up."""


def clock_time(seconds: int) -> str:
    """H:MM:SS, with as many hours as it takes."""
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def kilobytes(size: int) -> int:
    return -(-size // 2**10)


def megabytes(size: int) -> int:
    return -(-size // 2**20)
