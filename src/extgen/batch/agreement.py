"""Checks that two records differ only in their leaves' values."""

from typing import Any

from extgen.runtime.interface import (
    Exact,
    Structure,
    class_of,
    describe_structure,
    first_difference,
    format_path,
    tag_of,
)


def same_static(a: Any, b: Any) -> bool:
    """`==`, except that 1, 1.0 and True differ, as do 0.0 and -0.0, at any depth."""
    if type(a) is tuple and type(b) is tuple:  # `torch.compile` cannot trace their `is`
        return len(a) == len(b) and all(map(same_static, a, b))
    return Exact(a).__eq__(Exact(b))


def disagreement(a: Structure, b: Structure, in_a: str, in_b: str) -> ValueError:
    """The error for two records of one class whose static parts are not the same."""
    path, ours, theirs = first_difference(a, b, same_static) or ((), a, b)
    if tag_of(ours) == tag_of(theirs) == "static":
        fix = (
            "a batch has one value for each static field, so make them the same, "
            "or declare it as an array (NDArray[np.str_] for text)"
        )
    else:
        fix = "all samples of a batch must hold arrays in the same places"
    return ValueError(
        f"{format_path(class_of(a).__name__, path)} is {describe_structure(ours)} in "
        f"{in_a} but {describe_structure(theirs)} in {in_b}; {fix}"
    )
