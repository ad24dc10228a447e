"""How long `extgen build` takes. Every figure is the wall time of a whole process."""

import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from benchmarks.answers import require
from benchmarks.cases import Candidate, Case
from benchmarks.processes import python
from benchmarks.timing import call_meter
from benchmarks.workloads.copies import STUB, copies_of_step

_CLASSES_PER_FILE = 10

_NUMBERS = {"type": "array", "items": {"type": "number"}}
_SCHEMA = {
    "type": "object",
    "description": "Five arrays and two static fields.",
    "properties": {
        "obs": _NUMBERS,
        "action": {"type": "integer"},
        "reward": {"type": "number"},
        "next_obs": _NUMBERS,
        "weights": _NUMBERS,
        "index": {"type": "integer"},
        "env": {"type": "string"},
    },
    "required": ["obs", "action", "reward", "next_obs", "weights", "index", "env"],
}


def cases() -> Iterator[Case]:
    """Cold builds, and then builds of the large project that the last one left."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        single, small, large = (_Project(scratch, files) for files in (1, 10, 100))

        def case(
            operation: str,
            workload: str,
            ours: Callable[[], float],
            peer: tuple[str, Callable[[], float], float],
            rounds: int,
        ) -> Case:
            return Case(
                operation, workload, [_run("extgen", ours), _run(*peer)], rounds
            )

        peer = "datamodel-code-generator", small.generate_models, 1.0
        yield case("cold build", "100 classes", small.build_cold, peer, 3)
        peer = "our 100 classes", small.build_cold, 11
        yield case("cold build", "1,000 classes", large.build_cold, peer, 2)
        import_numpy = call_meter(lambda: python(scratch, "-c", "import numpy"))
        unchanged = "build, nothing changed", "1,000 classes"
        yield case(
            *unchanged, lambda: large.build(0), ("import numpy", import_numpy, 2), 10
        )
        peer = "cold build of that stub", single.build_cold, 1.5
        yield case(
            "build, one stub changed", "1,000 classes", large.edit_and_build, peer, 5
        )


def _run(
    name: str, meter: Callable[[], float], target: float | None = None
) -> Candidate:
    """These meters check their own work and are slow, so the check is also round one."""
    unused: list[float] = []
    return Candidate(
        name,
        lambda: unused.append(meter()),
        lambda: unused.pop() if unused else meter(),
        target,
    )


class _Project:
    """Stubs, and JSON schemas of the same classes. Each build returns its seconds."""

    def __init__(self, scratch: Path, files: int) -> None:
        self.root, self.schemas = scratch / f"stubs{files}", scratch / f"schemas{files}"
        self.files, self.edits = files, count()
        self.root.mkdir()
        self.schemas.mkdir()
        (self.root / "pyproject.toml").write_text('[tool.extgen]\npaths = ["."]\n')
        (self.root / ".gitignore").write_text("__pycache__/\n.venv/\n")
        for file in range(files):
            names = _class_names(file)
            stub = copies_of_step(STUB, names)
            (self.root / f"records_{file}_stub.py").write_text(stub)
            document = json.dumps({"definitions": dict.fromkeys(names, _SCHEMA)})
            (self.schemas / f"records_{file}.json").write_text(document)

    def build(self, expected_writes: int) -> float:
        """Build, and check that just so many modules were written."""
        outputs = []
        seconds = call_meter(
            lambda: outputs.append(python(self.root, "-m", "extgen", "build"))
        )()
        require(outputs[0].count("wrote ") == expected_writes, outputs[0])
        self._require_classes(self.root)
        return seconds

    def build_cold(self) -> float:
        """Build with no cache and no earlier output."""
        shutil.rmtree(self.root / ".extgen_cache", ignore_errors=True)
        for module in self.root.glob("*[0-9].py"):
            module.unlink()
        return self.build(self.files)

    def edit_and_build(self) -> float:
        """Build after a change to each class of one stub."""
        stub = copies_of_step(STUB, _class_names(0))
        edited = stub.replace("env: str", f"env: str = 'edit{next(self.edits)}'")
        (self.root / "records_0_stub.py").write_text(edited)
        return self.build(1)

    def generate_models(self) -> float:
        """Have the peer write pydantic models, with its usual formatters."""
        output = self.schemas.with_name("models")
        shutil.rmtree(output, ignore_errors=True)
        arguments = (
            *("-m", "datamodel_code_generator", "--input-file-type", "jsonschema"),
            *("--input", str(self.schemas), "--output", str(output)),
            *("--output-model-type", "pydantic_v2.BaseModel"),
            *("--formatters", "black", "isort"),
        )
        seconds = call_meter(lambda: python(self.schemas.parent, *arguments))()
        self._require_classes(output)
        return seconds

    def _require_classes(self, folder: Path) -> None:
        for file in range(self.files):
            source = (folder / f"records_{file}.py").read_text()
            found = re.findall(r"^class (Step\w+)", source, re.MULTILINE)
            require(found == _class_names(file), f"{folder.name} has classes {found}")


def _class_names(file: int) -> list[str]:
    return [f"Step{file}x{number}" for number in range(_CLASSES_PER_FILE)]
