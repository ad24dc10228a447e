import os
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.codegen.workspace import record_stub

# Two workers are asked for even on one core.
PRELUDE = """
import os, signal, sys, threading, time
from extgen.codegen.build import parallel
parallel._cores = lambda: 2
"""


def test_work_is_shared_out_and_comes_back_in_order(workspace):
    code = """
def work(item):
    time.sleep(0.1)
    return item, os.getpid()
results = list(parallel.map_on_cores(work, range(9)))
print([item for item, _ in results], len({pid for _, pid in results[1:]} - {os.getpid()}))
"""
    assert workspace.python(PRELUDE + code) == f"{list(range(9))} 2"


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    ["", "threading.Thread(target=time.sleep, args=(999,), daemon=True).start()"],
    ids=["fork", "spawn"],
)
def test_workers_write_what_one_process_writes(workspace, start):
    for number in range(4):
        workspace.write(
            f"m{number}_stub.py", record_stub(f"A{number}") + record_stub("B")
        )
        workspace.build(f"m{number}_stub.py", "--no-cache")
    expected = {path: path.read_bytes() for path in workspace.root.glob("m?.py")}
    for path in expected:
        path.unlink()
    code = f"""
parallel._ITEMS_PER_WORKER["spawn"] = 1
{start}
from extgen.codegen.commands.cli import main
sys.exit(main(["build"]))
"""
    workspace.python(PRELUDE + code)
    assert {
        path: path.read_bytes() for path in workspace.root.glob("m?.py")
    } == expected


def test_a_dead_worker_is_an_error_and_not_a_hang(workspace):
    for number in range(4):
        workspace.write(f"m{number}_stub.py", record_stub())
    code = """
os.register_at_fork(after_in_child=lambda: os.kill(os.getpid(), signal.SIGKILL))
from extgen.codegen.commands.cli import main
sys.exit(main(["build"]))
"""
    result = workspace.run(sys.executable, "-c", PRELUDE + code)
    assert result.status == 2
    assert "error: a worker process was ended by the system" in result.err
    assert not list(workspace.root.glob("m?.py"))


def test_workers_do_not_outlive_a_killed_build():
    code = """
        def work(item):
            if item:
                os.write(1, b"working\\n")
                time.sleep(100)
        list(parallel.map_on_cores(work, range(3)))
    """
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as build:
        assert build.stdout.readline().startswith(b"working")
        os.kill(build.pid, signal.SIGKILL)
        # The pipe ends only when the last worker has gone.
        assert build.communicate(timeout=30)[0] in (b"", b"working\n")


COUNT_FORKS = """
forks = []
os.register_at_fork(before=lambda: forks.append(1))
from extgen.codegen.commands.cli import main
print(main(["build", "-q"]), len(forks), os.environ.get("OPENBLAS_NUM_THREADS"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ever forks")
@pytest.mark.parametrize(
    ("start", "forks"),
    [("", 2), ("import faulthandler; faulthandler.dump_traceback_later(999)", 0)],
    ids=["alone", "beside a native thread"],
)
def test_a_build_forks_only_if_it_is_the_only_thread(workspace, start, forks):
    for number in range(4):
        workspace.write(f"m{number}_stub.py", record_stub())
    env = {"OPENBLAS_NUM_THREADS": "2"}
    assert workspace.python(PRELUDE + start + COUNT_FORKS, env=env) == f"0 {forks} 2"
    assert len(list(workspace.root.glob("m?.py"))) == 4
