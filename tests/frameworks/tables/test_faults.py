"""Refused records, kills, full disks and damaged shards."""

import contextlib
import itertools
import os
import pickle
import re
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import extgen
from extgen.codegen.commands.cli import main
from extgen.tables import Dataset, Writer, pieces, recover, staging

PRELUDE = """
import os, resource, signal, sys
import numpy as np
from extgen import AnonymousRecord as R
from extgen.tables import Dataset, Writer
folder, format = sys.argv[1:]
writer = Writer(folder, R, format=format)
"""


def run(script, folder, format):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), folder, format]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_refused_record_leaves_no_trace(m, samples, tmp_path):
    good = m.Open(tree={"a": 1})
    with Writer(tmp_path / "d", m.Open) as writer:
        with pytest.raises(extgen.FieldTypeError, match=r"Open\.tree\['b'\]"):
            writer.append(m.Open(np.ones(2), "text", tree={"b": object()}))
        writer.append(good)
        with pytest.raises(ValueError, match=r"tree\['a'\] is a list here but a leaf"):
            writer.append(m.Open(tree={"a": [1]}))
        with pytest.raises(TypeError, match="record 1: the table's rows are Opens"):
            writer.extend([good, samples[0]])
    assert list(Dataset(tmp_path / "d")) == [good, good]
    with pytest.raises(ValueError, match="is closed"):
        writer.append(good)


def test_what_could_not_be_read_back_is_refused(m, samples, tmp_path):
    leaves, static = samples[2].flatten()
    with Writer(tmp_path / "d", m.Sample) as writer:
        writer.extend(samples)  # after which their shapes are known to pass
        with pytest.raises(extgen.ShapeError, match=r"Sample\.labels"):
            writer.append(m.Sample.unflatten(static, [leaves[0], np.arange(5)]))
        with pytest.raises(extgen.FieldTypeError, match=r"Sample\.file .*surrogate"):
            writer.append(samples[0].replace(file="\udcff"))
        writer.extend([m.Sample.unflatten(static, [leaves[0], np.ones(2, "i1")])] * 2)
    assert (
        list(Dataset(tmp_path / "d"))
        == samples + [samples[2].replace(labels=[1, 1])] * 2
    )


def test_an_exception_keeps_copies_of_what_was_appended(m, tmp_path):
    reused = m.Step([0], True)
    with pytest.raises(KeyError), Writer(tmp_path / "d", m.Step) as writer:
        for number in range(3):
            reused.obs[0] = number
            writer.append(reused)
        raise KeyError
    recover(tmp_path / "d")
    assert Dataset(tmp_path / "d").take([0, 1, 2]).obs.tolist() == [[0], [1], [2]]


def test_writers_share_a_folder(m, samples, write):
    folder = write(samples[:10], shard_bytes=100)
    with Writer(folder, m.Sample) as one, Writer(folder, m.Sample) as other:
        one.extend(samples[10:20])
        other.extend(samples[20:])
    orders = (samples, samples[:10] + samples[20:] + samples[10:20])
    assert list(Dataset(folder)) in orders


def test_a_writer_adds_after_another_tools_files(m, samples, write):
    (shard,) = write(samples[:9], "parquet").glob("part-*")
    shard.rename(shard.with_name("train-00000.parquet"))
    next(shard.parent.glob(".*.commit")).unlink()
    assert list(Dataset(write(samples[9:], "parquet"))) == samples


def test_a_kill_while_writing_loses_nothing_flushed(tmp_path, format):
    script = """
        writer.append(R(x=np.ones(1)))
        writer.flush()
        writer.append(R(x=np.random.default_rng(0).random(100_000)))
        signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        writer.flush()
    """
    assert run(script, tmp_path, format).returncode == -signal.SIGKILL
    assert len(list(tmp_path.glob("*.tmp"))) == 1
    assert [row.x for row in Dataset(tmp_path)] == [1]
    Writer(tmp_path, extgen.AnonymousRecord).close()
    assert len(os.listdir(tmp_path)) == 2  # the shard and its commit


def test_a_full_disk_loses_nothing(tmp_path, format):
    script = """
        writer.append(R(x=np.ones(1)))
        writer.flush()
        writer.append(R(x=np.random.default_rng(0).random(100_000)))
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
        try:
            writer.flush()
        except OSError as error:
            print(error.strerror, len(Dataset(folder)), sum(n.endswith('.tmp') for n in os.listdir(folder)))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        writer.close()
    """
    result = run(script, tmp_path, format)
    assert (result.stdout, result.stderr) == ("File too large 1 0\n", "")
    assert [len(row.x) for row in Dataset(tmp_path)] == [1, 100_000]


def test_a_thousand_shards_need_few_descriptors(tmp_path, format):
    script = """
        writer.append(R(x=np.ones(2)))
        writer.close()
        (first,) = Dataset(folder).shards
        for number in range(999):
            os.link(first, f"{folder}/{number}.{format}")
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        print(sum(row.x.sum() for row in list(Dataset(folder))))
    """
    assert run(script, tmp_path, format).stdout == "2000.0\n"


