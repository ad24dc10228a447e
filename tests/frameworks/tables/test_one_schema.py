"""A folder keeps one schema, so that no other tool casts or refuses its shards."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extgen
from extgen.tables import Dataset, Writer, to_arrow

STUB = """
from extgen import Dynamic, PerSample, RecordStub, Renamed, Shape, Static
from collections.abc import Mapping
from typing import Annotated, Any
import numpy as np
from numpy.typing import NDArray

class Loose(RecordStub):
    x: Annotated[NDArray[np.floating], Shape(None)]
    note: Annotated[Any, Static] = None

class Declared(RecordStub):
    x: (
        Annotated[NDArray[np.float32], Shape(None)]
        | Annotated[NDArray[np.float64], Shape(None)]
    )
    name: str | None = None

class Named(RecordStub, batchable=True):
    x: Annotated[NDArray[np.int8], Shape()]
    file: PerSample[str]

class Trees(RecordStub):
    tree: Annotated[Any, Dynamic]
"""
VERSIONS = """
class Box(RecordStub, name="shop.Box{version}"):
    {grid}: Annotated[NDArray[np.int8], Shape("h", "w"){old_grid}]

class Item(RecordStub, name="shop{version}.Item"):
    {name}: Annotated[str, "a note"{old_name}]
    boxes: Mapping[str, Box]
    {more}
