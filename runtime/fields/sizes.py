"""Checks shapes against their declarations, and named dimensions against each other."""

from collections.abc import Mapping
from typing import Any

from extgen.runtime.base.errors import ShapeError, wrong_shape
from extgen.runtime.base.shape import Shape, is_expression, is_variadic
from extgen.runtime.base.size_expressions import SizeExpression, solved

BATCH = "the batch shape"


class ShapeRule:
    """A declared shape, split around the dimension that stands for any number."""

    def __init__(self, shape: Shape) -> None:
        self.dimensions = tuple(shape)
        gaps = [index for index, each in enumerate(shape) if is_variadic(each)]
        self.gap = gaps[0] if gaps else None
        self.rank = len(shape) - len(gaps)
        """How many single dimensions it has."""
        self.constraints = [
            (index if gaps and index <= gaps[0] else index - len(shape), each)
            for index, each in enumerate(shape)
            if each is not None and each is not ...
        ]
        """Each size or name, with its index: from the end unless it precedes the gap."""
        self.expressions = {
            each: SizeExpression(each)
            for each in shape
            if isinstance(each, str) and not is_variadic(each)
        }
        """Each name, sum and product, parsed."""
        self.computed = frozenset([each for each in shape if is_expression(each)])
        self.text = repr(shape).removeprefix("Shape")
        if len(shape) == 1 and self.gap is None:
            self.text = f"{self.text[:-1]},)"

    def missing_from_empty(
        self, shape: tuple[int, ...], batchable: bool
    ) -> tuple[Any, ...]:
        """The last dimensions, which a list without items had no way to show."""
        declared = self.dimensions
        tail = declared if self.gap is None else declared[self.gap + 1 :]
        is_open = batchable or self.gap is not None
        for count in range(len(tail) + 1):
            extra = len(shape) + count - self.rank
            empty = tail[-count - 1] if count < len(tail) else None
            if (extra == 0 or (extra > 0 and is_open)) and (
                type(empty) is not int or empty == 0
            ):
                return tail[len(tail) - count :]
        return ()


