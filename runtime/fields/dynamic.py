"""The type of fields that hold any tree."""

from typing import Any

from extgen.runtime.base.display import describe
from extgen.runtime.base.errors import wrong_type
from extgen.runtime.base.tensors import has_elements, shape_of
from extgen.runtime.fields.arrays import Array
from extgen.runtime.fields.base import Context, FieldType, Shortcut
from extgen.runtime.fields.instances import Nested, revalidate
from extgen.runtime.tree.forms import outermost, split
from extgen.runtime.tree.nodes import Node
from extgen.runtime.tree.numbers import NUMBERS
from extgen.runtime.tree.paths import format_path
from extgen.runtime.tree.record_spec import is_array_spec, open_specs
from extgen.runtime.tree.structure import leaf_paths, tree_positions


class Dynamic(FieldType):
    """A field marked `Dynamic`. A constructor stores its value without a look."""

    form = "tree"

    def convert(self, value: Any, path: str, context: Context) -> Any:
        if context.specs:
            value = open_specs(value)
        elif not context.rechecking:
            return value
        leaves: list[Any] = []
        structure = split(value, "tree", leaves, path)
        if not context.specs:
            for steps, item in outermost(value):
                if isinstance(item, Node):
                    revalidate(item, format_path(path, steps))
        if context.specs or context.batchable:
            paths, loose = leaf_paths(structure), tree_positions(structure)
            for n, leaf in enumerate(leaves):
                self._check_leaf(leaf, format_path(path, paths[n]), n in loose, context)
        return value

    def _check_leaf(self, leaf: Any, path: str, loose: bool, context: Context) -> None:
        if context.specs and not is_array_spec(leaf):
            reason = f"a Spec takes a tree of specs here, got {describe(leaf)}"
            it = "np.asarray(it)" if type(leaf) in NUMBERS else "it"
            raise wrong_type(path, reason, f"pass extgen.spec_of({it})")
        has_shape = context.specs or has_elements(leaf)
        # A scalar that is no record's array holds for all samples of a batch.
        if has_shape and (shape_of(leaf) != () or not loose):
            context.check(shape_of(leaf), None, path)

    def shortcut(self, value: Any, batchable: bool) -> Shortcut | None:
        return Shortcut()

    def may_take(self, value: Any, context: Context) -> bool:
        return True

    def describe(self) -> str:
        return "any tree"


def settled(kind: FieldType) -> FieldType:
    """A field's whole type. With a tree where only a value gives the form, it is a tree."""
    if kind.form is None and any(isinstance(each, Dynamic) for each in kind.walk()):
        tree = Dynamic().renamed(*kind.old_names)
        return tree.transient() if kind.is_transient else tree
    return kind


def check_class_options(
    fields: dict[str, FieldType], owner: str, deep_freeze: bool, batchable: bool
) -> None:
    """The build's rules for trees and open ranks, now that every name is known."""
    parts = [(name, part) for name, kind in fields.items() for part in kind.walk()]
    is_shape_fixed = any(
        part.has_rank if isinstance(part, Array) else isinstance(part, Nested)
        for _, part in parts
    )
    for name, part in parts:
        if deep_freeze and isinstance(part, Dynamic):
            raise wrong_type(
                f"{owner}.{name}",
                "its annotation names a tree, which is stored as it is given, but "
                f"{owner} has `deep_freeze=True`",
                "declare what it holds, or remove `deep_freeze=True`",
            )
        if batchable and not is_shape_fixed and isinstance(part, Array | Dynamic):
            raise wrong_type(
                f"{owner}.{name}",
                f"{owner} is batchable, but no field fixes the batch shape",
                'give a required array a Shape, as in Annotated[..., Shape("d")]',
            )
