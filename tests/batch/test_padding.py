import numpy as np
import pytest

from extgen import FieldTypeError, ShapeError, pad_stack, stack
from tests.batch_samples import assert_leaves, boxes, leaves, step, tree


def listed(lengths):
    assert all(sizes.dtype == np.int64 for sizes in lengths.values())
    return {name: sizes.tolist() for name, sizes in lengths.items()}


def padded(arrays, fill=0):
    largest = np.max([array.shape for array in arrays], axis=0)
    return np.stack(
        [
            np.pad(a, [(0, gap) for gap in largest - a.shape], constant_values=fill)
            for a in arrays
        ]
    )


def test_two_none_and_five_boxes(m):
    samples = [boxes(m, count) for count in (2, 0, 5)]
    batch, lengths = pad_stack(samples)
    assert batch.boxes.shape == (3, 5, 4)
    assert listed(lengths) == {"n": [2, 0, 5]}
    columns = zip(*map(leaves, samples), strict=True)
    assert_leaves(batch, samples[0], map(padded, columns))


def test_equal_sizes_give_the_stack_and_still_their_lengths(m):
    samples = [tree(m), tree(m, start=50)]
    batch, lengths = pad_stack(samples, fill="never used")
    assert batch == stack(samples)
    assert listed(lengths) == {"t": [4, 4], "d": [2, 2]}


def test_a_nested_record_has_names_of_its_own(m):
    pixels = [np.ones((1, 3), np.uint8), np.ones((2, 1), np.uint8)]
    samples = [m.Picture(pixels[0], boxes(m, 4)), m.Picture(pixels[1], boxes(m, 3))]
    batch, lengths = pad_stack(samples)
    assert listed(lengths) == {
        "n": [1, 2],
        "pixels.shape[-1]": [3, 1],
        "target.n": [4, 3],
    }
    np.testing.assert_array_equal(batch.pixels, padded(pixels), strict=True)
    assert batch.target.labels.tolist() == [[1, 2, 3, 4], [1, 2, 3, 0]]


def test_episodes_pad_along_the_dimension_that_their_field_names(m):
    episodes = [m.Episode(step(m, (t,), start=1)) for t in (1, 3)]
    batch, lengths = pad_stack(episodes)
    assert listed(lengths) == {"t": [1, 3], "steps.d": [3, 3]}
    assert batch.steps.action.tolist() == [[1, 0, 0], [1, 2, 3]]
    assert batch.validate().batch_shape == (2,)


def test_batches_pad_after_their_batch_dimensions(m):
    batch, lengths = pad_stack([step(m, (4,), d=1), step(m, (4,), d=2)])
    assert (batch.obs.shape, listed(lengths)) == ((2, 4, 2), {"d": [1, 2]})


def test_an_int_field_that_is_a_dimension_takes_the_padded_size(m):
    samples = [m.Counted([1], 1), m.Counted([1, 2, 3], 3)]
    batch, lengths = pad_stack(samples, fill=np.inf)
    assert batch == m.Counted([[1, np.inf, np.inf], [1, 2, 3]], 3)
    assert listed(lengths) == {"n": [1, 3]}


def test_each_field_can_have_its_own_fill(m):
    samples = [m.Picture([[1]], boxes(m, count)) for count in (0, 1)]
    fill = {"target": -1, "target.crowd": True, "target.boxes": 0.5}
    target = pad_stack(samples, fill)[0].target[0]
    assert target == m.Boxes([[0.5] * 4], [-1], [True])


def test_a_fill_may_name_what_is_absent_but_not_what_is_unknown(m):
    samples = [m.Picture([[1]], None), m.Picture([[1, 2]], None)]
    batch, _ = pad_stack(samples, {"target.labels": -1, "pixels": 9})
    assert batch.pixels.tolist() == [[[1, 9]], [[1, 2]]]
    with pytest.raises(ValueError, match=r"key 'pixel', .* its arrays are 'pixels'"):
        pad_stack(samples, {"pixel": 9})


@pytest.mark.parametrize(("fill", "text"), [(0, ""), ("<pad>", "<pad>")])
def test_text_widens_for_its_fill(m, fill, text):
    batch, _ = pad_stack([m.Open(0, ["a"]), m.Open(0, ["bb", "c"])], fill)
    assert batch.row.tolist() == [["a", text], ["bb", "c"]]


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("u1", -1),
        ("i1", 300),
        ("i8", 0.5),
        ("i8", np.nan),
        ("f2", 1e9),
        ("?", -1),
        ("U1", 7),
        ("f4", "1"),
        ("f4", None),
        ("f4", [1, 2]),
    ],
)
def test_a_fill_that_does_not_fit_is_refused(m, dtype, fill):
    samples = [m.Open(0, np.ones(n, dtype)) for n in (1, 2)]
    with pytest.raises(FieldTypeError, match=r"Open\.row: cannot pad .*fill={'row'"):
        pad_stack(samples, fill)


def test_a_fixed_size_is_not_padded_to_another_members(build):
    m = build("""
        class Either(RecordStub, batchable=True):
            x: Annotated[np.ndarray, Shape(2, 3)] | Annotated[np.ndarray, Shape(3, 2)]
        """)
    with pytest.raises(ShapeError, match=r"Either.x: .* fixed size is never padded"):
        pad_stack([m.Either(np.ones((2, 3))), m.Either(np.ones((3, 2)))])
