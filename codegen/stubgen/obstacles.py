"""The reasons why a class would not keep its behaviour as a record."""

import ast
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from extgen.codegen.base.report import shown
from extgen.codegen.stubgen.bases import COMMON_BASES, displaced_bases, is_written
from extgen.codegen.stubgen.holding import MAPS_TREES, described
from extgen.codegen.stubgen.hooks import HOOKS, hook_of, writer_of_constructor
from extgen.codegen.stubgen.live_annotations import is_array_class, mentioned
from extgen.codegen.stubgen.live_classes import (
    Kind,
    dropped_bases,
    has_base,
    holder_of,
    kind_of,
    lost_class_options,
    package_of,
)
from extgen.codegen.stubgen.live_fields import Field, fields_of, holds_arrays
from extgen.codegen.stubgen.module_source import last_name, methods_of
from extgen.codegen.stubgen.pytrees import frameworks_among
from extgen.codegen.stubgen.survey import MAKERS, Layout, Survey

HARMLESS = {"typing.final", "typing_extensions.final", "functools.total_ordering"}
_OF_KIND: dict[Kind | None, str] = {
    Kind.TENSORCLASS: "a record lacks most of a tensorclass's methods, and no check or "
    "tree map follows its batch_size; for a real batch, give each tensor the Shape of one "
    "sample and the class batchable=True",
    Kind.OUTPUT: "it is a dict that takes assignment by key, and a record is not",
}
# With one of these, a record would be made, read or copied in another way than it was.
_MACHINERY = {
    *("__new__", "__init_subclass__", "__attrs_init_subclass__", "__attrs_pre_init__"),
    *("__setattr__", "__getattribute__", "__getattr__", "__batch_encoder__"),
    *("__getstate__", "__setstate__", "__reduce__"),
}
_OF_CHEX = {"__getitem__", "__iter__", "__len__", "keys", "values", "items"}


class Obstacle(NamedTuple):
    """One reason."""

    text: str
    node: ast.stmt | None = None
    """The member that it is about."""
    is_lost: bool = True
    """False if a draft has a counterpart, which is near enough to need no mark."""


def obstacles(survey: Survey, layout: Layout) -> Iterator[Obstacle]:
    """Each reason that holds whatever becomes of other classes, the weightiest first."""
    cls, kind = layout.cls, kind_of(layout.cls)
    if kind in _OF_KIND:
        yield Obstacle(_OF_KIND[kind])
    if kind is Kind.EXTENSION_TYPE:
        yield Obstacle("TensorFlow takes it where it takes no record", is_lost=False)
    if layout.node is None:
        yield Obstacle("no class statement at the top level makes it", is_lost=False)
    elif any(isinstance(base, ast.Call) for base in layout.node.bases):
        yield Obstacle("a call makes its base", is_lost=False)
    yield from map(Obstacle, _in_the_header(layout))
    yield from _in_the_bases(layout)
    yield from _among_the_members(layout)
    for field in layout.own_fields:
        for text, is_lost in _in_a_field(survey, field):
            yield Obstacle(f"`{field.name}` {text}", field.written.line, is_lost)
    # A field that a stub declares again is passed as its parent's was.
    own = {each.name for each in layout.own_fields}
    kin = [survey.layout(base) for base in cls.__mro__ if kind_of(base)]
    if len({f.kw_only for each in kin for f in each.fields if f.name in own}) > 1:
        yield Obstacle("only some of its fields are passed by keyword", is_lost=False)
    yield from _as_a_tree(survey, layout)
    yield from map(Obstacle, survey.misuses.of(cls))


def _machinery(layout: Layout) -> set[str]:
    """The members that a record would call where the class did not, or the reverse."""
    if kind_of(layout.cls) is Kind.EXTENSION_TYPE:
        return _MACHINERY
    if kind_of(layout.cls) is Kind.NAMED_TUPLE:  # `TupleLike` derives others from these
        return {*_MACHINERY, "__validate__", "__iter__", "__eq__", "__lt__"}
    return {*_MACHINERY, "__validate__", *(_OF_CHEX if layout.is_by_key else ())}


def _in_the_header(layout: Layout) -> Iterator[str]:
    for node, called in layout.decorators.items():
        if called not in MAKERS | HARMLESS:
            yield f"a stub cannot keep its decorator @{ast.unparse(node)}"
    for option in layout.node.keywords if layout.node else ():
        if option.arg != "kw_only" and last_name(option.value) != "ABCMeta":
            yield f"a stub cannot keep its option {ast.unparse(option)}"
    yield from lost_class_options(layout.cls)
    if has_base(layout.cls, "BatchableExtensionType"):
        yield "it is batchable; give each tensor the Shape of one sample, and the class batchable=True"


def _in_the_bases(layout: Layout) -> Iterator[Obstacle]:
    cls = layout.cls
    if issubclass(cls, dict | list) and kind_of(cls) is not Kind.OUTPUT:
        yield Obstacle(f"a record cannot derive from {cls.__bases__[-1].__name__}")
    for base in displaced_bases(cls, next(filter(kind_of, cls.__bases__[::-1]), None)):
        yield Obstacle(f"a record cannot derive from {base.__name__}", is_lost=False)
    for base in cls.__mro__[1:]:
        if kind_of(base) or base in dropped_bases(cls) | COMMON_BASES:
            continue
        if package_of(base) not in (package_of(cls), "collections"):
            text = f"it derives from {package_of(base)}'s {base.__name__}"
            yield Obstacle(text, is_lost=False)
        for name in sorted(vars(base).keys() & {*_machinery(layout), "__init__"}):
            if is_written(base, name):
                yield Obstacle(f"its base {base.__name__} has its own {name}")


