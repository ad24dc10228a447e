import sys
import zipfile

import pytest

from tests.codegen.workspace import record_stub

PYPROJECT = """\
[build-system]
requires = ["hatchling", "extgen"]
build-backend = "hatchling.build"

[project]
name = "demo"
version = "1"

[tool.hatch.build.hooks.extgen]
"""


@pytest.fixture
def package(workspace):
    workspace.write("pyproject.toml", PYPROJECT)
    workspace.write("src/demo/__init__.py", "")
    workspace.write("src/demo/geo_stub.py", record_stub())
    return workspace


def make_wheel(workspace):
    return workspace.run(sys.executable, "-m", "hatchling", "build", "-t", "wheel")


def wheel_modules(workspace):
    (wheel,) = workspace.root.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if "dist-info" not in name}


def test_a_wheel_holds_working_modules_although_git_ignores_them(package):
    package.write(".gitignore", "geo.py\n")
    package.write("tests/geo_stub.py", record_stub())
    result = make_wheel(package)
    assert result.status == 0, result.err
    assert wheel_modules(package) == {
        "demo/__init__.py",
        "demo/geo.py",
        "demo/geo_stub.py",
    }
    env = {"PYTHONPATH": str(next(package.root.glob("dist/*.whl")))}
    assert (
        package.python("from demo.geo import Point; print(Point(4).x)", env=env) == "4"
    )


def test_a_wheel_from_an_sdist_without_stubs_keeps_its_modules(package):
    package.write("examples/demo_stub.py", record_stub())
    package.append(
        "pyproject.toml",
        "[tool.hatch.build]\nexclude = ['*_stub.py', 'examples']\n"
        "[tool.extgen]\npaths = ['src', 'examples']\n",
    )
    result = package.run(
        sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check"
    )
    assert result.status == 0, result.out + result.err
    assert wheel_modules(package) == {"demo/__init__.py", "demo/geo.py"}


def test_a_broken_stub_stops_the_packaging(package):
    package.write("src/demo/geo_stub.py", record_stub(fields="x: list[int]"))
    result = make_wheel(package)
    assert result.status == 2
    assert "src/demo/geo_stub.py:5:8: error:" in result.err
    assert "Traceback" not in result.err
    assert not list(package.root.glob("dist/*"))


def test_with_check_the_hook_writes_nothing(package):
    package.append("pyproject.toml", "check = true\n")
    result = make_wheel(package)
    assert result.status == 1
    assert "src/demo/geo.py: missing" in result.out
    assert package.build() == ["wrote src/demo/geo.py"]
    assert make_wheel(package).status == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("chek = true", "unknown option 'chek'"),
        ("check = 'no'", "must be true or false"),
    ],
)
def test_a_wrong_option_is_refused(package, option, message):
    package.append("pyproject.toml", option)
    result = make_wheel(package)
    assert result.status != 0
    assert message in result.err


@pytest.mark.parametrize(
    "selection",
    [
        "[tool.hatch.build]\nexclude = ['*_stub.py', 'internal*']",
        "[tool.hatch.build.targets.wheel]\nexclude = ['*_stub.py', 'internal.py']",
        "[tool.hatch.build]\ninclude = ['__init__.py', 'geo.py']\nsources = ['src']",
    ],
)
def test_a_module_that_the_target_leaves_out_stays_out(package, selection):
    package.write(".gitignore", "geo.py\n")
    package.write("src/demo/internal_stub.py", record_stub())
    package.append("pyproject.toml", selection)
    result = make_wheel(package)
    assert result.status == 0, result.err
    assert wheel_modules(package) == {"demo/__init__.py", "demo/geo.py"}
