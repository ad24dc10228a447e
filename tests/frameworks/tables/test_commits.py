"""What a job that fails, or is killed at any step, leaves for us and for other tools."""

import gc
import os
import shutil
import subprocess
import sys
import threading

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import extgen
from extgen import AnonymousRecord as R
from extgen.codegen.commands.cli import main
from extgen.tables import Dataset, Writer, locks, recover
from extgen.tables.locations import Location, locate

ROW = 8
"""A `shard_bytes` that gives each row a shard."""


def write(folder, ids, **options):
    with Writer(folder, R, **{"format": "parquet", **options}) as writer:
        writer.extend(R(id=n) for n in ids)


def fail(folder, ids, **options):
    with pytest.raises(KeyError) as caught:
        write(folder, (n if n is not None else {}[n] for n in [*ids, None]), **options)
    return caught.value


def ours(folder):
    return [row.id for row in Dataset(folder)]


def theirs(folder):
    """What DuckDB, pandas and Polars all find."""
    by_pandas = sorted(pd.read_parquet(folder).get("id", []))
    if list(folder.glob("*.parquet")):  # the others refuse a glob without files
        glob = f"{folder}/*.parquet"
        assert sorted(n for n, in duckdb.sql(f"FROM '{glob}'").fetchall()) == by_pandas
        assert sorted(pl.read_parquet(glob)["id"]) == by_pandas
    return by_pandas


def litter(folder):
    return [n for n in os.listdir(folder) if not n.endswith((".parquet", ".commit"))]


def test_a_job_that_is_run_again_gives_each_row_once(tmp_path):
    error = fail(tmp_path, range(3), shard_bytes=2 * ROW)
    assert "3 rows" in error.__notes__[0] and "recover(folder)" in error.__notes__[0]
    assert ours(tmp_path) == theirs(tmp_path) == []
    write(tmp_path, range(5))
    assert ours(tmp_path) == theirs(tmp_path) == [0, 1, 2, 3, 4]
    assert recover(tmp_path, discard=True) == 3
    assert ours(tmp_path) == [0, 1, 2, 3, 4] and not litter(tmp_path)
    assert len(pl.read_parquet(tmp_path)) == 5


def test_recover_publishes_what_followed_the_last_flush(tmp_path, capsys):
    with pytest.raises(KeyError), Writer(tmp_path, R, format="parquet") as writer:
        writer.append(R(id=0))
        writer.flush()
        writer.extend([R(id=1), R(id=2)])
        raise KeyError
    writer.close()  # as a `finally` would
    with pytest.raises(ValueError, match="is closed"):
        writer.flush()
    assert ours(tmp_path) == theirs(tmp_path) == [0]
    assert main(["show", str(tmp_path)]) == 0
    assert ".hidden: parquet, 2 rows" in capsys.readouterr().out
    assert (recover(tmp_path), recover(tmp_path)) == (2, 0)
    assert ours(tmp_path) == theirs(tmp_path) == [0, 1, 2]


def test_a_writer_that_is_never_closed_loses_nothing(tmp_path):
    with pytest.warns(RuntimeWarning, match=r"1 rows .* hidden"):
        Writer(tmp_path, R).append(R(id=7))
        gc.collect()
    with pytest.warns(RuntimeWarning, match="hidden"), pytest.raises(SystemExit):
        write(tmp_path, (n or sys.exit(0) for n in (8, 0)), format=None)
    assert ours(tmp_path) == []
    assert recover(tmp_path) == 2 and ours(tmp_path) == [7, 8]


def test_a_writer_that_is_collected_during_a_commit(tmp_path):
    forgotten = Writer(tmp_path, R)
    forgotten.append(R(id=7))
    with pytest.warns(RuntimeWarning), locks.locked(locate(tmp_path, None)):
        del forgotten
    assert recover(tmp_path) == 1


def test_a_writer_that_is_open_when_python_exits(tmp_path):
    script = """if True:
        import sys
        from extgen import AnonymousRecord as R
        from extgen.tables import Writer
        writer = Writer(sys.argv[1], R, format="parquet")
        writer.append(R(id=7))
    """
    command = [sys.executable, "-c", script, tmp_path]
    ran = subprocess.run(command, capture_output=True, timeout=60)
    assert b"1 rows since its last commit" in ran.stderr
    assert recover(tmp_path) == 1 and ours(tmp_path) == [7]


