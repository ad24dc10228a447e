"""What a build and a check do about each state of a generated module."""

import shutil
import sys

import pytest

from tests.codegen.workspace import EXTGEN, record_stub


@pytest.fixture
def built(workspace):
    workspace.write("geo_stub.py", record_stub())
    assert workspace.build() == ["wrote geo.py"]
    return workspace


def make_missing(workspace):
    (workspace / "geo.py").unlink()


def make_stale(workspace):
    workspace.append("geo_stub.py", "    y: int = 7\n")


def make_edited(workspace):
    workspace.append("geo.py", "PRECIOUS = 1\n")


def make_foreign(workspace):
    workspace.write("geo.py", "PRECIOUS = 1\n")


def make_orphaned(workspace):
    (workspace / "geo_stub.py").unlink()


def make_edited_orphan(workspace):
    make_edited(workspace)
    make_orphaned(workspace)


STATES = [
    (make_missing, "missing"),
    (make_stale, "stale"),
    (make_edited, "edited by hand"),
    (make_foreign, "not written by extgen"),
    (make_orphaned, "orphaned"),
    (make_edited_orphan, "orphaned and edited by hand"),
]


def test_the_installed_command_builds_a_module_that_works(workspace):
    workspace.write("geo_stub.py", record_stub())
    assert workspace.run("extgen", "build") == (0, "wrote geo.py\n", "")
    assert workspace.python("import geo; print(geo.Point(3).x)") == "3"
    assert workspace.run(*EXTGEN, "build", "--check") == (
        0,
        "1 module up to date\n",
        "",
    )


@pytest.mark.parametrize("flags", [[], ["--force"], ["--no-cache"], ["--diff", "-q"]])
def test_a_second_build_touches_nothing(built, flags):
    before = built.files()
    built.build(*flags)
    assert built.files() == before


@pytest.mark.parametrize("cache", [[], ["--no-cache"]])
@pytest.mark.parametrize(("spoil", "word"), STATES)
def test_check_and_diff_report_and_write_nothing(built, spoil, word, cache):
    spoil(built)
    before = built.files()
    check = built.extgen("build", "--check", *cache)
    assert (check.status, check.err) == (1, "")
    assert check.out.startswith(f"geo.py: {word}\n1 module out of date: ")
    diff = built.extgen("build", "--diff", *cache)
    assert (diff.status, diff.err) == (1, check.out)
    assert diff.out.startswith("--- ")
    assert built.files() == before


def test_check_makes_no_cache(workspace):
    workspace.write("geo_stub.py", record_stub())
    assert workspace.extgen("build", "--check").status == 1
    assert list(workspace.files()) == ["geo_stub.py"]


@pytest.mark.parametrize(
    "spoil", [make_missing, make_stale, make_edited, make_foreign, make_orphaned]
)
def test_applying_the_diff_is_the_same_as_building(built, spoil):
    spoil(built)
    built.write("change.patch", built.extgen("build", "--diff").out.encode())
    built.git("apply", "-p0", "change.patch")
    assert built.extgen("build", "--check").status == 0


def test_a_diff_marks_a_missing_final_newline(built):
    built.write("geo.py", "x = 1")
    assert (
        "-x = 1\n\\ No newline at end of file\n" in built.extgen("build", "--diff").out
    )


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (make_edited, "geo.py:1:1: error: this generated module was edited by hand"),
        (
            make_foreign,
            "geo.py:1:1: error: geo_stub.py would overwrite this file, "
            "which extgen did not write",
        ),
    ],
)
def test_work_done_by_hand_is_overwritten_only_by_force(built, spoil, error):
    clean = built.read("geo.py")
    spoil(built)
    before = built.files()
    result = built.extgen("build")
    assert (result.status, result.out) == (2, "")
    assert result.err.splitlines()[0] == error
    assert "`extgen build --force`" in result.err
    assert built.files() == before
    assert built.build("--force") == ["wrote geo.py"]
    assert built.read("geo.py") == clean


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"\xff\xfe\0\0garbage",
        lambda content: content[:60],
        lambda content: content.replace(b"# fmt: off\n", b""),
        lambda content: content.replace(b"source=", b"source=0"),
        lambda content: b"# A licence.\n" + content,
        lambda content: b"<<<<<<< ours\n" + content + b"=======\n>>>>>>> theirs\n",
        lambda content: content.decode().encode("utf-16"),
    ],
)
def test_force_rebuilds_whatever_the_module_holds(built, damage):
    clean = (built / "geo.py").read_bytes()
    built.write("geo.py", damage(clean))
    assert built.extgen("build").status == 2
    built.build("--force")
    assert (built / "geo.py").read_bytes() == clean


@pytest.mark.parametrize("rest", [None, "HELPER = 1\n"])
def test_an_unedited_orphan_is_removed(built, rest):
    make_orphaned(built)
    if rest:
        built.write("geo_stub.py", rest)
    assert built.build() == ["removed geo.py"]
    assert not (built / "geo.py").exists()


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_an_edited_orphan_is_never_removed(built, flags):
    make_edited_orphan(built)
    result = built.extgen("build", *flags)
    assert result.status == 2
    assert result.err.startswith(
        "geo.py:1:1: error: this module has no stub any more, but it was edited by hand"
    )
    assert "PRECIOUS" in built.read("geo.py")


