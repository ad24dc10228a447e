import subprocess
import sys

import numpy as np
import pytest

import extgen
from extgen import ArraySpec, Shape, ShapeError
from tests.batch_samples import step, tree


@pytest.mark.parametrize("make", [step, tree])
@pytest.mark.parametrize("shape", [(), (5,), (0,), (2, 3)])
def test_one_declaration_covers_every_batch_shape(m, make, shape):
    record = make(m, shape)
    assert record.batch_shape == shape
    assert bool(record) is True


@pytest.mark.parametrize("make", [step, tree])
def test_len_and_iteration_follow_the_first_dimension(m, make):
    batch = make(m, (2, 3))
    assert len(batch) == 2
    assert list(batch) == [batch[0, :], batch[1, :]]
    assert list(reversed(batch)) == [batch[1, :], batch[0, :]]
    assert list(make(m, (0,))) == []


@pytest.mark.parametrize("use", [len, iter, extgen.unstack])
def test_a_sample_has_no_rows(m, use):
    with pytest.raises(TypeError, match=r"this Step is one sample; .*extgen\.stack"):
        use(step(m))


def test_mismatched_batch_shapes_name_both_fields(m):
    with pytest.raises(ShapeError, match=r"Step\.action.*\(3,\).*\(2,\) in Step\.obs"):
        step(m, (2,), action=[1, 2, 3])


def test_no_batch_operation_validates(m):
    batch, sample = step(m, (4,)), step(m)
    m.VALIDATED.clear()
    rows = [batch[0], *batch[1:], *extgen.unstack(batch)]
    extgen.concat([extgen.stack(rows), extgen.pad_stack(rows)[0]])
    extgen.reshape(batch, (2, 2))
    extgen.assign(extgen.zeros(m.Step, (2,), d=3), 0, sample)
    assert m.VALIDATED == []


@pytest.mark.parametrize("make", [step, tree])
def test_a_batched_spec_is_the_spec_of_the_stack(m, make):
    sample = make(m)
    spec, batch = extgen.spec_of(sample), extgen.stack([sample] * 3)
    assert type(spec.batch(3)) is type(sample).Spec
    assert spec.batch(3) == extgen.spec_of(batch)
    assert extgen.spec_of(batch).unbatch() == spec
    assert spec.batch(None).is_compatible_with(batch)
    assert not spec.batch(2).is_compatible_with(batch)


def test_batching_a_spec_leaves_shape_fields_alone(m):
    spec = extgen.spec_of(tree(m)).batch(5)
    assert spec.grid == Shape(7)
    assert spec.track.xy == ArraySpec([5, 4, 2])


def test_an_unknown_rank_stays_unknown(m):
    spec = m.Point.Spec(ArraySpec(None), "m")
    assert spec.batch(3) == spec.unbatch() == spec


def test_unbatch_never_takes_a_declared_dimension(m):
    with pytest.raises(ShapeError, match="describes one Point"):
        m.Point.Spec(ArraySpec([2]), "m").unbatch()


@pytest.mark.parametrize("size", [-1, 2.0, True, "n"])
def test_a_spec_takes_only_a_size(m, size):
    with pytest.raises((TypeError, ValueError), match="a dimension"):
        extgen.spec_of(step(m)).batch(size)


def test_a_hand_written_subclass_keeps_its_class(m):
    class Mine(m.Point):
        pass

    batch = extgen.stack([Mine(np.ones(2))] * 2)
    assert {type(x) for x in (batch, batch[0], batch[:1], extgen.zeros(Mine))} == {Mine}


def test_generated_modules_load_no_field_type():
    code = "import sys, extgen.runtime.support; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "extgen.runtime.records.record" in loaded
    late = ["fields.arrays", "tree.table"]
    assert not {f"extgen.runtime.{name}" for name in late} & {*loaded}


@pytest.mark.parametrize("annotation", ["Scalar", "Scalar | None"])
def test_a_parents_shortcuts_never_drop_a_childs_field(build, annotation):
    module = build(f"""
        Scalar = Annotated[NDArray[np.float32], Shape()]

        class Parent(RecordStub, batchable=True):
            shape: Scalar

        class Child(Parent):
            rows: {annotation}
        """)
    batch = extgen.stack([module.Child(1, 2), module.Child(3, 4)])
    assert batch == module.Child([1, 3], [2, 4])
    assert batch[1] == module.Child(3, 4)


@pytest.mark.parametrize("shape", [(), (5,), (2, 3)])
def test_a_field_named_shape_does_not_make_a_record_pass_for_an_array(build, shape):
    m = build("""
        class In(RecordStub, batchable=True):
            shape: Annotated[NDArray[np.float32], Shape("d")]

        class Out(RecordStub, batchable=True):
            either: Annotated[NDArray[np.float32], Shape()] | In
        """)
    record = m.Out(m.In(np.ones((*shape, 4))))
    assert record.batch_shape == m.Out(np.ones(shape)).batch_shape == shape
    batch = extgen.stack([record, record])
    assert batch[1] == record
    assert extgen.spec_of(batch).unbatch() == extgen.spec_of(record)


@pytest.mark.parametrize(
    ("call", "instead"),
    [
        (lambda b: np.concatenate([b, b]), "extgen.concat"),
        (lambda b: np.vstack([b, b]), "extgen.concat"),
        (lambda b: np.stack([b[0], b[1]]), "extgen.stack"),
        (lambda b: np.split(b, 2), "extgen.unstack"),
        (lambda b: np.take(b, [0]), "an index"),
        (lambda b: np.zeros_like(b), "extgen.zeros"),
    ],
)
def test_numpy_makes_no_array_of_rows(build, call, instead):
    Rows = build(
        "class Rows(RecordStub, batchable=True):\n  x: Annotated[NDArray[np.int64], Shape()]"
    ).Rows
    with pytest.raises(TypeError, match=f"a Rows is a record; use .*{instead}"):
        call(Rows([1, 2]))
    assert np.array_equal(Rows([1, 2]), Rows([1, 2]))


ROWS = "class Rows(RecordStub, batchable=True):\n  x: Annotated[NDArray[np.int64], Shape()]"


@pytest.mark.parametrize(
    "call",
    [
        lambda b: np.array([b, b]),
        lambda b: np.asarray(b),
        lambda b: np.random.default_rng(0).permutation(b),
        lambda b: np.random.RandomState(0).permutation(b),
    ],
)
@pytest.mark.filterwarnings("error")
def test_numpy_reads_a_batch_as_it_reads_a_list_of_dicts(build_once, call):
    rows, dicts = call(build_once(ROWS).Rows([1, 2, 3])), call(
        [{"x": n} for n in (1, 2, 3)]
    )
    assert (rows.shape, rows.dtype) == (dicts.shape, dicts.dtype)
    assert [extgen.as_dict(row) for row in rows.flat] == list(dicts.flat)


def test_numpy_chooses_a_row_and_compares_nothing(build_once):
    batch = build_once(ROWS).Rows([1, 2])
    assert np.random.default_rng(0).choice(batch) in list(batch)
    assert (np.ones(2) == batch) is False
