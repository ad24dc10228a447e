"""`concat_along`, `split_along`, `Indexes` and the options of `pad_stack`."""

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError
from tests.batch_samples import boxes
from tests.conftest import PRELUDE
from tests.ragged_samples import g as g
from tests.ragged_samples import graphs


def test_edges_point_at_the_same_nodes_after_joining(g):
    joined, lengths = extgen.concat_along(graphs(g), "n", "e")
    assert joined.validate().x[joined.ends, 0].tolist() == [[1, 5, 3], [2, 4, 5]]
    assert (joined.e, joined.ends.dtype) == (3, np.int32)
    assert {k: v.tolist() for k, v in lengths.items()} == {
        "n": [2, 0, 3],
        "e": [1, 0, 2],
    }
    assert extgen.split_along(joined, lengths) == graphs(g)


def test_a_dimension_may_be_only_an_int_field(g):
    parts = [g.Bare(3, [2]), g.Bare(2, [0, 1])]
    joined, lengths = extgen.concat_along(parts, "n", "e")
    assert joined == g.Bare(5, [2, 3, 4])
    assert extgen.split_along(joined, lengths) == parts
    with pytest.raises(FieldTypeError, match=r"Bare.ends: .* would overflow uint8"):
        extgen.concat_along([g.Bare(255, [0]), g.Bare(2, [1])], "n", "e")


def test_nested_records_have_dimensions_of_their_own(g):
    a, _, b = graphs(g)
    pairs = [g.Pair(a, b), g.Pair(b, a)]
    joined, lengths = extgen.concat_along(pairs, "n", "e")
    assert joined.right == extgen.concat_along([b, a], "n", "e")[0]
    assert lengths["left.n"].tolist() == [2, 3] and lengths["right.n"].tolist() == [
        3,
        2,
    ]
    assert extgen.split_along(joined, lengths) == pairs


def test_per_sample_values_join_and_pad_with_their_samples(g):
    videos = [g.Video(g.Frame([1, 2], ["a", "b"])), g.Video(g.Frame([3], ["c"]))]
    joined, lengths = extgen.concat_along(videos, "t")
    assert joined == g.Video(g.Frame([1, 2, 3], ["a", "b", "c"]))
    assert extgen.split_along(joined, lengths) == videos
    padded, _ = extgen.pad_stack(videos, side="left", multiple_of=3)
    assert padded.frames.file.tolist() == [[None, "a", "b"], [None, None, "c"]]
    with pytest.raises(ValueError, match=r"Video.title differs"):
        extgen.concat_along([videos[0], videos[1].replace(title="x")], "t")


@pytest.mark.parametrize("index", [2, -1])
def test_an_index_out_of_range_is_refused(g, index):
    bad = g.Graph([[1], [2]], [[0], [index]], 1)
    with pytest.raises(IndexError, match=f"Graph.ends: index {index} .* record 1"):
        extgen.concat_along([graphs(g)[0], bad], "n", "e")


def test_what_cannot_lie_end_to_end_is_refused(g):
    a, _, b = graphs(g)
    with pytest.raises(ShapeError, match=r"Graph.ends: it has none of .*'n'"):
        extgen.concat_along([a, a], "n")
    with pytest.raises(ShapeError, match=r"Dense.links: it has .*'n' and 'n'"):
        extgen.concat_along([g.Dense(np.eye(2))], "n")
    with pytest.raises(ShapeError, match=r"no dimension 'm'.*'n', 'd', 'e'"):
        extgen.concat_along([a, b], "m")
    with pytest.raises(ShapeError, match=r"Graph.x: .* only 'n' may differ"):
        extgen.concat_along([a, b.replace(x=np.ones((3, 2)))], "n", "e")


@pytest.mark.parametrize(
    ("lengths", "error", "text"),
    [
        ({"n": [2, 2], "e": [1, 2]}, ShapeError, "must add up to 5"),
        ({"n": [2, 3], "e": [3]}, ShapeError, "different numbers"),
        ({"n": [2.0, 3], "e": [1, 2]}, TypeError, "list of ints"),
        ({"n": [2, 3], "e": [2, 1]}, IndexError, "Graph.ends: index 4"),
    ],
)
def test_wrong_lengths_are_refused(g, lengths, error, text):
    with pytest.raises(error, match=text):
        extgen.split_along(extgen.concat_along(graphs(g), "n", "e")[0], lengths)


def test_padding_on_the_left_keeps_indexes_on_their_elements(g):
    batch, lengths = extgen.pad_stack(graphs(g), {"ends": -1}, side="left")
    assert batch.x[..., 0].tolist() == [[0, 1, 2], [0, 0, 0], [3, 4, 5]]
    assert batch.ends[0].tolist() == [[-1, 1], [-1, 2]] and batch.e == 2
    assert batch.ends[2].tolist() == [[2, 0], [1, 2]]
    assert lengths["n"].tolist() == [2, 0, 3]


def test_only_the_named_dimensions_are_padded_and_rounded(g):
    batch, lengths = extgen.pad_stack(graphs(g), dims=["n", "e"], multiple_of=4)
    assert (batch.validate().x.shape, batch.ends.shape, batch.e) == (
        (3, 4, 1),
        (3, 2, 4),
        4,
    )
    assert lengths["e"].tolist() == [1, 0, 2]
    a = graphs(g)[0]
    assert extgen.pad_stack([a, a], multiple_of=2)[0].validate().x.shape == (2, 2, 2)
    with pytest.raises(ShapeError, match=r"Graph.x: .* add 'd' to `dims`"):
        extgen.pad_stack([a, a.replace(x=np.ones((2, 3)))], dims="n")


def test_an_unnamed_dimension_is_not_among_dims(m):
    pictures = [m.Picture(np.ones((1, n), int), boxes(m, n)) for n in (1, 2)]
    with pytest.raises(ShapeError, match=r"Picture.pixels: .* give it a name"):
        extgen.pad_stack(pictures, dims=["target.n"])


@pytest.mark.parametrize(
    "options", [{"side": "top"}, {"multiple_of": 0}, {"dims": "q"}]
)
def test_bad_padding_options_are_refused(g, options):
    with pytest.raises(ValueError, match="pad_stack"):
        extgen.pad_stack(graphs(g), **options)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ('NDArray[np.float32], extgen.Indexes("n")', "not an array of ints"),
        ('NDArray[np.int64], extgen.Indexes("m")', "which the class does not have"),
        ('NDArray[np.int64], extgen.Indexes("n+1")', "the name of one dimension"),
        ('int, extgen.Indexes("n")', "does not apply"),
    ],
)
def test_a_meaningless_marker_is_a_build_error(build, field, text):
    stub = f"{PRELUDE}class A(RecordStub):\n    n: int\n    x: Annotated[{field}]\n"
    [error] = build.errors({"a_stub.py": stub})
    assert text in error.message
