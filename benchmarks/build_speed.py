"""How long `extgen build` takes, each case beside a yardstick.

Run it as `python -m benchmarks.build_speed`. Every figure is the wall time of a whole
process, the best of several interleaved rounds.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

CLASSES_PER_FILE = 10

_IMPORTS = """\
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from extgen import RecordStub, Shape
"""

_CLASS = '''

class {name}(RecordStub):
    """One step of experience."""

    obs: Annotated[NDArray[np.float32], Shape("d")]
    action: Annotated[NDArray[np.int64], Shape()]
    reward: Annotated[NDArray[np.float32], Shape()]
    next_obs: Annotated[NDArray[np.float32], Shape("d")]
    weights: Annotated[NDArray[np.float32], Shape(None)]
    step: int = 0
    env: str = "cartpole"
'''

_NUMBERS = {"type": "array", "items": {"type": "number"}}
_SCHEMA = {
    "type": "object",
    "description": "One step of experience.",
    "properties": {
        "obs": _NUMBERS,
        "action": {"type": "integer"},
        "reward": {"type": "number"},
        "next_obs": _NUMBERS,
        "weights": _NUMBERS,
        "step": {"type": "integer", "default": 0},
        "env": {"type": "string", "default": "cartpole"},
    },
    "required": ["obs", "action", "reward", "next_obs", "weights"],
}


def measure() -> list[tuple[str, float, float]]:
    """Each case's label, its ratio to its yardstick, and the most that it may be."""
    return [
        (label, ours / theirs, target) for label, ours, theirs, target in _timings()
    ]


def _timings() -> list[tuple[str, float, float, float]]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        single, small, large = (_project(scratch, files) for files in (1, 10, 100))
        schemas = _schemas(scratch, 10)
        edits = count()

        def one_stub_changed() -> float:
            stub = large / "records_0_stub.py"
            stub.write_text(_stub(0).replace("cartpole", f"edit{next(edits)}"))
            return _build(large, written=1)

        cold_small, other_tool = _best(
            3, lambda: _cold_build(small), lambda: _datamodel_codegen(schemas)
        )
        cold_large, cold_small_again = _best(
            2, lambda: _cold_build(large), lambda: _cold_build(small)
        )
        unchanged = _best(
            10,
            lambda: _build(large, written=0),
            lambda: _run(scratch, "-c", "import numpy")[0],
        )
        changed = _best(5, one_stub_changed, lambda: _cold_build(single))
    return [
        ("build, 1,000 classes unchanged / import numpy", *unchanged, 2),
        ("build, one stub of 100 changed / that stub alone", *changed, 1.5),
        (
            "cold build, 100 classes / datamodel-code-generator",
            cold_small,
            other_tool,
            4,
        ),
        (
            "cold build, 1,000 classes / 100",
            cold_large,
            min(cold_small, cold_small_again),
            11,
        ),
    ]


def _class_names(file: int) -> list[str]:
    return [f"Step{file}x{number}" for number in range(CLASSES_PER_FILE)]


def _stub(file: int) -> str:
    return _IMPORTS + "".join(_CLASS.format(name=name) for name in _class_names(file))


def _project(scratch: Path, files: int) -> Path:
    root = scratch / f"project_{files}"
    root.mkdir()
    (root / "pyproject.toml").write_text('[tool.extgen]\npaths = ["."]\n')
    (root / ".gitignore").write_text("__pycache__/\n.venv/\n")
    for file in range(files):
        (root / f"records_{file}_stub.py").write_text(_stub(file))
    return root


def _schemas(scratch: Path, files: int) -> Path:
    root = scratch / "schemas"
    root.mkdir()
    for file in range(files):
        document = {"definitions": dict.fromkeys(_class_names(file), _SCHEMA)}
        (root / f"records_{file}.json").write_text(json.dumps(document))
    return root


def _cold_build(root: Path) -> float:
    shutil.rmtree(root / ".extgen_cache", ignore_errors=True)
    for module in root.glob("*[0-9].py"):
        module.unlink()
    return _build(root, written=len(list(root.glob("*_stub.py"))))


def _build(root: Path, written: int) -> float:
    seconds, output = _run(root, "-m", "extgen", "build")
    assert output.count("wrote ") == written, output
    return seconds


def _datamodel_codegen(schemas: Path) -> float:
    output = schemas.with_name("models")
    shutil.rmtree(output, ignore_errors=True)
    seconds, _ = _run(
        schemas.parent,
        *("-m", "datamodel_code_generator", "--input-file-type", "jsonschema"),
        *("--input", str(schemas), "--output", str(output)),
        *("--output-model-type", "pydantic_v2.BaseModel"),
        *("--formatters", "black", "isort"),
    )
    classes = sum(path.read_text().count("class Step") for path in output.glob("*.py"))
    assert classes == CLASSES_PER_FILE * len(list(schemas.iterdir())), classes
    return seconds


def _run(folder: Path, *arguments: str) -> tuple[float, str]:
    # An installed package has its bytecode, so an editable one may keep some too.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
    )
    seconds = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    return seconds, done.stdout


def _best(
    rounds: int, first: Callable[[], float], second: Callable[[], float]
) -> tuple[float, float]:
    times = [(first(), second()) for _ in range(rounds)]
    return min(pair[0] for pair in times), min(pair[1] for pair in times)


if __name__ == "__main__":
    for label, ours, theirs, target in _timings():
        ratio = f"{ours:.2f} s / {theirs:.2f} s = {ours / theirs:.2f}"
        print(f"{label}: {ratio} (target: at most {target})")
