"""How a measurement is written."""

from benchmarks.cases import Row

_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")),
}


def significant(number: float, digits: int = 3) -> str:
    """Rounded, and never with an exponent."""
    exponent = int(f"{number:.{digits - 1}e}".partition("e")[2])
    return f"{number:.{max(0, digits - 1 - exponent)}f}"


def quantity(amount: float, unit: str) -> str:
    """Seconds or bytes, in a unit that suits them."""
    scales = _SCALES[unit]
    scale, name = next((each for each in scales if amount >= each[0]), scales[-1])
    return f"{significant(amount / scale)} {name}"


def verdict(row: Row) -> str:
    """The target and whether it was met, or nothing for a row without one."""
    if row.target is None:
        return ""
    return f"{row.target:g}: {'MISSED' if row.missed else 'met'}"


def line(row: Row) -> str:
    """A row for the terminal."""
    ours, theirs = quantity(row.ours, row.unit), quantity(row.theirs, row.unit)
    ratio = significant(row.ratio)
    return f"  {row.peer:32}{ours:>9} / {theirs:>9} = {ratio:8} {verdict(row)}".rstrip()
