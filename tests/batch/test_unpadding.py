"""Fixed sizes and multiples in `pad_stack`, `padding_mask` and `unpad`."""

import numpy as np
import pytest

from extgen import ShapeError, pad_stack, padding_mask, unpad
from tests.batch_samples import boxes, step
from tests.ragged_samples import g as g
from tests.ragged_samples import graphs


def test_sizes_and_multiples_go_by_name(m, g):
    batch, lengths = pad_stack(graphs(g), sizes={"n": 7}, multiple_of={"e": 4})
    assert (batch.validate().x.shape, batch.ends.shape, batch.e) == (
        (3, 7, 1),
        (3, 2, 4),
        4,
    )
    assert lengths["n"].tolist() == [2, 0, 3]
    assert pad_stack(graphs(g), sizes={"n": 3}, multiple_of=2)[0].x.shape == (3, 3, 2)
    assert pad_stack(graphs(g), dims="e", sizes={"n": 4})[0].x.shape == (3, 4, 1)
    picture = m.Picture([[1]], boxes(m, 1))
    batch = pad_stack([picture], sizes={"target.n": np.int64(5)})[0]
    assert (batch.pixels.shape, batch.target.labels.shape) == ((1, 1, 1), (1, 5))


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        (
            {"sizes": {"n": 2}},
            ShapeError,
            r"Graph.x: 'n' is 3 in record 2.*select_along",
        ),
        ({"sizes": {"q": 2}}, ShapeError, "no dimension 'q'.*it finds 'n', 'd', 'e'"),
        ({"multiple_of": {"q": 2}}, ShapeError, "no dimension 'q'"),
        ({"sizes": {"n": 3.0}}, ValueError, r"sizes\['n'\] is an int"),
        ({"multiple_of": {"n": 0}}, ValueError, "1 or more"),
        ({"sizes": 3}, TypeError, "sizes is like"),
        (
            {"sizes": {"n": 5}, "multiple_of": {"n": 2}},
            ValueError,
            "cannot have the size 5",
        ),
    ],
)
def test_bad_sizes(g, options, error, text):
    with pytest.raises(error, match=text):
        pad_stack(graphs(g), **options)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("multiple", [1, 4])
def test_unpad_gives_what_pad_stack_was_given(m, g, build_once, side, multiple):
    Bins = build_once("""
        class Bins(RecordStub, batchable=True):
            counts: Annotated[NDArray[np.int64], Shape("n")] | None
            edges: Annotated[NDArray[np.int64], Shape("n+1")]
        """).Bins
    for records in (
        graphs(g),
        [m.Picture(np.ones((n, 4 - n), int), boxes(m, n)) for n in (1, 3)],
        [g.Video(g.Frame([1, 2], ["a", "b"]), "x"), g.Video(g.Frame([3], ["c"]), "y")],
        [step(m, (2,), d=1), step(m, (2,), d=3)],
        [Bins([1], [2, 3]), Bins([4, 5], [6, 7, 8])],
        [Bins(None, [2, 3]), Bins(None, [6, 7, 8])],
    ):
        batch, lengths = pad_stack(records, side=side, multiple_of=multiple)
        assert unpad(batch, lengths, side=side) == records


def test_the_mask_marks_what_is_real(m):
    for side in ("left", "right"):
        batch, lengths = pad_stack([boxes(m, n) for n in (2, 0, 3)], side=side)
        mask = padding_mask(batch, lengths, "n", side=side)
        np.testing.assert_array_equal(mask, batch.crowd, strict=True)
    assert padding_mask(batch[0], {"n": 2}, "n").tolist() == [True, True, False]
    batch, lengths = pad_stack([step(m, (2,), d=1), step(m, (2,), d=2)])
    assert padding_mask(batch, lengths, "d").tolist() == [[[1, 0]] * 2, [[1, 1]] * 2]
    batch, lengths = pad_stack([m.Picture([[1]], boxes(m, n)) for n in (1, 2)])
    assert padding_mask(batch, lengths, "target.n").tolist() == [[1, 0], [1, 1]]


def test_a_nested_record_never_gets_its_owners_mask(build):
    m = build("""
        class Target(RecordStub, batchable=True):
            ids: Annotated[NDArray[np.int64], Shape("t")]
        class Pair(RecordStub, batchable=True):
            ids: Annotated[NDArray[np.int64], Shape("t")]
            target: Target
    """)
    pairs = [m.Pair([1, 2], m.Target([7])), m.Pair([1], m.Target([7, 8]))]
    batch, lengths = pad_stack(pairs)
    with pytest.raises(ShapeError, match=r"Target.ids: .*lengths\['target.t'\]"):
        padding_mask(batch.target, lengths, "t")
    own = padding_mask(batch.target, {"t": lengths["target.t"]}, "t").tolist()
    assert own == padding_mask(batch, lengths, "target.t").tolist() == [[1, 0], [1, 1]]
    assert padding_mask(batch, lengths, "t").tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize("use", [unpad, lambda b, n: padding_mask(b, n, "n")])
@pytest.mark.parametrize(
    ("lengths", "error", "text"),
    [
        (
            {"n": [1, 2, 2]},
            ShapeError,
            r"Boxes.boxes: .*shape \(3,\).*pass the lengths",
        ),
        ({"n": [1, 3]}, ShapeError, "Boxes.boxes: .*include 3.*padded size is 2"),
        ({"n": [-1, 2]}, ShapeError, "include -1"),
        ({"n": 2}, ShapeError, r"shape \(\)"),
        ({"n": [1.0, 2.0]}, TypeError, "must be ints"),
        ({"q": [1, 2]}, ShapeError, "'q'"),
        ([1, 2], TypeError, "takes lengths by name"),
    ],
)
def test_lengths_of_another_batch(m, use, lengths, error, text):
    with pytest.raises(error, match=text):
        use(pad_stack([boxes(m, 1), boxes(m, 2)])[0], lengths)
