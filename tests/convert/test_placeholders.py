"""`unchecked` builds and copies records with no conversion or checks."""

import pytest

import extgen
from tests.conftest import PRELUDE

STUB = """
class R(RecordStub):
    x: NDArray[np.float32]
    maybe: NDArray[np.float32] | None = None
    pair: tuple[NDArray[np.float32] | None, int] = (None, 1)
    named: Mapping[str, NDArray[np.float32]] = {}
    unit: str = "m"

    def __validate__(self) -> None:
        assert self.x.size

class Bins(RecordStub, batchable=True):
    edges: Annotated[NDArray[np.float32], Shape("n+1")]
    counts: Annotated[NDArray[np.float32], Shape("n")] = np.ones(1, np.float32)
    weight: Annotated[NDArray[np.float32], Shape()] | None = np.ones((), np.float32)
"""


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB, "placeheld")


def test_a_copy_keeps_the_structure(m):
    record = m.R([1], [2], ([3], 4), {"a": [5]}, "km")
    copy = extgen.unchecked(record, x=0, maybe=None, pair=["p", 4], named={"a": "q"})
    assert copy.flatten() == ([0, None, "p", "q"], record.flatten()[1])
    assert extgen.unchecked(record) == record


def test_a_class_gives_its_defaults(m):
    assert extgen.unchecked(m.R, x=0).flatten() == ([0], m.R([1]).flatten()[1])
    present = extgen.unchecked(m.R, x=0, maybe=1, pair=(2, 1))
    assert present.flatten() == ([0, 1, 2], m.R([1], [1], ([1], 1)).flatten()[1])


def test_mistakes(m):
    with pytest.raises(TypeError, match="no field 'mabe'; did you mean 'maybe'"):
        extgen.unchecked(m.R, x=0, mabe=0)
    with pytest.raises(TypeError, match=r"R\.x has no default; pass x="):
        extgen.unchecked(m.R)
    with pytest.raises(TypeError, match="takes a generated record class"):
        extgen.unchecked(dict, x=0)


def type_checked():
    use = """\
        import extgen
        from placeheld import R

        a: R = extgen.unchecked(R, x=0)
        b: R = extgen.unchecked(a, x=None)
        c: int = extgen.unchecked(R, x=0).unit  # wrong
        """
    return {
        "placeheld_stub.py": "# unchecked\n" + PRELUDE + STUB,
        "placeheld_uses.py": use,
    }
