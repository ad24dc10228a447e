"""Which files a path, a glob or a list stands for, and the kinds of file that open."""

import ast
import datetime
import gzip
import os
import pickle
import re
import shutil

import duckdb
import fsspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import extgen
from extgen.tables import Dataset, Writer, from_arrow, parquet_files, pieces

KEYS = {"id": [0, 1, 2], "split": ["a b/c", "test", "007"], "year": [9, 10, None]}


def put(path, *ids):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": pa.array(ids, pa.int64())}), path)
    return path


def ids(source, cls=None, **options):
    return [row.id for row in Dataset(source, cls, **options)]


@pytest.mark.parametrize("tool", ["polars", "pandas", "duckdb", "pyarrow"])
def test_partitions_are_columns(m, tmp_path, tool):
    table, keys = pa.table(KEYS), ["split", "year"]
    if tool == "polars":
        pl.from_arrow(table).write_parquet(tmp_path, partition_by=keys)
    elif tool == "pandas":
        table.to_pandas().to_parquet(tmp_path, partition_cols=keys)
    elif tool == "duckdb":
        duckdb.sql(f"COPY (FROM 'table') TO '{tmp_path}' (FORMAT parquet, PARTITION_BY (split, year))")  # fmt: skip
    else:
        pq.write_to_dataset(table, tmp_path, partition_cols=keys)
    expected = [m.Dated(**row) for row in table.to_pylist()]
    for source in (tmp_path, tmp_path / "**" / "*.parquet", tmp_path / "split=*"):
        assert sorted(Dataset(source, m.Dated), key=lambda row: row.id) == expected
    assert {row.split for row in Dataset(tmp_path)} == set(KEYS["split"])
    assert Dataset(tmp_path).column("year").to_pylist() == [None, 9, 10]
    assert sorted(ids(tmp_path, m.Part, ignore_extra=True)) == [0, 1, 2]
    with pytest.raises(extgen.FormatError, match="'year'"):
        Dataset(tmp_path, m.Part)


def test_a_writer_adds_to_partitions(m, tmp_path):
    frame = pl.DataFrame({"id": [0, 1, 2], "split": ["a", "a", "b"]})
    frame.write_parquet(tmp_path, partition_by="split")
    with Writer(tmp_path, m.Part) as writer:
        writer.append(m.Part(3, "c"))
    assert ids(tmp_path, m.Part) == ids(tmp_path) == [0, 1, 2, 3]
    assert len(list(tmp_path.glob("*.parquet"))) == 1


def test_a_key_in_the_given_path_only_fills_a_field(m, tmp_path):
    file = put(tmp_path / "lr=0.1" / "split=test" / "a.parquet", 1)
    for source in (file, file.parent, file.parent / "*"):
        assert list(Dataset(source, m.Part)) == [m.Part(1, "test")]
    assert extgen.as_dict(Dataset(file)[0]) == {"id": 1}
    pq.write_table(pa.table({"id": [1], "split": ["own"]}), file)
    assert Dataset(file, m.Part)[0].split == "own"


def test_every_name_of_a_data_file(tmp_path):
    names = ["a.parquet", "b.parquet.gzip", "c.parq", "d.snappy.PARQUET", "e_000000_0"]
    for number, name in enumerate([*names, ".f.parquet", "_temporary/g.parquet"]):
        put(tmp_path / name, number)
    for name in ("README", "a.parquet.md5", "images/1.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("no rows")
    assert ids(tmp_path) == [0, 1, 2, 3, 4]
    assert ids(tmp_path / "_temp*") == [6]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.parquet.bak", "not named so"),
        ("a.parquet.gz", "neither an Arrow nor a Parquet"),
        ("_delta_log", "Delta"),
        ("link.parquet", "link.parquet"),
    ],
)
def test_no_file_is_passed_over_or_doubled(tmp_path, name, message):
    data = put(tmp_path / "a.parquet", 0).read_bytes()
    if name == "link.parquet":
        (tmp_path / name).symlink_to("gone")
    else:
        (tmp_path / name).write_bytes(gzip.compress(data) if "gz" in name else data)
    with pytest.raises((extgen.FormatError, FileNotFoundError), match=message):
        Dataset(tmp_path)