class BoundSizes:
    """The sizes that one record's fields have given to its named dimensions so far.

    Sizes may be symbolic while a framework traces, so they are compared only with `==`.
    """

    waiting: tuple[tuple[Any, ShapeRule | None, str], ...] = ()
    """The shapes of open rank in a batch, until another has fixed the batch shape."""
    equations: tuple[tuple[SizeExpression, Any, str], ...] = ()
    """Each expression with its size and place, since a later field may fix a name."""
    guessed: tuple[tuple[str, str], ...] = ()
    """The dimensions, with their places, that an empty list was given for now."""
    foreseen: Mapping[str, Any] = {}
    """The sizes that an earlier pass ended with, for unions to choose by."""

    def __init__(self, batchable: bool) -> None:
        self.batchable = batchable
        self.bound: dict[str, tuple[Any, str]] = {}

    def check(
        self, shape: tuple[Any, ...] | None, rule: ShapeRule | None, path: str
    ) -> None:
        """Check one shape, and bind the names that its rule uses. None allows any."""
        if shape is None:
            return
        is_open = self.batchable and (rule is None or rule.gap is not None)
        if is_open:
            self.waiting = (*self.waiting, (shape, rule, path))
        if rule is None:
            return
        extra = len(shape) - rule.rank
        if extra < 0 or (extra > 0 and rule.gap is None and not self.batchable):
            raise self._mismatch(shape, rule, path)
        for index, declared in rule.constraints:
            if is_open and index >= 0:  # where it stands depends on the batch shape
                continue
            size = shape[index : index + extra] if index == rule.gap else shape[index]
            if (declared, path) in self.guessed:
                continue
            if declared in rule.computed:
                self.equate(rule.expressions[str(declared)], size, path)
            elif isinstance(declared, str):
                self.bind(declared, size, path)
            elif not _may_equal(size, declared):
                raise self._mismatch(shape, rule, path)
        if self.batchable and not is_open:
            self.bind(BATCH, shape[:extra], path)

    def finish(self) -> None:
        """Check what had to wait until all fields had been seen."""
        if self.waiting and BATCH in self.bound:
            self._check_waiting()
        if self.equations:
            self._check_equations()

    def batch_shape(self) -> Any:
        """The batch shape, or `()` if no field has fixed one."""
        return self.bound[BATCH][0] if BATCH in self.bound else ()

    def sizes(self) -> dict[str, Any]:
        """The size of each name that has one."""
        return {**self.foreseen, **{n: pair[0] for n, pair in self.bound.items()}}

    def equate(self, expression: SizeExpression, size: Any, path: str) -> None:
        """Require an expression to have this size."""
        if size is None:
            return
        sizes = self.sizes()
        if not expression.unknown(sizes):
            self._require(expression, size, path, sizes)
        self.equations = (*self.equations, (expression, size, path))

    def guess(self, expression: SizeExpression, size: int, path: str) -> None:
        """As `equate`, for a size that no value showed and that so fixes no name."""
        self.equate(expression, size, path)
        self.guessed = (*self.guessed, (expression.text, path))

    def _check_equations(self) -> None:
        # The field that fixes a name may be absent, and some size must still fit.
        given = {name: pair[0] for name, pair in self.bound.items()}
        sizes = solved(given, [equation[:2] for equation in self.equations])
        for expression, size, path in self.equations:
            unknown = expression.unknown(sizes)
            if not unknown:
                self._require(expression, size, path, sizes)
                continue
            self.bind(expression.text, size, path)
            least = expression.value({**sizes, **dict.fromkeys(unknown, 0)})
            most = expression.value({**sizes, **dict.fromkeys(unknown, 1)})
            if isinstance(size - least, int) and (
                size < least or (size != least and len(unknown) == 1 and most == least)
            ):
                raise _unsolvable(expression, size, path, unknown)

    def _require(
        self, expression: SizeExpression, size: Any, path: str, sizes: dict[str, Any]
    ) -> None:
        for name in expression.names:
            if isinstance(sizes[name], int) and sizes[name] < 0:
                reason = f"dimension {expression.text!r} needs a size, but {name} is {sizes[name]}"
                raise wrong_shape(path, reason)
        expected = expression.value(sizes)
        if _may_equal(size, expected):
            return
        sources = []
        for name in expression.names:
            if name in self.bound:
                source = self.bound[name][1]
            else:
                places = [at for e, _, at in self.equations if name in e.names]
                if places[:1] == [path]:
                    raise _unsolvable(expression, size, path, [name])
                source = places[0] if places else "a later field"
            sources.append(f"{name} is {sizes[name]} in {source}")
        raise wrong_shape(
            path,
            f"dimension {expression.text!r} is {size} here, but {' and '.join(sources)}",
            f"it must be {expected}",
        )

    def _check_waiting(self) -> None:
        batch_shape, source = self.bound[BATCH]
        rank, sample = len(batch_shape), BoundSizes(False)
        sample.bound = self.bound
        for shape, rule, path in self.waiting:
            if not _may_equal(shape[:rank], batch_shape):
                raise wrong_shape(
                    path,
                    f"its shape {shape} does not start with the batch shape, which is "
                    f"{batch_shape} in {source}",
                    "give all arrays the same leading dimensions",
                )
            sample.check(shape[rank:], rule, path)
        self.equations = (*self.equations, *sample.equations)

    def bind(self, name: str, size: Any, path: str) -> None:
        """Give a name its size, or check the size against the one it has."""
        if size is None:
            return
        if name not in self.bound:
            self.bound[name] = (size, path)
            return
        earlier, earlier_path = self.bound[name]
        if not _may_equal(size, earlier):
            what = name if name == BATCH else f"dimension {name!r}"
            raise wrong_shape(
                path,
                f"{what} is {size} here but {earlier} in {earlier_path}",
                "they must be equal",
            )
        if isinstance(size, tuple) and any(each is None for each in earlier):
            known = [b if a is None else a for a, b in zip(earlier, size, strict=True)]
            self.bound[name] = (tuple(known), path)

    def _mismatch(self, shape: Any, rule: ShapeRule, path: str) -> ShapeError:
        after = " after any batch dimensions" if self.batchable else ""
        return wrong_shape(path, f"expected shape {rule.text}{after}, got {shape}")


def _unsolvable(
    expression: SizeExpression, size: Any, path: str, names: list[str]
) -> ShapeError:
    reason = f"dimension {expression.text!r} is {size}, which no size of {' and '.join(names)} gives"
    return wrong_shape(path, reason)


def _may_equal(a: Any, b: Any) -> bool:
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(_may_equal, a, b))
    return a is None or b is None or bool(a == b)
