import os
import stat
import threading

import pytest

from extgen.runtime.base.atomic_file import atomic_write


def write(path, content):
    with atomic_write(path) as file:
        file.write(content)


def test_the_old_content_stays_until_the_block_ends(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(b"old")
    with atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert os.listdir(tmp_path) == ["data"]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    path = tmp_path / "data"
    path.write_bytes(b"old")
    with pytest.raises(error), atomic_write(path) as file:
        file.write(b"new")
        raise error
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == ["data"]


def test_a_new_file_honours_umask_and_an_old_one_keeps_its_mode(tmp_path):
    path = tmp_path / "data"
    umask = os.umask(0o027)
    try:
        write(path, b"first")
        assert stat.S_IMODE(path.stat().st_mode) == 0o640
        path.chmod(0o775)
        write(path, b"second")
        assert stat.S_IMODE(path.stat().st_mode) == 0o775
    finally:
        os.umask(umask)


@pytest.mark.parametrize("exists", [True, False])
def test_a_symlink_is_written_through(tmp_path, exists):
    target, link = tmp_path / "target", tmp_path / "link"
    if exists:
        target.write_bytes(b"old")
    link.symlink_to(target)
    write(link, b"new")
    assert link.is_symlink()
    assert target.read_bytes() == b"new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=write, args=(pipe, b"data"))
    writer.start()
    assert pipe.read_bytes() == b"data"
    writer.join()
    assert pipe.is_fifo()


def test_the_longest_name_works(tmp_path):
    path = tmp_path / ("n" * 255)
    write(str(path), b"data")
    assert path.read_bytes() == b"data"


def test_errors_name_the_target(tmp_path):
    path = tmp_path / "absent" / "data"
    with pytest.raises(FileNotFoundError) as caught:
        write(path, b"")
    assert caught.value.filename == str(path)
    with pytest.raises(IsADirectoryError):
        write(tmp_path, b"")
