"""One class's rewrite under way: what was decided, and how its stub spells things."""

import ast
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from extgen.codegen.stubgen.editing import Editor
from extgen.codegen.stubgen.holding import Holding
from extgen.codegen.stubgen.live_annotations import is_scalar
from extgen.codegen.stubgen.live_fields import Field
from extgen.codegen.stubgen.survey import Layout, Survey

Holdings = Mapping[tuple[type, str], Holding]
"""By the class that declares a field, and its name."""


@dataclass(frozen=True)
class Rewrite:
    """A class that is being converted."""

    survey: Survey
    editor: Editor
    layout: Layout
    holdings: Holdings
    renamed: Mapping[str, str] = field(default_factory=dict)
    """New names for the fields and methods whose own are reserved."""

    @property
    def parent(self) -> type | None:
        return self.survey.parent(self.layout.cls)

    @property
    def statement(self) -> ast.stmt:
        """The class statement, or the assignment of what a call made."""
        node = self.layout.source.statement_of(self.layout.cls.__qualname__)
        assert node is not None
        return node

    @property
    def inherited(self) -> list[Field]:
        """The fields of its record's parent."""
        return list(self.survey.layout(self.parent).fields) if self.parent else []

    @property
    def borrowed(self) -> list[Field]:
        """The fields that its stub must declare, though its body does not."""
        names = {each.name for each in self.inherited}
        return [
            each
            for each in self.layout.fields
            if each.stored
            and each.name not in names
            and (each.owner is not self.layout.cls or each.written.line is None)
        ]

    def holding(self, field: Field) -> Holding:
        return self.holdings[field.owner, field.name]

    def name_of(self, field: Field) -> str:
        """The field's name in the stub."""
        return self.renamed.get(field.name, field.name)

    def note(self, node: ast.stmt | None, text: str) -> None:
        """Note something about one of the class's statements, or else about the class."""
        is_own = node in getattr(self.layout.node, "body", ())
        at = node if node and is_own else self.statement
        self.editor.note(at, f"{self.layout.cls.__qualname__}: {text}")

    def text(self, field: Field, node: ast.expr | None) -> str | None:
        """A part of a field's line as it was written, if that was in this module."""
        if node is None or field.source is not self.layout.source:
            return None
        text = field.source.segment(node)
        try:
            ast.parse(text, mode="eval")
        except SyntaxError:  # it needs the brackets that it stood in
            return f"({text})"
        return text

    def given_type(self, field: Field) -> str:
        """The type of a value that is stored as it is given, in the original's words."""
        annotation = field.annotation
        text = self.text(field, field.written.annotation) if field.stored else None
        if text is None and annotation == tuple[int, ...]:
            return str(annotation)
        if text is None and isinstance(annotation, type):
            text = self.spelled(annotation)
        return text or self.editor.need("typing", "Any")

    def spelled(self, value: Any) -> str | None:
        """An expression for a live value: a literal, or a name that may need an import."""
        with suppress(ValueError, SyntaxError):
            if is_scalar(type(value)) or type(value) is tuple:
                ast.literal_eval(repr(value))
                return repr(value)
        name, home = getattr(value, "__name__", ""), getattr(value, "__module__", "")
        if self.layout.source.value_of(ast.Name(name)) is value:
            return name
        if getattr(sys.modules.get(home), name, None) is value:
            return self.editor.need(home, name)
        return None