def test_a_copy_under_another_name_is_the_users(built):
    shutil.copy(built / "geo.py", built / "backup.py")
    built.write("quoted.py", f"TEXT = r'''\n{built.read('geo.py')[:200]}'''\n")
    make_orphaned(built)
    assert built.build() == ["removed geo.py"]


def test_renaming_a_stub_moves_its_module(built):
    (built / "geo_stub.py").rename(built / "maps_stub.py")
    assert built.build() == ["wrote maps.py", "removed geo.py"]
    (built / "maps_stub.py").rename(built / "maps_stub.pyi")
    assert built.build() == ["wrote maps.py"]
    assert "from maps_stub.pyi:" in built.read("maps.py")


def test_two_stubs_for_one_module_are_an_error(built):
    built.write("geo_stub.pyi", record_stub("Other"))
    for path in (".", "geo_stub.pyi"):
        assert built.extgen("build", path).err.startswith(
            "geo_stub.pyi:1:1: error: both this stub and geo_stub.py would generate geo.py"
        )


def test_a_folder_in_the_modules_place_is_an_error(built):
    make_missing(built)
    (built / "geo.py").mkdir()
    result = built.extgen("build", "--force")
    assert result.status == 2
    assert result.err.startswith("geo.py: error: a module must be written here, but")


def test_all_errors_come_together_and_nothing_is_written(built):
    make_stale(built)
    built.write("a_stub.py", record_stub(fields="x: list[int]"))
    built.write("b_stub.py", record_stub(fields="x: set[int]"))
    built.write("c_stub.py", record_stub())
    built.write("c.py", "MINE = 1\n")
    before = built.files()
    result = built.extgen("build")
    assert (result.status, result.out) == (2, "")
    places = [
        line.split(": ")[0] for line in result.err.splitlines() if "error:" in line
    ]
    assert places == ["a_stub.py:5:8", "b_stub.py:5:8", "c.py:1:1"]
    assert built.files() == before
    assert built.extgen("build", "--check").status == 2


def test_a_broken_stub_does_not_orphan_its_module(built):
    built.write("geo_stub.py", record_stub(fields="x: ("))
    assert built.extgen("build", "--force").status == 2
    assert (built / "geo.py").exists()


def test_an_error_in_a_shared_parent_is_reported_once(workspace):
    workspace.write("base_stub.py", record_stub("Base", "x: list[int]"))
    for name in ("a", "b", "c"):
        child = record_stub("Child", "y: int", "Base", "from base_stub import Base")
        workspace.write(f"{name}_stub.py", child)
    assert workspace.extgen("build").err.count("base_stub.py:5:8: error:") == 1


def test_fail_on_change_builds_and_then_fails(built):
    make_stale(built)
    assert built.extgen("build", "--fail-on-change") == (1, "wrote geo.py\n", "")
    assert built.extgen("build", "--fail-on-change").status == 0


def test_quiet_prints_only_what_is_wrong(built):
    make_stale(built)
    assert built.extgen("build", "-q", "--check").out.startswith("geo.py: stale")
    assert built.build("-q") == built.build("-q") == []


def test_a_build_never_runs_a_stub(workspace):
    workspace.write("geo_stub.py", "open('ran', 'w')\n" + record_stub())
    assert workspace.run(sys.executable, "-m", "extgen", "build").status == 0
    assert not (workspace / "ran").exists()


def test_a_module_that_a_package_hides_is_warned_of(workspace):
    workspace.write("geo/__init__.py", "")
    workspace.write("geo_stub.py", record_stub())
    assert workspace.extgen("build") == (
        0,
        "wrote geo.py\n",
        "warning: geo.py cannot be imported, since the package geo beside it has the "
        "same name; rename geo_stub.py\n",
    )


@pytest.mark.parametrize("flags", [(), ("--check",), ("--force",)])
@pytest.mark.parametrize("base", ["RecordStub", "OptionsStub"])
def test_a_stub_whose_parent_went_missing_keeps_its_module(workspace, base, flags):
    child = "from parent import Parent\n\nclass Child(Parent):\n    y: int = 0\n"
    workspace.write(
        "parent_stub.py",
        f"import extgen\nclass Parent(extgen.{base}):\n    x: int = 0\n",
    )
    workspace.write("child_stub.py", child)
    workspace.build()
    (workspace / "parent_stub.py").unlink()
    (workspace / "parent.py").unlink()
    for _ in range(2):
        result = workspace.extgen("build", *flags)
        assert result.status == 2
        assert result.err.startswith(
            "child_stub.py:3:13: error: Child no longer derives from a stub class"
        )
    workspace.write("child_stub.py", "import enum\nclass Mode(enum.Enum):\n    A = 1\n")
    assert workspace.build() == ["removed child.py"]