@pytest.mark.parametrize("own", [["part-0.parquet"], ["k=1/a.pq", "part-1.pq"], []])
@pytest.mark.parametrize("stray", ["old/deep/x.parquet", "more.parquet/x.parquet"])
def test_a_file_in_another_folder_gives_both_globs(m, tmp_path, own, stray):
    for name in own:
        put(tmp_path / name, 0)
    put(tmp_path / stray, 1)
    with pytest.raises(extgen.FormatError, match=re.escape(stray)) as caught:
        Dataset(tmp_path)
    globs = re.search(r"; read (.*) for all the files, or (.*['\]])", str(caught.value))
    whole, less = (
        ids(ast.literal_eval(glob), m.Part, ignore_extra=True)
        for glob in globs.groups()
    )
    assert sorted(whole) == [0] * len(own) + [1] and less == ([0] * len(own) or [1])


def test_globs_lists_and_uris(tmp_path, monkeypatch):
    root = tmp_path / "odd [1] %20"
    files = [put(root / f"run-{n}" / f"part-{n}.parquet", n) for n in (10, 2, 1)]
    assert ids(root / "run-*") == ids(root / "**") == [1, 2, 10]
    assert ids(root / "run-?" / "*-[2-9].parquet") == [2]
    assert ids([*files, files[0].parent]) == [10, 2, 1, 10]
    assert ids(files[0].as_uri()) == [10]
    monkeypatch.chdir(root)
    dataset = Dataset("*/*.parquet")
    monkeypatch.chdir(tmp_path)
    assert [row.id for row in dataset] == [1, 2, 10]
    for missing in ("nothing", "*.arrow", "nothing/*"):
        with pytest.raises(FileNotFoundError, match=re.escape(missing)):
            Dataset(root / missing)
    with pytest.raises(ValueError, match="empty list"):
        Dataset([])
    with pytest.raises(TypeError, match="from_arrow"):
        Dataset(pa.table(KEYS))


@pytest.mark.parametrize("kind", ["pyarrow", "fsspec"])
def test_other_file_systems(m, samples, tmp_path, format, kind):
    if kind == "fsspec":
        where = {"filesystem": fsspec.filesystem("memory")}
        folder = f"memory://{tmp_path.name}"
    else:
        local = pyarrow.fs.LocalFileSystem()
        where = {"filesystem": pyarrow.fs.SubTreeFileSystem(str(tmp_path), local)}
        folder = "inner/data"
    for _ in range(2):
        with Writer(
            folder, m.Sample, part="a", format=format, shard_bytes=900, **where
        ) as w:
            w.extend(samples)
    assert list(pickle.loads(pickle.dumps(Dataset(folder, **where)))) == samples
    assert list(Dataset(f"{folder}/*.{format}", **where)) == samples
    assert not isinstance(Dataset(folder, **where).shards[0], os.PathLike)


@pytest.fixture
def bytes_read(monkeypatch):
    """A list of the sizes of all reads."""
    from extgen.tables.checksums import CheckedFile

    sizes, raw = [], CheckedFile._raw
    monkeypatch.setattr(
        CheckedFile, "_raw", lambda self, a, b: sizes.append(b - a) or raw(self, a, b)
    )
    return sizes


