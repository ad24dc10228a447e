"""Runs the code blocks of a Markdown page, in order, in one folder and one namespace.

    ```python title="a.py"     is written to that file; likewise toml and yaml
    ```console                 each `$ command` is run by bash, and prints what follows
    ```python                  is executed
    ```pycon                   is a doctest
    ```python excerpt="a.py"   must stand in that file; `...` alone skips lines
    ```sh                      is not run: set-up commands, such as make and pip
    ```text                    is not run: layouts and diagrams

In expected output, `...` is a wildcard. To try one page, run this file with its path.
"""

import doctest
import importlib
import linecache
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import traceback
import types
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_FENCE = re.compile(r"([ \t>]*)(`{3,}|~{3,})([^`]*)")
_FRAMEWORK_IMPORT = re.compile(
    r"^(?:>>> )?(?:import|from) (?:chex|dask|distributed|flax|gymnasium|jax|jaxtyping"
    r"|extgen\.tables|keras|optax|optree|tensorflow|torch|tree)\b",
    re.MULTILINE,
)
_FLAGS = doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1


class BlockFailed(Exception):
    """A block does not do what the page says."""


@dataclass(frozen=True)
class Block:
    kind: str
    code: str
    line: int
    """That of the opening fence."""


def parse(text):
    """A page's blocks, and the prose between them."""
    blocks, prose = [], []
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            prose.append(line)
            continue
        indent, fence, kind = opening.groups()
        code = []
        for _, inner in lines:
            if inner.rstrip() == indent + fence:
                break
            code.append(inner[len(indent) :] + "\n")
        else:
            raise ValueError(f"the block on line {number} is never closed")
        blocks.append(Block(kind.strip(), "".join(code), number))
    return blocks, "\n".join(prose)


def needs_framework(page):
    """Whether the page imports something that the core tests do without."""
    blocks, _ = parse(page.read_text("utf-8"))
    run = [block for block in blocks if block.kind != "text"]
    return any(_FRAMEWORK_IMPORT.search(block.code) for block in run)


def run_page(page, folder):
    """Run a page in a process of its own. Returns its failures as text, or ""."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # A module built twice in a second could otherwise load from stale bytecode.
    settings = {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"}
    result = subprocess.run(
        [sys.executable, __file__, "--here", str(page)],
        cwd=folder,
        env={**os.environ, **settings},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    if result.returncode == 0:
        return ""
    return f"{result.stdout}{result.stderr}exit status {result.returncode}"


def _run_blocks(page):
    sys.path[0] = os.getcwd()
    # In `sys.modules`, so that pickle and inspect find what the page defines.
    module = sys.modules["page"] = types.ModuleType("page")
    failed = False
    for block in parse(page.read_text("utf-8"))[0]:
        try:
            _run_block(block, page, vars(module))
        except (Exception, SystemExit) as error:
            failed = True
            why = error if isinstance(error, BlockFailed) else traceback.format_exc()
            print(f"{page.name}:{block.line}: {why}")
        importlib.invalidate_caches()
    return failed


def _run_block(block, page, namespace):
    if titled := re.fullmatch(r'(?:python|toml|yaml) title="(.+)"', block.kind):
        path = Path(titled[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.code, "utf-8")
    elif excerpt := re.fullmatch(r'python excerpt="(.+)"', block.kind):
        _find_excerpt(block.code, Path(excerpt[1]))
    elif block.kind == "console":
        _run_commands(block.code)
    elif block.kind == "python":
        name = f"{page.name}:{block.line}"
        lines = block.code.splitlines(keepends=True)
        linecache.cache[name] = (len(block.code), None, lines, name)
        exec(compile(block.code, name, "exec"), namespace)
    elif block.kind == "pycon":
        _run_doctest(block, page, namespace)
    elif block.kind not in ("sh", "text"):
        raise BlockFailed(f"unknown kind of block {block.kind!r}; see {__file__}")


def _find_excerpt(code, path):
    text = "\n" + path.read_text("utf-8")
    position = 0
    for part in re.split(r"^ *\.\.\.\n", code, flags=re.MULTILINE):
        found = text.find("\n" + part, position)
        if found < 0:
            raise BlockFailed(f"these lines are not at this place in {path}:\n{part}")
        position = found + len(part)


def _run_commands(code):
    before, *sessions = re.split(r"^\$ ", code, flags=re.MULTILINE)
    if before or not sessions:
        raise BlockFailed("a console block must start with `$ command`")
    for session in sessions:
        command, _, expected = session.partition("\n")
        result = subprocess.run(
            ["bash", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        expected, printed = expected.rstrip(), result.stdout.rstrip()
        # A page that shows a command's failure shows its message.
        fails_unseen = result.returncode != 0 and expected in ("", "...")
        matches = doctest.OutputChecker().check_output(expected, printed, _FLAGS)
        if fails_unseen or not matches:
            raise BlockFailed(
                f"`{command}` exited with {result.returncode}\n"
                f"Expected:\n{textwrap.indent(expected, '    ')}\n"
                f"Got:\n{textwrap.indent(printed, '    ')}"
            )


def _run_doctest(block, page, namespace):
    parser = doctest.DocTestParser()
    test = parser.get_doctest(block.code, {}, page.name, page.name, block.line)
    if not test.examples:
        raise BlockFailed("a pycon block must hold a `>>> ` example")
    test.globs = namespace  # `get_doctest` would copy it
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=_FLAGS)
    if runner.run(test, out=report.append, clear_globs=False).failed:
        raise BlockFailed("".join(report))


def _main(arguments):
    if arguments[0] == "--here":
        return int(_run_blocks(Path(arguments[1])))
    with tempfile.TemporaryDirectory() as folder:
        return run_page(Path(arguments[0]).resolve(), folder) or 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
