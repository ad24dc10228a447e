import numpy as np
import pytest

from extgen import ArraySpec, FieldTypeError, ShapeError, spec_of, zeros
from tests.batch_samples import assert_leaves, leaves, step, tree, with_leaves


def assert_zeros_like(batch, like):
    assert_leaves(batch, like, map(np.zeros_like, leaves(like)))
    assert all(leaf.flags.writeable for leaf in leaves(batch))


@pytest.mark.parametrize("shape", [(), (0,), (2, 5)])
def test_a_class_needs_only_its_named_sizes(m, shape):
    assert_zeros_like(zeros(m.Step, shape, d=4), step(m, shape, d=4))


def test_one_size_is_a_batch_shape(m):
    assert_zeros_like(zeros(m.Step, 3, d=1, env="x"), step(m, (3,), d=1, env="x"))


def test_a_spec_settles_everything(m):
    assert_zeros_like(zeros(spec_of(tree(m)), (2,)), tree(m, (2,)))
    assert_zeros_like(zeros(spec_of(tree(m, (3,))), (2,)), tree(m, (2, 3)))
    text = zeros(spec_of(m.Open("four", np.ones(2, "f2"))), (3,))
    assert (text.value.dtype, text.row.dtype) == ("U4", "f2")


def test_keywords_complete_a_spec(m):
    spec = spec_of(step(m, d=1)).most_specific_common_supertype([spec_of(step(m))])
    assert_zeros_like(zeros(spec, (2,), d=5, env="x"), step(m, (2,), d=5, env="x"))
    with pytest.raises(ShapeError, match=r"Step\.obs: dimension 'd' is 3 in the spec"):
        zeros(spec_of(step(m)), (2,), d=5)


def test_keywords_reach_nested_records_unless_an_outer_field_takes_them(m):
    batch = zeros(m.Composed, (2,), t=4, d=3, env="x", unit="ms")
    episode = m.Episode(step(m, (2, 4), env="x"))
    ends = (m.Point(np.ones((2, 2)), "m"), [1, 1])
    assert_zeros_like(batch, m.Composed(episode, ends, "ms"))


def test_a_nested_name_can_be_told_from_an_outer_one(m):
    unknown = ArraySpec([None], bool), ArraySpec([None], np.int64)
    target = m.Boxes.Spec(ArraySpec([None, 4]), unknown[1], unknown[0])
    spec = m.Picture.Spec(ArraySpec([None, 8], np.uint8), target)
    batch = zeros(spec, (2,), n=3, **{"target.n": 5})
    assert (batch.pixels.shape, batch.target.boxes.shape) == ((2, 3, 8), (2, 5, 4))


def test_an_int_field_gives_its_dimension(m):
    assert_zeros_like(zeros(m.Counted), m.Counted([1, 1], 2))
    assert_zeros_like(zeros(m.Counted, n=3), m.Counted([1, 1, 1], 3))


def test_a_fields_spec_gives_its_record(m):
    assert_zeros_like(zeros(m.Pinned, (2,)), m.Pinned(m.Counted(np.ones((2, 3)), 3)))


def test_an_optional_is_present_unless_it_is_given_or_defaults_to_none(m):
    assert_zeros_like(zeros(m.Optionals, (2,)), m.Optionals([1, 1], None))
    assert_zeros_like(zeros(m.Chain, (2,), rest=None), m.Chain([1, 1], None))


def test_a_deep_frozen_class_stays_read_only(m):
    batch = zeros(m.HalfFrozen, (2,), d=1)
    assert [leaf.flags.writeable for leaf in leaves(batch)] == [True, False]


@pytest.mark.parametrize(
    ("name", "keywords", "error", "message"),
    [
        ("Step", {}, TypeError, r"Step\.obs: dimension 'd' has no size; pass d="),
        ("Step", {"d": 1, "evn": 1}, TypeError, "field 'evn'; it has d, env"),
        ("Step", {"d": 1, "obs": 1}, TypeError, "no dimension or static field 'obs'"),
        ("Step", {"d": -1}, ValueError, "d: a dimension cannot be negative"),
        ("Step", {"d": 2.0}, TypeError, "d: a dimension must be an int"),
        ("Step", {"d": 1, "env": 3}, FieldTypeError, r"Step\.env: expected str"),
        ("Tagged", {}, TypeError, r"Tagged\.tag has no default; pass tag="),
        ("Open", {"n": 1}, TypeError, r"Open\.value: its dtype.*pass a spec"),
        ("Picture", {"n": 1}, TypeError, r"Picture\.pixels: .* name; pass a spec"),
        ("Tree", {"t": 1, "d": 1}, TypeError, r"Tree\.many: .*pass a spec"),
        ("Chain", {}, TypeError, r"Chain\.rest.*pass a spec"),
        ("Optionals", {"defaulted": 1.0}, TypeError, "not arrays; pass a spec"),
        ("Optionals", {"required": None}, ShapeError, "holds no arrays"),
        ("Single", {"d": 1}, TypeError, "Single is not batchable"),
    ],
)
def test_what_is_missing_or_wrong_is_named(m, name, keywords, error, message):
    with pytest.raises(error, match=message):
        zeros(getattr(m, name), (2,), **keywords)


def test_text_without_a_width_is_refused(m):
    spec = m.Open.Spec(ArraySpec([], np.str_), ArraySpec([1]))
    with pytest.raises(TypeError, match=r"Open\.value: .* no width"):
        zeros(spec, (2,))


def test_a_record_is_not_a_spec(m):
    with pytest.raises(TypeError, match=r"pass extgen\.spec_of\(record\)"):
        zeros(step(m), (2,))


def test_a_spec_in_32_bits_gives_the_declared_dtypes(m):
    narrow = with_leaves(step(m), lambda x: x.astype("i4") if x.dtype == "i8" else x)
    assert_zeros_like(zeros(spec_of(narrow), 2), step(m, (2,)))


def test_a_spec_with_a_dtype_that_the_class_refuses(m):
    wide = with_leaves(step(m), lambda x: x.astype("f8") if x.dtype == "f4" else x)
    with pytest.raises(FieldTypeError, match=r"Step.obs: .* the spec has float64"):
        zeros(spec_of(wide), 2)
