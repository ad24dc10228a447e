"""Choosing rows and columns, passes in batches, and the bound on memory."""

import collections
import concurrent.futures
import itertools
import json
import pickle
import subprocess
import sys
import tracemalloc

import duckdb
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import torch

import extgen
from extgen.tables import Dataset, batches, from_arrow, pieces, staging, to_arrow

USES = """
from typing import Any, assert_type, cast

import numpy as np
import torch.utils.data

from extgen.tables import Dataset
from viewed import Row

dataset = Dataset(["a", "b"], Row)
assert_type(dataset[np.int64(3)], Row)
assert_type(dataset[3], Row)
assert_type(Dataset("a"), Dataset[Any])
assert_type(dataset[[3]] + dataset[np.arange(2)] + dataset[torch.ones(2)], Dataset[Row])
assert_type(next(dataset.batches(2)), Row)
assert_type(next(dataset.batches(2, collate=len, seed=0)), int)
torch.utils.data.DataLoader(cast("torch.utils.data.Dataset[Row]", dataset))
dataset["id"]  # wrong
"""


def type_checked():
    stub = "from extgen import RecordStub\n\n\nclass Row(RecordStub):\n    id: int\n"
    return {"viewed_stub.py": stub, "viewed_uses.py": USES}


def steps(m, count, width=2):
    obs = np.arange(count, dtype="f4").repeat(width).reshape(count, width)
    return m.Step(obs, np.zeros(count, bool), [None] * count)


def numbers(batch):
    return batch.obs[:, 0].astype(int).tolist()


@pytest.fixture
def loads(monkeypatch):
    """How often each piece has been read."""
    counts, read = collections.Counter(), pieces.Pieces._read

    def counted(self, source, rows, **options):
        counts[source.name, rows] += 1
        return read(self, source, rows, **options)

    monkeypatch.setattr(pieces.Pieces, "_read", counted)
    return counts


@pytest.mark.parametrize(
    "kind", [list, np.array, torch.tensor, jnp.array, pa.array, pl.Series, pd.Series]
)
def test_positions_and_masks_of_any_library(samples, kind):
    dataset = from_arrow(to_arrow(samples))[::-1]
    assert list(dataset[kind([2, -1, 2])]) == [samples[27], samples[0], samples[27]]
    assert list(dataset[kind([2])]) == [samples[27]]
    assert list(dataset[:1][kind([True])]) == [samples[29]]
    assert list(dataset[kind([n < 2 for n in range(30)])]) == samples[:-3:-1]
    for wrong in ([True], [30], [-31]):
        with pytest.raises(IndexError):
            dataset[kind(wrong)]
    with pytest.raises(TypeError, match="chosen by ints"):
        dataset[kind([0.5])]


def test_what_is_no_index(samples):
    dataset = from_arrow(to_arrow(samples))
    assert dataset[torch.tensor(2)] == dataset[np.array(2)] == samples[2]
    for index, message in [
        ("file", r"column\(name\)"),
        ((1, 2), "a list or flat array"),
        ([[1]], "take"),
        (None, "chosen by ints"),
        (pa.array([True, None] * 15), "fill_null"),
    ]:
        with pytest.raises(TypeError, match=message):
            dataset[index]


def test_views_compose(m, samples, write, format):
    dataset = Dataset(write(samples, format, shard_bytes=300), m.Sample)
    order = np.random.default_rng(0).permutation(30)
    view, expected = dataset[order][2:20][[4, 0, 9]], order[2:20][[4, 0, 9]].tolist()
    order[:] = 0
    other = from_arrow(to_arrow(samples[:4]), m.Sample)
    whole = view + dataset[5:7] + other + other[1:] + dataset[[]]
    rows = [samples[n] for n in [*expected, 5, 6, 0, 1, 2, 3, 1, 2, 3]]
    assert list(pickle.loads(pickle.dumps(whole))) == list(whole) == rows
    assert list(dataset + other) == samples + samples[:4]
    in_shards = [row.file for shard in whole.shards for row in shard]
    assert sorted(in_shards) == sorted(row.file for row in rows)
    assert whole.column("file").to_pylist() == [row.file for row in rows]
    assert list(from_arrow(whole)) == rows
    with pytest.raises(TypeError, match="one class"):
        dataset + from_arrow(to_arrow(samples), m.Changed, ignore_extra=True)


