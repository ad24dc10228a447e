import pytest

from tests.codegen.workspace import record_stub

NO_STUBS = "no stubs found; write a NAME_stub.py, or run `extgen init`"


def add_stubs(workspace, *modules):
    for module in modules:
        workspace.write(f"{module}_stub.py", record_stub())


def found(workspace, *arguments, cwd="."):
    """The modules that a build would write."""
    result = workspace.extgen("build", "--check", *arguments, cwd=cwd)
    assert result.err == ""
    lines = result.out.splitlines()
    return {line.removesuffix(".py: missing") for line in lines if ": missing" in line}


def test_an_empty_folder_has_no_stubs(workspace):
    assert workspace.build() == [NO_STUBS]
    assert workspace.files() == {}


@pytest.mark.parametrize(
    ("base", "package", "has_init"),
    [(".", "pkg", True), ("src", "pkg", True), ("src", "space.pkg", False)],
)
def test_flat_src_and_namespace_layouts(workspace, base, package, has_init):
    folder = f"{base}/{package.replace('.', '/')}"
    workspace.write("pyproject.toml", "[project]\nname = 'demo'\n")
    if has_init:
        workspace.write(f"{folder}/__init__.py", "")
    workspace.write(f"{folder}/base_stub.py", record_stub("Base"))
    child = record_stub("Child", "y: int", "Base", f"from {package}.base import Base")
    workspace.write(f"{folder}/child_stub.py", child)
    assert len(workspace.build()) == 2
    code = f"from {package}.child import Child; print(Child(1, 2))"
    assert workspace.python(code, cwd=base) == "Child(x=1, y=2)"


def test_environments_and_build_products_are_skipped(workspace):
    workspace.write("myenv/pyvenv.cfg", "")
    workspace.write("conda/conda-meta/history", "")
    workspace.write("pkg/build/__init__.py", "")
    skipped = (
        "myenv/a conda/a .tox/a build/lib/a dist/a node_modules/a x/site-packages/a ._a"
    )
    add_stubs(workspace, "kept", "pkg/build/kept", *skipped.split())
    assert found(workspace) == {"kept", "pkg/build/kept"}


def test_a_stub_that_declares_nothing_of_ours_is_passed_over(workspace):
    workspace.write("grpc_stub.py", "class GreeterStub:\n    x: list[int]\n")
    workspace.write("grpc.py", "MINE = 1\n")
    assert workspace.build() == workspace.build("--force") == [NO_STUBS]
    assert workspace.read("grpc.py") == "MINE = 1\n"


@pytest.mark.parametrize("cwd", [".", "sub"])
def test_gitignore_is_read_as_git_reads_it(workspace, cwd):
    workspace.git("init")
    workspace.write(".git/info/exclude", "private/\n")
    rules = "\ufeffout/\r\n# note\r\n/top_stub.py\r\nold_*\r\n!old_good*\r\n**/gen/x*\r\n!\r\n"
    workspace.write(".gitignore", rules.encode())
    workspace.write("sub/.gitignore", b"!old_here*\n/local_stub.py\ncaf\xe9\n")
    names = "top old_a old_good old_here local out/a out/old_good gen/x gen/y private/a"
    add_stubs(
        workspace, *(f"{at}{name}" for at in ("", "sub/") for name in names.split())
    )
    listed = workspace.git(
        "ls-files", "--others", "--exclude-standard", "*_stub.py", cwd=cwd
    )
    expected = {name.removesuffix("_stub.py") for name in listed.split()}
    assert "gen/y" in expected
    assert found(workspace, cwd=cwd) == expected


def test_an_inner_repository_has_its_own_gitignore(workspace):
    workspace.write(".gitignore", "old_*\n")
    add_stubs(workspace, "old_a", "inner/old_a")
    workspace.git("init", cwd="inner")
    assert found(workspace) == found(workspace, "inner") == {"inner/old_a"}


