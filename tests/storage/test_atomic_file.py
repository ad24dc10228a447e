import errno
import os
import signal
import stat
import subprocess
import sys
import tempfile
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from extgen.storage.atomic_file import atomic_write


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


NOBODY = 65534
CHILD = """
import fcntl, os, signal
from extgen.storage.atomic_file import atomic_write

def write(path, **options):
    try:
        with atomic_write(path, **options) as file:
            file.write(b"new")
    except OSError as error:
        print(error)
"""


def run(script, folder):
    command = [sys.executable, "-c", CHILD + textwrap.dedent(script)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout.splitlines()


@pytest.fixture
def open_folder():
    """One that any user can reach, as pytest's are not."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def test_permissions_hold_for_an_ordinary_user(open_folder):
    script = f"""
        if os.geteuid() == 0:
            os.setgid({NOBODY})
            os.setuid({NOBODY})
        os.mkdir("closed")
        for name in ("kept", "built", "closed/f"):
            with open(name, "wb") as file:
                file.write(b"old")
        for name, mode in ("kept", 0o444), ("built", 0o444), ("closed", 0o555):
            os.chmod(name, mode)
        write("kept")
        write("built", even_if_read_only=True)
        write("closed/f")
        os.chmod("closed", 0o755)
        """
    kept, closed = run(script, open_folder)
    assert kept == "[Errno 13] Permission denied: 'kept'"
    assert closed.endswith("make the folder writable, or choose another: 'closed/f'")
    contents = [(open_folder / n).read_bytes() for n in ("kept", "built", "closed/f")]
    assert contents == [b"old", b"new", b"old"]
    assert len(os.listdir(open_folder)) == 3


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_stays(tmp_path):
    write(tmp_path / "f", b"old")
    os.chown(tmp_path / "f", NOBODY, NOBODY - 1)
    write(tmp_path / "f", b"new")
    status = (tmp_path / "f").stat()
    assert (status.st_uid, status.st_gid) == (NOBODY, NOBODY - 1)


def test_extended_attributes_stay_and_the_time_does_not(tmp_path):
    path = tmp_path / "f"
    write(path, b"old")
    os.utime(path, (1, 1))
    try:
        os.setxattr(path, "user.note", b"kept")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    write(path, b"")
    assert os.getxattr(path, "user.note") == b"kept" and path.stat().st_mtime > 1


@pytest.mark.parametrize("name", ["new/", "new/.", "", "absent/../f", "file/", "link"])
def test_a_path_that_open_refuses_is_refused_alike(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("file", b"old")
    os.symlink("new/", "link")
    with pytest.raises(OSError) as expected:
        open(name, "wb").close()
    with pytest.raises(type(expected.value)):
        write(name, b"new")
    assert sorted(os.listdir()) == ["file", "link"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_descriptor_is_written_to(is_deleted, tmp_path):
    with open(tmp_path / "f", "w+b") as file:
        if is_deleted:
            os.unlink(tmp_path / "f")
        os.symlink(f"/dev/fd/{file.fileno()}", tmp_path / "link")
        for name in (f"/dev/fd/{file.fileno()}", str(tmp_path / "link")):
            write(name, name.encode())
            assert os.pread(file.fileno(), 1000, 0) == name.encode()
    assert len(os.listdir(tmp_path)) == 2 - is_deleted


def test_the_file_is_flushed_before_the_rename_and_the_folder_after(
    tmp_path, monkeypatch
):
    flushed, fsync = [], os.fsync

    def watching(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, (tmp_path / "f").exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watching)
    write(tmp_path / "f", b"data")
    file, folder = (tmp_path / "f").stat().st_ino, tmp_path.stat().st_ino
    assert flushed == [(file, False), (folder, True)]


def test_killed_writes_do_not_pile_up(tmp_path):
    script = """
        for _ in range(20):
            if not os.fork():
                with atomic_write("f"):
                    os.kill(os.getpid(), signal.SIGKILL)
            print(os.WTERMSIG(os.wait()[1]), flush=True)
        """
    assert run(script, tmp_path) == [str(int(signal.SIGKILL))] * 20
    assert len(os.listdir(tmp_path)) == 1
    write(tmp_path / "f", b"data")
    assert os.listdir(tmp_path) == ["f"]


def test_writers_of_one_path_leave_each_other_alone(tmp_path):
    def keep_writing(byte):
        for _ in range(25):
            write(tmp_path / "f", byte * 10_000)
            assert len(set((tmp_path / "f").read_bytes())) == 1

    with atomic_write(tmp_path / "f") as slow, ThreadPoolExecutor(4) as pool:
        slow.write(b"last")
        list(pool.map(keep_writing, [b"a", b"b", b"c", b"d"]))
    assert (tmp_path / "f").read_bytes() == b"last" and os.listdir(tmp_path) == ["f"]


def _unsupported(*_):
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


def test_a_file_system_without_rename(tmp_path, monkeypatch):
    write(tmp_path / "f", b"old")
    monkeypatch.setattr(os, "replace", _unsupported)
    with pytest.raises(OSError, match=r"renaming failed here; .*copyfile") as caught:
        write(tmp_path / "f", b"new")
    assert (caught.value.errno, caught.value.filename) == (
        errno.ENOSYS,
        f"{tmp_path}/f",
    )
    assert os.listdir(tmp_path) == ["f"] and (tmp_path / "f").read_bytes() == b"old"


@pytest.mark.parametrize("call", ["fcntl.flock", "os.fsync", "os.chown", "os.chmod"])
def test_a_file_system_that_lacks_a_lesser_call(call, tmp_path, monkeypatch):
    write(tmp_path / "f", b"old")
    monkeypatch.setattr(call, _unsupported)
    write(tmp_path / "f", b"new")
    assert os.listdir(tmp_path) == ["f"] and (tmp_path / "f").read_bytes() == b"new"


@pytest.mark.parametrize("refusals", [2, 99])
def test_windows_is_given_time_to_let_a_file_go(refusals, tmp_path, monkeypatch):
    write(tmp_path / "f", b"old")
    replace, pauses = os.replace, []

    def as_on_windows(*paths):
        if len(pauses) < refusals:
            error = PermissionError(errno.EACCES, "Access is denied")
            error.winerror = 5
            raise error
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr("time.sleep", pauses.append)
    if refusals == 2:
        write(tmp_path / "f", b"new")
    else:
        with pytest.raises(PermissionError, match=r"open or mapped; .*mmap=True"):
            write(tmp_path / "f", b"new")
    assert (tmp_path / "f").read_bytes() == (b"new" if refusals == 2 else b"old")
    assert 0 < sum(pauses) < 1 and os.listdir(tmp_path) == ["f"]


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_the_drives_cache(is_supported, tmp_path, monkeypatch):
    calls = []

    def fcntl(descriptor, command):
        calls.append(command)
        return 0 if is_supported else _unsupported()

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr("fcntl.fcntl", fcntl)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    write(tmp_path / "f", b"data")
    assert calls == (["full"] if is_supported else ["full", "fsync"]) * 2
