"""Importing 100 five-array classes from bytecode, in a fresh process that has NumPy."""

import inspect
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.cases import Candidate, Case
from benchmarks.peers import checks
from benchmarks.processes import python
from benchmarks.workloads.copies import STUB, copies_of_step
from benchmarks.workloads.values import FIELD_NAMES

_NAMES = [f"Step{number}" for number in range(100)]

# For each peer: its import, the head of a class, and the hook that holds the checks.
_PEERS = {
    "msgspec": ("Struct", "class {}(Struct, frozen=True, gc=False):", "__post_init__"),
    "attrs": ("frozen", "@frozen\nclass {}:", "__attrs_post_init__"),
    "pydantic": ("BaseModel", "class {}(BaseModel, frozen=True):", "model_post_init"),
}
_PRELUDE = """\
from typing import Any
import numpy as np
from numpy import ndarray
_FLOAT32, _INT64 = np.dtype(np.float32), np.dtype(np.int64)
"""
_METHODS = """
    def total(self):
        return self.obs.sum() + self.reward

    @property
    def size(self):
        return len(self.obs)
"""
_TIMED = """\
import time, numpy, numpy.typing, {loaded}
start = time.perf_counter()
import {module}
print(time.perf_counter() - start)
"""
_USED = """\
import numpy as np, {module} as module
vector, scalar = np.ones(3, np.float32), np.ones((), np.float32)
for cls in [value for name, value in vars(module).items() if name.startswith("Step")]:
    step = cls(obs=vector, action=np.array(1), reward=scalar, next_obs=vector,
               weights=vector, index=7, env="cartpole")
    print(cls.__name__, step.obs, step.env)
"""


def cases() -> Iterator[Case]:
    """With the library loaded by an earlier module, and as the first to need it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size, names in (("one", ["Earlier"]), ("many", _NAMES)):
            (folder / f"{size}_extgen_stub.py").write_text(copies_of_step(STUB, names))
            for peer in _PEERS:
                (folder / f"{size}_{peer}.py").write_text(_peer_source(peer, names))
        python(folder, "-m", "extgen", "build")
        for is_loaded in (True, False):
            candidates = [
                _candidate(folder, library, is_loaded)
                for library in ["extgen", *_PEERS]
            ]
            label = "100 classes" if is_loaded else "100 classes and the library"
            yield Case("import", label, candidates, rounds=8)
        yield _beside_no_stub(folder, "100 classes", "", 1.1)
        yield _beside_no_stub(folder, "100 classes with 200 methods", _METHODS, None)


def _beside_no_stub(
    folder: Path, workload: str, methods: str, target: float | None
) -> Case:
    """What it costs to check the stub, and to give functions its lines."""
    stub = copies_of_step(STUB, _NAMES).replace("env: str\n", f"env: str\n{methods}")
    (folder / "many_extgen_stub.py").write_text(stub)
    python(folder, "-m", "extgen", "build")
    shutil.copy(folder / "many_extgen.py", folder / "many_alone.py")
    shutil.copy(folder / "one_extgen.py", folder / "one_alone.py")
    alone = replace(_candidate(folder, "alone", True), name="no stub", target=target)
    return Case("import", workload, [_candidate(folder, "extgen", True), alone], 8)


def _peer_source(peer: str, names: list[str]) -> str:
    imported, head, hook = _PEERS[peer]
    fields = "".join(f"\n    {name}: Any" for name in FIELD_NAMES["Step"])
    _, *lines = inspect.getsource(checks.step_check()).splitlines()
    method = "\n    ".join([f"\n    def {hook}(self, _=None):", *lines])
    classes = [head.format(name) + fields + method for name in names]
    return "\n".join([f"from {peer} import {imported}", _PRELUDE, *classes, ""])


def _candidate(folder: Path, library: str, is_loaded: bool) -> Candidate:
    module = f"many_{library}"
    timed = _TIMED.format(module=module, loaded=f"one_{library}" if is_loaded else "os")
    return Candidate(
        library,
        partial(python, folder, "-c", _USED.format(module=module)),  # writes bytecode
        lambda: float(python(folder, "-c", timed)),
        4 if is_loaded and library == "msgspec" else None,
    )
