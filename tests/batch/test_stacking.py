import dataclasses

import numpy as np
import pytest

import extgen
from extgen import FieldTypeError, ShapeError, concat, stack
from tests.batch_samples import assert_leaves, leaves, step, tree, with_leaves


def pad_stack(records):
    return extgen.pad_stack(records)[0]


def stack_last(records):
    return stack(records, axis=-1)


def concat_rows(records):
    return concat([record[None] for record in records])


any_join = pytest.mark.parametrize("join", [stack, stack_last, concat_rows, pad_stack])


@dataclasses.dataclass(frozen=True)
class Setting:
    value: object


@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize("shape", [(), (2,), (0,), (2, 3)])
def test_stack_is_numpys_on_each_batch_axis(m, make, shape):
    records = [make(m, shape, start) for start in (0, 100, 200, 300)]
    columns = list(zip(*map(leaves, records), strict=True))
    for axis in range(len(shape) + 1):
        expected = [np.stack(column, axis) for column in columns]
        assert_leaves(stack(records, axis), records[0], expected)
        assert_leaves(stack(records, axis - len(shape) - 1), records[0], expected)


@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize(("axis", "other"), [(0, (0, 3)), (1, (2, 5)), (-1, (2, 1))])
def test_concat_is_numpys_on_each_batch_axis(m, make, axis, other):
    a, b = make(m, (2, 3)), make(m, other, 100)
    pairs = zip(leaves(a), leaves(b), strict=True)
    assert_leaves(concat([a, b], axis), a, [np.concatenate(p, axis % 2) for p in pairs])


def test_any_iterable_will_do(m):
    batch = step(m, (3,))
    assert stack(row for row in batch) == stack(tuple(batch)) == stack(batch) == batch


@any_join
def test_the_result_is_a_copy(m, join):
    sample = tree(m)
    assert not any(map(np.shares_memory, leaves(join([sample])), leaves(sample)))


def test_memory_layout_does_not_matter(m):
    records = [with_leaves(tree(m, (2, 3), s), np.asfortranarray) for s in (0, 100)]
    assert stack(records) == stack([tree(m, (2, 3), s) for s in (0, 100)])


@any_join
def test_numpy_scalars_from_arithmetic_count_as_arrays(m, join):
    doubled = with_leaves(tree(m), lambda leaf: leaf + leaf)
    expected = [np.stack([leaf, leaf + leaf]) for leaf in leaves(tree(m))]
    assert_leaves(join([tree(m), doubled]), doubled, expected)


@any_join
@pytest.mark.parametrize("dtype", ["M8[s]", ">i4", "c8", "S2", [("a", "i2")], "u8"])
def test_every_dtype_is_kept(m, join, dtype):
    row = np.arange(2).astype(dtype)
    batch = join([m.Open(row[0, ...], row), m.Open(row[1, ...], row)])
    assert_leaves(batch, batch, [row, np.array([row, row], dtype)])


@any_join
def test_text_widens(m, join):
    batch = join([m.Open("a", ["b"]), m.Open("longer", ["wide"]), m.Open("", ["c"])])
    assert batch.value.tolist() == ["a", "longer", ""]
    assert batch.row.tolist() == [["b"], ["wide"], ["c"]]


@any_join
@pytest.mark.parametrize("field", ["value", "row"])
@pytest.mark.parametrize(
    "dtypes", ["f4 f8", "f8 f4", "f8 i8", "i1 ?", "U1 i8", "U1 S1", "m8[ms] m8[s]"]
)
def test_dtypes_are_never_promoted(m, join, field, dtypes):
    sample = m.Open(0, [0])
    records = [
        sample.replace(**{field: getattr(sample, field).astype(dtype)})
        for dtype in dtypes.split()
    ]
    with pytest.raises(FieldTypeError, match=rf"Open\.{field} is .* record 1; .*cast"):
        join(records)


@any_join
def test_a_differing_static_field_is_named(m, join):
    message = r"Step\.env is 'cartpole' in record 0 but 'pong' in record 2; .*np\.str_"
    with pytest.raises(ValueError, match=message):
        join([step(m), step(m), step(m, env="pong")])


