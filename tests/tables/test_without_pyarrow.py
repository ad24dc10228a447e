import sys

import pytest

from extgen import AnonymousRecord, tables
from extgen.backends import optional


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: tables.to_arrow([]),
        lambda folder: tables.from_arrow(None),
        lambda folder: tables.Writer(folder, AnonymousRecord),
        lambda folder: tables.Dataset(folder),
    ],
)
def test_the_error_gives_the_install_command(use, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setattr(optional, "_loaded", {})
    with pytest.raises(ModuleNotFoundError, match="run `pip install pyarrow`"):
        use(tmp_path)
