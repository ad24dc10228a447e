"""What pandas, Polars, DuckDB, pyarrow and `datasets` write after everyday operations."""

import datetime
import decimal
import subprocess
import sys
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extgen
from extgen.tables import Dataset, from_arrow, to_arrow

STUB = """
from extgen import Dynamic, RecordStub, Renamed, Shape, Static
import datetime, decimal, enum
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Kind(enum.Enum):
    CAT = "cat"
    DOG = "dog"

class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2

class Pet(RecordStub):
    id: int
    kind: Kind
    weight: float
    path: Annotated[NDArray[np.float32], Shape("n")]
    born: Annotated[NDArray[np.datetime64], Shape()]
    is_tame: bool

class Joined(RecordStub):
    id: int
    owner: str | None
    visits: int | None

class Total(RecordStub):
    kind: Kind
    count: int
    total: int
    mean: float
    ids: Annotated[NDArray[np.int64], Shape("count")]

class Number(RecordStub):
    real: float = 0.0
    whole: int = 0
    maybe: float | None = 0.0
    reals: Annotated[NDArray[np.float64], Shape(None)] | None = None
    wholes: Annotated[NDArray[np.int32], Shape(None)] | None = None
    scores: tuple[float, ...] = ()
    level: Level = Level.LOW
    exact: Annotated[Any, Static] = None

class Part(RecordStub):
    id: int
    split: str = "train"
    file_name: Annotated[str, Renamed("file")] = ""

class Respelled(RecordStub):
    id: int
    split: Annotated[str, Renamed("Split")] = "train"

class Fixed(RecordStub, batchable=True):
    x: Annotated[NDArray[np.float32], Shape(3)]
    env: str = "pole"

class Volume(RecordStub):
    x: Annotated[NDArray[np.float32], Shape("a", "b", "c")]
"""
PETS = {
    "id": [1, 2, 3, 4],
    "kind": ["cat", "dog", "cat", "dog"],
    "weight": [1.5, 8.0, 2.5, 10.0],
    "path": [[1.0], [], [0.5, 2.0], [3.0]],
    "born": [datetime.datetime(2020, 1, day) for day in (1, 2, 3, 4)],
    "is_tame": [True, False, True, True],
}
OWNERS = {"id": [1, 3], "owner": ["a", "b"], "visits": [7, 9]}


@pytest.fixture(scope="module")
def f(build_once):
    return build_once(STUB)


def by_pandas():
    pets, owners = pd.DataFrame(PETS), pd.DataFrame(OWNERS)
    return (
        pets[pets.weight > 2].sort_values("id", ascending=False),
        pets[["id"]].merge(owners, how="left"),
        pets.astype({"kind": "category"})
        .groupby("kind", observed=True)
        .agg(
            count=("id", "size"),
            total=("id", "sum"),
            mean=("weight", "mean"),
            ids=("id", list),
        ),
        pets[pets.weight > 99],
    )


def by_polars():
    pets, owners = pl.DataFrame(PETS), pl.DataFrame(OWNERS)
    return (
        pets.filter(pl.col("weight") > 2).reverse(),
        pets.select("id").join(owners, "id", "left"),
        pets.cast({"kind": pl.Enum(["cat", "dog"])})
        .group_by("kind")
        .agg(
            count=pl.len(),
            total=pl.sum("id"),
            mean=pl.mean("weight"),
            ids=pl.col("id"),
        ),
        pets.filter(pl.col("weight") > 99),
    )


def by_duckdb():
    connection = duckdb.connect()
    connection.register("pets", pa.table(PETS))
    connection.register("owners", pa.table(OWNERS))
    queries = [
        "FROM pets WHERE weight > 2 ORDER BY id DESC",
        "SELECT id, owner, visits FROM pets LEFT JOIN owners USING (id)",
        "SELECT kind, count(*) count, sum(id) total, avg(weight) mean, list(id) ids "
        "FROM pets GROUP BY kind",
        "FROM pets WHERE weight > 99",
    ]
    return map(connection.sql, queries)