@any_join
@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (x,), Setting])
@pytest.mark.parametrize(("a", "b"), [(1, 1.0), (1, True), (0.0, -0.0)])
def test_static_values_that_are_merely_equal_are_not_merged(m, join, wrap, a, b):
    records = [m.Tagged(0, wrap(a)), m.Tagged(0, wrap(b))]
    with pytest.raises(ValueError, match=r"Tagged\.tag is"):
        join(records)
    with pytest.raises(ValueError, match=r"Holder\.inner\.tag is"):
        join([m.Holder(record) for record in records])


@any_join
@pytest.mark.parametrize("text", ["nan", "1.5"])
def test_static_values_need_not_be_one_object(m, join, text):
    batch = join([m.Tagged(value, Setting(float(text))) for value in (1, 2)])
    assert (batch.value.tolist(), str(batch.tag.value)) == ([1, 2], text)


@any_join
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"absent": 1.0}, r"Tree\.absent is None in record 0 but an array"),
        ({"many": ()}, r"Tree\.many is a tuple of 2 in record 0 but a tuple of 0"),
        ({"named": {"a": 1, "b": 2}}, r"Tree\.named is a mapping with keys \['a', 'z'"),
    ],
)
def test_a_differing_structure_is_named(m, join, change, message):
    with pytest.raises(ValueError, match=message):
        join([tree(m), tree(m).replace(**change)])


def test_mappings_line_up_by_key(m):
    batch = stack(
        [tree(m).replace(named=n) for n in ({"z": 1, "a": 2}, {"a": 3, "z": 4})]
    )
    assert [(k, v.tolist()) for k, v in batch.named.items()] == [
        ("z", [1, 4]),
        ("a", [2, 3]),
    ]


def test_differing_sizes_point_to_pad_stack(m):
    message = r"Step\.obs: .* \(3,\) in record 0 but \(2,\) in record 1; .*pad_stack"
    with pytest.raises(ShapeError, match=message):  # they sum to three times three
        stack([step(m, d=3), step(m, d=2), step(m, d=4)])
    with pytest.raises(ShapeError, match=r"Step\.obs: a sample's shape is \(3,\)"):
        concat([step(m, (1,), d=3), step(m, (2,), d=2)])


@pytest.mark.parametrize("join", [stack, pad_stack, lambda r: concat(r, axis=-1)])
@pytest.mark.parametrize(("a", "b"), [((2, 3), (3, 3)), ((1,), ()), ((2,), (2, 1))])
def test_differing_batch_shapes_are_refused(m, join, a, b):
    with pytest.raises(ShapeError, match=r"Step\.obs: the batch shape is .* record 1"):
        join([step(m, a), step(m, b)])


def test_concat_of_samples_points_to_stack(m):
    with pytest.raises(ShapeError, match=r"record 0 is one Step; .*extgen\.stack"):
        concat([step(m), step(m)])


@pytest.mark.parametrize(("join", "axis"), [(stack, 2), (stack, -3), (concat, 1)])
def test_an_axis_never_reaches_a_declared_dimension(m, join, axis):
    with pytest.raises(ShapeError, match="counts batch dimensions only"):
        join([m.Point(np.ones((3, 2)))], axis)


@pytest.mark.parametrize("axis", [None, 0.0, False])
def test_an_axis_is_an_int(m, axis):
    with pytest.raises(TypeError, match="axis must be an int"):
        stack([step(m)], axis)


@pytest.mark.parametrize("join", [stack, concat, pad_stack])
def test_what_cannot_be_joined_is_explained(m, join):
    with pytest.raises(ValueError, match=r"at least one record; .*extgen\.zeros"):
        join([])
    with pytest.raises(TypeError, match=r"class Single\(RecordStub, batchable=True\)"):
        join([m.Single([1])])
    with pytest.raises(TypeError, match=r"expected a record .* got dict"):
        join([{"a": 1}])
    with pytest.raises(TypeError, match="takes a list of records, got Single"):
        join(m.Single([1]))
    with pytest.raises(TypeError, match=r"record 0 is a Step but record 1 is .*Point"):
        join([step(m), m.Point([1, 2])])
    with pytest.raises(ShapeError, match="this Optionals holds no arrays"):
        join([m.Optionals(None)] * 2)
    with pytest.raises(FieldTypeError, match=r"Step\.obs: expected an array"):
        join([step(m), with_leaves(step(m), lambda leaf: None)])


@any_join
def test_the_result_is_read_only_where_the_class_is_deep_frozen(m, join):
    batch = join([m.HalfFrozen(1, m.Frozen([1]))] * 2)
    assert batch.loose.flags.writeable
    assert not batch.frozen.values.flags.writeable
