"""A shard's checksums, one for each block, and a file that checks what is read from it."""

import re
import zlib
from typing import Any

from extgen.runtime.interface import FormatError
from extgen.tables.locations import Location

KEY = b"extgen.checksum"
_BLOCK_BYTES = 1 << 16
_TEXT = re.compile(rb"crc32:((?:[0-9a-f]{8})+)(?:@([0-9a-f]{12}))?")
_PREFIX = len(b"crc32:")


def blank(size: int, token: str) -> bytes:
    """What keeps the checksums' place in a file of about this size, until `seal`.

    The writer's token stands where the position will, so no data can imitate it.
    """
    return b"crc32:%s@%s" % (b"00000000" * (1 + size // _BLOCK_BYTES), token.encode())


def seal(data: memoryview, blank: bytes) -> None:
    """Fill in the blank of a finished file."""
    found = re.search(blank[-21:], data)
    assert found is not None
    stop = found.end()
    start, count = stop - len(blank) + _PREFIX, (len(blank) - _PREFIX - 13) // 8
    data[stop - 12 : stop] = b"%012x" % start
    step = -(-len(data) // count)
    sums = [zlib.crc32(data[n * step : (n + 1) * step]) for n in range(count)]
    data[start : start + 8 * count] = b"".join([b"%08x" % each for each in sums])


class Checksums:
    """Those of one file, and which of its blocks have passed."""

    def __init__(self, text: bytes, size: int) -> None:
        parts = _TEXT.fullmatch(text)
        if parts is None or (parts[2] is None and len(parts[1]) > 8):
            raise FormatError("its checksum is damaged")
        self.digits = parts[1]
        self.position = int(parts[2], 16) if parts[2] else None
        """Of the digits. Format 1 has one block, and does not say."""
        self.passed = bytearray(len(self.digits) // 8)
        self.step = -(-size // len(self.passed))

    def check(self, first: int, data: bytes) -> None:
        """Raise a `FormatError` unless these are the blocks from the first one on."""
        if self.position is None:
            at = data.find(b"crc32:" + self.digits) + _PREFIX
        else:
            at = self.position - first * self.step
        view = memoryview(data)
        for number, start in enumerate(range(0, len(data), self.step), first):
            block = view[start : start + self.step]
            # The digits were zeros while they were summed.
            low, high = (
                min(max(end - start, 0), len(block))
                for end in (at, at + len(self.digits))
            )
            found = zlib.crc32(b"0" * (high - low), zlib.crc32(block[:low]))
            found = zlib.crc32(block[high:], found)
            if b"%08x" % found != self.digits[8 * number : 8 * number + 8]:
                raise FormatError("it fails its checksum, so it is damaged")
            self.passed[number] = True


class CheckedFile:
    """An open file, for us and for pyarrow. It is never mapped, as it may be rewritten."""

    closed = False

    def __init__(self, location: Location, size: int, sums: Checksums | None) -> None:
        self.location, self.size, self.sums = location, size, sums
        self.unchecked: list[tuple[int, int]] = []
        """What was read without checksums, as the footer that holds them is."""
        self._file, self._position = location.open(), 0

    def between(self, start: int, stop: int) -> bytes:
        """These bytes. Each block that they lie in is checked, the first time."""
        if not 0 <= start <= stop <= self.size:
            raise FormatError("it is damaged or cut short")
        if (sums := self.sums) is None:
            self.unchecked.append((start, stop))
            return self._raw(start, stop)
        first, end = start // sums.step, -(-stop // sums.step)
        if 0 not in sums.passed[first:end]:
            return self._raw(start, stop)
        base = first * sums.step
        data = self._raw(base, min(end * sums.step, self.size))
        sums.check(first, data)
        return data[start - base : stop - base]

    def _raw(self, start: int, stop: int) -> bytes:
        with self.location.requesting():
            data: bytes = self._file.read_at(stop - start, start)
        if len(data) != stop - start:
            raise FormatError("it is cut short")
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

    def close(self) -> Any:
        """Give the descriptor back."""
        self._file.close()
