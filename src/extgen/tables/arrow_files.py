"""Reads some rows of some columns from Arrow's file and stream formats.

Unless it maps the file, pyarrow reads a whole batch, even to count its rows. So the
headers are read here, and with them only the bytes of the rows that are wanted.
"""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from extgen.runtime.interface import FormatError
from extgen.tables.buffers import OFFSET_BYTES
from extgen.tables.checksums import CheckedFile, damaged
from extgen.tables.positions import split, starts_of

CONTINUATION = b"\xff\xff\xff\xff"
_DICTIONARY, _BATCH = 2, 3
_USUAL_COMPRESSION = 4


class _Table(NamedTuple):
    """A table of FlatBuffers, whose fields are numbered as in Arrow's `.fbs` files."""

    data: bytes
    at: int

    def read(self, code: str, at: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.data, at)[0])

    def place(self, field: int) -> int:
        """Where the field is; 0 if it is absent."""
        offsets, entry = self.at - self.read("i", self.at), 4 + 2 * field
        offset = entry < self.read("H", offsets) and self.read("H", offsets + entry)
        return offset and self.at + offset

    def behind(self, at: int) -> "_Table":
        """What the pointer at this place leads to."""
        return _Table(self.data, at + self.read("I", at))

    def number(self, field: int, code: str) -> int:
        return self.read(code, at) if (at := self.place(field)) else 0

    def vector(self, field: int, item_bytes: int) -> range:
        """The place of each item."""
        if not (at := self.place(field)):
            return range(0)
        start = self.behind(at).at + 4
        stop = start + self.read("I", start - 4) * item_bytes
        return range(start, min(stop, len(self.data)), item_bytes)

    def structs(self, field: int, code: str) -> list[Any]:
        places = self.vector(field, struct.calcsize(code))
        return [struct.unpack_from(code, self.data, at) for at in places]

    def text(self, field: int) -> bytes:
        places = self.vector(field, 1)
        return self.data[places.start : places.stop]


class _Message(NamedTuple):
    table: _Table
    start: int
    body: int
    stop: int

    @property
    def header(self) -> _Table:
        return self.table.behind(self.table.place(2))

    def row_count(self, has_columns: bool) -> int:
        """A batch says it twice. Damage that hides the checksums can change it too."""
        header = self.header
        count, nodes = header.number(0, "q"), header.vector(1, 16)
        in_column = header.read("q", nodes[0]) if nodes else None
        if self.table.number(1, "B") != _BATCH or (has_columns and in_column != count):
            raise damaged("a batch's header contradicts itself")
        return count


def _message_at(file: CheckedFile, start: int) -> _Message | None:
    """None at the marker of a stream's end."""
    prefix = file.between(start, start + 8)
    skipped = 8 if prefix.startswith(CONTINUATION) else 4
    body = start + skipped + int.from_bytes(prefix[skipped - 4 : skipped], "little")
    if body == start + skipped:
        return None
    table = _Table(file.between(start + skipped, body), 0).behind(0)
    if not body <= (stop := body + table.number(3, "q")) <= file.size:
        raise damaged("a batch ends after the file")
    return _Message(table, start, body, stop)


def _holds_a_batch(file: CheckedFile) -> bool:
    """Whether one follows a file's schema. Its checksums would be in that batch."""
    if file.between(8, 12) != CONTINUATION:  # not every writer repeats the schema so
        return False
    schema = _message_at(file, 8)
    message = schema and _message_at(file, schema.stop)
    return message is not None and message.table.number(1, "B") == _BATCH