def test_column(m, samples, riches, write, format):
    rich = Dataset(write(riches, format, "rich", shard_bytes=200))
    assert rich.column("sample.file").to_pylist() == [
        each.sample and each.sample.file for each in riches
    ]
    assert list(rich[pc.equal(rich.column("split"), "TEST")]) == riches[1::2]
    changed = Dataset(write(samples, format), m.Changed, ignore_extra=True)[3:5]
    assert changed.column("name").to_pylist() == ["é3.png", "é4.png"]
    assert changed.column("weight").to_pylist() == [1, 1]
    assert changed[:0].column("name").type == pa.string()
    with pytest.raises(KeyError, match="labels"):
        changed.column("label")


def test_the_default_of_a_field_inside_an_optional(build):
    m = build("""
        from extgen import RecordStub

        class Inner(RecordStub):
            id: int
            weight: int = 7

        class Outer(RecordStub):
            inner: Inner | None
    """)
    dataset = from_arrow(pa.table({"inner": [None, {"id": 1}]}), m.Outer)
    assert dataset.column("inner.weight").to_pylist() == [None, 7]


def test_hidden_sizes_follow_a_changed_class_into_a_stream(build, write, format):
    m = build("""
        from extgen import RecordStub, Renamed, Shape
        from typing import Annotated
        import numpy as np
        from numpy.typing import NDArray

        class Plain(RecordStub):
            id: int

        class Old(Plain):
            grid: Annotated[NDArray[np.int8], Shape("h", "w")]

        class New(Plain):
            cells: Annotated[NDArray[np.int8], Shape("h", "w"), Renamed("grid")] = (
                np.zeros((0, 5), np.int8)
            )
    """)
    old = [m.Old(n, np.ones((n % 2, n), "i1")) for n in range(1, 5)]
    renamed = Dataset(write(old, format), m.New)
    defaults = Dataset(write([m.Plain(7)] * 2, format, "plain"), m.New)
    for dataset in (renamed, defaults, (renamed + defaults)[::-1]):
        found = from_arrow(dataset, m.New)
        assert [r.cells.shape for r in found] == [r.cells.shape for r in dataset]


@pytest.mark.parametrize("cls", [None, extgen.AnonymousRecord])
def test_a_column_with_a_dot_in_its_name(tmp_path, cls):
    table = pa.table({"a.b": [1], "a": [{"b": 2, "c": [3]}]})
    pq.write_table(table, tmp_path / "a.parquet")
    assert pa.table(Dataset(tmp_path, cls)).to_pylist() == table.to_pylist()


def test_other_tools_query_a_dataset(m, samples, riches, write, format):
    folder = write(samples, format, shard_bytes=300)
    dataset = Dataset(folder, m.Changed, ignore_extra=True)[[7, 2, 29]]
    assert pl.scan_arrow_c_stream(dataset).collect().to_dicts() == [
        {"name": f"é{n}.png", "labels": [n] * (n % 4), "weight": 1} for n in (7, 2, 29)
    ]
    assert duckdb.sql("SELECT sum(len(labels)) FROM dataset").fetchall() == [(6,)]
    assert (
        list(from_arrow(Dataset(write(riches, format, "rich"))[::-1])) == riches[::-1]
    )


def test_files_whose_kinds_of_text_differ_make_one_column(m, tmp_path):
    pl.DataFrame({"id": [0, 1], "split": ["a", "b"]}).write_ipc(tmp_path / "a.arrow")
    kinds = {
        "id": pa.array([2], pa.int8()),
        "split": pa.array(["c"]).dictionary_encode(),
    }
    pq.write_table(pa.table(kinds), tmp_path / "b.parquet")
    pq.write_table(pa.table({"id": [3]}), tmp_path / "c.parquet")
    view = Dataset(tmp_path, m.Part)[[3, 1, 2, 0]]
    assert pa.table(view).to_pylist() == [extgen.as_dict(row) for row in view]
    assert pa.table(Dataset(tmp_path / "a.arrow")[::-1])["split"].to_pylist() == [
        "b",
        "a",
    ]
    pq.write_table(pa.table({"id": ["x"]}), tmp_path / "d.parquet")
    with pytest.raises(extgen.FormatError, match="differ in type"):
        Dataset(tmp_path, m.Part).column("id")


