"""`extgen show`: what a saved file or a dataset holds, without its classes or its data."""

import argparse
import collections
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from extgen.backends.optional import load_with
from extgen.codegen.base.diagnostics import CommandError
from extgen.runtime.base.errors import FormatError
from extgen.storage.contents import Contents, opened, read_contents
from extgen.storage.named_tuples import StandIn, saved_name
from extgen.storage.stored import (
    MAPPINGS,
    SEQUENCES,
    StoredArray,
    StoredNode,
    holds,
    parts_of,
)
from extgen.tables.layout import SUFFIXES

_MOST_CHARACTERS = 200
_MOST_ITEMS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a safetensors file, or a dataset's folder, shard, glob or URI",
    )
    parser.add_argument(
        "--all", action="store_true", help="shorten no value and no list"
    )


def run(arguments: argparse.Namespace) -> int:
    """Print the file's tree or the dataset's columns, and return the exit status."""
    path = arguments.file
    is_glob_or_uri = re.search(r"[*?[]|://", path) and not os.path.exists(path)
    is_dataset = (
        is_glob_or_uri or os.path.isdir(path) or path.lower().endswith(SUFFIXES)
    )
    try:
        lines = (_dataset_lines if is_dataset else _file_lines)(path, arguments.all)
    except (FormatError, ImportError) as error:
        raise CommandError(error) from None
    except OSError as error:
        reason = f"cannot read {error.filename or path}: {error.strerror}"
        raise CommandError(reason) from None
    for line in lines:
        # A file's text must not reach the terminal as control characters.
        print("".join(c if c.isprintable() else repr(c)[1:-1] for c in line))
    return 0


def _file_lines(path: str, complete: bool) -> Iterable[str]:
    with opened(path) as (file, size):
        contents = read_contents(file, size)
    metadata = contents.header.metadata.items()
    parts = [
        *[(f"metadata {k!r}: ", text) for k, text in metadata],
        ("", contents.root),
    ]
    lines = (_lines(label, value, "", complete) for label, value in parts)
    return itertools.chain([f"{path}: {_summary(contents)}"], *lines)


def _dataset_lines(path: str, complete: bool) -> Iterable[str]:
    states = load_with("pyarrow", "tables.summary").shards_of(path)
    shards = states["shards"]
    rows, size = sum(s.rows for s in shards), sum(s.size for s in shards)
    lines = [
        f"{path}: {_count(rows, 'row')} in {_count(len(shards), 'shard')}, {_size(size)}"
    ]
    classes: dict[str, collections.Counter[tuple[str, str]]] = {}
    for shard in shards:
        title = shard.class_name or "columns"
        classes.setdefault(title, collections.Counter()).update(shard.columns)
    for title, columns in classes.items():
        lines.append(title)
        for (name, kind), size in columns.items():
            lines.append(f"  {name}: {kind}" + f", {_size(size)}" * (size > 0))
    for title, own in states.items():
        lines += _shard_lines(title, own, complete)
    return lines


def _shard_lines(title: str, shards: list[Any], complete: bool) -> list[str]:
    lines = [title] if shards else []
    for shard in shards if complete else shards[:_MOST_ITEMS]:
        facts = f"{shard.format}, {_count(shard.rows, 'row')}, {_size(shard.size)}"
        lines.append(f"  {shard.name}: {facts}")
    if len(shards) > _MOST_ITEMS and not complete:
        lines.append(f"  ... {len(shards) - _MOST_ITEMS} more (--all shows them)")
    return lines


def _summary(contents: Contents) -> str:
    header = contents.header
    kind = f"extgen format {header.format}" if header.format else "plain safetensors"
    size = _size(header.tensors[-1].end if header.tensors else 0)
    return f"{kind}, {_count(len(header.tensors), 'array')}, {size} of data"


def _lines(label: str, value: Any, indent: str, complete: bool) -> Iterator[str]:
    """One line for the value, and indented ones for its parts."""
    if not holds(value, StoredArray | StoredNode):
        text = _plain_text(value)
        if len(text) > _MOST_CHARACTERS and not complete:
            text = f"{text[:_MOST_CHARACTERS]}... (--all shows the rest)"
        yield f"{indent}{label}{text}"
        return
    title, parts = _outline(value)
    yield f"{indent}{label}{title}"
    is_sequence = type(value) in SEQUENCES
    shown = parts[:_MOST_ITEMS] if is_sequence and not complete else parts
    for name, part in shown:
        yield from _lines(f"{name}: ", part, indent + "  ", complete)
    if len(shown) < len(parts):
        yield f"{indent}  ... {len(parts) - len(shown)} more (--all shows them)"


def _outline(value: Any) -> tuple[str, list[tuple[str, Any]]]:
    """The title and the labelled parts of something that is not plain."""
    if isinstance(value, StoredArray):
        shape, dtype = value.value
        size = _size(math.prod(shape) * dtype.itemsize)
        if value.implementation is not None:
            return f"{value.implementation} keys {shape[:-1]}, {size}", []
        return f"{dtype} {shape}, {size}", []
    if isinstance(value, StandIn):
        return f"named tuple {saved_name(type(value))}", parts_of(value)
    if not isinstance(value, StoredNode):
        parts = [(_plain_text(key), item) for key, item in parts_of(value)]
        return f"{_container_name(value)} of {_count(len(parts), 'item')}", parts
    title = "anonymous record" if value.origin is None else value.origin.name
    if value.kind != "node":
        return "packed " * value.is_packed + title, parts_of(value)
    static, children = value.fields.values()
    parts = [] if static is None else [("static data", static)]
    return f"node {title}", parts + _outline(children)[1]


def _container_name(value: Any) -> str:
    if type(value) is collections.deque and value.maxlen is not None:
        return f"deque[maxlen={value.maxlen}]"
    if type(value) is collections.defaultdict:
        return f"defaultdict[{getattr(value.default_factory, '__name__', None)}]"
    name = type(value).__name__
    return {"FrozenMapping": "mapping", "OrderedDict": "dict"}.get(name, name)


def _plain_text(value: Any) -> str:
    if type(value) in MAPPINGS:
        pairs = (f"{_plain_text(k)}: {_plain_text(v)}" for k, v in value.items())
        text, name = "{" + ", ".join(pairs) + "}", _container_name(value)
        return text if name in ("dict", "mapping") else f"{name}({text})"
    if type(value) is collections.deque:
        return f"{_container_name(value)}({_plain_text(list(value))})"
    if type(value) is frozenset:
        return f"frozenset({_plain_text(sorted(value, key=_plain_text))})"
    if isinstance(value, StoredNode | StandIn):  # a record only as a key or in a set
        title, parts = _outline(value)
        title = title.removeprefix("named tuple ")
        return f"{title}({', '.join(f'{n}={_plain_text(v)}' for n, v in parts)})"
    if type(value) in (list, tuple):
        items = ", ".join(map(_plain_text, value))
        comma = "," if len(value) == 1 else ""
        return f"[{items}]" if type(value) is list else f"({items}{comma})"
    too_long_for_decimal = type(value) is int and value.bit_length() > 2000
    return hex(value) if too_long_for_decimal else repr(value)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _size(size: int) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size} B"