class ArrowFile:
    """What the headers of a file or a stream say."""

    def __init__(self, file: CheckedFile, *, is_stream: bool) -> None:
        self.format = "arrow stream" if is_stream else "arrow"
        self._batches: list[_Message] = []
        self._needs: list[list[_Message]] = []
        """For each batch of a stream, the schema and the dictionaries that it uses."""
        schema = self._open_stream(file) if is_stream else self._open_file(file)
        headers = [message.header for message in self._batches]
        self.counts = [each.row_count(len(self.schema) > 0) for each in self._batches]
        self._starts = starts_of(self.counts)
        parts = [_parts(field.type) for field in self.schema]
        self._is_compressed = any(header.place(3) for header in headers)
        is_big_endian = schema.number(0, "h")
        self.has_slices = not (self._is_compressed or is_big_endian or None in parts)
        """Whether a part of a batch can be read alone."""
        self._firsts = np.cumsum([(0, 0), *filter(None, parts)], axis=0).tolist()
        """Each column's first node and first buffer."""
        self.own: dict[bytes, bytes] = {}
        """The metadata that is the file's, and not its schema's."""
        if len(self._batches) == 1 and not is_stream:
            table = self._batches[0].table
            pairs = map(table.behind, table.vector(4, 4))
            self.own = {pair.text(0): pair.text(1) for pair in pairs}

    def _open_file(self, file: CheckedFile) -> _Table:
        end = file.size - 10
        tail = file.between(end, file.size)
        data = file.between(end - int.from_bytes(tail[:4], "little"), end)
        # The footer alone, as pyarrow reads a Python file from threads of its own.
        self.schema = pa.ipc.open_file(b"ARROW1\0\0" + data + tail).schema
        footer = _Table(data, 0).behind(0)
        for start, _, _ in footer.structs(3, "<qqq"):
            if (message := _message_at(file, start)) is None:
                raise damaged("a batch has no header")
            self._batches.append(message)
        if not self._batches and _holds_a_batch(file):
            raise damaged("its footer lists none of its batches")
        return footer.behind(footer.place(1))

    def _open_stream(self, file: CheckedFile) -> _Table:
        if (first := _message_at(file, 0)) is None:
            raise damaged("the stream has no schema")
        self.schema = pa.ipc.open_stream(file.between(0, first.stop)).schema
        dictionaries: dict[int, list[_Message]] = {}
        at = first.stop
        while at < file.size and (message := _message_at(file, at)):
            at, header = message.stop, message.header
            if message.table.number(1, "B") == _BATCH:
                self._batches.append(message)
                self._needs.append([first, *itertools.chain(*dictionaries.values())])
            elif message.table.number(1, "B") == _DICTIONARY:
                key, is_addition = header.number(0, "q"), header.number(2, "B")
                dictionaries[key] = [*dictionaries.get(key, []) * is_addition, message]
            else:
                raise damaged("it has two schemas")
        if at + 8 < file.size:
            raise FormatError("more follows its stream's end; give each stream a file")
        return first.header

    def weights(self, columns: list[str]) -> list[int]:
        """For each batch, about how many bytes these columns take in memory."""
        if not self.has_slices:
            factor = _USUAL_COMPRESSION if self._is_compressed else 1
            return [(each.stop - each.body) * factor for each in self._batches]
        ends = [
            self._firsts[n : n + 2] for n in map(self.schema.get_field_index, columns)
        ]
        buffers = (each.header.structs(2, "<qq") for each in self._batches)
        return [sum(n for a, b in ends for _, n in own[a[1] : b[1]]) for own in buffers]

    def sizes(self, name: str) -> list[int]:
        """What a column takes on the disk, if the headers tell."""
        return self.weights([name]) if self.has_slices else []

    def read(self, file: CheckedFile, rows: range, paths: list[list[str]]) -> Any:
        """A table with the columns that the paths start with."""
        wanted = sorted(self.schema.get_field_index(path[0]) for path in paths)
        read = self._slice if self.has_slices else self._whole
        parts = [read(file, n, own, wanted) for n, own, _ in split(rows, self._starts)]
        return pa.Table.from_batches(parts)

    def _slice(self, file: CheckedFile, number: int, rows: Any, wanted: Any) -> Any:
        message, fields, arrays = self._batches[number], [], []
        nodes, buffers = (message.header.structs(field, "<qq") for field in (1, 2))
        if [len(nodes), len(buffers)] != self._firsts[-1]:
            raise damaged("a batch does not fit its schema")
        for column in wanted:
            fields.append(self.schema.field(column))
            first, end = self._firsts[column : column + 2]
            own = iter(nodes[first[0] : end[0]]), iter(buffers[first[1] : end[1]])
            cutter = _Cutter(file, message.body, *own)
            arrays.append(cutter.array(fields[-1].type, rows[0], rows[-1] + 1))
        return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))

    def _whole(self, file: CheckedFile, number: int, rows: Any, wanted: Any) -> Any:
        options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
        if self.format == "arrow":
            file.check_all()
            where = file.location  # a failed request is no damage
            with contextlib.nullcontext() if where.is_local else where.requesting():
                batch = pa.ipc.open_file(file.native, options=options).get_batch(number)
        else:
            messages = [*self._needs[number], self._batches[number]]
            data = b"".join([file.between(each.start, each.stop) for each in messages])
            batch = pa.ipc.open_stream(data, options=options).read_next_batch()
        return batch.slice(rows[0], len(rows))


