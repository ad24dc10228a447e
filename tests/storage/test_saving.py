"""A save replaces a file whole, or leaves it alone."""

import os
import subprocess
import sys
import textwrap
import threading
import tracemalloc

import numpy as np
import pytest

from extgen import FieldTypeError, dumps, load, loads, save
from extgen.storage import header


def _run(script, folder):
    prelude = "import atexit, resource, signal, numpy as np\nfrom extgen import save\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_file_has_the_bytes_of_dumps(tmp_path):
    save(str(tmp_path / "f"), [np.ones(3), "x"])
    assert (tmp_path / "f").read_bytes() == dumps([np.ones(3), "x"])


def test_a_refused_value_touches_nothing(tmp_path):
    save(tmp_path / "f", "earlier")
    with pytest.raises(FieldTypeError):
        save(tmp_path / "f", [np.ones(3), object()])
    assert load(tmp_path / "f") == "earlier"
    assert os.listdir(tmp_path) == ["f"]


@pytest.mark.parametrize("handling", ["SIG_IGN", "SIG_DFL"], ids=["fails", "is killed"])
def test_the_earlier_file_survives_a_save_that_stops_halfway(handling, tmp_path):
    save(tmp_path / "f", "earlier")
    result = _run(
        f"""
        signal.signal(signal.SIGXFSZ, signal.{handling})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))
        save("f", np.ones(2_000_000))
        """,
        tmp_path,
    )
    if handling == "SIG_IGN":
        assert "File too large" in result.stderr
        assert os.listdir(tmp_path) == ["f"]
    else:
        assert result.returncode < 0
    assert load(tmp_path / "f") == "earlier"


def test_saving_as_the_interpreter_exits(tmp_path):
    result = _run('atexit.register(save, "f", np.ones(1_000_000))', tmp_path)
    assert result.stderr == ""
    assert load(tmp_path / "f").sum() == 1_000_000


def test_a_file_loads_although_its_array_changed_during_the_save():
    array, done = np.zeros(2_000_000), threading.Event()

    def keep_writing():
        while not done.is_set():
            np.add(array, 1, out=array)

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        files = [dumps(array) for _ in range(3)]
    finally:
        done.set()
        writer.join()
    assert [loads(file).shape for file in files] == [array.shape] * 3


def test_saving_over_a_mapped_file(tmp_path):
    save(tmp_path / "f", np.arange(5000))
    mapped = load(tmp_path / "f", mmap=True)
    save(tmp_path / "f", mapped[::-1])
    assert (mapped[0], load(tmp_path / "f")[0]) == (0, 4999)


@pytest.mark.parametrize("mmap", [False, True])
def test_through_a_pipe(mmap, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=save, args=(tmp_path / "pipe", np.arange(50_000)))
    writer.start()
    assert load(tmp_path / "pipe", mmap=mmap).tolist() == list(range(50_000))
    writer.join()


def test_no_array_is_copied_whole(tmp_path):
    array = np.ones((2000, 2000)).T
    peaks = []
    for action in (
        lambda: save(tmp_path / "f", array),
        lambda: load(tmp_path / "f", mmap=True),
        lambda: load(tmp_path / "f"),
    ):
        tracemalloc.start()
        action()
        peaks.append(tracemalloc.get_traced_memory()[1] / array.nbytes)
        tracemalloc.stop()
    assert peaks[0] < 0.25 and peaks[1] < 0.01 and 1 <= peaks[2] < 1.05


def test_a_header_that_no_reader_takes_is_refused(monkeypatch):
    monkeypatch.setattr(header, "MOST_HEADER_BYTES", 1000)
    with pytest.raises(ValueError, match="keep bulk data in a few large arrays"):
        dumps("x" * 1000)


def test_arguments_in_the_wrong_places(tmp_path):
    with pytest.raises(TypeError, match="a path and then a value"):
        save({"a": 1}, tmp_path / "f")
    with pytest.raises(TypeError, match=r"use extgen\.loads"):
        load(dumps(1))
    with pytest.raises(TypeError, match=r"use extgen\.load$"):
        loads("f")
    with pytest.raises(TypeError, match="cls must be a generated record class"):
        loads(dumps(1), dict)
    with pytest.raises(FileNotFoundError, match="absent"):
        save(tmp_path / "absent" / "f", 1)


def test_more_mapped_files_than_descriptors(tmp_path):
    save(tmp_path / "f", np.ones(1))
    script = """
        from extgen import load
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        print(sum([load("f", mmap=True) for _ in range(1100)]))
        """
    result = _run(script, tmp_path)
    if sys.version_info >= (3, 13):
        assert result.stdout == "[1100.]\n"
    else:
        assert "stays open while any of its arrays lives; load without" in result.stderr


def test_text_that_no_reader_takes_is_refused():
    array = np.ndarray(2, "S0")
    with pytest.raises(FieldTypeError, match=r"value\[0\] .* no width; .*astype"):
        dumps([array])
    assert loads(dumps(array.astype("S1"))).tolist() == [b"", b""]
