"""Writes the output's imports: the stub's own, less those it no longer needs, and new ones."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from extgen.codegen.model import StubImport
from extgen.codegen.render.naming import Import

# Importing these has no effect that a module could rely on.
_PRUNABLE = (
    "collections.abc",
    "dataclasses",
    "extgen",
    "numpy",
    "numpy.typing",
    "typing",
    "typing_extensions",
)
_FUTURE, _STANDARD, _THIRD_PARTY, _PROJECT, _RELATIVE = range(5)


@dataclass(frozen=True)
class ImportLine:
    """`import module`, or `from module import names`."""

    module: str
    is_from: bool
    clauses: tuple[str, ...]
    """What follows `import`. Empty if only the comments are left."""
    comments: tuple[str, ...] = ()
    """Those above it."""
    verbatim: str = ""
    """The statement as written, if a comment such as `# type: ignore` belongs on it."""

    @property
    def root(self) -> str:
        return self.module.partition(".")[0]

    @property
    def names(self) -> list[str]:
        """What it binds."""
        return [each.rpartition(" ")[2].partition(".")[0] for each in self.clauses]

    @property
    def code(self) -> str:
        start = f"from {self.module} " if self.is_from else ""
        statement = self.verbatim or f"{start}import {', '.join(self.clauses)}"
        lines = (*self.comments, statement) if self.clauses else self.comments
        return "".join(f"{each}\n" for each in lines)


def words_in(text: str) -> Counter[str]:
    """Everything in the text that could be a name, and is no attribute."""
    return Counter(re.findall(r"(?<![\w.])\w+", text))


def _clause(name: str, local: str | None) -> str:
    return f"{name} as {local}" if local else name


def line_of(added: Import) -> ImportLine:
    """The line for an import of the output's own."""
    name = added.name or added.module
    clause = _clause(name, None if added.local == name else added.local)
    return ImportLine(added.module, bool(added.name), (clause,))


def split_import(
    statement: StubImport, spent: Collection[str]
) -> tuple[list[ImportLine], list[ImportLine]]:
    """What stays of one of the stub's imports, and what moves under `TYPE_CHECKING`.

    The `spent` names are those that the stub uses and the output does not.
    """
    source, aliases = statement.source, statement.aliases
    lines = [
        ImportLine(source or name, source is not None, (_clause(name, local),))
        for name, local in aliases
    ]
    moved = [
        line
        for line, alias in zip(lines, aliases, strict=True)
        if alias in statement.deferred
    ]
    kept = [
        line
        for line, (name, local) in zip(lines, aliases, strict=True)
        if line not in moved
        and not (line.module in _PRUNABLE and line.names[0] in spent and local != name)
    ]

    comments = [each for each in statement.above if each]
    first = kept[0] if kept else replace(lines[0], clauses=())
    if "#" in statement.statement and kept == lines:
        clauses = tuple(each.clauses[0] for each in kept)
        kept = [first := replace(first, clauses=clauses, verbatim=statement.statement)]
    else:
        comments += statement.comments
    return [replace(first, comments=tuple(comments)), *kept[1:]], moved


def import_block(
    own: Sequence[ImportLine],
    added: Iterable[ImportLine],
    project: Collection[str],
    unused: Collection[str] = (),
) -> str:
    """The stub's imports and the added ones, merged, sorted and in sections.

    Nothing moves past an import whose place may matter. `project` has the top-level
    modules of the user's project, and `unused` the names that the stub only imports.
    """
    runs: list[list[ImportLine]] = [[]]
    bound: dict[str, ImportLine] = {}
    for line in own:
        if _keeps_its_place(line, bound, unused):
            runs += [[line], []]
        else:
            runs[-1].append(line)
        bound |= dict.fromkeys(line.names, line)
    for line in added:
        # A star could overwrite an added name, and NumPy may be kept waiting on purpose.
        is_early = line.root in sys.stdlib_module_names and "*" not in bound
        beside = [run for run in runs[::2] if any(e.root == line.root for e in run)]
        if is_early or line.module == "__future__":
            runs[0].append(line)
        else:
            (beside[0] if beside and "*" not in bound else runs[-1]).append(line)

    def section(line: ImportLine) -> int:
        if line.root in sys.stdlib_module_names:
            return _FUTURE if line.module == "__future__" else _STANDARD
        if not line.root:
            return _RELATIVE
        return _PROJECT if line.root in ("extgen", *project) else _THIRD_PARTY

    ordered = [line for run in runs for line in sorted(_merged(run), key=section)]
    paragraphs = (
        "".join(line.code for line in lines)
        for _, lines in itertools.groupby(ordered, section)
    )
    return "\n".join(filter(None, paragraphs))


def _keeps_its_place(
    line: ImportLine, bound: dict[str, ImportLine], unused: Collection[str]
) -> bool:
    """Whether it is a star, rebinds a name, or is there for what importing it does."""
    if "*" in line.names or "isort:" in line.code:
        return True
    for name in line.names:
        earlier = bound.get(name, line)
        is_package = not (line.is_from or earlier.is_from) and name == line.root
        if earlier.code != line.code and not (is_package and name == earlier.root):
            return True
    is_inert = line.root in sys.stdlib_module_names or line.module in _PRUNABLE
    return not is_inert and any(name in unused for name in line.names)


def _merged(lines: Iterable[ImportLine]) -> list[ImportLine]:
    """One line for each module, in the order of isort."""

    def key(line: ImportLine) -> tuple[object, ...]:
        name = line.module.lstrip(".")
        apart = line.verbatim or (() if line.is_from else line.clauses)
        dots = len(line.module) - len(name)
        return line.is_from, -dots, name.lower(), name, tuple(apart)

    merged = []
    for _, group in itertools.groupby(sorted(lines, key=key), key):
        alike = list(group)
        clauses = {clause for line in alike for clause in line.clauses}
        comments = tuple(comment for line in alike for comment in line.comments)
        ordered = tuple(sorted(clauses, key=_constants_first))
        merged.append(replace(alike[0], clauses=ordered, comments=comments))
    return merged


def _constants_first(clause: str) -> tuple[bool, bool, str, str]:
    name = clause.partition(" ")[0]
    is_constant = name.isupper() and len(name) > 1
    return not is_constant, not name[0].isupper(), clause.lower(), clause