def _parts(kind: Any) -> tuple[int, int] | None:
    """How many nodes and buffers a column has; None if `_Cutter` cannot cut it."""
    kind, types = getattr(kind, "storage_type", kind), pa.types
    if types.is_null(kind):
        return 1, 0
    is_flat = types.is_primitive(kind) or types.is_fixed_size_binary(kind)
    is_nested = types.is_struct(kind) or types.is_fixed_size_list(kind)
    if not (is_flat or is_nested or types.is_decimal(kind) or kind.id in OFFSET_BYTES):
        return None
    nodes, buffers = 1, kind.num_buffers
    for number in range(kind.num_fields):
        if (inner := _parts(kind.field(number).type)) is None:
            return None
        nodes, buffers = nodes + inner[0], buffers + inner[1]
    return nodes, buffers


class _Cutter(NamedTuple):
    """Walks the nodes and buffers of one column, and reads a stretch of each."""

    file: CheckedFile
    body: int
    nodes: Iterator[tuple[int, int]]
    buffers: Iterator[tuple[int, int]]

    def array(self, kind: Any, start: int, stop: int) -> Any:
        if isinstance(kind, pa.BaseExtensionType):
            return kind.wrap_array(self.array(kind.storage_type, start, stop))
        (length, nulls), count = next(self.nodes), stop - start
        if not 0 <= start <= stop <= length:
            raise damaged("a column is shorter than it should be")
        if pa.types.is_null(kind):
            return pa.nulls(count)
        own = [self._bits(start, stop) if nulls else self._bytes(0, 0) or None]
        if pa.types.is_fixed_size_list(kind):
            start, stop = start * kind.list_size, stop * kind.list_size
        elif width := OFFSET_BYTES.get(kind.id):
            data = self._bytes(start * width, (stop + bool(count)) * width)
            offsets = np.frombuffer(data or bytes(width), f"<i{width}")
            start, stop = int(offsets[0]), int(offsets[-1])
            own.append(offsets - offsets[0])
            if not kind.num_fields:
                own.append(self._bytes(start, stop))
        elif pa.types.is_boolean(kind):
            own.append(self._bits(start, stop))
        elif not pa.types.is_struct(kind):
            own.append(self._bytes(start * kind.byte_width, stop * kind.byte_width))
        kinds = [kind.field(number).type for number in range(kind.num_fields)]
        children = [self.array(each, start, stop) for each in kinds]
        own = [None if each is None else pa.py_buffer(each) for each in own]
        return pa.Array.from_buffers(kind, count, own, children=children)

    def _bytes(self, start: int, stop: int) -> Any:
        """From the next buffer."""
        offset, size = next(self.buffers)
        if start == stop:
            return b""
        if not 0 <= start <= stop <= size:
            raise damaged("a column is shorter than it should be")
        return self.file.between(self.body + offset + start, self.body + offset + stop)

    def _bits(self, start: int, stop: int) -> Any:
        data = np.frombuffer(self._bytes(start // 8, -(-stop // 8)), np.uint8)
        bits = np.unpackbits(data, bitorder="little")[start % 8 :]
        return np.packbits(bits, bitorder="little")
