"""`select_along`."""

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError, select_along
from tests.batch_samples import boxes
from tests.ragged_samples import g as g
from tests.ragged_samples import graphs


@pytest.mark.parametrize(
    "index", [[2, 0], [-1, -1], [], [True, False, True], np.uint8([1]), slice(1, None)]
)
def test_it_indexes_each_array_that_has_the_dimension(m, g, index):
    given, picture = boxes(m, 3), m.Picture([[1]], boxes(m, 3))
    expected = m.Boxes(given.boxes[index], given.labels[index], given.crowd[index])
    assert select_along(given, "n", index) == expected
    assert select_along(picture, "target.n", index) == picture.replace(target=expected)
    assert select_along(extgen.stack([given] * 2), "n", index)[1] == expected
    links = np.arange(9).reshape(3, 3)
    assert select_along(g.Dense(links), "n", index) == g.Dense(links[index][:, index])


def test_indexes_and_int_fields_follow(g):
    graph = graphs(g)[2]
    fewer = select_along(select_along(graph, "e", [1]), "n", [2, 0]).validate()
    assert fewer == g.Graph([[5], [3]], [[1], [0]], 1)
    assert select_along(g.Bare(5, [4, 4]), "n", [1, 4, 4]) == g.Bare(3, [1, 1])
    video = g.Video(g.Frame([1, 2], ["a", "b"]), "title")
    assert select_along(video, "t", [1]) == g.Video(g.Frame([2], ["b"]), "title")


@pytest.mark.parametrize(
    ("name", "index", "error", "text"),
    [
        (
            "n",
            [0, 1],
            IndexError,
            "Graph.ends: it points at entry 2, which would be dropped",
        ),
        ("n", [3], IndexError, "Graph.x: index 3 is out of bounds for 'n'"),
        (
            "n",
            [True],
            ShapeError,
            "Graph.x: 'n' is 3, but the mask has 1 bools; pass one",
        ),
        ("n", 1, ShapeError, r"write \[i\]"),
        ("n", [[0]], ShapeError, "one list"),
        ("n", [0.5], IndexError, "ints or bools"),
        ("q", [0], ShapeError, "no dimension 'q'"),
    ],
)
def test_bad_input(g, name, index, error, text):
    with pytest.raises(error, match=text):
        select_along(graphs(g)[2], name, index)


def test_what_cannot_follow_is_refused(g, build):
    with pytest.raises(IndexError, match=r"Graph.ends: index -1 is not in range"):
        select_along(g.Graph([[1], [2]], [[0], [-1]], 1), "n", [1, 0])
    with pytest.raises(FieldTypeError, match=r"Bare.ends: .*300"):
        select_along(g.Bare(2, [1]), "n", [0] * 300 + [1])
    Bins = build("""
        class Bins(RecordStub):
            n: int
            edges: Annotated[NDArray[np.int64], Shape("n+1")]
        """).Bins
    with pytest.raises(
        ShapeError, match=r"Bins.edges: it has the dimension 'n ?\+ ?1'"
    ):
        select_along(Bins(1, [1, 2]), "n", [0])
