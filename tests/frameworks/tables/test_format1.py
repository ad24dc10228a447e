"""Shards of table format 1 open whole. If this fails, mend the code."""

from pathlib import Path

from extgen.tables import Dataset
from tests.compat import tables1_rows
from tests.stored_samples import assert_identical

FOLDER = Path(tables1_rows.__file__).with_name("tables1")


def test_the_shards_open_whole(build, format):
    module = build(tables1_rows.STUB)
    dataset = Dataset(FOLDER / f"rows.{format}")
    dataset.verify()
    assert_identical(list(dataset), tables1_rows.rows(module))
