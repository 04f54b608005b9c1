"""A private stand-in for LSF, which cannot be installed."""

import pytest

from tests.live.harness import public_directory
from tests.standins.lsf import LSFCluster


@pytest.fixture
def lsf(monkeypatch):
    """A new cluster, with its commands first on this process's PATH."""
    with public_directory() as directory, LSFCluster(directory) as cluster:
        monkeypatch.setenv("PATH", cluster.path)
        yield cluster
