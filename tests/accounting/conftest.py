import pytest

from accounting.store.database import open_store
from tests.accounting.logs import Books


@pytest.fixture
def books(tmp_path):
    with open_store(tmp_path / "home") as store:
        yield Books(store, tmp_path)
