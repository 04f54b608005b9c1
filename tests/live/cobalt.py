"""A private stand-in for Cobalt, which cannot be installed."""

import pytest

from tests.live.harness import public_directory
from tests.standins.cobalt import CobaltCluster


@pytest.fixture
def cobalt(monkeypatch):
    """A new cluster, with its commands first on this process's PATH."""
    with public_directory() as directory, CobaltCluster(directory) as cluster:
        monkeypatch.setenv("PATH", cluster.path)
        yield cluster
