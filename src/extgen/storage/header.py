"""The safetensors header, with extgen's metadata in it."""

import math
import re
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO, NamedTuple

from extgen.runtime.interface import FormatError, describe, wrong_type
from extgen.static_values import SURROGATE
from extgen.storage.dtype_names import TENSOR_TYPES
from extgen.storage.strict_json import parse_json, write_json

FORMAT = 3
"""The newest format. A file has the oldest that can hold its value."""
_NEW_TAGS = {
    2: """namedtuple keys counter defaultdict deque node opaque path uuid decimal date
        time datetime timedelta timezone zone""",
    3: "text pattern ordereddict",
}
FORMAT_OF_TAG = {tag: n for n, tags in _NEW_TAGS.items() for tag in tags.split()}
"""The first format that has each tag, unless that is 1."""
MOST_HEADER_BYTES = 100_000_000  # the safetensors library's own limit
METADATA = "__metadata__"

_PREFIX = "extgen."
_HEADER_SUM, _FORMAT = "extgen.header_crc32", "extgen.format"
_DATA_SUM, _TREE = "extgen.data_crc32", "extgen.tree"
_OPENING = f'{{"{METADATA}":{{"{_HEADER_SUM}":"'.encode()
_SUMMED_FROM = len(_OPENING) + 8
_DATA_SUM_KEY = f'"{_DATA_SUM}":"'.encode()
_DATA_ALIGNMENT = 64
_MOST_DIMENSIONS = 65  # NumPy's 64, and one for the bytes of an element
_LOOKS = {
    b"\x93NUMPY": "a .npy file",
    b"PK\x03\x04": "a zip file, as np.savez and torch.save write",
    b"\x80": "a pickle",
    b"version h": "a Git LFS pointer",
}


class Tensor(NamedTuple):
    """One tensor's entry. Its bytes are `data[start:end]`."""

    name: str
    type: str
    shape: tuple[int, ...]
    start: int
    end: int


class Header(NamedTuple):
    """A checked header. A plain safetensors file has no format, tree or checksum."""

    tensors: list[Tensor]
    """In the order of their data, which has no gaps."""
    data_start: int
    metadata: dict[str, str]
    """The entries that are not extgen's own."""
    format: int | None = None
    tree: str | None = None
    data_checksum: int | None = None


def checked_metadata(metadata: Mapping[str, str] | None) -> dict[str, str]:
    """A user's entries, sorted so that equal ones give the same bytes."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise wrong_type("metadata", f"expected a dict, got {describe(metadata)}")
    for key, text in metadata.items():
        path = f"metadata[{key!r}]"
        for each in (key, text):
            if not isinstance(each, str):
                reason = f"a header holds only text, got {describe(each)}"
                raise wrong_type(path, reason, "pass str(it) or json.dumps(it)")
            if SURROGATE.search(each):
                reason = "other tools cannot read text that has surrogates"
                raise wrong_type(path, reason, "pass json.dumps(it)")
        if key.startswith(_PREFIX):
            raise ValueError(f"{path}: {_PREFIX}* is extgen's own; rename the key")
    return dict(sorted(metadata.items()))


def draft_header(
    tensors: Iterable[Tensor], tree: Any, format: int, metadata: dict[str, str]
) -> bytearray:
    """The bytes before the data, with room for the checksums that `seal` fills in."""
    entries: dict[str, Any] = {
        METADATA: {
            _HEADER_SUM: "0" * 8,
            _FORMAT: str(format),
            _DATA_SUM: "0" * 8,
            _TREE: write_json(tree),
            **metadata,
        }
    }
    for name, kind, shape, start, end in tensors:
        entries[name] = {"dtype": kind, "shape": shape, "data_offsets": (start, end)}
    text = write_json(entries).encode("ascii")
    text += b" " * (-(8 + len(text)) % _DATA_ALIGNMENT)
    if len(text) > MOST_HEADER_BYTES:
        raise ValueError(
            f"its structure and static values take {len(text):,} bytes, and a file has "
            f"room for {MOST_HEADER_BYTES:,}; keep bulk data in a few large arrays"
        )
    return bytearray(len(text).to_bytes(8, "little") + text)


def seal(draft: bytearray, data_checksum: int) -> None:
    """Fill in both checksums."""
    at = draft.index(_DATA_SUM_KEY, 8) + len(_DATA_SUM_KEY)
    draft[at : at + 8] = b"%08x" % data_checksum
    end = 8 + _SUMMED_FROM
    draft[end - 8 : end] = b"%08x" % zlib.crc32(draft[end:])


def read_header(file: BinaryIO, file_size: int) -> Header:
    """Read a header from the start of a file, and check it against the file's size."""
    start = file.read(9)
    if start[8:] != b"{":
        raise FormatError(_not_safetensors(start))
    length = int.from_bytes(start[:8], "little")
    if not 2 <= length <= min(MOST_HEADER_BYTES, file_size - 8):
        raise FormatError(
            f"it is cut short or damaged: its header claims {length:,} bytes, but the "
            f"file has {file_size:,} and the limit is {MOST_HEADER_BYTES:,}"
        )
    raw = start[8:] + file.read(length - 1)
    entries = parse_json(raw, "its header")
    metadata = {} if (given := entries.pop(METADATA, None)) is None else given
    if type(metadata) is not dict or any(type(v) is not str for v in metadata.values()):
        raise FormatError("its header is damaged: the metadata is not all text")
    ours = _FORMAT in metadata or _HEADER_SUM in metadata
    own_part = _own_metadata(metadata, raw) if ours else ()
    tensors = [_tensor(name, entry) for name, entry in entries.items()]
    tensors.sort(key=lambda tensor: (tensor.start, tensor.end))
    _check_coverage(tensors, file_size - 8 - length)
    others = {k: v for k, v in metadata.items() if not k.startswith(_PREFIX)}
    return Header(tensors, 8 + length, others, *own_part)


