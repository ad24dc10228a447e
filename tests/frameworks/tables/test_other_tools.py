"""pandas, Polars, DuckDB and Hugging Face `datasets` read our shards, and we read theirs."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import extgen
from extgen.tables import Dataset, from_arrow, to_arrow


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    is_sequence = isinstance(value, list | tuple) or np.ndim(value)
    return [plain(item) for item in value] if is_sequence else value


def rows_of(samples):
    return [plain(extgen.as_dict(sample)) for sample in samples]


def test_they_find_equal_values(samples, riches, write, datasets, tmp_path):
    for records in (samples, riches):
        folder = write(records, "parquet", str(len(records)), shard_bytes=200)
        shards = sorted(map(str, folder.glob("*.parquet")))
        expected = to_arrow(records).to_pylist()
        assert len(shards) > 1 and (records is riches or expected == rows_of(samples))
        assert pl.read_parquet(shards).to_dicts() == expected
        relation = duckdb.sql(f"FROM '{folder}/*.parquet'")
        rows = [
            dict(zip(relation.columns, r, strict=True)) for r in relation.fetchall()
        ]
        assert plain(rows) == expected
        theirs = datasets.Dataset.from_parquet(shards, cache_dir=str(tmp_path))
        assert theirs.to_list() == expected
        assert (
            plain(pd.read_parquet(folder).replace({np.nan: None}).to_dict("records"))
            == expected
        )
    assert pl.read_ipc(f"{write(samples)}/*.arrow").to_dicts() == rows_of(samples)


def test_we_read_what_they_write(m, samples, datasets, tmp_path):
    rows = rows_of(samples)
    pandas, polars = pd.DataFrame(rows, index=[7] * len(rows)), pl.DataFrame(rows)
    relation, theirs = duckdb.from_arrow(polars), datasets.Dataset.from_list(rows)
    writers = {
        "pandas.parquet": pandas.to_parquet,
        "pandas.feather": pandas.to_feather,
        "polars.parquet": polars.write_parquet,
        "polars.arrow": polars.write_ipc,
        "duckdb.parquet": relation.write_parquet,
        "datasets.parquet": theirs.to_parquet,
        "datasets": theirs.save_to_disk,
    }
    for name, write in writers.items():
        write(str(tmp_path / name))
        dataset = Dataset(tmp_path / name, m.Sample)
        assert list(dataset) == samples, name
        dataset.verify()
    categories = polars.with_columns(pl.col("file").cast(pl.Categorical))
    for table in (pandas, polars, categories, duckdb.from_arrow(polars)):
        assert list(from_arrow(table, m.Sample)) == samples


def test_what_datasets_caches_in_its_folder_is_no_shard(m, samples, datasets, tmp_path):
    datasets.Dataset.from_list(rows_of(samples)).save_to_disk(tmp_path)
    datasets.load_from_disk(tmp_path).map(lambda row: {"file": "changed"})
    assert list(tmp_path.glob("cache-*.arrow"))
    assert list(Dataset(tmp_path, m.Sample)) == samples


def test_the_class_is_enough_when_a_tool_drops_the_metadata(m, riches, write):
    folder = write(riches, "parquet")
    for table in (pl.read_parquet(folder), duckdb.sql(f"FROM '{folder}/*.parquet'")):
        assert list(from_arrow(table, m.Rich)) == riches
    odd = [m.Open(np.ones(2, "f4"), (1, m.Split.TEST)), m.Open(static=b"x")]
    assert list(from_arrow(pl.from_arrow(to_arrow(odd)), m.Open)) == odd


@pytest.mark.parametrize("lists", [pa.large_list, pa.list_view, pa.large_list_view])
@pytest.mark.parametrize("text", [pa.large_string(), pa.string_view()])
def test_any_arrangement(m, samples, lists, text):
    types = {
        "file": text,
        "labels": lists(pa.int16()),
        "boxes": lists(lists(pa.float64())),
    }
    table = pa.Table.from_pylist(rows_of(samples), pa.schema(types))
    assert list(from_arrow(table.slice(5, 20), m.Sample)) == samples[5:25]
    chunks = pa.concat_tables([table.slice(9), table.slice(0, 0), table.slice(1, 8)])
    assert list(from_arrow(chunks, m.Sample)) == samples[9:] + samples[1:9]


def test_a_field_that_is_the_index_takes_no_default(m, tmp_path):
    frame = pd.DataFrame({"name": ["a", "b"], "labels": [[1], [2]]})
    frame.index = pd.RangeIndex(5, 7, name="weight")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_parquet(tmp_path / "b.parquet", index=True)
    assert [row.weight for row in from_arrow(frame, m.Changed)] == [5, 6]
    assert Dataset(tmp_path / "a.parquet", m.Changed)[1].weight == 6
    with pytest.raises(extgen.FormatError, match=r"'weight'.*reset_index"):
        from_arrow(pa.table(frame).slice(1), m.Changed)[0]
    assert from_arrow(frame.reset_index(), m.Changed)[1].weight == 6
    assert Dataset(tmp_path / "b.parquet", m.Changed)[1].weight == 6
    assert from_arrow(frame.rename_axis("row"), m.Changed)[1].weight == 1


def test_dictionaries_tensors_and_maps(m):
    boxes = np.arange(24, dtype="f4").reshape(3, 2, 4)
    columns = {
        "boxes": pa.FixedShapeTensorArray.from_numpy_ndarray(boxes),
        "labels": pa.array([[1, 2]] * 3, pa.list_(pa.int64(), 2)),
        "file": pa.array(["a", "b", "a"]).dictionary_encode(),
    }
    table = pa.table(columns).slice(1)
    assert from_arrow(table, m.Sample)[0] == m.Sample(boxes[1], [1, 2], "b")
    trees = pa.array([[("a", 1)], [("b", 2)]], pa.map_(pa.string(), pa.int8()))
    assert from_arrow(pa.table({"tree": trees}).slice(1), m.Open)[0].tree == {"b": 2}


@pytest.mark.parametrize(
    ("column", "bad", "message"),
    [
        ("file", None, "is null"),
        ("labels", None, "is null"),
        ("labels", [1, None], "holds a null"),
        ("labels", [1], "'n'"),
        ("boxes", [[1.0] * 4, [1.0]], "differ in length"),
        ("boxes", [[1e300] * 4] * 2, "would become inf"),
    ],
)
def test_a_bad_value_gives_its_row_and_column(m, samples, column, bad, message):
    rows = rows_of(samples)
    rows[6][column] = bad
    dataset = from_arrow(pa.Table.from_pylist(rows), m.Sample)
    with pytest.raises((TypeError, ValueError), match=f"{column} in row 6 .*{message}"):
        dataset[6]
    assert dataset[7] == samples[7]


def test_a_missing_column(m, samples):
    with pytest.raises(ValueError, match=r"row 0.*no value for the field 'labels'"):
        from_arrow(to_arrow(samples).drop_columns("labels"), m.Sample)


def test_spans_of_time_are_not_read_as_numbers(m):
    periods = pd.DataFrame({"static": pd.period_range("2020-01", periods=2, freq="M")})
    with pytest.raises(extgen.FieldTypeError, match=r"Open\.static.*period"):
        from_arrow(periods, m.Open)[0]
    with pytest.raises(extgen.FieldTypeError, match=r"Open\.array.*interval"):
        from_arrow(duckdb.sql('SELECT INTERVAL 1 DAY AS "array"'), m.Open)[0]
    periods["static"] = periods["static"].dt.to_timestamp()
    assert from_arrow(periods, m.Open)[1].static.month == 2


def test_an_encoded_array_without_its_metadata(m):
    records = [m.Open(np.array("NaT", "M8[s]")), m.Open(None)]
    table = to_arrow(records).select(["array"]).replace_schema_metadata()
    first, second = from_arrow(table, m.Open)
    assert np.isnat(first.array) and second.array is None
    assert from_arrow(pa.table({"array": [b"ab"]}), m.Open)[0].array == b"ab"


def test_a_folder_among_the_shards_is_not_left_out(m, samples, write):
    folder = write(samples, "parquet")
    inner = write(samples[:2], "parquet", f"{folder.name}/more.parquet")
    with pytest.raises(extgen.FormatError, match=r"'more\.parquet/.* lies in a folder"):
        Dataset(folder, m.Sample)
    assert list(Dataset(inner, m.Sample)) == samples[:2]
