"""Breakpoints in a stub are hit, in pdb and through debugpy's protocol."""

import json
import socket
import subprocess
import sys

import pytest

from tests.codegen.workspace import environment

STUB = """\
from extgen import RecordStub


class Clip(RecordStub):
    rate: int

    def __init__(self, kilohertz):
        self.rate = kilohertz * 1000

    def faster(self, factor):
        rate = self.rate * factor
        return self.replace(rate=rate)
"""
PLAY = "from sound import Clip\nprint('rate', Clip(8).faster(3).rate)\n"
LISTEN = """\
import debugpy
print(debugpy.listen(("127.0.0.1", 0))[1], flush=True)
debugpy.wait_for_client()
"""


@pytest.fixture
def stub(workspace):
    path = workspace.write("sound_stub.py", STUB)
    workspace.build()
    return path


def test_pdb(workspace, stub):
    workspace.write("play.py", PLAY)
    commands = (
        "break sound_stub.py:8|break sound_stub.py:11|c|p kilohertz|c|n|p rate|q|y"
    )
    typed = commands.replace("|", "\n") + "\n"
    out = workspace.run(sys.executable, "-m", "pdb", "play.py", input=typed).out
    assert f"> {stub}(8)__init__()\n-> self.rate = kilohertz * 1000\n(Pdb) 8\n" in out
    assert f"> {stub}(11)faster()\n-> rate = self.rate * factor\n" in out
    assert (
        f"> {stub}(12)faster()\n-> return self.replace(rate=rate)\n(Pdb) 24000" in out
    )


class Editor:
    """A client of the Debug Adapter Protocol."""

    def __init__(self, stream):
        self._stream, self._count, self._unread = stream, 0, []

    def send(self, command, **arguments):
        self._count += 1
        request = {"seq": self._count, "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self._stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._stream.flush()
        return self._count

    def wait_for(self, key, value):
        while not (found := [each for each in self._unread if each.get(key) == value]):
            length = int(self._stream.readline().split()[1])
            self._stream.readline()
            self._unread.append(json.loads(self._stream.read(length)))
        self._unread.remove(found[0])
        assert found[0].get("success", True), found[0]
        return found[0].get("body")

    def ask(self, command, **arguments):
        return self.wait_for("request_seq", self.send(command, **arguments))

    def next_stop(self, expression):
        """The thread, and where it is with the expression's value there."""
        thread = self.wait_for("event", "stopped")["threadId"]
        frame = self.ask("stackTrace", threadId=thread)["stackFrames"][0]
        value = self.ask("evaluate", expression=expression, frameId=frame["id"])
        return thread, (frame["source"]["path"], frame["line"], value["result"])


def test_debugpy(workspace, stub):
    workspace.write("play.py", LISTEN + PLAY)
    command = [sys.executable, "-Xfrozen_modules=off", "play.py"]
    options = {"cwd": workspace.root, "env": environment(), "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as program:
        try:
            address = "127.0.0.1", int(program.stdout.readline())
            with socket.create_connection(address, timeout=120) as connection:
                debug(Editor(connection.makefile("rwb")), str(stub))
            assert program.stdout.readline() == "rate 24000\n"
        finally:
            program.kill()


def debug(editor, stub):
    editor.ask("initialize", adapterID="debugpy", pathFormat="path")
    editor.send("attach", justMyCode=True)
    editor.wait_for("event", "initialized")
    lines = [{"line": 8}, {"line": 11}]
    placed = editor.ask("setBreakpoints", source={"path": stub}, breakpoints=lines)
    assert [each["verified"] for each in placed["breakpoints"]] == [True, True]
    editor.ask("configurationDone")

    thread, place = editor.next_stop("kilohertz")
    assert place == (stub, 8, "8")
    editor.ask("continue", threadId=thread)
    assert editor.next_stop("factor")[1] == (stub, 11, "3")
    editor.ask("next", threadId=thread)
    assert editor.next_stop("rate")[1] == (stub, 12, "24000")
    editor.send("disconnect")