@pytest.mark.parametrize("by_git", [True, False])
def test_a_named_path_is_built_although_a_pattern_covers_it(workspace, by_git):
    workspace.write(".gitignore", "legacy/\ndraft_*\n" * by_git)
    exclude = [] if by_git else ["legacy/", "draft_*"]
    workspace.write("pyproject.toml", f"[tool.extgen]\nexclude = {exclude}\n")
    add_stubs(workspace, "a", "legacy/deep/b", "legacy/draft_c")
    assert found(workspace) == {"a"}
    assert found(workspace, "legacy") == {"legacy/deep/b"}
    assert found(workspace, "legacy/draft_c_stub.py") == {"legacy/draft_c"}


def test_a_module_is_no_orphan_if_it_or_its_stub_is_excluded(workspace):
    add_stubs(workspace, "a", "vendor/b")
    workspace.build()
    (workspace / "vendor/b_stub.py").unlink()
    flags = ["--exclude", "a_stub.py", "--exclude", "vendor"]
    assert workspace.build(*flags) == [NO_STUBS]


def test_a_stub_is_built_although_git_ignores_its_module(workspace):
    workspace.write(".gitignore", "a.py\n")
    add_stubs(workspace, "a")
    assert workspace.build() == ["wrote a.py"]


def test_only_the_named_paths_are_touched(workspace):
    add_stubs(workspace, "a", "b", "gone")
    workspace.build("gone_stub.py")
    (workspace / "gone_stub.py").unlink()
    assert workspace.build("a_stub.py", "--force", "./a_stub.py") == ["wrote a.py"]
    assert workspace.build("a.py") == ["1 module up to date"]
    assert workspace.build("gone.py") == ["removed gone.py"]


def test_links_to_folders_are_not_followed(workspace):
    add_stubs(workspace, "real/a")
    (workspace / "alias").symlink_to("real")
    (workspace / "real/loop").symlink_to("..")
    assert found(workspace) == found(workspace, "alias", "real") == {"real/a"}


@pytest.mark.parametrize(
    ("path", "error"),
    [
        ("absent", "absent: error: no such file or folder"),
        ("absent_stub.py", "absent_stub.py: error: no such file or folder"),
        ("plain.py", "plain.py: error: this is not a stub"),
    ],
)
def test_a_wrong_path_is_an_error(workspace, path, error):
    workspace.write("plain.py", "")
    result = workspace.extgen("build", path)
    assert (result.status, result.err.splitlines()[0]) == (2, error)


def test_the_configured_paths_are_built_from_anywhere_in_the_project(workspace):
    workspace.write(
        "pyproject.toml", "[tool.extgen]\npaths = ['src\\pkg', 'b_stub.py']\n"
    )
    add_stubs(workspace, "src/pkg/a", "b", "docs/c")
    assert found(workspace) == {"src/pkg/a", "b"}
    assert found(workspace, cwd="docs") == {"../src/pkg/a", "../b"}
    assert found(workspace, ".", cwd="docs") == {"c"}


def test_an_inner_project_decides_its_own_paths(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\nexclude = ['old_*']\n")
    workspace.write("inner/pyproject.toml", "[tool.extgen]\npaths = ['src']\n")
    workspace.write("template/pyproject.toml", "{{ not TOML, and no stubs }}")
    add_stubs(workspace, "a", "inner/src/b", "inner/src/old_b", "inner/tests/c")
    assert found(workspace) == {"a", "inner/src/b"}


def test_a_member_without_a_table_is_built_alone(workspace):
    workspace.write("pyproject.toml", "[tool.extgen]\nexclude = ['old_*']\n")
    workspace.write("member/pyproject.toml", "[project]\nname = 'member'\n")
    add_stubs(workspace, "a", "member/b", "member/old_b", "member/deep/c")
    assert found(workspace, cwd="member/deep") == {"../b", "c"}