@pytest.mark.parametrize("kind", ["parquet", "arrow", "zstd", "stream"])
def test_only_the_columns_of_the_class_are_decoded(m, tmp_path, kind, bytes_read):
    noise = np.random.default_rng(0).bytes(4_000_000)
    table = pa.table({"image": [noise, b""], "id": [5, 6]})
    path = tmp_path / "a.arrow"
    if kind == "parquet":
        pq.write_table(table, path)
    else:
        options = pa.ipc.IpcWriteOptions(compression="zstd" if kind == "zstd" else None)
        new = pa.ipc.new_stream if kind == "stream" else pa.ipc.new_file
        with new(path, table.schema, options=options) as writer:
            writer.write_table(table)
    data = bytearray(path.read_bytes())
    data[10 if kind == "parquet" else 500 : 3_000_000] = b"\xff" * (
        3_000_000 - (10 if kind == "parquet" else 500)
    )
    if kind == "zstd":
        at = path.read_bytes().index(b"\x28\xb5\x2f\xfd")
        data[:at] = path.read_bytes()[:at]
    path.write_bytes(data)
    assert ids(path, m.Part, ignore_extra=True) == [5, 6]
    assert Dataset(path).column("id").to_pylist() == [5, 6]
    assert sum(bytes_read) < 1_000_000


def test_one_row_of_a_large_batch_is_read_alone(m, tmp_path, bytes_read):
    tensors = np.arange(3_000_000, dtype="f4").reshape(-1, 10, 3)
    table = pa.table({"array": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors)})
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    dataset = Dataset(tmp_path, m.Open, cache_bytes=1_000_000)
    for row in (0, 99_999, 50_000):
        assert np.array_equal(dataset[row].array, tensors[row])
    assert sum(bytes_read) < 5000


ITEMS = {
    "bool": [True, None, False],
    "null": [None] * 3,
    "text": ["é", None, ""],
    "large": pa.array([b"ab", b"", None], pa.large_binary()),
    "pairs": pa.array([[1, None], None, [3, 4]], pa.list_(pa.int8(), 2)),
    "deep": [[{"a": ["x"], "b": None}, None], [], None],
    "empty": pa.array([[], [], None], pa.large_list(pa.list_(pa.string()))),
    "map": pa.array([[("k", 1.5)], None, []], pa.map_(pa.string(), pa.float32())),
    "time": [datetime.date(2020, 1, 2), None, datetime.date(1, 1, 1)],
    "decimal": pa.array([1, None, 3], pa.decimal128(5, 2)),
}


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("has_dictionary", [False, True])
def test_slices_of_arrow_files_are_pyarrows(tmp_path, monkeypatch, new, has_dictionary):
    table = pa.table(ITEMS).take(np.random.default_rng(0).integers(3, size=90))
    if has_dictionary:
        table = table.append_column("kind", table["text"].dictionary_encode())
    with new(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=50)
    for size in (100, 700, 10_000):
        monkeypatch.setattr(pieces, "PIECE_BYTES", size)
        found = pa.table(Dataset(tmp_path))
        assert found.to_pylist() == table.to_pylist() and found.schema == table.schema


