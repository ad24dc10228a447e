"""The cache saves work, and never changes a result."""

import os
import shutil
from pathlib import Path

import pytest

import extgen
from tests.codegen.workspace import EXTGEN, record_stub

CACHE = ".extgen_cache/stubs"
LOADED = """
    import sys
    from extgen.codegen.commands.cli import main
    main(["build", "--quiet"])
    print([name for name in ("numpy", "jinja2", "black") if name in sys.modules])
"""


@pytest.fixture
def family(workspace):
    """A child that depends on a parent and an alias, each in another file."""
    workspace.write("pyproject.toml", "[tool.extgen]\n")
    workspace.write("aliases.py", "Id = int\n")
    workspace.write("base_stub.py", record_stub("Base", "aa: int"))
    imports = "from aliases import Id\nfrom base import Base"
    workspace.write("child_stub.py", record_stub("Child", "id: Id", "Base", imports))
    workspace.build()
    return workspace


def replace_in_place(path, old, new):
    """Change a file, but neither its size nor its timestamp."""
    status = path.stat()
    assert len(old) == len(new)
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("cache", [[], ["--no-cache"]])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("child_stub.py", "id:", "no:"),
        ("base_stub.py", "aa", "bb"),
        ("aliases.py", "int", "str"),
    ],
)
def test_a_change_to_any_input_is_noticed(family, name, old, new, cache):
    replace_in_place(family / name, old, new)
    assert "child.py: stale" in family.extgen("build", "--check", *cache).out
    assert "wrote child.py" in family.build(*cache)
    assert family.build("--check", "--no-cache") == ["2 modules up to date"]


def test_a_new_file_that_shadows_an_input_is_noticed(family):
    family.write("aliases/__init__.py", "Id = str\n")
    assert family.build() == ["wrote child.py"]


def test_a_change_of_settings_is_noticed(family):
    family.append("pyproject.toml", "line-length = 60\n")
    assert family.build() == ["wrote base.py", "wrote child.py"]


def test_a_change_without_effect_rewrites_nothing(family):
    family.append("aliases.py", "OTHER = 1\n")
    assert family.build() == ["2 modules up to date"]


def test_a_copied_project_does_not_trust_the_originals_cache(family):
    copy = shutil.copytree(family.root, family.root.with_name("copy"))
    replace_in_place(copy / "aliases.py", "int", "str")
    assert family.build(cwd=copy) == ["wrote child.py"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff\n[1, 2]"),
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        lambda path: path.write_bytes(path.read_bytes().replace(b'":["', b'":["0')),
        lambda path: (path.unlink(), path.mkdir()),
        lambda path: (shutil.rmtree(path.parent), path.parent.write_text("a file")),
    ],
)
def test_a_damaged_cache_changes_no_result(family, damage):
    damage(family / CACHE)
    assert family.build("--check") == family.build() == ["2 modules up to date"]
    family.write("aliases.py", "Id = str\n")
    assert family.build() == ["wrote child.py"]


def test_git_does_not_see_the_cache(family):
    family.git("init")
    assert (family / CACHE).exists()
    assert ".extgen_cache" not in family.git("status", "--short")


@pytest.mark.slow
def test_the_cache_spares_all_work_until_extgen_itself_changes(family, tmp_path):
    installed = tmp_path / "site" / "extgen"
    shutil.copytree(Path(extgen.__file__).parent, installed)
    env = {"PYTHONPATH": str(installed.parent)}
    family.run(*EXTGEN, "build", env=env, check=True)
    assert family.python(LOADED, env=env) == "[]"
    with open(installed / "codegen/render/pipeline.py", "a") as file:
        file.write("# a new version\n")
    assert family.python(LOADED, env=env) == "['numpy', 'jinja2']"


def test_a_build_with_nothing_to_do_loads_no_parser(family):
    assert family.python(LOADED.replace("black", "libcst")) == "[]"