def _among_the_members(layout: Layout) -> Iterator[Obstacle]:
    cls, methods = layout.cls, methods_of(layout.cls)
    hook = hook_of(cls)
    for name, node in methods.items():
        if name in _machinery(layout):
            yield Obstacle(f"it has its own {name}", node)
        elif name in ("__init__", "__check_init__"):
            yield Obstacle(f"it has its own {name}", node, is_lost=False)
        elif kind_of(cls) is Kind.EQUINOX and not node.decorator_list:
            yield Obstacle("equinox makes its bound methods trees", node, is_lost=False)
    for name in HOOKS:
        if hook is not None and hook.computes and hook.node.name == name:
            text = f"its {name} does more than check, and `replace` runs only checks"
            yield Obstacle(text, methods.get(name), is_lost=name in methods)
        elif hook is None and name in vars(cls):
            yield Obstacle(f"its {name} would run only where it is called")
    if "__eq__" in methods and "__hash__" not in methods and cls.__hash__ is not None:
        yield Obstacle("it has its own __eq__, so it would lose its hash")
    if hasattr(cls, "__array__") and not hasattr(cls, "__array_ufunc__"):
        yield Obstacle("it has __array__, but NumPy's ufuncs refuse a record")
    if writer_of_constructor(cls) not in (None, cls):
        yield Obstacle("it inherits an __init__", is_lost=False)
    for name in ("__eq__", "__repr__", "__hash__"):
        if name in vars(cls) and name not in methods:
            for base in cls.__mro__[1:]:
                if base not in dropped_bases(cls) and name in methods_of(base):
                    yield Obstacle(f"it would inherit {base.__name__}.{name}")
    for name in ("__init__", "__eq__", "__repr__"):
        base = holder_of(name, cls)
        is_generated = kind_of(base) and name not in methods_of(base)
        if is_generated and len(fields_of(base)) < len(layout.fields):
            yield Obstacle(f"it has the {name} of {base.__name__}, with fewer fields")


def _in_a_field(survey: Survey, field: Field) -> Iterator[tuple[str, bool]]:
    if not field.stored or field.parameter is None:
        yield "is either no parameter or no attribute", False
    elif field.parameter != field.name:
        yield f"is passed as `{field.parameter}`, but to `replace` by its own name", False
    if field.converts:
        yield "has a converter, which `replace` does not run", True
    if field.validates or field.factory_takes_self:
        yield "has a validator, or a default that is computed", False
    if field.lost_options:
        yield f"has options that records lack: {', '.join(field.lost_options)}", True
    default = field.written.factory if field.factory else field.written.default
    if not isinstance(field.written.line, ast.AnnAssign):
        yield "has no annotation", False
    elif field.has_default and default is None:
        yield "gets its default from elsewhere than its line", False
    kinds = mentioned(field.annotation)
    if field.owner in kinds and (list in kinds or dict in kinds):
        yield "may lead back to its holder, and a record in a cycle cannot be copied", False
    if field.is_leaf is False:
        for kind in survey.held_by(field):
            if is_array_class(kind):
                yield "is static, but may hold arrays, which are a record's leaves", True
            elif isinstance(kind, type) and not issubclass(kind, Hashable):
                yield f"is static, but may be {described(kind)}, which has no hash", True


def _as_a_tree(survey: Survey, layout: Layout) -> Iterator[Obstacle]:
    cls, tree, values = layout.cls, layout.tree, survey.values
    is_registered = tree.frameworks and kind_of(cls) in (Kind.DATACLASS, Kind.ATTRS)
    called = [*layout.decorators.values(), *layout.registrations.values()]
    ours = [each.name for each in layout.fields if each.is_leaf]
    if tree.is_custom:
        yield Obstacle("it has a flatten function of its own, which a record has not")
    elif is_registered and "jax.register_dataclass" not in called:
        yield Obstacle("a function of its own registers it as a tree", is_lost=False)
    if not layout.is_by_key and ours != (tree.leaves or ours):
        yield Obstacle("its leaves would come in another order: that of its fields")
    for base in filter(kind_of, cls.__bases__):
        if (survey.layout(base).tree.leaves is None) != (tree.leaves is None):
            yield Obstacle(f"only it or {base.__name__} is a tree", is_lost=False)
    if kind_of(cls) is Kind.NAMED_TUPLE and not tree.frameworks:
        files = values.project.files if holds_arrays(cls) else values.files_naming(cls)
        for file in files:
            for name in sorted(frameworks_among(file.packages)):
                yield Obstacle(
                    f"{shown(file.path)} uses {name}, which takes a record apart only "
                    f'after extgen.enable("{name}"), and this module does not import it'
                )
    for each in (e for holder in values.fields for e in survey.layout(holder).fields):
        holder, is_leaf = each.owner.__name__, each.is_leaf
        if is_leaf is False and cls in survey.held_by(each):
            yield Obstacle(f"it is a static value of {holder}")
        elif is_leaf and tree.leaves is None and cls in survey.held_by(each):
            yield Obstacle(f"{holder} holds it as one leaf, which a record is not")
    for file in values.files_naming(cls) if tree.leaves is None else ():
        if file.words & MAPS_TREES:
            yield Obstacle(f"{shown(file.path)} maps trees, in which it is one leaf")
