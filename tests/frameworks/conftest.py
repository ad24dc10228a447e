import importlib
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from tests.frameworks import zoo_samples

# Read when the frameworks load. A second device shows whether arrays stay on theirs.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

_copies = itertools.count()


@pytest.fixture(scope="session")
def zoo_folder(tmp_path_factory):
    """Holds the generated `zoo` module, where spawned workers find it too."""
    folder = tmp_path_factory.mktemp("zoo")
    (folder / "zoo_stub.py").write_text(zoo_samples.STUB)
    subprocess.run([sys.executable, "-m", "extgen", "build"], cwd=folder, check=True)
    sys.path.insert(0, str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture(scope="session")
def zoo(zoo_folder):
    """Records with every kind of field."""
    return importlib.import_module("zoo")


@pytest.fixture
def unused_zoo(zoo_folder):
    """A copy of `zoo` whose classes nothing has used yet."""
    name = f"zoo{next(_copies)}"
    shutil.copy(zoo_folder / "zoo.py", zoo_folder / f"{name}.py")
    importlib.invalidate_caches()
    return importlib.import_module(name)
