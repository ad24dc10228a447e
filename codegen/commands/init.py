"""`extgen init`: settings and a first stub. It adds to a project and replaces nothing."""

import argparse
import os
import re
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.report import os_failure, shown
from extgen.codegen.project.discovery import configured_paths, discover
from extgen.codegen.project.projects import Projects, nearest_root
from extgen.codegen.project.pyproject import (
    PYPROJECT,
    Pyproject,
    parse_pyproject,
    read_pyproject,
)
from extgen.storage.atomic_file import atomic_write

_TABLE = """\
[tool.extgen]
paths = ["{path}"]
# exclude = ["legacy/"]
# frameworks = ["jax"]
"""

_FIRST_STUB = '''\
"""Records. `extgen build` turns this stub into the module to import."""

from typing import Annotated

import numpy as np
from extgen import RecordStub, Shape
from numpy.typing import NDArray


class PointCloud(RecordStub):
    """Points in space, each with a weight."""

    positions: Annotated[NDArray[np.float32], Shape("n", 3)]
    weights: Annotated[NDArray[np.float32], Shape("n")]
    label: str = ""

    def total_weight(self) -> float:
        """The sum of the weights."""
        return float(self.weights.sum())
'''


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="FOLDER",
        help="the project's root (default: that of the project around this folder)",
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the command and return its exit status."""
    named = Path(os.path.realpath(arguments.folder or "."))
    root = named if arguments.folder else nearest_root(named) or named
    path = root / PYPROJECT
    pyproject = read_pyproject(path) if path.exists() else Pyproject(path, "", {})

    has_work = pyproject.tool("extgen") is None
    if has_work:
        _add_table(pyproject)
        print(f"added [tool.extgen] to {shown(path)}")
    if stub := _place_for_first_stub(pyproject):
        _write(stub, _FIRST_STUB.encode())
        print(f"wrote {shown(stub)}")
        has_work = True
    if not has_work:
        print("this project already has settings and stubs")
    elif root == Path.cwd() or root in Path.cwd().parents:
        print("next, run `extgen build`")
    else:
        print(f"next, run `extgen build` in {shown(root)}")
    return 0


def _add_table(pyproject: Pyproject) -> None:
    """Append the table, leaving every existing byte as it is."""
    path = pyproject.path
    old = path.read_bytes() if path.exists() else b""
    table = _TABLE.format(path="src" if (path.parent / "src").is_dir() else ".")
    if pyproject.text.strip():
        table = ("\n" if pyproject.text.endswith("\n") else "\n\n") + table
    new = old + table.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    try:
        is_added = parse_pyproject(path, new).tool("extgen") is not None
    except BuildError:
        is_added = False
    if not is_added:
        message = "[tool.extgen] cannot be added, because `tool` is not an open table"
        fix = "write each tool's settings under its own [tool.NAME] line"
        raise BuildError(pyproject.error_at(("tool",), message, fix))
    _write(path, new)


def _place_for_first_stub(pyproject: Pyproject) -> Path | None:
    """A free name in the project's package, or None if there are stubs already."""
    root = pyproject.path.parent
    projects = Projects({})
    project = projects.of(root)
    if project.diagnostics:
        raise BuildError(*project.diagnostics)
    paths = list(configured_paths(project).values())
    if any(map(_is_ours, discover(paths, projects).stubs)):
        return None

    folder = paths[0] if paths[0].suffix not in (".py", ".pyi") else paths[0].parent
    table = pyproject.data.get("project")
    name = table.get("name") if isinstance(table, dict) else None
    package = re.sub(r"\W+", "_", str(name or root.name)).lower()
    packages = [init.parent for init in folder.glob("*/__init__.py")]
    if (folder / package).is_dir():
        folder /= package
    elif folder.name == "src" and len(packages) == 1:
        folder = packages[0]
    stem = "records"
    while (
        any(folder.glob(f"{stem}.*"))
        or any(folder.glob(f"{stem}_stub.*"))
        or (folder / stem).exists()
    ):
        stem = f"more_{stem}"
    return folder / f"{stem}_stub.py"


def _is_ours(stub: Path) -> bool:
    return stub.is_file() and b"extgen" in stub.read_bytes()


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
    except OSError as error:
        fix = "check the path and its permissions"
        raise BuildError(os_failure(path, "write the file", error, fix)) from None