"""


@pytest.fixture(scope="module")
def s(build_once):
    return build_once(STUB)


def schemas_in(folder):
    schemas = [pq.read_schema(path) for path in sorted(folder.glob("*.parquet"))]
    assert len(schemas) > 1
    return schemas


def assert_one_schema(folder):
    first, *others = schemas_in(folder)
    assert all(first.equals(each) for each in others)
    rows = pq.read_table(folder).to_pylist()
    assert pl.read_parquet(f"{folder}/*.parquet").to_dicts() == rows
    assert pa.table(duckdb.sql(f"FROM '{folder}/*.parquet'")).to_pylist() == rows
    assert len(pd.read_parquet(folder)) == len(rows)


@pytest.mark.parametrize("is_one_writer", [False, True])
def test_a_type_that_the_folder_lacks_is_refused(s, tmp_path, is_one_writer):
    single, double = s.Loose(np.ones(1, "f4")), s.Loose(np.array([0.1]))
    writer = Writer(tmp_path, s.Loose, format="parquet")
    writer.append(single)
    writer.flush()
    with writer if is_one_writer else Writer(tmp_path, s.Loose, format="parquet") as w:
        for _ in range(2):  # the first refusal must not make it a known type
            with pytest.raises(
                extgen.FieldTypeError, match=r"x is float64.* but float32"
            ):
                w.append(double)
        with pytest.raises(extgen.FieldTypeError, match=r"note is int64.* only None"):
            w.append(single.replace(note=1))
        w.append(single)
    writer.close()
    assert [*Dataset(tmp_path)] == [single] * 2
    assert_one_schema(tmp_path)


def test_both_fixes_work(s, write):
    single, double = np.ones(1, "f4"), np.array([0.1])
    declared = [s.Declared(single), s.Declared(double, "a"), s.Declared(single)]
    loose = [s.Loose(single, 1), s.Loose(double, "a"), s.Loose(double), s.Loose(single)]
    for name, first, rest in ("a", declared[:1], declared[1:]), ("b", loose[:2], loose):
        write(first, "parquet", name)
        folder = write(rest, "parquet", name, shard_bytes=1)
        assert [*Dataset(folder)] == first + rest
        assert_one_schema(folder)


def test_per_sample_values_keep_to_their_annotation(s, tmp_path):
    rows = [s.Named(1, None), s.Named(2, "a")]
    with Writer(tmp_path, s.Named, format="parquet", shard_bytes=1) as writer:
        writer.extend(rows)
        with pytest.raises(
            extgen.FieldTypeError, match="file is int64 here but string"
        ):
            writer.append(s.Named(3, 7))
    assert [*Dataset(tmp_path)] == rows
    assert_one_schema(tmp_path)


def test_writers_that_start_together_are_held_to_one_schema(s, tmp_path):
    writers = [Writer(tmp_path, s.Loose, format="parquet") for _ in range(3)]
    for writer, dtype in zip(writers, ["f4", "f4", "f8"], strict=True):
        writer.append(s.Loose(np.ones(1, dtype)))
    writers[0].close()
    writers[1].close()
    with (
        pytest.raises(extgen.FieldTypeError, match=r"float64.* but float32"),
        writers[2],
    ):
        pass
    assert_one_schema(tmp_path)


def test_a_renamed_field_keeps_its_column(build, write):
    old = build(
        VERSIONS.format(
            version="", grid="grid", old_grid="", name="file", old_name="", more=""
        )
    )
    new = build(
        VERSIONS.replace("shop.Box", "moved.Box{version}")
        .replace("Box{version}{version}", "Box")
        .format(
            version="2",
            grid="cells",
            old_grid=', Renamed("grid")',
            name="name",
            old_name=', Renamed("file")',
            more="price: float = 0.0",
        )
    )
    empty = np.ones((0, 3), "i1")
    write([old.Item("a", {"k": old.Box(empty)})], "parquet")
    added = new.Item("b", {"k": new.Box(empty[:, :2])}, 1.5)
    folder = write([added], "parquet")
    assert [*Dataset(folder, new.Item)] == [new.Item("a", {"k": new.Box(empty)}), added]
    first, second = schemas_in(folder)
    assert first.equals(second.remove(second.get_field_index("price")))
    assert duckdb.sql(f"SELECT file FROM '{folder}/*.parquet'").fetchall() == [
        ("a",),
        ("b",),
    ]
    with pytest.raises(extgen.FieldTypeError, match=r"no field for .* column 'price'"):
        Writer(folder, old.Item, format="parquet")


def test_another_class_is_refused(s, m, samples, write):
    folder = write(samples)
    for cls in (s.Loose, m.Changed):
        with pytest.raises(extgen.FieldTypeError, match=r"rows are .*Sample, not"):
            Writer(folder, cls)
    assert [*Dataset(folder)] == samples


@pytest.mark.parametrize("tool", [pl.from_arrow, duckdb.from_arrow])
def test_rows_take_the_types_of_another_tools_file(m, riches, write, tmp_path, tool):
    (tmp_path / "data").mkdir()
    table = pq.read_table(write(riches, "parquet", "source"))
    tool(table).write_parquet(str(tmp_path / "data" / "a.parquet"))
    folder = write(riches, "parquet")
    assert [*Dataset(folder, m.Rich)] == riches * 2
    assert_one_schema(folder)


def test_a_narrower_column_is_not_cast_to(m, samples, tmp_path):
    table = to_arrow(samples).replace_schema_metadata()
    narrow = table.set_column(1, "labels", table[1].cast(pa.list_(pa.int8())))
    pq.write_table(narrow, tmp_path / "a.parquet")
    with pytest.raises(extgen.FieldTypeError, match=r"labels is int64.* list of int8"):
        Writer(tmp_path, m.Sample, format="parquet").append(samples[1])


def test_a_dynamic_field_keeps_its_keys_in_any_order(s, write, tmp_path):
    trees = [{"a": 1, "b": ([1], 2)}, {"b": ([1, 2], 3), "a": 4}]
    folder = write([*map(s.Trees, trees)], "parquet", shard_bytes=1)
    assert [row.tree for row in Dataset(folder)] == trees
    assert_one_schema(folder)
    with Writer(tmp_path / "other", s.Trees) as writer:
        writer.append(s.Trees(trees[0]))
        for tree, message in [
            ({"a": 1}, r"\['b'\] is missing here but present"),
            (trees[0] | {"c": 1}, r"\['c'\] is new here but absent"),
            (trees[0] | {"b": ([1],)}, "a tuple of 1 here but a tuple of 2"),
            (trees[0] | {"a": None}, "None here but a leaf"),
        ]:
            with pytest.raises(ValueError, match=message):
                writer.append(s.Trees(tree))
        writer.append(s.Trees(trees[1]))
    assert [row.tree for row in Dataset(tmp_path / "other")] == trees