def by_pyarrow():
    pets, weight = pa.table(PETS), pa.compute.field("weight")
    sums = [("id", "count"), ("id", "sum"), ("weight", "mean"), ("id", "list")]
    names = ["kind", "count", "total", "mean", "ids"]
    return (
        pets.filter(weight > 2).sort_by([("id", "descending")]),
        pets.select(["id"]).join(pa.table(OWNERS), "id"),
        pets.group_by("kind").aggregate(sums).rename_columns(names),
        pets.filter(weight > 99),
    )


def by_datasets(datasets):
    pets, (_, joined, totals, _) = datasets.Dataset.from_dict(PETS), by_pandas()
    return (
        pets.filter(lambda row: row["weight"] > 2).sort("id", reverse=True),
        datasets.Dataset.from_pandas(joined),
        datasets.Dataset.from_pandas(totals.reset_index().astype({"kind": str})),
        pets.filter(lambda row: row["weight"] > 99),
    )


WRITERS = {
    "pandas": (pd.DataFrame.to_parquet, pd.DataFrame.to_feather),
    "polars": (
        pl.DataFrame.write_parquet,
        pl.DataFrame.write_ipc,
        pl.DataFrame.write_ipc_stream,
    ),
    "duckdb": (lambda relation, path: relation.write_parquet(path),),
    "pyarrow": (pq.write_table,),
    "datasets": (lambda dataset, path: dataset.to_parquet(path),),
}


@pytest.mark.parametrize("tool", WRITERS)
def test_filters_joins_and_aggregates(f, tool, tmp_path, request):
    columns = PETS | {"kind": map(f.Kind, PETS["kind"])}
    columns["born"] = np.array(PETS["born"], "M8[us]")
    pets = [*map(f.Pet, *columns.values())]
    joined = [*map(f.Joined, range(1, 5), ["a", None, "b", None], [7, None, 9, None])]
    totals = [
        f.Total(f.Kind.CAT, 2, 4, 2.0, [1, 3]),
        f.Total(f.Kind.DOG, 2, 6, 9.0, [2, 4]),
    ]
    cases = [(f.Pet, pets[:0:-1]), (f.Joined, joined), (f.Total, totals), (f.Pet, [])]
    make = globals()[f"by_{tool}"]
    tables = make(request.getfixturevalue(tool)) if tool == "datasets" else make()
    for number, (table, (cls, rows)) in enumerate(zip(tables, cases, strict=True)):
        found = [from_arrow(table, cls)]
        for index, write in enumerate(WRITERS[tool]):
            write(table, path := str(tmp_path / f"{number}-{index}"))
            found.append(Dataset(path, cls))
            assert len([*Dataset(path)]) == len(rows)
        for dataset in found:
            read = [*dataset] if cls is f.Pet else sorted(dataset, key=repr)
            if cls is f.Pet:  # each tool has its own unit
                read = [pet.replace(born=pet.born.astype("M8[us]")) for pet in read]
            assert read == rows


def test_the_nulls_of_pandas_are_nans_where_a_float_is_required(f, tmp_path):
    nan, path = float("nan"), tmp_path / "a.parquet"
    columns = {"real": [nan, 1], "maybe": [nan, 1], "reals": [np.array([nan, 2]), None]}
    columns |= {"scores": [[nan, 1.0], []]}
    pd.DataFrame(columns).to_parquet(path)
    for dataset in Dataset(path, f.Number), from_arrow(pd.DataFrame(columns), f.Number):
        row = dataset[0]
        assert np.isnan([row.real, row.reals[0], row.scores[0]]).all()
        assert (row.maybe, row.reals[1], dataset[1].reals) == (None, 2, None)
    for column in ({"real": [None, 1.0]}, {"reals": [[None, 1.0]]}):
        with pytest.raises(extgen.FieldTypeError, match="null"):
            from_arrow(pl.DataFrame(column), f.Number)[0]