def _not_safetensors(start: bytes) -> str:
    if len(start) < 9:
        return f"it is cut short: it has only {len(start)} bytes"
    guess = "".join(
        f"; it may be {v}" for k, v in _LOOKS.items() if start.startswith(k)
    )
    return f"it is damaged, or is not a safetensors file{guess}"


def require_known_format(number: int, doubt: str = "") -> None:
    """Refuse a file or a spec from a later release."""
    if number > FORMAT:
        raise FormatError(
            f"it has format {number}, and this extgen reads up to format {FORMAT}; "
            f"upgrade extgen{doubt}"
        )


def _own_metadata(metadata: dict[str, str], raw: bytes) -> tuple[int, str, int]:
    intact = raw[:_SUMMED_FROM] == _OPENING + b"%08x" % zlib.crc32(raw[_SUMMED_FROM:])
    number = metadata.get(_FORMAT, "")
    if re.fullmatch("[1-9][0-9]{0,8}", number):
        require_known_format(
            int(number), "" if intact else ", unless the file is damaged"
        )
    if not intact:
        raise FormatError(
            "its header fails its checksum: it is damaged, or another tool rewrote it"
        )
    data_checksum = metadata.get(_DATA_SUM, "")
    complete = _TREE in metadata and re.fullmatch("[0-9a-f]{8}", data_checksum)
    if number not in map(str, range(1, FORMAT + 1)) or not complete:
        raise FormatError("its header is damaged: extgen's metadata is incomplete")
    return int(number), metadata[_TREE], int(data_checksum, 16)


def _tensor(name: str, entry: Any) -> Tensor:
    match entry:
        case {
            "dtype": str(kind),
            "shape": [*shape],
            "data_offsets": [start, end],
        } if len(shape) <= _MOST_DIMENSIONS and all(
            type(n) is int and 0 <= n < 2**63 for n in (*shape, start, end)
        ):
            if kind not in TENSOR_TYPES:
                raise FormatError(f"tensor {name!r} has the unknown type {kind[:20]!r}")
            if 8 * (end - start) != math.prod(shape) * TENSOR_TYPES[kind][1]:
                raise FormatError(
                    f"its header is damaged: tensor {name!r} has {end - start:,} bytes, "
                    f"which is not {kind} of shape {shape}"
                )
            return Tensor(name, kind, tuple(shape), start, end)
    raise FormatError(f"its header is damaged: {name[:60]!r} is not a tensor's entry")


def _check_coverage(tensors: list[Tensor], data_size: int) -> None:
    end = 0
    for tensor in tensors:
        if tensor.start != end:
            raise FormatError(
                f"its header is damaged: tensor {tensor.name!r} starts at byte "
                f"{tensor.start:,}, but the one before it ends at {end:,}"
            )
        end = tensor.end
    if end != data_size:
        problem = "it is cut short" if end > data_size else "it is too long"
        raise FormatError(
            f"{problem}: its header describes {end:,} bytes of data, "
            f"but it has {data_size:,}"
        )
