"""`extgen init`: settings and a first stub. It adds to a project and replaces nothing."""

import argparse
import os
import re
from collections.abc import Iterable
from pathlib import Path

from extgen.codegen.base.diagnostics import BuildError
from extgen.codegen.base.report import os_failure, shown
from extgen.codegen.base.stub_paths import output_path
from extgen.codegen.project.discovery import configured_paths, discover
from extgen.codegen.project.projects import Projects, nearest_root
from extgen.codegen.project.pyproject import (
    PYPROJECT,
    Pyproject,
    parse_pyproject,
    read_pyproject,
)
from extgen.codegen.render import header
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
    projects = Projects({})
    project = projects.of(root)
    if project.diagnostics:
        raise BuildError(*project.diagnostics)
    paths = list(configured_paths(project).values())
    stubs = sorted(filter(_is_ours, discover(paths, projects).stubs))
    if not stubs:
        stubs = [_place_for_first_stub(pyproject, paths[0])]
        _write(stubs[0], _FIRST_STUB.encode())
        print(f"wrote {shown(stubs[0])}")
        has_work = True
    _mark_as_generated(map(output_path, stubs), root / ".gitattributes")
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


def _place_for_first_stub(pyproject: Pyproject, path: Path) -> Path:
    """A free name in the project's package."""
    root = pyproject.path.parent
    folder = path.parent if path.suffix in (".py", ".pyi") else path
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
    """Other tools write `*_stub.py` too."""
    is_built = header.stub_of(output_path(stub)) == stub
    return is_built or (stub.is_file() and b"extgen" in stub.read_bytes())


def _mark_as_generated(modules: Iterable[Path], path: Path) -> None:
    """Name each module, since no pattern could match them and no other file."""
    old = path.read_bytes() if path.exists() else b""
    lines = []
    for module in filter(lambda each: each.is_relative_to(path.parent), modules):
        name = module.relative_to(path.parent).as_posix()
        pattern = os.fsencode("/" + re.sub(r"[\\*?[]", r"\\\g<0>", name))
        line = re.sub(rb"\s", b"[[:space:]]", pattern) + b" "
        is_marked = re.search(rb"(?m)^" + re.escape(line) + rb".*linguist-gen", old)
        if not is_marked and (not module.exists() or header.stub_of(module)):
            lines.append(line + b"linguist-generated")
    if lines:
        ending = b"\r\n" if b"\r\n" in old else b"\n"
        gap = ending if old and not old.endswith(b"\n") else b""
        _write(path, old + gap + b"".join(line + ending for line in lines))
        print(f"marked generated modules in {shown(path)}")


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(content)
    except OSError as error:
        fix = "check the path and its permissions"
        raise BuildError(os_failure(path, "write the file", error, fix)) from None
