"""Checks shapes against their declarations, and named dimensions against each other."""

from typing import Any

from extgen.runtime.base.errors import ShapeError, wrong_shape
from extgen.runtime.base.shape import Shape, is_variadic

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
        self.text = repr(shape).removeprefix("Shape")
        if len(shape) == 1 and self.gap is None:
            self.text = f"{self.text[:-1]},)"


class BoundSizes:
    """The sizes that one record's fields have given to its named dimensions so far.

    Sizes may be symbolic while a framework traces, so they are compared only with `==`.
    """

    def __init__(self, batchable: bool) -> None:
        self.batchable = batchable
        self.bound: dict[str, tuple[Any, str]] = {}
        self.waiting: tuple[tuple[Any, ShapeRule | None, str], ...] = ()
        """The shapes of open rank in a batch, until another has fixed the batch shape."""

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
            if isinstance(declared, str):
                self.bind(declared, size, path)
            elif not _may_equal(size, declared):
                raise self._mismatch(shape, rule, path)
        if self.batchable and not is_open:
            self.bind(BATCH, shape[:extra], path)

    def finish(self) -> None:
        """Check the waiting shapes, once all fields have been seen."""
        if not self.waiting or BATCH not in self.bound:
            return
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


def _may_equal(a: Any, b: Any) -> bool:
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(_may_equal, a, b))
    return a is None or b is None or bool(a == b)