def test_no_rows(m, write, tmp_path):
    nothing = Dataset(write(steps(m, 3)), m.Step)[[False] * 3]
    assert nothing.take([]).obs.shape == (0, 2) and not list(nothing.batches(2, seed=0))
    assert to_arrow(nothing).column_names == pa.table(nothing).column_names
    (tmp_path / "empty").mkdir()
    empty = Dataset(tmp_path / "empty", m.Part)
    assert (
        to_arrow(empty).column_names == pa.table(empty).column_names == ["id", "split"]
    )
    assert empty.column("id").type == pa.int64()


def test_take_stays_right_once_the_pieces_are_joined(m, write, format):
    batch = steps(m, 200)
    dataset, rng = Dataset(
        write(batch, format, shard_bytes=500)
    ), np.random.default_rng(0)
    for rows in rng.integers(200, size=(20, 50)):
        assert dataset.take(rows) == batch[rows]
    assert any(dataset._pieces._joined.values())


@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("small_bytes", [0, 10_000])
def test_ranks_share_the_rows(m, write, monkeypatch, seed, drop_last, small_bytes):
    monkeypatch.setattr(batches, "SMALL_BYTES", small_bytes)
    dataset = Dataset(write(steps(m, 30), shard_bytes=100))
    dataset._pieces.window_bytes = 400
    for count, size, world in itertools.product([0, 1, 9, 13, 30], [1, 4], [1, 2, 3]):
        view = dataset[np.arange(count)[::-1]] if count % 2 else dataset[:count]
        options = {"seed": seed, "world_size": world, "drop_last": drop_last}
        if count % world and (size == 1 or count < world) and not drop_last:
            with pytest.raises(ValueError, match="drop_last=True"):
                view.batches(size, **options)
            continue
        passes = [
            [*map(numbers, view.batches(size, rank=rank, **options))]
            for rank in range(world)
        ]
        assert len({len(each) for each in passes}) == 1
        found = [batch for each in passes for batch in each]
        assert all(len(b) == size if drop_last else 0 < len(b) <= size for b in found)
        rows = [n for batch in found for n in batch]
        assert len(set(rows)) == len(rows) == count - count % (size * world) * drop_last
        if seed is None:
            assert rows == numbers(view.take(range(len(rows))))
        for start in range(0, len(passes[0]) + 1, 2):
            resumed = view.batches(size, start=start, **options)
            assert [*map(numbers, resumed)] == passes[0][start:]


@pytest.fixture
def large(m, write, format, monkeypatch):
    """Several times its cache, in 80 pieces."""
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100_000)
    monkeypatch.setattr(staging, "ROW_GROUP_BYTES", 100_000)
    folder = write(steps(m, 2000, 1000), format, shard_bytes=2_000_000)
    return Dataset(folder, cache_bytes=1_200_000)


