"""The import statements of a stub."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Import:
    """`import module` or `from module import member`, which binds `name`."""

    module: str
    member: str | None
    name: str

    @property
    def clause(self) -> str:
        """What follows the word `import`."""
        imported = self.member or self.module
        is_plain = self.name == imported.partition(".")[0]
        return imported if is_plain else f"{imported} as {self.name}"


def import_lines(imports: Iterable[Import]) -> Iterator[str]:
    """The statements, grouped and sorted as isort would, with blank lines between."""
    for _, group in groupby(sorted(set(imports), key=_order), key=_section):
        for _, same in groupby(group, _statement):
            first, *others = same
            clauses = ", ".join(each.clause for each in (first, *others))
            start = f"from {first.module} " if first.member else ""
            yield f"{start}import {clauses}"
        yield ""


def _statement(each: Import) -> object:
    """Equal for imports that share a statement."""
    return each.module if each.member == each.name else each


def _section(each: Import) -> int:
    package = each.module.partition(".")[0]
    if package == "__future__":
        return 0
    if package in sys.stdlib_module_names:
        return 1
    is_users = any(
        os.path.exists(os.path.join(folder, package + ending))
        for folder in (".", "src")
        for ending in ("", ".py")
    )
    return 3 if is_users else 2


def _order(each: Import) -> tuple[object, ...]:
    member = each.member or ""
    style = 0 if member.isupper() and len(member) > 1 else 2 - member[:1].isupper()
    module = each.module.lower()
    return _section(each), bool(member), module, style, member.lower(), each.name