def test_streams(m, tmp_path):
    batches = [
        pa.record_batch({"id": [n], "split": pa.array([f"s{n}"]).dictionary_encode()})
        for n in range(3)
    ]
    path = tmp_path / "a.arrows"
    with pa.ipc.new_stream(path, batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    whole = path.read_bytes()
    path.write_bytes(whole[:-8])  # the format does not ask for the marker at its end
    assert list(Dataset(path, m.Part))[::-1] == [m.Part(n, f"s{n}") for n in (2, 1, 0)]
    for data, message in [(whole[:-9], "cut short"), (whole * 2, "more follows")]:
        path.write_bytes(data)
        with pytest.raises(extgen.FormatError, match=message):
            Dataset(path)


@pytest.mark.parametrize(
    ("unit", "times"),
    [
        ("us", ["9999-12-31T23:59:59.999999", "0001-01-01"]),
        ("ns", ["2020-01-01T00:00:00.000000001"]),
    ],
)
def test_the_timestamps_of_spark(m, tmp_path, unit, times):
    times = np.array(times, f"M8[{unit}]")
    table = pa.table(
        {"array": [times]}, pa.schema({"array": pa.list_(pa.timestamp(unit))})
    )
    pq.write_table(
        table,
        tmp_path / "a.pq",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert Dataset(tmp_path, m.Open)[0].array.tolist() == times.tolist()


def test_what_pyarrow_cannot_read_is_not_called_damage(tmp_path):
    frame = pl.DataFrame({"id": pl.Series([1], dtype=pl.Int128)})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ipc(tmp_path / "a.arrow")
    for read in [*map(str, tmp_path.iterdir()), frame]:
        with pytest.raises(extgen.FormatError, match=r"pyarrow .* cannot read it"):
            Dataset(read) if type(read) is str else from_arrow(read)
    assert from_arrow(frame.cast(pl.Int64))[0].id == 1
    with pytest.raises(pa.ArrowInvalid, match="column id"):
        from_arrow(pd.DataFrame({"id": [1, "a"]}))
    with pytest.raises(TypeError, match=r"collect\(\)"):
        from_arrow(frame.lazy())


@pytest.mark.parametrize("error", [pa.ArrowNotImplementedError, pa.ArrowInvalid])
def test_a_row_group_that_pyarrow_gives_in_parts(m, tmp_path, monkeypatch, error):
    """As it does one with over 2 GiB of text, which is too slow to make here."""
    rows = [{"tree": {"words": [str(n)] * n}} for n in range(20)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    whole = pq.ParquetFile.iter_batches

    def limited(self, size, *arguments, **options):
        if size > 5:
            raise error("it is too large")
        yield from whole(self, size, *arguments, **options)

    expected = list(Dataset(tmp_path))
    monkeypatch.setattr(parquet_files.pq.ParquetFile, "iter_batches", limited)
    assert list(Dataset(tmp_path)) == expected


def test_from_arrow_takes_datasets(m, tmp_path, datasets):
    table = pa.table({"id": [0, 1, 2, 3], "split": list("abab"), "more": [0] * 4})
    pq.write_to_dataset(table, tmp_path / "d", partition_cols=["split"])
    theirs = pyarrow.dataset.dataset(tmp_path / "d", partitioning="hive")
    theirs = theirs.filter(pyarrow.dataset.field("id") > 0)
    found = from_arrow(theirs, m.Part, ignore_extra=True)
    assert list(found) == [m.Part(2, "a"), m.Part(1, "b"), m.Part(3, "b")]
    assert list(from_arrow(found[::-1], m.Part)) == list(found)[::-1]
    selected = datasets.Dataset(table).select([3, 0]).remove_columns("more")
    assert list(from_arrow(selected, m.Part)) == [m.Part(3, "b"), m.Part(0, "a")]
    assert len(from_arrow(selected.select([]), m.Part)) == 0


def test_an_index_of_pandas_goes_on_across_row_groups(m, tmp_path):
    frame = pd.DataFrame({"split": list("abcde")}, pd.RangeIndex(10, 20, 2, name="id"))
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    shutil.copy(tmp_path / "a.parquet", tmp_path / "b.parquet")
    expected = [10, 12, 14, 16, 18] * 2
    assert ids(tmp_path, m.Part) == ids(tmp_path) == expected
    for dataset in (Dataset(tmp_path, m.Part), Dataset(tmp_path)):
        assert dataset.column("id").to_pylist() == expected
        assert pa.table(dataset[3:])["id"].to_pylist() == expected[3:]


def test_a_key_in_the_given_path_is_not_read_if_the_files_have_the_column(m, tmp_path):
    folder = put(tmp_path / "id=3,lr=0.1" / "a.parquet", 1, 2).parent
    assert ids(folder, m.Part) == ids(folder / "a.parquet", m.Part) == [1, 2]


def test_a_broken_link_is_a_missing_shard_only_if_it_is_named_as_one(tmp_path):
    put(tmp_path / "a.parquet", 1)
    (tmp_path / "latest").symlink_to("gone")
    assert ids(tmp_path) == [1]
    (tmp_path / "b.parquet").symlink_to("gone")
    with pytest.raises((OSError, extgen.FormatError), match=r"b\.parquet"):
        Dataset(tmp_path)
