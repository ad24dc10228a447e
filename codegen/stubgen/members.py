"""Edits the statements of a class that declare no field."""

import ast
import keyword
from types import FunctionType

from extgen.codegen.resolve.fields import GENERATED_MEMBERS, name_problem
from extgen.codegen.stubgen.live_classes import dropped_bases, library_name
from extgen.codegen.stubgen.module_source import (
    bound_name,
    declared_name,
    last_name,
    methods_of,
)
from extgen.codegen.stubgen.rewrite import Rewrite
from extgen.codegen.stubgen.survey import Layout

_METHOD_LIKE = (FunctionType, property, classmethod, staticmethod)
_COUNTERPARTS = {
    "attr.evolve": ("dataclasses", "replace"),
    "tensorflow.as_dict": ("extgen", "as_dict"),
}
_OWN = ("self", "cls", "other", "super()", "type(self)")


def new_names(layout: Layout) -> dict[str, str]:
    """For the fields and methods whose own names a record reserves."""
    stored = [each.name for each in layout.fields if each.stored]
    options = {"batchable": False, "by_key": layout.is_by_key}
    own = [base for base in layout.cls.__mro__ if base not in dropped_bases(layout.cls)]
    methods = [name for base in own for name in methods_of(base)]
    old = [name for name in stored if name_problem(name, True, options)]
    old += [name for name in methods if name in GENERATED_MEMBERS - {"Spec"}]
    renamed: dict[str, str] = {}
    for name in dict.fromkeys(old):
        new = name.lstrip("_")
        new = new if new.isidentifier() else f"field{name}"
        while (
            new in (*stored, *renamed.values())
            or name_problem(new, True, options)
            or hasattr(layout.cls, new)
            or keyword.iskeyword(new)
        ):
            new += "_"
        renamed[name] = new
    return renamed


def is_needless(rewrite: Rewrite, node: ast.stmt) -> bool:
    """Whether a statement only served the library, or would look like a field."""
    name, annotation = declared_name(node), getattr(node, "annotation", node)
    if name == "__slots__" or last_name(annotation) == "KW_ONLY":
        return True
    is_extra = any(e.name == name and not e.stored for e in rewrite.layout.fields)
    is_for_checkers = last_name(getattr(node, "test", node)) == "TYPE_CHECKING"
    announces = is_for_checkers and any(map(declared_name, ast.walk(node)))
    is_abstract = name and "AbstractVar" in ast.unparse(annotation)
    return is_extra or announces or bool(is_abstract)


def edit_member(rewrite: Rewrite, node: ast.stmt) -> None:
    """Tell a constant from a field; and in a draft, keep a method working."""
    editor, name = rewrite.editor, bound_name(node)
    value = vars(rewrite.layout.cls).get(name)
    match node:
        case _ if name.startswith("__") and name.endswith("__"):
            pass
        case ast.AnnAssign(_, kind) if "ClassVar" not in ast.unparse(kind):
            editor.wrap(kind, f"{editor.need('typing', 'ClassVar')}[", "]")
        case ast.Assign([target]) if name and not isinstance(value, _METHOD_LIKE):
            editor.wrap(target, "", f": {editor.need('typing', 'ClassVar')}")
        case ast.FunctionDef() if name in rewrite.renamed:
            editor.rename(node, rewrite.renamed[name])
    if library_name(type(value)) == "tensorflow.Function":
        partial, decorator = editor.need("functools", "partial"), editor.need(
            "extgen.decorators", "Decorator"
        )
        reason = "By itself, tf.function binds only to a hashable self."
        editor.above(node, [f'@{partial}({decorator}, "bind")  # {reason}'])


def edit_references(rewrite: Rewrite, node: ast.ClassDef) -> None:
    """Follow the new names, and replace what takes no records."""
    editor, source, renamed = rewrite.editor, rewrite.layout.source, rewrite.renamed
    for each in ast.walk(node):
        match each:
            case ast.Attribute(holder, name) if name in renamed:
                if ast.unparse(holder) in (*_OWN, node.name):
                    editor.rename(each, renamed[name])
            case ast.Call(function, arguments, keywords):
                new = _COUNTERPARTS.get(library_name(source.value_of(function)))
                if new and "self" in map(last_name, arguments):
                    editor.replace(function, f"{editor.need(new[0])}.{new[1]}")
                elif last_name(function) in (node.name, "cls", "replace"):
                    for given in keywords:
                        if given.arg and given.arg in renamed:
                            editor.rename(given, renamed[given.arg])
