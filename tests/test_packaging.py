"""Each way of installing gives one package, which works outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.codegen.workspace import Workspace

ROOT = Path(__file__).parents[1]


def wheel(workspace):
    # With no flag, `build` makes an sdist and then the wheel from it.
    built = workspace.run(sys.executable, "-m", "build", "--no-isolation", cwd="clone")
    assert built.status == 0, built.out + built.err
    return str(next((workspace / "clone/dist").glob("*.whl")))


def git_url(workspace):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        workspace.git(*arguments, cwd="clone")
    return f"git+{(workspace / 'clone').as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_installing(source, tmp_path):
    workspace = Workspace(tmp_path)
    for name in ("src", "codegen", "runtime", "templates"):
        shutil.copytree(ROOT / name, workspace / "clone" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, workspace / "clone")
    site = workspace / "site"
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--target", str(site)]
    installed = workspace.run(
        sys.executable, "-m", "pip", "install", *flags, source(workspace)
    )
    assert installed.status == 0, installed.err
    assert {each.name for each in site.iterdir() if each.suffix != ".dist-info"} == {
        "bin",
        "extgen",
    }
    assert (site / "extgen/py.typed").exists()

    for name in ("masked_stub.py", "run.py"):
        workspace.write(
            f"user/{name}", (ROOT / "example_specs/masked_array" / name).read_bytes()
        )
    outside = {"cwd": "user", "env": {"PYTHONPATH": str(site)}}
    where = workspace.python("import extgen.codegen as c; print(c.__file__)", **outside)
    assert Path(where).is_relative_to(site)
    assert workspace.run(str(site / "bin/extgen"), "build", **outside).status == 0
    assert "mean: 3.0" in workspace.run(sys.executable, "run.py", **outside).out