def test_a_null_from_a_later_join_is_no_nan(f):
    table = pa.table(pd.DataFrame({"whole": [1, 2]}))
    table = table.append_column("real", pa.array([None, 1.0]))
    with pytest.raises(extgen.FieldTypeError, match="is null"):
        from_arrow(table, f.Number)[0]


@pytest.mark.parametrize("ids", [[5, 6, 7], [9, 6, 3], [1, 5, 6]])
def test_the_index_of_pandas_is_a_column(f, ids, tmp_path):
    frame = pd.DataFrame({"id": ids, "split": ["a", "b", "c"]}).set_index("id")
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    frame.to_feather(tmp_path / "a.feather")
    for source in [frame, *tmp_path.iterdir()]:
        read = from_arrow if source is frame else Dataset
        assert [*read(source, f.Part)] == [*map(f.Part, ids, "abc")]
        assert [row.id for row in read(source)] == ids


def test_decimals_are_numbers_by_the_rules_of_conversion(f):
    def row(columns):
        return from_arrow(duckdb.sql(f"SELECT {columns} FROM range(4)"), f.Number)[0]

    assert row("0.1 AS real, sum(range) AS whole, 1.5 AS maybe") == f.Number(
        0.1, 6, 1.5
    )
    assert row("[0.1, 2] AS reals, [sum(range)] AS wholes, [1.5] AS scores") == (
        f.Number(reals=[0.1, 2], wholes=[6], scores=[1.5])
    )
    assert row("2.0 AS whole, sum(range) AS real") == f.Number(6.0, 2)
    assert row(f"{2**100}::HUGEINT AS whole").whole == 2**100
    assert row("1.50 AS exact").exact == decimal.Decimal("1.50")
    for columns in ("1.5 AS whole", "[1.5] AS wholes", f"[{2**70}] AS wholes"):
        with pytest.raises(extgen.FieldTypeError, match=r"Number\.whole.* in row 0"):
            row(columns)


def test_an_int_that_a_float_may_have_rounded_is_refused(f):
    dataset = from_arrow(pa.table({"whole": [3.0, 2.0**53, 0.5]}), f.Number)
    assert dataset[0].whole == 3
    for index in (1, 2):
        with pytest.raises(extgen.FieldTypeError, match=r"Number\.whole"):
            dataset[index]


def test_one_bad_array_leaves_the_other_rows(f):
    dataset = from_arrow(pa.table({"wholes": [[1.0], [1.5], [2.0**60]]}), f.Number)
    assert dataset[0].wholes.tolist() == [1]
    for index in (1, 2):
        with pytest.raises(extgen.FieldTypeError, match=f"wholes in row {index}"):
            dataset[index]


def test_a_member_goes_by_its_name_or_its_value(f):
    for level in (2, "HIGH"):
        assert from_arrow(pa.table({"level": [level]}), f.Number)[0].level == 2
    with pytest.raises(ValueError, match="Level has no member '3'"):
        from_arrow(pa.table({"level": [3]}), f.Number)[0]


@pytest.mark.parametrize("ignore_extra", [False, True])
@pytest.mark.parametrize("name", ["Split", "SPLIT ", "fileName", "File"])
def test_a_column_that_is_spelled_otherwise_gives_no_default(f, name, ignore_extra):
    table = pa.table({"id": [1], name: ["test"]})
    with pytest.raises(ValueError, match=f"{name!r}.*'(split|file_name)'.*Renamed"):
        from_arrow(table, f.Part, ignore_extra=ignore_extra)


def test_the_fix_for_another_spelling_works(f):
    table = pa.table({"id": [1], "Split": ["test"]})
    assert from_arrow(table, f.Respelled)[0].split == "test"


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("[NULL, 1]", (None, 1)),
        ("[[1], NULL, [2, 3]]", ([1], None, [2, 3])),
        ("['a', NULL]", ("a", None)),
        ("[]", ()),
        ("NULL", None),
        ("MAP {'a': NULL, 'b': 2}", {"a": None, "b": 2}),
        ("'a'::ENUM('a', 'b')", "a"),
        ("DATE '2020-01-02'", datetime.date(2020, 1, 2)),
        ("TIME '01:02:03'", datetime.time(1, 2, 3)),
        ("'ab'::BLOB", b"ab"),
        ("'{}'::JSON", "{}"),
        ("255::UTINYINT", 255),
    ],
)
def test_any_column_without_a_class(sql, value, tmp_path):
    duckdb.sql(f"SELECT {sql} AS x").write_parquet(path := str(tmp_path / "a.parquet"))
    found = Dataset(path)[0].x
    if type(found) is tuple:
        found = tuple(e.tolist() if type(e) is np.ndarray else e for e in found)
    assert found == value


