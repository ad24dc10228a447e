"""A stub under construction: its names, imports, statements and notes."""

import importlib
import sys
import textwrap
import typing
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import libcst as cst

from extgen.codegen.parse.excerpts import code_of
from extgen.codegen.stubgen.imports import Import, import_lines
from extgen.codegen.stubgen.module_source import ModuleSource, source_of

_Statement = TypeVar("_Statement", bound=cst.CSTNode)
MARK = "TODO(extgen):"


@dataclass(frozen=True, order=True)
class Note:
    """Something that was not carried over, and where it is in the original."""

    path: Path
    line: int
    message: str


@dataclass
class Lessons:
    """What writing one class shows about others, which may be written already."""

    kept: set[type] = field(default_factory=set)
    """The classes of static values, which stay what they are."""
    leaves: dict[tuple[type, str], bool] = field(default_factory=dict)
    """Whether a field of a class is a leaf, as part of another class that is a tree."""
    parameters: dict[type, dict[str, str]] = field(default_factory=dict)
    """The new names of a constructor's parameters."""

    def __len__(self) -> int:
        return len(self.kept) + len(self.leaves) + len(self.parameters)


class Draft:
    """Gathers what the stub needs. One name never stands for two things."""

    def __init__(
        self,
        classes: Sequence[type],
        homes: frozenset[str],
        sources: dict[str, ModuleSource],
        lessons: Lessons,
    ) -> None:
        self.lessons = lessons
        self.homes = homes
        """The modules whose helpers are copied. Those of others are imported."""
        self.imports: set[Import] = set()
        self.typing_imports: set[Import] = set()
        self.notes: set[Note] = set()
        self.to_copy: list[tuple[ModuleSource, cst.BaseStatement]] = []
        self.used: dict[tuple[str, str], str] = {}
        """What each global of each module is called in the stub."""
        self.classes: dict[type, str] = {}
        self.frameworks: set[str] = set()
        """Those whose trees took an original class apart."""
        self.mixins: dict[str, cst.BaseStatement] = {}
        """The classes that stand in for dropped bases."""
        self._sources = sources
        self._meanings: dict[str, Hashable] = {}
        self._unmarked: list[str] = []
        self._statements: list[tuple[tuple[int, ...], cst.BaseStatement]] = []
        for cls in classes:
            self.class_name(cls)

    def source_of(self, module_name: str) -> ModuleSource:
        """The module's source, parsed once."""
        if module_name not in self._sources:
            module = sys.modules.get(module_name) or ModuleType(module_name)
            self._sources[module_name] = source_of(module)
        return self._sources[module_name]

    def class_name(self, cls: type) -> str:
        """What a class is called in the stub. Asking makes it one to convert."""
        if cls not in self.classes:
            self.classes[cls] = self.claim(cls.__name__, meaning_of(cls))
        return self.classes[cls]

    def claim(self, name: str, meaning: Hashable) -> str:
        """This name, or a numbered one if it already means something else."""
        claimed, number = name, 1
        while self._meanings.setdefault(claimed, meaning) != meaning:
            number += 1
            claimed = f"{name}{number}"
        return claimed

    def need(self, module: str, member: str | None = None, name: str = "") -> str:
        """Import something that the original did not, and return its name."""
        value = importlib.import_module(module)
        meaning = meaning_of(getattr(value, member) if member else value)
        name = name or member or module
        meaning = meaning or (module, member)
        for home in map(self.source_of, self.homes):
            nodes = home.bindings.get(name, ())
            if any(not isinstance(n, cst.Import | cst.ImportFrom) for n in nodes):
                self.claim(name, meaning_in(home, name))  # the user's own comes first
        return self.add_import(Import(module, member, name), meaning)

    def need_futures(self, features: Iterable[str]) -> None:
        """Import these `__future__` features."""
        self.imports |= {Import("__future__", name, name) for name in features}

    def add_import(self, new: Import, meaning: Hashable, typing: bool = False) -> str:
        """Add an import unless an equal one is there, and return the name it binds."""
        name = self.claim(new.name, meaning)
        if not (new.member and any(each.name == name for each in self.imports)):
            chosen = self.typing_imports if typing else self.imports
            chosen.add(Import(new.module, new.member, name))
        return name

    def note(self, source: ModuleSource, node: cst.CSTNode | None, text: str) -> None:
        """List something on standard error, and mark the next statement with it."""
        self.notes.add(Note(source.path, source.line(node), text))
        if text not in self._unmarked:
            self._unmarked.append(text)

    @property
    def has_unmarked_notes(self) -> bool:
        """Whether a note still waits for a statement to stand over."""
        return bool(self._unmarked)

    def marked(self, statement: _Statement) -> _Statement:
        """The statement, under a comment for each note since the last one."""
        comments = [cst.EmptyLine(comment=cst.Comment(c)) for c in self._comments()]
        lines = [*getattr(statement, "leading_lines", ()), *comments]
        return statement.with_changes(leading_lines=lines)

    def _comments(self) -> list[str]:
        texts, self._unmarked = self._unmarked, []
        return [line for text in texts for line in mark_lines(text)]

    def place_of(self, cls: type) -> tuple[int, ...]:
        """Where a class comes in the stub, relative to others."""
        source = self.source_of(cls.__module__)
        return _load_rank(source.name), *source.place_of(cls)

    def add(
        self, source: ModuleSource, place: tuple[int, ...], new: cst.BaseStatement
    ) -> None:
        """Add a top-level statement. They come out in the order in which they ran."""
        self._statements.append(((_load_rank(source.name), *place), new))

    def render(self, docstring: str) -> str:
        """The stub's text, unformatted."""
        setup = [
            f'{self.need("extgen")}.enable("{name}")'
            for name in sorted(self.frameworks)
        ]
        bound = {each.name for each in self.imports}
        if guarded := [i for i in self.typing_imports if i.name not in bound]:
            block = textwrap.indent("\n".join(import_lines(guarded)), "    ")
            setup[:0] = [f"if {self.need('typing', 'TYPE_CHECKING')}:", block]
        ordered = sorted(self._statements, key=lambda pair: pair[0])
        head = [
            docstring,
            "",
            *import_lines(self.imports),
            *setup,
            "",
            *self._comments(),
        ]
        # Import sorters want one blank line here, and older blacks would keep two.
        statements = [*self.mixins.values(), *(each for _, each in ordered)]
        body = "".join(map(code_of, statements)).lstrip("\n")
        return "\n".join(head).rstrip("\n") + "\n\n" + body


def mark_lines(text: str) -> list[str]:
    """The comment that marks a note in the stub."""
    lines = textwrap.wrap(
        f"{MARK} {text}", 80, break_long_words=False, break_on_hyphens=False
    )
    return [f"# {line}" for line in lines]


def _load_rank(module_name: str) -> int:
    """Orders modules by when they finished loading, which `sys.modules` records."""
    loaded = list(sys.modules)
    return loaded.index(module_name) if module_name in loaded else -1


def meaning_of(value: Any) -> Hashable:
    """A key for objects that are the same under whichever name, else None."""
    if getattr(type(value), "__module__", None) == "typing":
        is_alias = not typing.get_args(value)  # as `typing.Mapping` is of the real one
        value = (is_alias and typing.get_origin(value)) or value
        return id(value)
    return id(value) if isinstance(value, type | ModuleType | FunctionType) else None


def meaning_in(source: ModuleSource, name: str) -> Hashable:
    """A key for what a module's global stands for."""
    return meaning_of(source.namespace.get(name)) or (source.name, name)
