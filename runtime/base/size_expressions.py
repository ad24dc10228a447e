"""Sizes that follow from named ones, as in `Shape("2*n+1")`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from extgen.runtime.base.errors import ShapeError, wrong_shape

MOST_TOKENS = 100
_Tree: TypeAlias = int | str | tuple[Any, ...]
"""An int, a name, or "+" or "*" and then its operands."""


class SizeExpression:
    """Sums and products of names and ints. It never shrinks when a name grows."""

    def __init__(self, text: str) -> None:
        self._given = text
        found = re.findall(r"[+*()]|[^\s+*()]+", text)
        if len(found) > MOST_TOKENS or any(len(t) > 19 and t.isdigit() for t in found):
            raise wrong_shape("", "a size expression is too long", "shorten it")
        self.tokens = [str(int(t)) if t.isdecimal() else t for t in found]
        rest = self.tokens[::-1]
        self._tree = self._read("+", rest)
        self.names = tuple(dict.fromkeys(t for t in self.tokens if t.isidentifier()))
        if rest:
            raise self._malformed()
        if not self.names:
            fix = f"write the int {self.value({})}"
            raise wrong_shape("", f"{text!r} is not a dimension's name", fix)
        self.text = self._tree if isinstance(self._tree, str) else "".join(self.tokens)

    def _read(self, sign: str, rest: list[str]) -> _Tree:
        operands = []
        while True:
            operands.append(self._read("*", rest) if sign == "+" else self._atom(rest))
            if rest[-1:] != [sign]:
                return operands[0] if len(operands) == 1 else (sign, *operands)
            rest.pop()

    def _atom(self, rest: list[str]) -> _Tree:
        token = rest.pop() if rest else ""
        if token == "(":
            inner = self._read("+", rest)
            if rest and rest.pop() == ")":
                return inner
        elif token.isidentifier() or token.isdecimal():
            return int(token) if token.isdecimal() else token
        raise self._malformed()

    def _malformed(self) -> ShapeError:
        text = self._given
        fix = 'give one argument a dimension, as in Shape("n", 3, "2*n+1")'
        if "-" in text or "/" in text:
            fix = 'name the smaller size, as in Shape("m") and Shape("m+1") or Shape("2*m")'
        reason = (
            f"{text!r} is not a dimension's name, or a sum or product of names and ints"
        )
        return wrong_shape("", reason, fix)

    def value(self, sizes: Mapping[str, Any]) -> Any:
        """Its size, given one for each name. They may be symbolic."""
        return _evaluate(self._tree, sizes)

    def unknown(self, sizes: Mapping[str, Any]) -> list[str]:
        """Those of its names that have no size."""
        return [name for name in self.names if name not in sizes]

    def solve(self, name: str, size: Any, sizes: Mapping[str, Any]) -> Any:
        """The one value of `name` that could give this size; None if it cannot tell."""

        def at(guess: Any) -> Any:
            return self.value({**sizes, name: guess})

        step = at(1) - at(0)
        if not isinstance(step, int) or step == 0:
            return None
        if at(2) - at(1) == step:  # a straight line, which symbolic sizes can follow
            guess = (size - at(0)) // step
            return max(guess, 0) if isinstance(guess, int) else guess
        if not isinstance(size, int):
            return None
        low, high = 0, size
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if at(middle) < size else (low, middle)
        return low


def _evaluate(tree: _Tree, sizes: Mapping[str, Any]) -> Any:
    if not isinstance(tree, tuple):
        return sizes[tree] if isinstance(tree, str) else tree
    result = _evaluate(tree[1], sizes)
    for operand in tree[2:]:
        value = _evaluate(operand, sizes)
        result = result + value if tree[0] == "+" else result * value
    return result


def solved(
    sizes: Mapping[str, Any], equations: Sequence[tuple[SizeExpression, Any]]
) -> dict[str, Any]:
    """The sizes, and a guess for each other name that is an equation's only unknown."""
    known = dict(sizes)
    for _ in equations:
        count = len(known)
        for expression, size in equations:
            unknown = expression.unknown(known)
            if len(unknown) == 1:
                guess = expression.solve(unknown[0], size, known)
                if guess is not None:
                    known[unknown[0]] = guess
        if len(known) == count:
            break
    return known
