"""A shard's checksums, one for each block, and a file that checks what is read from it."""

import re
import zlib
from typing import Any

from extgen.runtime.interface import FormatError
from extgen.tables.locations import Location
from extgen.tables.positions import starts_of

KEY = b"extgen.checksum"
_BLOCK_BYTES = 1 << 14
_TEXT = re.compile(rb"crc32:((?:[0-9a-f]{8})+)(?:@([0-9a-f]{12}))?")
_PREFIX = len(b"crc32:")


def damaged(reason: object) -> FormatError:
    """The error for a file that is not as it was written."""
    return FormatError(f"it is damaged or cut short ({reason})")


def _digits(parts: list[Any], step: int) -> bytes:
    """Those of each block of the parts, end to end."""
    sums, at = list[int](), 0
    for part in parts:
        view = memoryview(part)
        if rest := -at % step:  # of the block that an earlier part began
            sums[-1] = zlib.crc32(view[:rest], sums[-1])
        sums += [zlib.crc32(view[n : n + step]) for n in range(rest, len(view), step)]
        at += len(view)
    return b"".join([b"%08x" % each for each in sums])


class Draft:
    """A shard for pyarrow to write, kept in the parts that it gives, without a copy.

    It is in memory, as an object store cannot go back to fill in the checksums.
    """

    closed = False

    def __init__(self, size: int, token: str) -> None:
        self._parts: list[Any] = []
        self.write, self._count = self._parts.append, 1 + size // _BLOCK_BYTES
        self.blank = b"crc32:%s@%s" % (b"00000000" * self._count, token.encode())
        """It keeps the checksums' place, and with the token no data can imitate it."""

    def sealed(self) -> list[Any]:
        """The parts of the finished file, with the blank filled in."""
        parts, starts = self._parts, starts_of([*map(len, self._parts)])
        index = next(n for n, p in enumerate(parts) if re.search(self.blank[-21:], p))
        data = parts[index] = bytearray(parts[index])
        found = data.index(self.blank)
        start, stop = found + _PREFIX, found + len(self.blank)
        data[stop - 12 : stop] = b"%012x" % (starts[index] + start)
        digits = _digits(parts, -(-starts[-1] // self._count))
        data[start : start + len(digits)] = digits
        return parts


class Checksums:
    """Those of one file, and which of its blocks have passed."""

    def __init__(self, text: bytes, size: int) -> None:
        parts = _TEXT.fullmatch(text)
        if parts is None or (parts[2] is None and len(parts[1]) > 8):
            raise damaged("its checksum cannot be read")
        self.digits = parts[1]
        self.position = int(parts[2], 16) if parts[2] else None
        """Of the digits. Format 1 has one block, and does not say."""
        self.passed = bytearray(len(self.digits) // 8)
        self.step = -(-size // len(self.passed))

    def check(self, first: int, data: bytearray) -> None:
        """Raise a `FormatError` unless these are the blocks from the first one on."""
        if self.position is None:
            at = data.find(b"crc32:" + self.digits) + _PREFIX
        else:
            at = self.position - first * self.step
        own = slice(max(at, 0), max(at + len(self.digits), 0))
        stored, data[own] = data[own], b"0" * len(data[own])  # as they were summed
        found, data[own] = _digits([data], self.step), stored
        if not self.digits.startswith(found, 8 * first):
            raise damaged("it fails its checksum")
        self.passed[first : first + len(found) // 8] = b"\1" * (len(found) // 8)


class CheckedFile:
    """An open file, for us and for pyarrow. It is never mapped, as it may be rewritten."""

    closed = False

    def __init__(self, location: Location, size: int, sums: Checksums | None) -> None:
        self.location, self.size, self.sums = location, size, sums
        self.unchecked: list[tuple[int, int]] = []
        """What was read without checksums, as the footer that holds them is."""
        self.native, self._position = location.open(), 0

    def between(self, start: int, stop: int) -> bytes:
        """These bytes. Each block that they lie in is checked, the first time."""
        if not 0 <= start <= stop <= self.size:
            raise damaged("it points outside itself")
        if (sums := self.sums) is None:
            self.unchecked.append((start, stop))
        elif 0 in sums.passed[(first := start // sums.step) : -(-stop // sums.step)]:
            base = first * sums.step
            data = bytearray(self._raw(base, min(stop + -stop % sums.step, self.size)))
            sums.check(first, data)
            return bytes(memoryview(data)[start - base : stop - base])
        return self._raw(start, stop)

    def check_all(self) -> None:
        """Check each block that has not passed yet."""
        if self.sums is not None and 0 in self.sums.passed:
            for start in range(0, self.size, step := self.sums.step * 64):
                self.between(start, min(start + step, self.size))

    def _raw(self, start: int, stop: int) -> bytes:
        with self.location.requesting():
            data: bytes = self.native.read_at(stop - start, start)
        if len(data) != stop - start:
            raise damaged("it ends too soon")
        return data

    def read(self, count: int) -> bytes:
        """For pyarrow, as are `seek`, `tell` and `closed`."""
        start, self._position = self._position, min(self._position + count, self.size)
        return self.between(start, self._position)

    def seek(self, offset: int, whence: int = 0) -> None:
        """As for any file."""
        self._position = offset + (0, self._position, self.size)[whence]

    def tell(self) -> int:
        """As for any file."""
        return self._position
