import pytest

from tests.migrating import Migration


@pytest.fixture
def migration(tmp_path, monkeypatch):
    return Migration(tmp_path, monkeypatch)
