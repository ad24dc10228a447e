import sys
import zipfile

import pytest

from tests.codegen.workspace import record_stub

pytestmark = pytest.mark.slow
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


def test_every_stub_in_the_wheel_has_its_module(package):
    package.git("init")
    package.write(".gitignore", "*\n!*/\n!*.py\ngeo.py\n/src/demo/ignored/\n")
    package.write("src/demo/local/.gitignore", "*\n")  # which hatchling does not read
    places = ("build", "ignored", "local", "unlisted")
    for place in places:
        package.write(f"src/demo/{place}/geo_stub.py", record_stub())
    package.git("add", "--force", "src/demo/ignored")
    package.write("src/demo/draft_stub.py", record_stub(fields="x: list[int]"))
    package.write("src/demo/grpc_stub.py", "class GreeterStub: ...\n")
    package.append("pyproject.toml", "[tool.extgen]\nexclude = ['draft_*']\n")
    package.write(
        "src/demo/unlisted/pyproject.toml", "[tool.extgen]\npaths = ['other']"
    )
    package.write("src/demo/unlisted/other/__init__.py", "")
    result = make_wheel(package)
    assert result.status == 0, result.err
    expected = {"demo/geo.py", *(f"demo/{place}/geo.py" for place in places)}
    assert expected <= wheel_modules(package)


def test_an_ignored_module_comes_through_an_sdist_without_stubs(package):
    package.write(".gitignore", "geo.py\n")
    package.append("pyproject.toml", "[tool.hatch.build]\nexclude = ['*_stub.py']\n")
    result = package.run(
        sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check"
    )
    assert result.status == 0, result.out + result.err
    assert wheel_modules(package) == {"demo/__init__.py", "demo/geo.py"}


def test_a_stub_is_not_packaged_without_its_module(package):
    package.append("pyproject.toml", "[tool.hatch.build]\nexclude = ['geo.py']\n")
    result = make_wheel(package)
    assert result.status != 0
    assert "include src/demo/geo.py or exclude both" in result.err
    assert not list(package.root.glob("dist/*"))
