import pytest

from tests.codegen.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    """An empty folder, with a space in its name, in which to run the command."""
    root = tmp_path.resolve() / "my project"
    root.mkdir()
    return Workspace(root)