@pytest.mark.parametrize("discard", [False, True])
def test_recover_leaves_a_living_writer_alone(tmp_path, discard):
    with Writer(tmp_path, R, shard_bytes=ROW) as writer:
        writer.extend(R(id=n) for n in range(3))
        assert recover(tmp_path, discard=discard) == 0 and ours(tmp_path) == []
    assert ours(tmp_path) == [0, 1, 2]


def test_another_machines_writer_lives_while_it_renews(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "SECONDS_TO_RENEW", 0.01)
    writer = Writer(tmp_path, R, shard_bytes=ROW)
    writer.extend(R(id=n) for n in range(3))
    monkeypatch.setattr("platform.node", lambda: "another machine")
    (lease,) = tmp_path.glob("*.writing")
    os.utime(lease, (0, 0))
    while not lease.stat().st_mtime:
        threading.Event().wait(0.01)
    assert recover(tmp_path, discard=True) == 0
    monkeypatch.setattr(locks, "SECONDS_TO_LAPSE", -60)
    assert recover(tmp_path, discard=True) == 2
    with pytest.raises(FileNotFoundError, match="earlier shards were deleted"), writer:
        pass
    assert ours(tmp_path) == []


def test_parts_go_by_name_whatever_the_timing(tmp_path):
    write(tmp_path, [99])
    names = ["rank-2", "rank-2-b", "rank-10", "rank-1"]
    threads = [
        threading.Thread(target=write, args=(tmp_path, [n]), kwargs={"part": name})
        for n, name in enumerate(names)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ours(tmp_path) == [3, 0, 1, 2, 99]


@pytest.mark.parametrize("new", [[], [7], [7, 8, 9, 10]])
def test_a_part_is_replaced_when_the_new_one_commits(tmp_path, new):
    write(tmp_path, [0, 1, 2], part="a", shard_bytes=ROW)
    write(tmp_path, [20], part="b")
    fail(tmp_path, [5, 6], part="a")
    with Writer(tmp_path, R, part="a", shard_bytes=ROW) as writer:
        writer.extend(R(id=n) for n in new)
        assert ours(tmp_path) == theirs(tmp_path) == [0, 1, 2, 20]
    assert ours(tmp_path) == theirs(tmp_path) == [*new, 20]
    assert not litter(tmp_path) and len(list(tmp_path.glob(".*"))) == 2


def test_recover_replaces_no_committed_part(tmp_path):
    write(tmp_path, [0, 1, 2], part="a")
    fail(tmp_path, [0], part="a")
    fail(tmp_path, [5], part="b")
    fail(tmp_path, [5, 6], part="b", shard_bytes=ROW)
    with pytest.raises(ValueError, match=r"(?s)part 'a'.*discard=True"):
        recover(tmp_path)
    assert ours(tmp_path) == [0, 1, 2, 5, 6]
    assert recover(tmp_path, discard=True) == 1 and not litter(tmp_path)


def test_a_writer_whose_part_was_replaced_says_so(tmp_path):
    slow = Writer(tmp_path, R, part="a", format="parquet")
    slow.append(R(id=0))
    slow.flush()
    write(tmp_path, [0, 1], part="a")
    with pytest.raises(FileNotFoundError, match="replaced the part"), slow:
        slow.append(R(id=1))
    assert ours(tmp_path) == theirs(tmp_path) == [0, 1]


@pytest.mark.parametrize("part", ["", "a/b", "k=v", ".a", "é", "x" * 101, 3])
def test_a_part_needs_a_name_that_a_file_can_have(tmp_path, part):
    with pytest.raises(ValueError, match="a part's name"):
        Writer(tmp_path, R, part=part)


@pytest.mark.parametrize("lost", [[0], [1], [2], [0, 1, 2]])
@pytest.mark.parametrize("part", [None, "a"])
def test_a_missing_shard_is_an_error(tmp_path, part, lost):
    write(tmp_path, range(3), part=part, shard_bytes=ROW)
    shards = sorted(tmp_path.glob("part-*"))
    for number in lost:
        shards[number].unlink()
    for source in (tmp_path, tmp_path / "*.parquet"):
        with pytest.raises(
            extgen.FormatError, match=f"{shards[lost[0]].name}.*missing"
        ):
            Dataset(source)
    if rest := [shard for shard in shards if shard.exists()]:
        assert ours(rest) == [n for n in range(3) if n not in lost]
    if part:
        write(tmp_path, range(3), part=part)
        assert ours(tmp_path) == [0, 1, 2]


def test_shards_that_are_copied_without_their_commits(tmp_path):
    write(tmp_path / "a", range(3), part="p", shard_bytes=ROW)
    shutil.copytree(tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns(".*"))
    assert ours(tmp_path / "b") == [0, 1, 2]
    first, middle, _ = sorted((tmp_path / "b").iterdir())
    middle.unlink()
    with pytest.raises(extgen.FormatError, match=f"{middle.name}.*missing"):
        Dataset(tmp_path / "b")
    write(tmp_path / "b", [7], part="p")
    assert ours(tmp_path / "b") == theirs(tmp_path / "b") == [7]
    shutil.copy(first, tmp_path / "a")
    with pytest.raises(extgen.FormatError, match="not the shard that its writer"):
        Dataset(tmp_path / "a")


def test_a_writer_keeps_the_format_and_the_class(m, samples, tmp_path):
    with Writer(tmp_path, m.Sample, format="parquet") as writer:
        writer.extend(samples[:3])
    with Writer(tmp_path, m.Sample) as writer:
        writer.extend(samples[3:])
    assert len(duckdb.sql(f"FROM '{tmp_path}/*.parquet'")) == len(samples)
    with pytest.raises(ValueError, match="pass format='parquet'"):
        Writer(tmp_path, m.Sample, format="arrow")
    with pytest.raises(extgen.FieldTypeError, match=r"the folder's rows are .*Sample"):
        Writer(tmp_path, m.Step)
    assert list(Dataset(tmp_path)) == samples


def test_a_folder_that_is_named_parquet_gets_parquet(tmp_path):
    write(tmp_path / "out.parquet", [0], format=None)
    assert theirs(tmp_path / "out.parquet") == [0]


def test_the_only_part_may_change_altogether(m, samples, tmp_path):
    write(tmp_path, range(3), part="all", shard_bytes=ROW)
    with Writer(tmp_path, m.Sample, part="all") as writer:
        writer.extend(samples)
    assert list(Dataset(tmp_path)) == samples and not list(tmp_path.glob("*.parquet"))


@pytest.mark.parametrize("shard_bytes", [1, 1000])
@pytest.mark.parametrize(("dtype", "format"), [("f8", "arrow"), ("f4", "parquet")])
def test_writers_that_race_leave_one_schema(m, tmp_path, shard_bytes, dtype, format):
    late = Writer(tmp_path, m.Flat, format=format, shard_bytes=shard_bytes)
    late.extend([m.Flat(np.ones((1, 2), dtype), "a")] * 2)
    with Writer(tmp_path, m.Flat) as first:
        first.append(m.Flat(np.ones((1, 2), "f4"), "a"))
    refused = pytest.raises((TypeError, ValueError), match=r"float64|holds arrow")
    with refused as caught, late:
        pass
    assert "2 rows" in caught.value.__notes__[0]
    with pytest.raises((TypeError, ValueError), match=r"float64|holds arrow"):
        recover(tmp_path)
    assert len(Dataset(tmp_path)) == 1 and recover(tmp_path, discard=True) == 2


@pytest.mark.parametrize("part", [None, "a"])
def test_a_flush_that_fails_at_any_step_can_be_tried_again(tmp_path, monkeypatch, part):
    left = [0]

    def failing(step):
        def run(*arguments):
            left[0] -= 1
            if left[0] == 0:
                raise OSError(28, "No space left on device")
            step(*arguments)

        return run

    for name in ("write", "move", "delete", "flush"):
        monkeypatch.setattr(Location, name, failing(getattr(Location, name)))
    for step in range(1, 8):
        folder = tmp_path / str(step)
        with Writer(folder, R, part=part, format="parquet", shard_bytes=ROW) as writer:
            writer.append(R(id=0))
            writer.flush()
            writer.extend([R(id=1), R(id=2)])
            left[0] = step
            with pytest.raises(OSError) if step < 7 else monkeypatch.context():
                writer.flush()
            assert ours(folder) == ([0] if step <= 3 else [0, 1, 2])
            writer.append(R(id=3))
        assert ours(folder) == theirs(folder) == [0, 1, 2, 3]


def test_rows_that_a_full_disk_cannot_take_are_counted(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    writer = Writer(tmp_path, R, format="parquet", shard_bytes=2 * ROW)
    with pytest.raises(OSError) as caught, writer:
        writer.extend(R(id=n) for n in range(3))
        monkeypatch.setattr(Location, "write", full)
    (note,) = caught.value.__notes__
    assert "last 1 rows could not be written" in note and "the 2 rows since" in note
    monkeypatch.undo()
    writer.close()
    assert ours(tmp_path) == theirs(tmp_path) == [0, 1, 2]


def test_a_forked_child_leaves_the_writer_its_lease(tmp_path):
    script = """if True:
        import os, sys
        from extgen import AnonymousRecord as R
        from extgen.tables import Writer, recover
        with Writer(sys.argv[1], R, shard_bytes=8) as writer:
            writer.extend(R(id=n) for n in range(3))
            if not os.fork():
                sys.exit()
            os.wait()
            assert recover(sys.argv[1], discard=True) == 0
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=120)
    assert ours(tmp_path) == [0, 1, 2]


KILLER = """
import itertools, os, shutil, signal, sys
from extgen import AnonymousRecord as R
from extgen.tables import Writer, recover
from extgen.tables.locations import Location

def write(folder, ids, part, shard_bytes=8, flush_at=None):
    with Writer(folder, R, part=part, format="parquet", shard_bytes=shard_bytes) as w:
        for n in ids:
            w.append(R(id=n))
            if n == flush_at:
                w.flush()

def die_at(step):
    count = itertools.count()
    def counted(function):
        def run(*arguments):
            if next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments)
        return run
    for name in ("write", "move", "delete", "flush"):
        setattr(Location, name, counted(getattr(Location, name)))
    os.replace = counted(os.replace)

jobs = {
    "append": lambda folder: write(folder, [3, 4, 5], None, flush_at=3),
    "again": lambda folder: write(folder, [0, 1, 2], "a"),
    "other": lambda folder: write(folder, [6, 7], "a"),
    "one": lambda folder: write(folder, [6, 7], "one", 1000),
}
os.chdir(sys.argv[1])
write("start", [0, 1, 2], "a")
write("start", [10], "one")
for name, job in jobs.items():
    for step in itertools.count():
        folder = shutil.copytree("start", f"{name}-{step:02}")
        if not (victim := os.fork()):
            die_at(step)
            job(folder)
            os._exit(0)
        if step % 2:  # beside a writer that lives
            write(folder, [20, 21], "z")
        if not os.waitpid(victim, 0)[1]:
            break
"""


@pytest.mark.slow
def test_a_kill_at_every_step(tmp_path):
    subprocess.run([sys.executable, "-c", KILLER, tmp_path], check=True, timeout=120)
    before = [0, 1, 2, 10]
    states = {
        "append": [before, [*before, 3], [*before, 3, 4, 5]],
        "again": [before],
        "other": [before, [6, 7, 10]],
        "one": [before, [0, 1, 2, 6, 7]],
    }
    for job, allowed in states.items():
        seen, lagging = [], 0
        for step, folder in enumerate(sorted(tmp_path.glob(f"{job}-*"))):
            rows = ours(folder)
            assert rows.count(20) == rows.count(21) == step % 2
            seen.append(allowed.index([n for n in rows if n < 20]))
            # Others list the files, so they can lag while a commit renames several.
            lagging += theirs(folder) != sorted(rows)
            copy = shutil.copytree(folder, tmp_path / "copies" / folder.name)
            recover(folder, discard=True)
            assert ours(folder) == rows and theirs(folder) == sorted(rows)
            assert not litter(folder)
            if job == "append":
                added = recover(copy)
                assert theirs(copy) == sorted([*rows, *[3, 4, 5][seen[-1] :][:added]])
                assert sorted(ours(copy)) == theirs(copy)
        assert seen == sorted(seen) and set(seen) == set(range(len(allowed)))
        assert lagging <= {"append": 1, "again": 0, "other": 3, "one": 0}[job]
