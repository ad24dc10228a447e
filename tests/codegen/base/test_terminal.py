"""What the user sees on a terminal, and what a pipe is spared."""

import contextlib
import os
import pty
import subprocess
import sys

import pytest

from tests.codegen.workspace import EXTGEN, environment, record_stub

# A build counts as long at once.
IMPATIENT = [
    sys.executable,
    "-c",
    "from extgen.codegen.base import terminal; from extgen.codegen.commands import cli; terminal._PATIENCE_SECONDS = 0; cli.main()",
]


def on_terminal(workspace, *command, **env):
    screen, terminal = pty.openpty()
    env = environment(**{"TERM": "xterm", **env})
    with subprocess.Popen(
        command, cwd=workspace.root, stdout=terminal, stderr=terminal, env=env
    ):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the terminal is closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown.decode()


@pytest.mark.parametrize(
    ("env", "is_coloured"),
    [
        ({}, True),
        ({"NO_COLOR": ""}, True),
        ({"NO_COLOR": "1"}, False),
        ({"TERM": "dumb"}, False),
    ],
)
def test_colour_on_a_terminal(workspace, env, is_coloured):
    shown = on_terminal(workspace, *EXTGEN, "build", "absent", **env)
    assert "no such file or folder" in shown
    assert ("\x1b[31merror:\x1b[0m" in shown) is is_coloured
    assert ("\x1b" in shown) is is_coloured


@pytest.mark.slow
def test_a_long_build_shows_a_bar_on_a_terminal_only(workspace):
    for name in "ab":
        workspace.write(f"{name}_stub.py", record_stub())
    piped = workspace.run(*IMPATIENT, "build", "--diff", env={"TERM": "xterm"})
    assert "\x1b" not in piped.out + piped.err
    assert "building" not in piped.err
    shown = on_terminal(workspace, *IMPATIENT, "build", NO_COLOR="1")
    assert "\rbuilding [############............] 1/2" in shown
    assert shown.endswith(" \rwrote a.py\r\nwrote b.py\r\n")
    assert on_terminal(workspace, *EXTGEN, "build") == "2 modules up to date\r\n"


def test_an_error_shows_its_line_with_a_caret_under_the_place(workspace):
    workspace.write(
        "pyproject.toml", "\ttool.extgen = {exclude = ['日本'], pahts = 1} ".encode()
    )
    assert workspace.extgen("build").err == (
        "pyproject.toml:1:35: error: unknown setting 'pahts'\n"
        "    tool.extgen = {exclude = ['日本'], pahts = 1}\n"
        "                                       ^\n"
        "  fix: did you mean 'paths'?\n"
    )


def test_a_source_line_cannot_flood_or_drive_the_terminal(workspace):
    workspace.write("pyproject.toml", f"a = '{'x' * 9000}\x1b[2J{'x' * 9000}'")
    _, line, caret, _ = workspace.extgen("build").err.splitlines()
    assert len(line) < 200
    assert line[caret.index("^") :].startswith("\\x1b[2J")
