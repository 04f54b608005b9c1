import pytest

from tests.yaim.site import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, root=tmp_path / "root")