@pytest.mark.skipif(pa.cpp_version_info < (21,), reason="Parquet gives bare bytes")
def test_a_uuid_is_text_in_a_file_too(f, tmp_path):
    relation = duckdb.sql(f"SELECT 1 AS id, '{uuid.UUID(int=1)}'::UUID AS split")
    relation.write_parquet(str(tmp_path / "a.parquet"))
    for dataset in Dataset(tmp_path, f.Part), from_arrow(relation, f.Part):
        assert dataset[0].split == str(uuid.UUID(int=1))


def test_lists_of_numbers_without_a_class():
    dataset = from_arrow(pa.table({"x": [[1, 2], [None, 1]]}))
    assert dataset[0].x.tolist() == [1, 2] and dataset[1].x == (None, 1)


@pytest.mark.slow
def test_a_period_is_refused_where_pandas_is_not_loaded(tmp_path):
    periods = pd.period_range("2020-01", periods=2, freq="M")
    pd.DataFrame({"month": periods}).to_parquet(tmp_path / "a.parquet")
    script = "import sys; from extgen.tables import Dataset; Dataset(sys.argv[1])[0]"
    command = [sys.executable, "-c", script, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "no field holds the values of a column of pandas.period" in result.stderr


def test_a_filter_that_matches_nothing(f, m, samples):
    fixed = to_arrow(f.Fixed(np.ones((2, 3))))
    for table in (fixed.slice(0, 0), pl.from_arrow(fixed).filter(False)):
        dataset = from_arrow(table, f.Fixed)
        assert dataset.take([]) == f.Fixed(np.ones((0, 3)))
        assert to_arrow(dataset).equals(fixed.slice(0, 0))
    ragged = from_arrow(to_arrow(samples).slice(0, 0), m.Sample)
    assert to_arrow(ragged).schema == to_arrow(samples).schema
    with pytest.raises(ValueError, match="fix each array's dtype and sizes"):
        from_arrow(to_arrow([m.Step([1], True)]).slice(0, 0), m.Step).take([])


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1], [1, 0, 2]])
def test_a_row_of_fixed_shape_tensors_is_a_view(f, order):
    stored = np.arange(48, dtype="f4").reshape(2, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.float32(), [2, 3, 4], permutation=order)
    storage = pa.FixedSizeListArray.from_arrays(stored.ravel(), 24)
    table = pa.table({"x": pa.ExtensionArray.from_storage(kind, storage)})
    for cls in (None, f.Volume):
        found = from_arrow(table.slice(1), cls)[0].x
        assert np.array_equal(found, stored[1].transpose(order))
        assert np.shares_memory(found, stored)


def test_the_features_of_datasets(f, datasets, tmp_path):
    x = np.arange(24, dtype="f4").reshape(2, 3, 4)
    features = datasets.Features(x=datasets.Array3D((None, 3, 4), "float32"))
    volumes = datasets.Dataset.from_dict({"x": [x, x[:1]]}, features)
    labels = datasets.Dataset.from_dict({"id": [5, 6], "split": ["b", "a"]})
    labels = labels.class_encode_column("split").select([1, 0])
    volumes.to_parquet(tmp_path / "a.parquet")
    for dataset in from_arrow(volumes, f.Volume), Dataset(tmp_path, f.Volume):
        assert [*dataset] == [f.Volume(x), f.Volume(x[:1])]
    assert [(row.id, row.split) for row in from_arrow(labels)] == [(6, 0), (5, 1)]
