"""Converts, builds and imports classes, and compares an instance with its record."""

import importlib
import inspect
import io
import itertools
import re
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

import extgen
from extgen.codegen.commands.cli import main
from extgen.codegen.stubgen.conversion import convert
from extgen.codegen.stubgen.live_annotations import is_array_class, mentioned
from extgen.codegen.stubgen.targets import Target
from migrations.discovery import field_types
from migrations.instances import made_instance

_numbers = itertools.count()


class _Reordered(ValueError):
    """The record has the original's leaves, but not in their order."""


@dataclass
class Outcome:
    cls: type
    stub: Path
    failure: str = ""
    """Why it did not build, import or match its instance."""
    imports: bool = False
    excuse: str = ""
    """The TODO that foretold the failure, or why none could."""
    instance: str = ""
    """Which sort it was checked with: "real" or "made"."""


def try_classes(classes: list[type], real: dict[type, Any]) -> list[Outcome]:
    """Try one module's classes in one stub, and each alone if that fails."""
    module = sys.modules[classes[0].__module__]
    name = f"{module.__name__.replace('.', '_')}_{next(_numbers)}"
    path = Path.cwd() / f"{name}_stub.py"
    notes: list[str] = []
    try:
        conversion = convert(Target(module.__name__, module, (*classes,), False), path)
        notes = [note.message for note in conversion.notes]
        path.write_text(conversion.text, encoding="utf-8")
        with redirect_stderr(io.StringIO()) as errors, redirect_stdout(errors):
            if main(["build", str(path)]) != 0:
                raise ValueError(errors.getvalue())
        importlib.invalidate_caches()
        generated = importlib.import_module(name)
    except Exception as error:
        if len(classes) > 1:
            return [each for cls in classes for each in try_classes([cls], real)]
        excuse = _todo(notes, "the build will refuse")
        return [Outcome(classes[0], path, _brief(error), excuse=excuse)]

    records = {old: getattr(generated, new) for old, new in conversion.names.items()}
    outcomes = [Outcome(cls, path, imports=True) for cls in classes]
    for each in outcomes:
        original = real.get(each.cls)
        each.instance = "" if original is None else "real"
        if original is None:
            with suppress(Exception):  # its constructor wants more than its fields
                original, each.instance = made_instance(each.cls), "made"
        try:
            if each.instance:
                _compare(original, _translated(original, records, generated))
        except Exception as error:
            each.failure = _brief(error)
            each.excuse = _excuse(error, original, notes)
    return outcomes


def _todo(notes: list[str], words: str) -> str:
    return next((f"TODO: {note[:100]}" for note in notes if words in note), "")


def _excuse(error: Exception, original: Any, notes: list[str]) -> str:
    if isinstance(error, _Reordered):
        return _todo(notes, "same leaves in another order")
    if not isinstance(error, extgen.FieldTypeError | extgen.ShapeError):
        return _todo(notes, "had a flatten function") or _todo(notes, "was static")
    name = re.split(r"[.\[]", str(error.path))[1]
    declared = mentioned(field_types(type(original)).get(name))
    value = getattr(original, name, None)
    if is_array_class(declared[0]) and not hasattr(value, "shape"):
        return f"its own annotation says array, and it holds a {type(value).__name__}"
    return _todo(notes, f".{name} ")


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _translated(value: Any, records: dict[type, Any], generated: Any) -> Any:
    """The value with a record in place of each instance of a converted class."""
    again = lambda item: _translated(item, records, generated)  # noqa: E731
    if record := records.get(type(value)):
        names = [field.name for field in extgen.fields(record)]
        given = {}
        for old in field_types(type(value)):
            new = (
                old
                if old in names
                else {n.strip("_"): n for n in names}[old.strip("_")]
            )
            given[new] = again(getattr(value, old))
        if given.keys() <= inspect.signature(record).parameters.keys():
            return record(**given)
        return extgen.unchecked(record, **given).replace(**given)
    if type(value) in (list, tuple):
        return type(value)(map(again, value))
    if type(value) is dict:
        return {key: again(item) for key, item in value.items()}
    if hasattr(type(value), "__members__"):  # an enum, which may have been copied
        return getattr(generated, type(value).__name__, type(value))[value.name]
    return value


def _compare(original: Any, record: Any) -> None:
    flatten = jax.tree.leaves
    if jax.tree_util.all_leaves([original]):
        if "torch" in sys.modules:
            flatten = _torch_leaves
        if _is_one_leaf(flatten(original), original):  # no tree, so go by its fields
            original = [getattr(original, name) for name in field_types(type(original))]
            record, flatten = list(extgen.as_dict(record).values()), _array_leaves
    ours, theirs = flatten(record), flatten(original)
    if len(ours) != len(theirs):
        raise ValueError(f"{len(theirs)} leaves became {len(ours)}")
    for index, (new, old) in enumerate(zip(ours, theirs, strict=True)):
        if new is not old and not np.array_equal(new, old):
            is_moved = sorted(map(repr, ours)) == sorted(map(repr, theirs))
            problem = _Reordered if is_moved else ValueError
            raise problem(f"leaf {index} was {old!r}, and is {new!r}")


def _is_one_leaf(leaves: list[Any], value: Any) -> bool:
    return len(leaves) == 1 and leaves[0] is value


def _torch_leaves(value: Any) -> list[Any]:
    leaves = sys.modules["torch.utils._pytree"].tree_leaves(value)
    return [leaf for leaf in leaves if leaf is not None]


def _array_leaves(value: Any) -> list[Any]:
    if isinstance(value, extgen.Record):
        value = list(extgen.as_dict(value).values())
    elif hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        value = [getattr(value, name) for name in field_types(type(value))]
    elif hasattr(value, "values") and hasattr(value, "keys"):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _array_leaves(item)]
    return [value] if getattr(value, "shape", ()) else []
