"""Each way of installing gives one package, which works outside the checkout."""

import os
import re
import shutil
import sys
import tomllib
from pathlib import Path

import numpy
import pytest

from extgen.backends.optional import OLDEST_VERSIONS
from tests.codegen.workspace import Workspace

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]


def wheel(workspace):
    # With no flag, `build` makes an sdist and then the wheel from it.
    built = workspace.run(sys.executable, "-m", "build", "--no-isolation", cwd="clone")
    assert built.status == 0, built.out + built.err
    return str(next((workspace / "clone/dist").glob("*.whl")))


def git_url(workspace):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        workspace.git(*arguments, cwd="clone")
    return f"git+{(workspace / 'clone').as_uri()}"


def files_in(package):
    """Those of a package, through its symlinks."""
    return {
        Path(folder, name).relative_to(package)
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if Path(folder).name != "__pycache__" and not name.startswith(".")
    }


def test_the_build_names_every_entry_of_the_package():
    entries = {path.parts[0] for path in files_in(ROOT / "src/extgen")}
    homes = [(ROOT / "src/extgen" / each).resolve() for each in entries]
    expected = [each.relative_to(ROOT.resolve()).as_posix() for each in homes]
    listed = PYPROJECT["tool"]["hatch"]["build"]["only-include"]
    assert sorted(listed) == sorted(expected)


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_installing(source, tmp_path):
    workspace = Workspace(tmp_path)
    for name in ("src", "codegen", "runtime", "templates"):
        shutil.copytree(ROOT / name, workspace / "clone" / name, symlinks=True)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, workspace / "clone")
    site = workspace / "site"
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    flags += ["--target", str(site)]
    installed = workspace.run(
        sys.executable, "-m", "pip", "install", *flags, source(workspace)
    )
    assert installed.status == 0, installed.err
    assert {each.name for each in site.iterdir() if each.suffix != ".dist-info"} == {
        "bin",
        "extgen",
    }
    assert files_in(site / "extgen") == files_in(ROOT / "src/extgen")

    for name in ("masked_stub.py", "run.py"):
        workspace.write(
            f"user/{name}", (ROOT / "example_specs/masked_array" / name).read_bytes()
        )
    outside = {"cwd": "user", "env": {"PYTHONPATH": str(site)}}
    where = workspace.python("import extgen.codegen as c; print(c.__file__)", **outside)
    assert Path(where).is_relative_to(site)
    assert workspace.run(str(site / "bin/extgen"), "build", **outside).status == 0
    assert "mean: 3.0" in workspace.run(sys.executable, "run.py", **outside).out


@pytest.fixture
def with_only_numpy(tmp_path):
    """Runs Python where nothing is installed but extgen and NumPy."""
    site = tmp_path / "site"
    site.mkdir()
    (site / "extgen").symlink_to(ROOT / "src/extgen")
    for part in Path(numpy.__file__).parents[1].glob("numpy*"):
        (site / part.name).symlink_to(part)
    example = ROOT / "example_specs/toy_store"
    workspace = Workspace(shutil.copytree(example, tmp_path / "user"))

    def run(*arguments):
        env = {"PYTHONPATH": str(site)}
        return workspace.run(sys.executable, "-S", *arguments, env=env)

    return run


def test_with_only_numpy_the_library_works(with_only_numpy):
    result = with_only_numpy("run.py")
    assert (result.status, result.err) == (0, "")
    code = "from extgen import *; import numpy; save('ones', numpy.ones(3))"
    assert with_only_numpy("-c", code).err == ""
    assert "float64" in with_only_numpy("-m", "extgen", "show", "ones").out


@pytest.mark.parametrize(
    "command", ["build", "build --check", "build --watch", "stub toys:Toy"]
)
def test_with_only_numpy_the_command_says_what_to_install(with_only_numpy, command):
    names = {re.split("[<>=]", each)[0] for each in PROJECT["dependencies"]}
    advice = f"run `pip install {' '.join(sorted(names - {'numpy'}))}`\n"
    result = with_only_numpy("-m", "extgen", *command.split())
    assert result.status == 2
    assert result.err.startswith("extgen: error: ") and result.err.endswith(advice)


def test_each_extra_has_the_lower_bound_that_errors_name():
    extras = PROJECT["optional-dependencies"]
    for package, version in OLDEST_VERSIONS.items():
        assert (
            f"{package}>={version}"
            in extras[{"pyarrow": "tables"}.get(package, package)]
        )
    for name in extras.keys() - {"test", "test-frameworks", "bench", "migrations"}:
        assert all(">=" in each for each in extras[name]), name


def test_make_says_how_to_get_the_symlinks(tmp_path):
    workspace = Workspace(tmp_path)
    shutil.copytree(ROOT / "src", workspace / "origin/src", symlinks=True)
    workspace.write("origin/codegen/__init__.py", "")
    for name in ("Makefile", "pyproject.toml", ".gitignore"):
        shutil.copy(ROOT / name, workspace / "origin")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        workspace.git(*arguments, cwd="origin")
    workspace.git("clone", "-c", "core.symlinks=false", "origin", "clone")
    refused = workspace.run("make", "--dry-run", "test", cwd="clone")
    assert refused.status != 0
    workspace.run("sh", "-c", refused.err.split("`")[1], cwd="clone")
    assert "pytest" in workspace.run("make", "--dry-run", "test", cwd="clone").out
