import queue
import shutil
import signal
import subprocess
import threading
import time

from tests.codegen.workspace import EXTGEN, environment, record_stub


def test_watch_follows_a_working_session(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\npaths = ['src']\n")
    workspace.write("aliases.py", "Id = int\n")
    stub = record_stub(fields="x: Id", imports="from aliases import Id")
    workspace.write("src/geo_stub.py", stub)
    workspace.write("src/geo.py", "# to be overwritten\n")
    process = subprocess.Popen(
        [*EXTGEN, "build", "--watch", "--force"],
        cwd=workspace.root,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lines = queue.Queue()
    reader = threading.Thread(target=lambda: list(map(lines.put, process.stdout)))
    reader.start()

    def save(name, text):
        """Save as an editor does: to another name, then renamed."""
        workspace.write(".saving", text)
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / ".saving").replace(workspace / name)

    def expect(start):
        while (line := lines.get(timeout=60)).startswith(" "):  # the rest of an error
            pass
        assert line.startswith(start)

    try:
        expect("wrote src/geo.py")
        expect("watching for changes")
        save("src/geo_stub.py", stub + "    y: int\n")
        expect("wrote src/geo.py")
        save("aliases.py", "Id = str\n")
        expect("wrote src/geo.py")
        code = "import geo; print(geo.Point('a', 1))"  # which is in step again
        assert workspace.python(code, env={"PYTHONPATH": "src"}) == "Point(x='a', y=1)"
        save("src/geo_stub.py", stub + "    y: list[int]\n")
        expect("src/geo_stub.py:6:8: error:")
        save("src/geo_stub.py", stub + "    y: int\n")
        expect("1 module up to date")
        save("src/new/deep/a_stub.py", record_stub())
        expect("wrote src/new/deep/a.py")
        (workspace / "src/new/deep/a_stub.py").unlink()
        expect("removed src/new/deep/a.py")
        shutil.rmtree(workspace / "src/new")
        # As a checkout does: a folder goes, and another of that name comes at once.
        shutil.copytree(workspace / "src", workspace / ".other")
        workspace.write(".other/b_stub.py", record_stub())
        shutil.rmtree(workspace / "src")
        (workspace / ".other").rename(workspace / "src")
        expect("wrote src/b.py")
        save(".shared/real.py", record_stub())
        (workspace / "src/linked_stub.py").symlink_to("../.shared/real.py")
        expect("wrote src/linked.py")
        time.sleep(1)  # or the rebuild after that write would see the next change
        save(".shared/real.py", record_stub(fields="y: int"))
        expect("wrote src/linked.py")
        for name in ("b", "linked"):
            (workspace / f"src/{name}_stub.py").unlink()
            expect(f"removed src/{name}.py")
        save("pyproject.toml", "[tool.extgen]\npaths = ['src']\nline-length = 0\n")
        expect("pyproject.toml:3:1: error:")
        save("pyproject.toml", "[tool.extgen]\npaths = ['src']\nline-length = 60\n")
        expect("wrote src/geo.py")
        save("src/geo.py", workspace.read("src/geo.py") + "PRECIOUS = 1\n")
        expect("src/geo.py:1:1: error: this generated module was edited by hand")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 0
    finally:
        process.kill()
        reader.join()
        process.stdout.close()
    assert "PRECIOUS" in workspace.read("src/geo.py")
