"""Writes the output's imports: the stub's own, in their order, and new ones among them."""

import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from extgen.codegen.model import StubImport
from extgen.codegen.render.layout import verbatim
from extgen.codegen.render.naming import Import, Speller


@dataclass(frozen=True)
class ImportLine:
    """`import module`, or `from module import names`."""

    module: str
    is_from: bool
    clauses: tuple[str, ...]
    """What follows `import`. Empty if only the comments are left."""
    above: tuple[str, ...] = ()
    """The comments before it, and "" for each blank line."""
    written: str = ""
    """The statement as the user wrote it, until its clauses change."""

    @property
    def root(self) -> str:
        return self.module.partition(".")[0]

    @property
    def is_standard(self) -> bool:
        return self.root in sys.stdlib_module_names

    @property
    def section(self) -> int:
        """Its paragraph, by the rules of isort."""
        if self.is_standard:
            return 0 if self.module == "__future__" else 1
        return 3 if self.root == "extgen" else 2

    @property
    def order(self) -> tuple[int, bool, str]:
        return self.section, self.is_from, self.module

    @property
    def code(self) -> str:
        start = f"from {self.module} " if self.is_from else ""
        statement = f"{start}import {', '.join(self.clauses)}"
        if self.written:
            statement = verbatim(f"{self.written}\n")
        lines = (*self.above, statement) if self.clauses else self.above
        return "".join(f"{each}\n" for each in lines)


def _clause(name: str, local: str | None) -> str:
    return f"{name} as {local}" if local else name


def line_of(added: Import) -> ImportLine:
    """The line for an import of the output's own."""
    name = added.name or added.module
    clause = _clause(name, None if added.local == name else added.local)
    return ImportLine(added.module, bool(added.name), (clause,))


def what_stays(statement: StubImport, spent: Collection[str]) -> ImportLine:
    """One of the stub's imports, less what moves under `TYPE_CHECKING`.

    The `spent` names are those that the stub uses and the output does not. Only extgen's
    are dropped, since other modules may import the rest from this one.
    """
    source, aliases = statement.source, statement.aliases
    clauses = tuple(
        _clause(name, local)
        for name, local in aliases
        if (name, local) not in statement.deferred
        and not (source == "extgen" and (local or name) in spent and local != name)
    )
    kept = ImportLine(source or aliases[0][0], source is not None, clauses)
    if len(clauses) == len(aliases):
        return replace(kept, above=statement.above, written=statement.statement)
    return replace(kept, above=(*statement.above, *statement.comments))


def hidden_imports(own: Iterable[StubImport], speller: Speller) -> str:
    """The block of imports that only checkers make, with stand-ins for ours, or ""."""
    late = sorted(speller.namer.late_imports.items())
    lines = [line_of(each) for _, each in late] + [
        ImportLine(
            each.source or name, each.source is not None, (_clause(name, local),)
        )
        for each in own
        for name, local in each.deferred
    ]
    if not lines:
        return ""
    code = f"if {speller('typing.TYPE_CHECKING')}:\n"
    code += "".join(f"    {e}\n" for e in import_block([], lines).split("\n") if e)
    code += "else:\n" * bool(late)
    for name, each in late:
        package = ", __package__" * name.startswith(".")
        code += f'    {each.local} = {speller.rt}.Late("{name}"{package})\n'
    return code


def import_block(own: Sequence[ImportLine], added: Iterable[ImportLine]) -> str:
    """The stub's imports as they stand, with each added one beside its kin."""
    lines = list(own)
    if lines and lines[0].above[:1] == ("",):  # it comes before all that is added
        lines[0] = replace(lines[0], above=lines[0].above[1:])
    # A star could overwrite an added name.
    stars = [at for at, line in enumerate(lines) if "*" in line.clauses]
    fixed = [lines.pop(0) for _ in range(max(stars, default=-1) + 1)]
    for line in sorted(added, key=lambda each: (each.order, each.clauses)):
        _insert(lines, line)
    return "".join(line.code for line in (*fixed, *lines))


def _insert(lines: list[ImportLine], new: ImportLine) -> None:
    for at, line in enumerate(lines):
        is_alike = line.is_from and new.is_from and line.module == new.module
        if is_alike and "#" not in line.written:  # a comment may be about its names
            clauses = sorted({*line.clauses, *new.clauses}, key=_constants_first)
            lines[at] = replace(line, clauses=tuple(clauses), written="")
            return
    if new.is_standard:
        later = (at for at, line in enumerate(lines) if line.order > new.order)
        at = next(later, len(lines))
    else:  # NumPy may be kept waiting on purpose, so nothing of ours comes early
        kin = [at for at, line in enumerate(lines) if line.root == new.root]
        earlier = [at for at in kin if lines[at].order <= new.order]
        others = [at for at, line in enumerate(lines) if line.section <= new.section]
        at = 1 + max(earlier or kin or others, default=-1)
    if at and lines[at - 1].section != new.section:
        new = replace(new, above=("",))
    elif not at and lines and not lines[0].is_standard:
        lines[0] = replace(lines[0], above=("", *lines[0].above))
    lines.insert(at, new)


def _constants_first(clause: str) -> tuple[bool, bool, str, str]:
    name = clause.partition(" ")[0]
    is_constant = name.isupper() and len(name) > 1
    return not is_constant, not name[0].isupper(), clause.lower(), clause
