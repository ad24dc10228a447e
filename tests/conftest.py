"""Fixtures that turn stub text into imported, generated modules."""

import functools
import gc
import importlib
import itertools
import os
import sys
import textwrap
import types

import pytest
from hypothesis import HealthCheck, settings

from extgen.codegen.base.stub_paths import is_stub_path, output_path
from extgen.codegen.parse.sources import Sources
from extgen.codegen.render.pipeline import translate
from extgen.runtime.tree import registry
from tests.versions import skip_what_needs_more

pytest.register_assert_rewrite("tests.codegen.corrections", "tests.codegen.mistakes")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A file that a test changes twice in a second could otherwise load from stale bytecode.
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
# By default, much of the time goes into collections that find nothing.
gc.set_threshold(50_000, 20, 100)

PRELUDE = """\
import enum
import functools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Optional, Union

import numpy as np
from numpy.typing import NDArray

import extgen
from extgen import ArraySpec, OptionsStub, Record, RecordStub, Renamed, Shape, Static
"""
_numbers = itertools.count()


def pytest_collection_modifyitems(items):
    skip_what_needs_more(items)


class Builder:
    """Builds stubs in a folder of its own, which is on `sys.path` while it lives."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, stub, name=None, *, frameworks=()):
        """Build one stub, after `PRELUDE` unless it imports extgen itself, and import it."""
        name = name or f"built_{next(_numbers)}"
        text = textwrap.dedent(stub)
        if "from extgen import" not in text:
            text = PRELUDE + text
        self.files({f"{name}_stub.py": text}, frameworks=frameworks)
        sys.modules.pop(name, None)
        return importlib.import_module(name)

    def write(self, files):
        """Write files by relative path, and return the stubs among them."""
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(text, str)
            path.write_bytes(textwrap.dedent(text).encode() if is_text else text)
        return [path for name in files if is_stub_path(path := self.folder / name)]

    def files(self, files, *, frameworks=()):
        """Write files and build the stubs among them, without formatting."""
        for stub in self.write(files):
            result = translate(stub, Sources(), frameworks)
            assert not result.diagnostics, result.diagnostics
            if result.code is not None:
                output_path(stub).write_text(result.code, encoding="utf-8")
        importlib.invalidate_caches()

    def errors(self, files):
        """Write files and return the diagnostics of the stubs among them."""
        found = [translate(stub, Sources()).diagnostics for stub in self.write(files)]
        return sorted({each for diagnostics in found for each in diagnostics})


def _builder(folder):
    sys.path.insert(0, str(folder))
    # A module built twice in a second could otherwise load from stale bytecode.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    yield Builder(folder)
    sys.dont_write_bytecode = wrote_bytecode
    sys.path.remove(str(folder))

    def is_inside(path):
        return str(path).startswith(f"{folder}/")

    for name, module in list(sys.modules.items()):
        attributes = getattr(module, "__dict__", {})
        is_namespace = type(attributes.get("__path__")).__name__ == "_NamespacePath"
        paths = attributes["__path__"]._path if is_namespace else []
        if is_inside(attributes.get("__file__")) or any(map(is_inside, paths)):
            del sys.modules[name]
    for name, entry in list(registry._entries.items()):
        if is_inside(entry.source_file):
            del registry._entries[name]


@pytest.fixture
def build(tmp_path):
    """`build(stub_text)` gives the generated module. See `Builder`."""
    yield from _builder(tmp_path)


@pytest.fixture(scope="module")
def build_once(tmp_path_factory):
    """As `build`, for fixtures that a whole test module shares."""
    yield from _builder(tmp_path_factory.mktemp("built"))


@pytest.fixture(scope="session")
def build_stored(tmp_path_factory):
    """`build_stored(folder)` gives the classes of a folder of tests/compat.

    They are built once, since JAX and PyTorch give a stored name to one class for good.
    """
    builder = Builder(tmp_path_factory.mktemp("stored"))

    @functools.cache
    def classes(folder):
        stubs = {each.stem: each.read_text() for each in folder.glob("*_stub.py.txt")}
        builder.files(stubs)
        names = {}
        for stub in sorted(stubs):
            names |= vars(importlib.import_module(stub.removesuffix("_stub.py")))
        return types.SimpleNamespace(**names)

    sys.path.append(str(builder.folder))
    yield classes
    sys.path.remove(str(builder.folder))
