"""A record as a notebook shows it: a table of paths, dtypes, shapes, devices and first values."""

import html
import itertools
import math
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from extgen.backends.random_keys import is_random_key, key_words
from extgen.runtime.interface import (
    TREES,
    ArraySpec,
    Cell,
    FieldName,
    Node,
    Path,
    backend_of,
    flatten_node,
    format_path,
    framework_of,
    has_elements,
    is_abstract,
    is_lost,
    is_node,
    is_tracer,
    shape_of,
    show,
    to_numpy,
)

_MOST_ROWS = 100
_MOST_CHILDREN = 12  # of one container, so that the fields after it still show
_MOST_LEVELS = 12
_MOST_VALUES = 6
_MOST_CHARACTERS = 80
_SCALARS = (bool, int, float, complex, str, bytes, type(None))

# No colours, so that it suits any theme. The classes keep MathJax off users' `$`.
_TABLE = (
    '<table class="extgen-record tex2jax_ignore mathjax_ignore" '
    'style="border-collapse:collapse;width:auto;table-layout:auto">'
)
_CELL = "text-align:left;vertical-align:top;padding:2px 10px;"
_WRAPPED = f"{_CELL}font-family:monospace;white-space:pre-wrap;"
_UNBROKEN = f"{_CELL}font-family:monospace;white-space:nowrap;"
_RULE = "border-bottom:1px solid #8886;"


class _Row(NamedTuple):
    path: str
    dtype: str = ""
    shape: str = ""
    device: str = ""
    values: str = ""
    note: str = ""
    """Our own words, in place of values."""


def html_table(record: Any) -> str | None:
    """The table, or None to leave the record to `repr`."""
    if _has_own_repr(record):
        return None
    try:
        rows = list(itertools.islice(_rows(record, ()), _MOST_ROWS + 1))
        batch_shape = record.batch_shape if record._batchable_ else ()
    except Exception:  # under construction, or packed around a placeholder
        return None
    if len(rows) > _MOST_ROWS:
        rows[-1] = _Row("…", note=f"only the first {_MOST_ROWS} rows are shown")
    title = f"<b>{_escaped(type(record).__name__)}</b>"
    if batch_shape:
        title += f", a batch of shape {_escaped(str(batch_shape))}"
    names = ("path", "dtype", "shape", "device", "values")
    head = "".join(f'<th style="{_CELL}{_RULE}">{name}</th>' for name in names)
    caption = (
        f'<caption style="{_CELL}caption-side:top;color:inherit">{title}</caption>'
    )
    body = "\n".join(map(_html_row, rows))
    return f"{_TABLE}{caption}<thead><tr>{head}</tr></thead><tbody>\n{body}\n</tbody></table>"


def _has_own_repr(record: Any) -> bool:
    """A user's own may hide something on purpose."""
    return not getattr(type(record).__repr__, "__module__", "").startswith("extgen.")


def _html_row(row: _Row) -> str:
    half = _MOST_CHARACTERS // 2
    path = row.path  # whose end is what tells it from its neighbours
    if len(path) > _MOST_CHARACTERS:
        path = f"{path[: half - 1]}…{path[-half:]}"
    values = _escaped(row.values)
    if row.note:
        values = f'<i style="opacity:.7">{_escaped(row.note)}</i>'
    cells = [
        (_WRAPPED, _escaped(path)),
        *[(_UNBROKEN, _escaped(text)) for text in (row.dtype, row.shape, row.device)],
        (_WRAPPED, values),
    ]
    inside = "".join(f'<td style="{style}">{text}</td>' for style, text in cells)
    return f"<tr>{inside}</tr>"


def _escaped(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    return html.escape("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))


def _rows(value: Any, path: Path) -> Iterator[_Row]:
    place = format_path("", path).removeprefix(".")
    entries = _entries(value)
    if not entries:
        if path:
            yield _row(value, place)
    elif len(path) >= _MOST_LEVELS:
        yield _Row(place, type(value).__name__, note="nested too deeply to show")
    else:
        shown = entries if isinstance(value, Node) else entries[:_MOST_CHILDREN]
        for steps, child in shown:
            yield from _rows(child, (*path, *steps))
        if rest := len(entries) - len(shown):
            yield _Row(f"{place}[…]", note=f"{rest:,} more")


def _entries(value: Any) -> list[tuple[Path, Any]]:
    """The parts that get rows of their own."""
    if isinstance(value, Node):
        if _has_own_repr(value):
            return []
        return [((FieldName(name),), v) for name, v in value._values_().items()]
    if is_node(value):
        return [((index,), leaf) for index, leaf in enumerate(flatten_node(value)[0])]
    container = TREES.of(value)
    if container is None or (
        type(value) in (tuple, list) and all(type(v) in _SCALARS for v in value)
    ):
        return []
    return container.entries(value)


def _row(value: Any, place: str) -> _Row:
    if isinstance(value, Cell):
        if is_lost(value):
            return _Row(place, "per sample", note="parted from their samples by a map")
        array = value.array
        return _Row(place, "per sample", str(array.shape), "", _first_values(array))
    if isinstance(value, ArraySpec) or is_abstract(value):
        dtype = getattr(value.dtype, "name", value.dtype)
        return _Row(place, str(dtype), str(shape_of(value)), note="no values")
    if not has_elements(value):
        kind = "" if value is None else type(value).__name__
        return _Row(place, kind, values=_short(value))
    framework = framework_of(value)
    dtype = backend_of(value).dtype_name(value) if framework else str(value.dtype)
    row = _Row(place, dtype, device=framework or "numpy")
    try:
        row = row._replace(shape=str(shape_of(value)))
        if is_tracer(value) and not getattr(value, "is_meta", False):
            return row._replace(note="traced")
        if framework:
            row = row._replace(device=f"{framework} {_device(value, framework)}")
        if is_tracer(value):
            return row._replace(note="no values")
        return row._replace(values=_first_values(value))
    except Exception:  # each framework has its own for sparse, deleted and remote ones
        return row._replace(note="cannot be read")


def _device(tensor: Any, framework: str) -> str:
    if framework != "jax":
        return str(tensor.device).rpartition("device:")[2]
    first, *others = sorted(tensor.sharding.device_set, key=lambda each: each.id)
    return f"{first.platform}:{first.id}" + f" and {len(others)} more" * bool(others)


def _first_values(leaf: Any) -> str:
    """Only the corner that holds them leaves the device, or a mapped file."""
    leaf = key_words(leaf) if is_random_key(leaf) else leaf
    shape = shape_of(leaf) or ()
    corner: list[slice] = []
    wanted = _MOST_VALUES
    for size in reversed(shape):
        corner.insert(0, slice(wanted))
        wanted = math.ceil(wanted / max(size, 1))
    part = leaf[tuple(corner)] if shape else leaf
    part = part if isinstance(part, np.ndarray) else to_numpy(part)
    items = [_item(each) for each in part.ravel()[:_MOST_VALUES]]
    return ", ".join(items + ["…"] * (math.prod(shape) > len(items)))


def _item(item: Any) -> str:
    if isinstance(item, np.str_ | np.bytes_):
        return _short(item.item())
    if isinstance(item, np.inexact):
        return f"{item:.5g}"
    return str(item) if isinstance(item, np.generic) else _short(item)


def _short(value: Any) -> str:
    if type(value) in (str, bytes):
        return repr(value[:_MOST_CHARACTERS])
    return reprlib.repr(value) if type(value) in (tuple, list) else show(value)
