"""Laws that hold for every stub."""

import copy
import pickle
import random

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import extgen
from extgen import FieldTypeError, ShapeError, nest, spec_of
from tests.random_stubs import LEAVES, SUPPORTING_CLASSES, class_text, field_sets

OPTIONS = st.sampled_from(["", "", ", deep_freeze=True", ", kw_only=True"])


def record(m, fields, chance):
    try:
        return m.R(**{name: kind.make(m, chance) for name, kind in fields.items()})
    except ShapeError:
        # A list meant for one member of a union may fit an earlier one, and bind a size.
        assume(not any("Union" in kind.text for kind in fields.values()))
        raise


@settings(max_examples=150)
@given(field_sets, st.integers(0, 3), OPTIONS, st.integers(0, 999))
def test_laws(build, fields, inherited, options, seed):
    m = build(SUPPORTING_CLASSES + class_text("R", fields, inherited, options))
    chance = random.Random(seed)
    a, b = (record(m, fields, chance) for _ in range(2))

    leaves, static = a.flatten()
    assert all(type(leaf) is np.ndarray for leaf in leaves)
    assert [id(leaf) for leaf in nest.flatten(a)] == [id(leaf) for leaf in leaves]
    hollow = m.R.unflatten(static, [None] * len(leaves))
    assert hollow.flatten() == ([None] * len(leaves), static)
    for same in (
        m.R.unflatten(static, leaves),
        pickle.loads(pickle.dumps(a)),
        copy.deepcopy(a),
        a.replace(),
        a.validate(),
        m.R(**extgen.as_dict(a)),
    ):
        assert (same == a) is True
        assert repr(same) == repr(a)
        assert hash(same.flatten()[1]) == hash(static)
    assert (a == b) == (b == a)
    assert a.replace(**extgen.as_dict(b)) == b

    spec, other = spec_of(a), spec_of(b)
    for same in (m.R.Spec(**extgen.as_dict(spec)), pickle.loads(pickle.dumps(spec))):
        assert same == spec and hash(same) == hash(spec)
    assert spec.is_compatible_with(a) and spec.is_subtype_of(spec)
    assert spec.from_components(spec.to_components(a)) == a
    assert spec.is_compatible_with(other) == other.is_compatible_with(spec)
    common = spec.most_specific_common_supertype([other])
    assert common == other.most_specific_common_supertype([spec])
    if common is None:
        assert not spec.is_compatible_with(other)
    else:
        assert spec.is_subtype_of(common) and other.is_subtype_of(common)
        assert common.is_compatible_with(a) and common.is_compatible_with(b)


def outcome(function):
    try:
        return repr(function())
    except (FieldTypeError, ShapeError) as error:
        return type(error)


def assert_paths_agree(cls, values):
    def general():
        record = object.__new__(cls)
        cls._schema_.assign(record, values)
        return record

    assert outcome(lambda: cls(*values)) == outcome(general)


@settings(max_examples=80)
@given(field_sets, st.integers(0, 999))
def test_the_inline_test_agrees_with_the_runtime_on_any_value(build, fields, seed):
    assume(fields)
    m = build(SUPPORTING_CLASSES + class_text("R", fields))
    chance = random.Random(seed)
    good = record(m, fields, chance)
    for _ in range(30):
        values = list(extgen.as_dict(good).values())
        wrong = chance.choice(LEAVES).make(m, chance)
        values[chance.randrange(len(values))] = chance.choice(
            [wrong, (wrong,), (wrong, wrong)]
        )
        assert_paths_agree(m.R, values)


DIMENSIONS = st.lists(
    st.sampled_from(["1", "2", "None", "'n'", "'n'", "'k'"]), max_size=2
)
WRAPPERS = st.sampled_from(["{}", "{}", "{}", "{} | None", "tuple[{}, ...]"])


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(DIMENSIONS, st.sampled_from(["", "", "...", "'*b'"]), WRAPPERS),
        min_size=1,
        max_size=3,
    ),
    st.booleans(),
    st.booleans(),
    st.integers(0, 999),
)
def test_the_inline_test_agrees_with_the_runtime_on_shapes(
    build, arrays, batchable, has_size, seed
):
    chance = random.Random(seed)
    lines, shapes = [], []
    for index, (dimensions, gap, wrapper) in enumerate(arrays):
        shapes.append(shape := list(dimensions))
        if gap and not batchable:
            shape.insert(chance.randint(0, len(shape)), gap)
        annotation = f"Annotated[NDArray[np.float64], Shape({', '.join(shape)})]"
        lines.append(f"  x{index}: {wrapper.format(annotation)}\n")
    m = build(
        f"class R(RecordStub, batchable={batchable}):\n{''.join(lines)}"
        + "  n: int" * has_size
    )

    def near_miss(shape, wrapper):
        sizes = [int(d) if d.isdigit() else 2 for d in ["2"] * batchable + shape]
        if chance.random() < 0.3:
            at = chance.randint(0, len(sizes))
            sizes[at : at + chance.randrange(2)] = chance.choice([[], [1], [3]])
        return (np.zeros(sizes),) if "tuple" in wrapper else np.zeros(sizes)

    for _ in range(40):
        values = [near_miss(s, w) for s, (_, _, w) in zip(shapes, arrays, strict=True)]
        assert_paths_agree(m.R, values + [chance.choice([2, 2, 3])] * has_size)
