"""Our own shards, after another tool has read, reordered and written them."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import extgen
from extgen.tables import Dataset, from_arrow, to_arrow
from tests.stored_samples import assert_identical

STUB = """
from extgen import Dynamic, PerSample, RecordStub, Shape, Static
import enum
from collections.abc import Mapping
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Mode(enum.Flag):
    READ = 1
    WRITE = 2

class Inner(RecordStub):
    score: float
    count: int | None
    grid: Annotated[NDArray[np.int16], Shape("h", "w")]

class Everything(RecordStub):
    masks: Annotated[NDArray[np.float32], Shape("n", "h", "w")]
    flags: Annotated[NDArray[np.bool_], Shape(None)]
    big: Annotated[NDArray[np.uint64], Shape(2)]
    half: Annotated[NDArray[np.float16], Shape(None)]
    words: Annotated[NDArray[np.str_], Shape(None)]
    when: Annotated[NDArray[np.datetime64], Shape()]
    loss: float
    maybe: int | None
    data: bytes
    mode: Mode
    either: int | str | Inner
    inner: Inner | None
    inners: tuple[Inner, ...]
    pair: tuple[float, str]
    by_number: Mapping[int, Annotated[NDArray[np.int8], Shape(None, None)]]
    tree: Annotated[Any, Dynamic]
    static: Annotated[Any, Static]
"""


@pytest.fixture(scope="module")
def records(build_once):
    m = build_once(STUB)
    inners = [
        m.Inner(np.nan if n == 2 else n, n or None, np.ones((n % 2, 3 + n), "i2"))
        for n in range(4)
    ]
    return [
        m.Everything(
            np.full((n % 3, 4, 5 + n), np.nan if n == 1 else n),
            [True, False][:n],
            np.array([n, 2**64 - 1], "u8"),
            [0.5] * n,
            np.array(["é", "w"][:n], "U1"),
            np.array(n, "M8[us]"),
            np.nan if n == 3 else n / 3,
            n if n % 2 else None,
            b"\0" * n,
            m.Mode(n % 4),
            [n, str(n), inners[0]][n % 3],
            inners[n] if n < 4 else None,
            inners[:n],
            (n / 2, "x"),
            {k: np.ones((k, 7), "i1") for k in range(n % 3)},
            {"a": np.arange(n), "b": {"c": n, "d": ["x"] * n}, "e": {1: (n, "y")}},
            (1, "a") if n % 2 else frozenset([n]),
        )
        for n in range(6)
    ]


def through_pyarrow(folder, path, request):
    pq.write_table(table := pq.read_table(folder)[::-1], path)
    return table


def through_pandas(folder, path, request):
    (frame := pd.read_parquet(folder).iloc[::-1]).to_parquet(path)
    return frame


def through_pandas_with_arrow_types(folder, path, request):
    frame = pd.read_parquet(folder, dtype_backend="pyarrow").iloc[::-1]
    frame.to_parquet(path)
    return frame


def through_polars(folder, path, request):
    (frame := pl.read_parquet(f"{folder}/*.parquet").reverse()).write_parquet(path)
    return frame


def through_duckdb(folder, path, request):
    files = f"read_parquet('{folder}/*.parquet', filename=true, file_row_number=true)"
    relation = duckdb.sql(
        f"SELECT * EXCLUDE (filename, file_row_number) FROM {files} "
        "ORDER BY filename DESC, file_row_number DESC"
    )
    relation.write_parquet(str(path))
    return relation


def through_datasets(folder, path, request):
    datasets = request.getfixturevalue("datasets")
    table = datasets.Dataset.from_parquet(f"{folder}/*.parquet", cache_dir=f"{path}.d")
    table = table.select(range(len(table))[::-1])
    table.to_parquet(path)
    return table


@pytest.mark.parametrize("trip", [v for k, v in globals().items() if "through_" in k])
def test_every_row_comes_back(trip, records, write, tmp_path, request):
    folder, path = write(records, "parquet", shard_bytes=1000), tmp_path / "a.parquet"
    table, cls = trip(folder, path, request), type(records[0])
    assert len(Dataset(folder).shards) > 1
    for dataset in Dataset(path, cls), from_arrow(table, cls):
        for found, record in zip(dataset, records[::-1], strict=True):
            assert_identical(found, record)


def test_a_hidden_size_that_was_dropped_is_an_error(m, riches):
    table = to_arrow(riches).drop_columns("extgen.shapes")
    assert from_arrow(table, m.Rich)[1] == riches[1]
    with pytest.raises(extgen.ShapeError, match=r"Rich\.masks .*'extgen\.shapes'"):
        from_arrow(table, m.Rich)[0]
    bare = from_arrow(table.replace_schema_metadata(), m.Rich)
    assert bare[0].masks.shape == (0, 0, 0)
