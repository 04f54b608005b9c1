import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.live.sge"]
pytest.register_assert_rewrite("tests.command", "tests.lrms.contract")

# Seeded and without deadlines, so that a busy machine gives the same result as an idle one.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GRIDCE_", "SGE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def gridce(tmp_path):
    """The command, with a home and a current directory of its own."""
    from tests.command import Gridce  # only now, so that its assertions are rewritten

    return Gridce(tmp_path)