def test_a_truncated_or_foreign_shard_is_named(m, samples, write, format):
    (shard,) = write(samples, format).glob("part-*")
    whole, named = shard.read_bytes(), re.escape(shard.name)
    opened = Dataset(shard)
    for data in [
        *[whole[:n] for n in range(0, len(whole), 97)],
        whole[:-1],
        b"text" * 9,
    ]:
        shard.write_bytes(data)
        with pytest.raises(extgen.FormatError, match=named):
            Dataset(shard.parent)
    with pytest.raises(extgen.FormatError, match=named):
        opened[0]
    shard.write_bytes(whole)
    pq.write_table(pa.table({"other": [1]}), shard.parent / "z.parquet")
    for cls in (None, m.Sample):
        with pytest.raises(extgen.FormatError, match=r"z\.parquet"):
            Dataset(shard.parent, cls)


def test_a_flipped_bit_is_never_read(samples, write, format):
    (shard,) = write(samples, format).glob("part-*")
    whole = shard.read_bytes()
    key = whole.index(b"extgen.checksum")
    for position in range(0, len(whole), 13):
        damaged = bytearray(whole)
        damaged[position] ^= 4
        shard.write_bytes(damaged)
        try:
            found = list(Dataset(shard, type(samples[0])))
        except extgen.FormatError:
            continue
        # Without its key, it is another tool's file.
        assert abs(position - key) < 200 and found == samples


def test_a_flipped_bit_that_hides_the_checksums_changes_no_count(samples, write):
    (shard,) = write(samples, "arrow").glob("part-*")
    whole = shard.read_bytes()
    header = whole.rindex(b"\xff" * 4, 0, whole.index(b"extgen.checksum"))
    footer = len(whole) - 10 - int.from_bytes(whole[-10:-6], "little")
    positions = [*range(header, header + 64), *range(footer, footer + 64)]
    for position, bit in itertools.product(positions, range(8)):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << bit
        shard.write_bytes(damaged)
        with contextlib.suppress(extgen.FormatError):
            assert len(Dataset(shard, type(samples[0]))) == len(samples)


def test_damage_stops_only_the_reads_that_touch_it(m, write, format, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 100_000)
    monkeypatch.setattr(staging, "ROW_GROUP_BYTES", 100_000)
    obs = np.random.default_rng(0).random((100, 2000), np.float32)
    batch = m.Step(obs, np.ones(100, bool), [None] * 100)
    (shard,) = write(batch, format).glob("part-*")
    data = bytearray(shard.read_bytes())
    data[data.index(obs[50, :4].tobytes()) + 3] ^= 0x80
    shard.write_bytes(data)
    for cache_bytes in (0, 1 << 28):
        dataset = Dataset(shard.parent, cache_bytes=cache_bytes)
        assert dataset[10] == batch[10]
        for read in (
            lambda d: d[50],
            lambda d: d.take(range(100)),
            lambda d: d.column("obs"),
            lambda d: list(d.batches(10, seed=0)),
            Dataset.verify,
        ):
            with pytest.raises(extgen.FormatError, match=f"{shard.name}.*checksum"):
                read(dataset)


@pytest.mark.parametrize("is_ours", [False, True])
@pytest.mark.parametrize("count", [1, 2000])
def test_a_file_that_is_rewritten_changes_no_record(m, write, format, is_ours, count):
    def save(value, count):
        table = pa.table({"obs": [[value] * 2] * count, "done": [True] * count})
        if format == "parquet":
            pq.write_table(table, shard)
        else:
            with pa.ipc.new_file(shard, table.schema) as writer:
                writer.write_table(table)

    (shard,) = write([m.Step([1, 1], True)] * 2000, format).glob("part-*")
    if not is_ours:
        save(1.0, 2000)
    os.utime(shard, (0, 0))  # a clock's tick may be longer than this test
    used, unused = Dataset(shard, m.Step), Dataset(shard, m.Step)
    record, sent = used[-1], pickle.dumps(used)
    save(2.0, count)
    assert record.obs.tolist() == used[-1].obs.tolist() == [1, 1]
    for read in (
        lambda: unused[0],
        lambda: used.column("obs"),
        pickle.loads(sent).verify,
    ):
        with pytest.raises(extgen.FormatError, match="has changed"):
            read()


def test_a_copy_of_our_shard_is_no_change(samples, write, format):
    (shard,) = write(samples, format).glob("part-*")
    sent = pickle.dumps(Dataset(shard))
    os.utime(shard, (0, 0))
    assert list(pickle.loads(sent)) == samples


def test_show(riches, write, format, capsys):
    folder = write(riches, format, shard_bytes=100)
    assert main(["show", str(folder)]) == 0
    text = capsys.readouterr().out
    assert f"6 rows in {len(list(folder.glob('part-*')))} shards" in text
    assert "  masks: uint8 (None, None, None), " in text
    assert "  either: int64 | string, " in text
    (folder / "bad.arrow").write_bytes(b"")
    assert main(["show", str(folder)]) == 2
    assert "bad.arrow" in capsys.readouterr().err


def test_a_forked_process_cannot_repeat_the_rows(tmp_path):
    script = """
        writer.append(R(x=1))
        if not os.fork():
            writer.close()
        os.wait()
        writer.close()
    """
    assert "belongs to another process" in run(script, tmp_path, "arrow").stderr
    assert len(Dataset(tmp_path)) == 1
