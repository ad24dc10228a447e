import sys

import ml_dtypes
import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import extgen
from extgen import FieldTypeError, ShapeError
from extgen.testing import example, records
from tests.plain_samples import MAKEABLE, STUB


@pytest.fixture(scope="module")
def m(build_once):
    return build_once(STUB)


@pytest.mark.parametrize("name", [*MAKEABLE, "Model"])
def test_an_example_is_valid_and_follows_its_seed(m, name):
    cls = getattr(m, name)
    first, again, other = (example(cls, seed=seed).validate() for seed in (0, 0, 1))
    assert type(first) is cls and first == again
    assert (first == other) is (cls is m.Open)  # whose defaults say more than its types


def test_examples_stack_and_tell_their_dimensions_apart(m):
    batch = extgen.stack([example(m.Scene, seed=seed) for seed in range(3)])
    assert len({*batch.points.shape[1:], *batch.names.shape[1:]}) == 3
    assert batch.extra.shape[2] == batch.points.shape[2] and len(set(batch.file)) == 3
    assert 0 <= batch.points.min() < batch.points.max() < 1


def test_examples_that_took_several_tries_stack_too(build):
    cls = build("""
        class Low(RecordStub, batchable=True):
            x: Annotated[NDArray[np.float32], Shape()]
            unit: str

            def __validate__(self) -> None:
                if (self.x > 0.5).any():
                    raise ValueError
    """).Low
    assert len(extgen.stack([example(cls, seed=seed) for seed in range(9)])) == 9


def test_keywords_give_sizes_and_fields(m):
    scene = example(m.Scene, (2, 3), n=0, k=5, mode=m.Mode.SAFE)
    assert (scene.batch_shape, scene.mode) == ((2, 3), m.Mode.SAFE)
    assert (scene.points.shape[2], scene.boxes.batch_shape) == (0, (2, 3, 5))
    scene = example(m.Scene, points=np.ones((7, 1, 9)))
    assert (scene.batch_shape, scene.extra.shape[-1]) == ((7,), 9)
    graph = example(m.Graph, n=2, e=50, lead=(1, 2))
    assert (graph.nodes.shape, graph.offsets.shape) == ((2, 2), (3,))
    assert set(graph.senders) == {0, 1} and graph.values.shape == (1, 2, 50)
    assert example(m.Graph, offsets=[0] * 8).n == 7
    assert example(m.Step[m.Box], observation=1).observation == 1


def test_it_tries_again_until_validate_passes(m):
    made = [example(m.Interval, seed=seed) for seed in range(20)]
    assert all(each.low <= each.high for each in made)
    with pytest.raises(ValueError, match="low is above high; pass the fields"):
        example(m.Interval, low=2.0)


def test_bad_arguments_are_named(m, build):
    other = build("""
        from scipy.sparse import csr_array

        class Owner(RecordStub):
            thing: csr_array

        class Endless(RecordStub):
            again: "Endless"
    """)
    cases = [
        (lambda: example(m.Scene, point=1), TypeError, "did you mean 'points'"),
        (lambda: records(m.Scene, point=1), TypeError, "did you mean 'points'"),
        (lambda: example(dict), TypeError, "takes a generated record class"),
        (lambda: example(m.Graph, 2), ShapeError, "batchable=True"),
        (lambda: example(m.Scene, n=-1), ShapeError, "negative"),
        (lambda: example(m.Scene, n=2, points=[[1]]), ShapeError, "cannot also be 2"),
        (lambda: example(m.Box, 2, label=[1]), ShapeError, "cannot also be"),
        (lambda: example(m.Box, label=0.5), FieldTypeError, r"Box\.label: expected"),
        (lambda: example(m.Graph, n=0), ValueError, "cannot point into a size of 0"),
        (lambda: example(other.Owner), FieldTypeError, r"make csr_array; pass thing="),
        (lambda: example(other.Endless), FieldTypeError, "pass again="),
    ]
    for call, error, message in cases:
        with pytest.raises(error, match=message):
            call()


def test_every_dtype_can_be_made(build):
    names = [
        "f2",
        ">f8",
        "g",
        "G",
        "u8",
        "U2",
        "S1",
        "M8[ns]",
        "m8[D]",
        "V3",
        "i1,(2,)f4",
    ]
    dtypes = [f"np.dtype({name!r})" for name in names]
    dtypes += [f"ml_dtypes.{name}" for name in ("bfloat16", "float8_e4m3fn", "int4")]
    lines = [f"    x{i}: Annotated[np.ndarray, {d}]\n" for i, d in enumerate(dtypes)]
    cls = build(f"import ml_dtypes\nclass R(RecordStub):\n{''.join(lines)}").R
    assert example(cls).x11.dtype == ml_dtypes.bfloat16

    @settings(max_examples=15)
    @given(records(cls))
    def check(record):
        assert record.validate() == record.replace()

    check()


def test_the_strategy_reaches_the_corners_and_shrinks(m):
    quick = settings(max_examples=300)
    tree = find(
        records(m.Tree), lambda t: t.left and t.left.value.any(), settings=quick
    )
    assert (tree.children, tree.left.value.tolist()) == ((), 1)
    seen = set()

    @settings(max_examples=60)
    @given(records(m.Scene, st.integers(0, 2), d=2, mode=st.just(m.Mode.SAFE)))
    def check(scene):
        assert (scene.points.shape[2], scene.mode) == (2, m.Mode.SAFE)
        seen.update([len(scene), str(getattr(scene.either, "dtype", None))])

    check()
    assert seen == {0, 1, 2, "None", "int32", "float32"}


@settings(max_examples=30)
@given(st.data())
def test_drawn_indexes_are_in_range(m, data):
    graph = data.draw(records(m.Graph))
    assert set(graph.senders) <= set(range(graph.n))


def test_a_missing_hypothesis_gives_the_command(m, monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    with pytest.raises(ModuleNotFoundError, match="pip install hypothesis"):
        records(m.Box)
