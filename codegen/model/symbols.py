"""Names and expressions, apart from how any one module spells them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias


@dataclass(frozen=True, eq=False)
class Symbol:
    """A module, or something in one, whatever name a stub gives it."""

    module: str
    """As the stub being built would import it: "numpy", ".toys", or "" for itself."""
    name: str = ""
    """Dotted; empty for the module itself."""
    home: Path | None = None
    """The module's file, if it belongs to the project."""

    @property
    def dotted(self) -> str:
        """Its path from its module's file, or its full name outside the project."""
        if self.home is not None:
            return self.name
        return f"{self.module}.{self.name}" if self.name else self.module

    def member(self, name: str) -> "Symbol":
        """The symbol of one of its attributes."""
        return Symbol(self.module, f"{self.name}.{name}".lstrip("."), self.home)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Symbol):
            return NotImplemented
        return self.home == other.home and self.dotted == other.dotted

    def __hash__(self) -> int:
        return hash((self.home, self.dotted))


SUPPORT = Symbol("extgen.runtime.support")
RECORD = Symbol("extgen", "Record")
ARRAY_T = Symbol("extgen", "ArrayT")
OWN_PARAMETERS = "<class>"
"""The module of the `T` in `class A[T]`, which only that class can name."""

Expression: TypeAlias = tuple[str | Symbol, ...]
"""Source text, with symbols in place of the names that the output may spell otherwise."""


def substituted(code: Expression, meanings: Mapping[Symbol, Expression]) -> Expression:
    """The expression with some symbols replaced, all at once."""
    return tuple(
        piece
        for each in code
        for piece in ((each,) if isinstance(each, str) else meanings.get(each, (each,)))
    )


def library(dotted: str) -> Symbol:
    """The symbol of a library's name, such as "typing.Any"; a bare one is a builtin."""
    module, _, name = dotted.rpartition(".")
    return Symbol(module or "builtins", name)


def quote(text: str | bytes) -> str:
    """A literal for the text. `repr` escapes by a table that differs between Pythons."""
    if isinstance(text, bytes) or text.isascii():
        return repr(text)
    plain = "".join(c for c in text if not c.isascii())
    return repr(text) if max(plain) < "\u0250" else ascii(text)


def tuple_of(items: Iterable[str]) -> str:
    """A tuple display."""
    listed = list(items)
    return f"({', '.join(listed)}{',' if len(listed) == 1 else ''})"
