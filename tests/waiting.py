"""Waiting for something that happens in another process."""

import time


def eventually(probe, timeout=60):
    """Return the probe's first true result. The time limit only keeps a failure from hanging."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return result
