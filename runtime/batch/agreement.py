"""Checks that two records differ only in their leaves' values."""

from typing import Any

from extgen.runtime.tree.exact import Exact
from extgen.runtime.tree.structure import (
    Path,
    Structure,
    children_of,
    describe_structure,
    format_path,
)


def same_static(a: Any, b: Any) -> bool:
    """`==`, except that 1, 1.0 and True differ, as do 0.0 and -0.0, at any depth."""
    if type(a) is tuple and type(b) is tuple:  # `torch.compile` cannot trace their `is`
        return len(a) == len(b) and all(map(same_static, a, b))
    return Exact(a).__eq__(Exact(b))


def disagreement(a: Structure, b: Structure, in_a: str, in_b: str) -> ValueError:
    """The error for two records of one class whose static parts are not the same."""
    path, ours, theirs = _innermost_difference(a, b, ())
    if ours[0] == theirs[0] == "static":
        fix = (
            "a batch has one value for each static field, so make them the same, "
            "or declare it as an array (NDArray[np.str_] for text)"
        )
    else:
        fix = "all samples of a batch must hold arrays in the same places"
    return ValueError(
        f"{format_path(a[2].__name__, path)} is {describe_structure(ours)} in {in_a} "
        f"but {describe_structure(theirs)} in {in_b}; {fix}"
    )


def _innermost_difference(
    a: Structure, b: Structure, path: Path
) -> tuple[Path, Structure, Structure]:
    if a[0] == b[0] and (a[0] != "node" or a[2] is b[2]):
        ours, theirs = dict(children_of(a)), dict(children_of(b))
        if same_static(tuple(ours), tuple(theirs)):
            for (step, x), y in zip(ours.items(), theirs.values(), strict=True):
                if not same_static(x, y):
                    return _innermost_difference(x, y, (*path, step))
    return path, a, b
