"""The search finds the stubs that git sees, with git and without."""

import os
import random
import shutil

import pytest

from extgen.codegen.project.discovery import discover
from extgen.codegen.project.projects import Projects
from tests.codegen.workspace import record_stub

FOLDERS = ("", "a/", "b/", "a/a/", "a/b/", "b/c d/", "a/b/é/", "x_stub.py.d/")
STUBS = [f"{at}{name}_stub.py" for at in FOLDERS for name in ("x", "y", "Y", "a1")]
PARTS = ("*", "*", "**", "a", "b", "?", "[ab]", "[!a]", "c d", "c\\ d", "é*", "*.py")
PARTS += ("x_stub.py", "y*", "*_stub.py", "[x-y]_*", "a?_stub.py", "*/*", "x**")


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path_factory):
    """git's global settings, which a test may write."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return home / "git"


def random_ignore_file(rng):
    def line():
        body = "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        start = rng.choice(["", "", "", "!", "!", "/", "!/", "#", " "])
        return start + body + rng.choice(["", "", "", "/", "  ", "/ "])

    lines = [line() for _ in range(rng.randrange(6))]
    return "\n".join(rng.choice([[], [], ["*", "!*/"], ["/*", "!/a"]]) + lines)


def found(workspace, folder="."):
    search = discover([workspace / folder], Projects({}))
    assert search.diagnostics == search.warnings == []
    return {stub.relative_to(workspace.root).as_posix() for stub in search.stubs}


def seen_by_git(workspace, *flags):
    listed = workspace.git("ls-files", "-z", "--others", "--exclude-standard", *flags)
    return set(listed.split("\0")) & set(STUBS)


@pytest.mark.parametrize("seed", range(4))
def test_random_ignore_files(workspace, monkeypatch, seed):
    rng = random.Random(seed)
    for stub in STUBS:
        workspace.write(stub, "")
    workspace.git("init")
    sizes = set()
    for _ in range(25):
        files = {
            f"{at}.gitignore": random_ignore_file(rng) for at in ("", "a/", "a/b/")
        }
        files[".git/info/exclude"] = random_ignore_file(rng) * (rng.random() < 0.3)
        for name, text in files.items():
            workspace.write(name, text.encode())
        (workspace / ".git/index").unlink(missing_ok=True)
        unignored = seen_by_git(workspace)
        sizes.add(len(unignored))
        with monkeypatch.context() as without_git:
            without_git.setenv("PATH", "")
            assert found(workspace) == unignored, files
        workspace.git("add", "--force", *rng.sample(STUBS, 2))
        expected = seen_by_git(workspace, "--cached")
        assert found(workspace) == expected, files
        assert found(workspace, "a") >= {s for s in expected if s.startswith("a/")}
    assert len(sizes) > 5


@pytest.mark.parametrize("has_repository", [True, False])
def test_a_list_of_what_to_keep(workspace, has_repository):
    if has_repository:
        workspace.git("init")
    workspace.write(".gitignore", "*\n!*/\n!*.py\n")
    workspace.write("src/demo/geo_stub.py", record_stub())
    for cwd in (".", "src", "src/demo"):
        assert workspace.extgen("build", "--check", cwd=cwd).status == 1
    assert workspace.build() == ["wrote src/demo/geo.py"]


def test_a_stale_stub_that_git_tracks_in_an_ignored_folder(workspace):
    workspace.git("init")
    workspace.write(".gitignore", "data/\n")
    for name in ("data/deep/kept", "data/deep/other", "data/more/other"):
        workspace.write(f"{name}_stub.py", record_stub())
    workspace.git("add", "--force", "data/deep/kept_stub.py")
    assert workspace.build() == ["wrote data/deep/kept.py"]
    workspace.write("data/deep/kept_stub.py", record_stub(fields="y: int"))
    result = workspace.extgen("build", "--check")
    assert (result.status, result.out.splitlines()[0]) == (
        1,
        "data/deep/kept.py: stale",
    )


@pytest.mark.parametrize("pattern", ["legacy/", "legacy/**", "/leg*", "*"])
def test_a_named_folder_is_searched_although_git_ignores_it(workspace, pattern):
    workspace.git("init")
    workspace.write(".gitignore", f"{pattern}\ndraft_*\n")
    for name in ("tracked", "deep/new", "draft_a"):
        workspace.write(f"legacy/{name}_stub.py", "")
    workspace.git("add", "--force", "legacy/tracked_stub.py")
    assert found(workspace) == {"legacy/tracked_stub.py"}
    assert found(workspace, "legacy") == found(workspace) | {"legacy/deep/new_stub.py"}
    assert found(workspace, "legacy/deep") == {"legacy/deep/new_stub.py"}


def test_the_users_own_ignore_file_counts(workspace, own_settings):
    own_settings.mkdir()
    (own_settings / "ignore").write_text("scratch/\n")
    workspace.git("init")
    for stub in ("x_stub.py", "scratch/x_stub.py"):
        workspace.write(stub, "")
    assert found(workspace) == {"x_stub.py"}
    assert found(workspace, "scratch") == {"scratch/x_stub.py"}


def test_inner_repositories_answer_for_themselves(workspace):
    workspace.git("init")
    workspace.write(".gitignore", "vendor/\n")
    for inner in ("inner", "vendor/submodule", "vendor/clone"):
        workspace.write(f"{inner}/.gitignore", "*_stub.py\n")
        for name in "xy":
            workspace.write(f"{inner}/{name}_stub.py", "")
        for arguments in (
            ["init"],
            ["add", "-f", "x_stub.py"],
            ["commit", "-m", "Add"],
        ):
            workspace.git(*arguments, cwd=inner)
    workspace.git("add", "--force", "vendor/submodule")
    assert found(workspace) == {"inner/x_stub.py", "vendor/submodule/x_stub.py"}


def test_inside_a_git_hook(workspace, monkeypatch):
    workspace.write(".gitignore", "x_*\n")
    for name in ("x", "y"):
        workspace.write(f"src/{name}_stub.py", "")
    workspace.git("init")
    workspace.git("add", "--force", "src/x_stub.py")
    monkeypatch.setenv("GIT_DIR", str(workspace / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert found(workspace, "src") == {"src/x_stub.py", "src/y_stub.py"}


def test_a_repository_that_git_cannot_read(workspace):
    workspace.write("a_stub.py", record_stub())
    workspace.git("init")
    workspace.write(".git/index", "damaged")
    result = workspace.extgen("build")
    assert (result.status, result.out) == (0, "wrote a.py\n")
    assert result.err.startswith("warning: git cannot list ")
    shutil.rmtree(workspace / ".git")
    assert workspace.build() == ["1 module up to date"]


def test_folders_without_files_are_watched_unless_ignored(workspace):
    workspace.git("init")
    workspace.write(".gitignore", "data/\n")
    workspace.write("data/x_stub.py", "")
    workspace.git("add", "--force", "data")
    for name in ("empty", "data/images"):
        (workspace / name).mkdir()
    folders = discover([workspace.root], Projects({})).folders
    assert folders == {workspace / name for name in (".", "empty", "data")}
