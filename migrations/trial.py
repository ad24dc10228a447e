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
from extgen.codegen.stubgen.targets import Target
from migrations.discovery import field_types, uses_jax
from migrations.instances import made_instance, records_in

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
    """The TODO that foretold the failure."""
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
                record = _translated(original, records, generated)
                _compare(original, record, ".enable(" in conversion.text)
        except Exception as error:
            each.failure = _brief(error)
            each.excuse = _excuse(error, original, notes)
    return outcomes


def _todo(notes: list[str], words: str) -> str:
    return next((f"TODO: {note[:100]}" for note in notes if words in note), "")


def _excuse(error: Exception, original: Any, notes: list[str]) -> str:
    """A note of the right sort, about the instance's class or that of one of its parts."""
    if isinstance(error, extgen.FieldTypeError | extgen.ShapeError):
        name = re.split(r"[.\[]", str(error.path))[1]
        return _todo(notes, f".{name} ")
    reasons = ["had a flatten function", "was static", "as one leaf"]
    if isinstance(error, _Reordered):
        reasons = ["same leaves in another order"]
    todos = (
        _todo([n for n in notes if re.match(rf"{base.__name__}\b", n)], reason)
        for cls in dict.fromkeys(map(type, records_in(original)))
        for base in cls.__mro__
        for reason in reasons
    )
    return next(filter(None, todos), "")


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


def _compare(original: Any, record: Any, enables: bool) -> None:
    flatten = jax.tree.leaves
    if isinstance(original, tuple) and not enables and not uses_jax(type(original)):
        record = record.flatten()[0]  # no framework was told of it, nor had to be
    elif jax.tree_util.all_leaves([original]):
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
