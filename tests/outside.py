"""Samples recorded by other projects, which this repository does not hold."""

from pathlib import Path

import pytest

DIRECTORY = Path(__file__).parents[2] / "shared" / "samples"


def outside_sample(name):
    """The sample's path. If it is absent the test is skipped, by name."""
    path = DIRECTORY / name
    if not path.exists():
        pytest.skip(f"needs the third-party sample {name}")
    return path