def test_a_shuffled_pass_reads_each_piece_once(large, loads):
    found = [*map(numbers, large.batches(50, seed=1))]
    assert set(loads.values()) == {1} and len(loads) == len(large._pieces.spans) > 70
    assert sorted(itertools.chain(*found)) == list(range(2000))
    assert np.median([len({n // 500 for n in batch}) for batch in found]) > 1
    assert abs(np.corrcoef(np.ravel(found), np.arange(2000))[0, 1]) < 0.3
    assert numbers(next(large.batches(50, seed=2))) != found[0]
    loads.clear()
    assert numbers(next(large.batches(50, seed=1, start=39))) == found[39]
    assert len(loads) <= 8


def test_long_texts_in_a_dictionary_count_towards_a_window(tmp_path, loads):
    table = pa.table({"id": range(4000), "prompt": ["x" * 1000] * 4000})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=400)
    one = Dataset(tmp_path, cache_bytes=2_500_000).batches(100, seed=0, collate=list)
    assert sorted(row.id for batch in one for row in batch) == list(range(4000))
    assert set(loads.values()) == {1}


def test_the_rows_that_are_dropped_depend_on_the_seed(m):
    dataset = from_arrow(to_arrow(steps(m, 5)))
    passes = (
        dataset.batches(2, seed=n, world_size=2, drop_last=True) for n in range(20)
    )
    assert {n for each in passes for n in numbers(next(each))} == set(range(5))


def test_collate_and_what_the_errors_advise(samples):
    dataset = from_arrow(to_arrow(samples))
    assert next(dataset.batches(4, collate=list)) == samples[:4]
    for use in (lambda: dataset.take([0, 1]), lambda: next(dataset.batches(2))):
        with pytest.raises(TypeError, match=r"dataset\[indices\].*collate="):
            use()
    for wrong in [
        {"size": 0},
        {"rank": 1},
        {"start": 31},
        {"seed": -1},
        {"seed": True},
    ]:
        with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
            dataset.batches(**{"size": 1, **wrong})


def test_memory_stays_within_the_cache(large):
    rows = np.random.default_rng(0).permutation(2000)[:60].tolist()
    large[0]
    tracemalloc.start()
    try:
        before = pa.total_allocated_bytes()
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            held = [*pool.map(large.__getitem__, rows)]
        held += [large.take(rows), *itertools.islice(large, 0, None, 50)]
        held += [row for shard in large.shards for row in shard[:2]]
        used = pa.total_allocated_bytes() - before + tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert [int(row.obs[0]) for row in held[:60]] == rows
    assert used < 1_200_000 + 170 * 4000 + 500_000  # the cache, the rows, and objects


def test_threads_load_each_piece_once(m, write, loads):
    dataset = Dataset(write(steps(m, 400), "parquet", shard_bytes=1000))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        found = [*pool.map(lambda _: [row.obs[0] for row in dataset], range(8))]
    assert found == [list(range(400))] * 8 and set(loads.values()) == {1}


RANK = """
import json, sys
import torch.utils.data
from extgen.tables import Dataset, batches

def ids(records):
    return [record.id for record in records]

batches.SMALL_BYTES = 0
dataset, rank = Dataset(sys.argv[1], cache_bytes=3000), int(sys.argv[2])
dataset[0]  # workers are forked from a process that has read
def run(start, workers):
    one = dataset.batches(8, seed=3, collate=ids, rank=rank, world_size=2, start=start)
    return list(torch.utils.data.DataLoader(one, batch_size=None, num_workers=workers))
print(json.dumps([run(0, 0), run(0, 2), run(5, 2)]))
"""


@pytest.mark.slow
def test_two_processes_with_workers(write):
    records = [extgen.AnonymousRecord(id=n) for n in range(161)]
    folder = write(records, "parquet", shard_bytes=100)
    command = [sys.executable, "-c", RANK, folder]
    ranks = [subprocess.Popen([*command, n], stdout=subprocess.PIPE) for n in "01"]
    found = [json.loads(rank.communicate(timeout=120)[0]) for rank in ranks]
    for alone, with_workers, resumed in found:
        assert len(alone) == 11 and with_workers == alone and resumed == alone[5:]
    assert sorted(n for each in found for b in each[0] for n in b) == list(range(161))


def test_a_pass_pickles_without_its_rows(large):
    one = large.batches(50, seed=0)
    second = [next(one), one[1]][1]
    assert len(data := pickle.dumps(one)) < 20_000
    assert next(pickle.loads(data)) == second


def test_what_bytes_are_follows_a_changed_class_into_a_stream(build, write, format):
    m = build("""
        class Plain(RecordStub):
            id: int

        class Old(Plain):
            wave: NDArray[np.complex64]
            level: NDArray[np.float32]

        class New(Plain):
            signal: Annotated[np.ndarray | None, Renamed("wave")] = None
            level: NDArray[np.floating] = np.array([0.1])
            gain: float = 1.0
    """)
    changed = Dataset(write([m.Old(1, [1 + 2j], [0.5])], format), m.New)
    defaults = Dataset(write([m.Plain(7)], format, "plain"), m.New)
    assert list(from_arrow(pa.table(changed), m.New)) == list(changed)
    both = from_arrow(pa.table(changed + defaults), m.New)
    assert both[0].signal.tolist() == [1 + 2j] and both[1] == defaults[0]
    assert both[0].level.tolist() == [0.5]
