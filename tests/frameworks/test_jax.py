import functools
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import extgen
from extgen import to_framework
from tests.frameworks import zoo_samples as samples
from tests.frameworks.zoo_samples import vector

extgen.enable("jax")


def on_host(value):
    return to_framework(value, "numpy")


def paths(value):
    return [
        jax.tree_util.keystr(path)
        for path, _ in jax.tree_util.tree_leaves_with_path(value)
    ]


def test_leaves_are_those_of_flatten(zoo):
    tree = samples.tree(zoo)
    leaves, structure = jax.tree.flatten(tree)
    assert list(map(id, leaves)) == list(map(id, tree.flatten()[0]))
    again = structure.unflatten(leaves)
    assert again == tree
    assert list(again.table) == ["b", "a"]
    assert pickle.loads(pickle.dumps(structure)) == structure


def test_key_paths_have_one_ordinary_key_a_step(zoo):
    tree = samples.tree(zoo)
    assert paths(tree) == samples.TREE_PATHS
    keys = jax.tree_util
    found = [path for path, _ in jax.tree_util.tree_leaves_with_path(tree)]
    assert found[2] == (keys.GetAttrKey("layers"), keys.SequenceKey(0))
    assert found[4] == (keys.GetAttrKey("table"), keys.DictKey("a"))
    # The static item before it leaves a gap, which no sequence has.
    assert found[6] == (keys.GetAttrKey("counted"), keys.DictKey(1))


def test_is_leaf_stops_at_a_nested_record(zoo):
    def is_masked(value):
        return isinstance(value, zoo.Masked)

    def total(value):
        return value.total() if is_masked(value) else value.sum()

    sums = jax.tree.map(total, samples.tree(zoo), is_leaf=is_masked)
    assert jax.tree.leaves(sums) == [4, 9, 12, 15, 18, 21, 24]


def test_one_level_at_a_time_gives_the_record_back(zoo):
    tree = samples.tree(zoo)
    assert jax.tree.map(lambda x: x, tree, is_leaf=lambda x: x is not tree) == tree


def test_jit_takes_and_returns_every_kind_of_field(zoo):
    double = jax.jit(lambda tree: jax.tree.map(samples.doubled, tree))
    result = double(samples.tree(zoo))
    assert isinstance(result.layers[0], jax.Array)
    assert on_host(result.validate()) == samples.doubled_tree(zoo)


def test_construct_and_replace_inside_jit(zoo):
    @jax.jit
    def make(x):
        return zoo.Masked(x, x > 1).replace(values=x * 2), zoo.Centred(x)

    masked, centred = on_host(make(vector()))
    assert masked == zoo.Masked([2, 4, 6], [False, True, True])
    assert centred == zoo.Centred(vector())


def test_checks_run_while_tracing(zoo):
    with pytest.raises(
        extgen.ShapeError, match=r"'n' is 2 here but 3 in Masked.values"
    ):
        jax.jit(lambda x: zoo.Masked(x, x[:2] > 1))(vector())
    with pytest.raises(extgen.FieldTypeError, match=r"Masked.mask: expected bool"):
        jax.jit(lambda x: zoo.Masked(x, x))(vector())


def test_transforms_run_no_validation(zoo):
    record = zoo.Logged(vector())
    zoo.VALIDATED.clear()
    jax.jit(jax.vmap(lambda r: r))(jax.tree.map(np.negative, record))
    assert zoo.VALIDATED == []


def test_grad_and_jacobian_are_records(zoo):
    x = np.array([1.0, 2.0], np.float32)
    layer = zoo.Dense(np.ones((2, 3)), np.zeros(3))
    gradient = jax.grad(lambda p: ((x @ p.w + p.b) ** 2).sum())(layer)
    assert on_host(gradient) == zoo.Dense(np.outer(x, [6, 6, 6]), [6, 6, 6])
    for jacobian in (jax.jacfwd, jax.jacrev):
        result = jacobian(lambda p: x @ p.w + p.b)(layer)
        assert_array_equal(result.b, np.eye(3))
        assert_array_equal(result.w, np.einsum("ok,i->oik", np.eye(3), x))


def test_vmap_sees_samples_and_returns_a_batch(zoo):
    def shift(step):
        assert step.batch_shape == ()
        return step.replace(obs=step.obs + step.action)

    batch = samples.steps(zoo)
    result = jax.vmap(shift)(batch)
    assert result.batch_shape == (4,)
    assert on_host(result) == zoo.Step(batch.obs + batch.action[:, None], batch.action)


def test_a_record_serves_as_in_axes(zoo):
    static = samples.masked(zoo).flatten()[1]
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    rows = zoo.Masked.unflatten(static, [values, np.array([True, False, True])])
    axes = zoo.Masked.unflatten(static, [0, None])
    assert_array_equal(jax.vmap(zoo.Masked.total, in_axes=(axes,))(rows), [2, 8])


def test_none_in_place_of_an_optional_array_stays_a_leaf(zoo):
    tree = samples.tree(zoo).replace(extra=vector())
    hollow = jax.tree.map(lambda _: None, tree)
    filled = jax.tree.map(lambda _, x: x, hollow, tree, is_leaf=lambda x: x is None)
    assert filled == tree


def test_scan_carries_one_record_over_the_rows_of_another(zoo):
    def add(total, step):
        return total.replace(values=total.values + step.obs), step.replace(env="seen")

    batch = samples.steps(zoo)
    total, seen = on_host(jax.lax.scan(add, samples.masked(zoo), batch))
    assert_array_equal(total.values, vector() + batch.obs.sum(0))
    assert seen == batch.replace(env="seen")


def test_cond_and_while_loop(zoo):
    def double(record):
        return record.replace(values=record.values * 2)

    start = samples.masked(zoo)
    choose = jax.jit(lambda flag: jax.lax.cond(flag, double, lambda r: r, start))
    assert on_host((choose(True), choose(False))) == (double(start), start)
    end = jax.lax.while_loop(lambda r: r.total() < 30, double, start)
    assert_array_equal(end.values, vector() * 8)


def test_control_flow_refuses_a_change_of_static_value(zoo):
    one, true = zoo.Tagged(vector(), 1), zoo.Tagged(vector(), True)
    with pytest.raises(TypeError, match="pytree structure"):
        jax.lax.cond(True, lambda: one, lambda: true)
    with pytest.raises(TypeError, match="pytree structure"):
        jax.lax.scan(lambda *_: (true, None), one, length=2)


def test_eval_shape(zoo):
    shapes = jax.eval_shape(lambda x: zoo.Masked(x, x > 0), vector())
    assert shapes.mask == jax.ShapeDtypeStruct((3,), bool)
    assert "ShapeDtypeStruct" in repr(shapes)


def test_named_dimensions_may_be_symbolic(zoo):
    (size,) = jax.export.symbolic_shape("size")
    total = jax.jit(lambda x: zoo.Masked(x, x > 1).total())
    exported = jax.export.export(total)(jax.ShapeDtypeStruct((size,), np.float32))
    assert exported.call(np.arange(5, dtype=np.float32)) == 9


def test_optax_updates_a_record_of_parameters(zoo):
    layer = to_framework(zoo.Dense(np.ones((2, 3)), np.ones(3)), "jax")
    gradient = jax.tree.map(lambda x: x * 5, layer)
    is_weight = jax.tree_util.tree_map_with_path(
        lambda path, _: path[-1].name == "w", layer
    )
    optimizer = optax.adamw(0.1, weight_decay=1.0, mask=is_weight)
    updates, _ = jax.jit(optimizer.update)(gradient, optimizer.init(layer), layer)
    updated = optax.apply_updates(layer, updates).validate()
    assert_allclose(updated.w, np.full((2, 3), 0.8), rtol=1e-5)
    assert_allclose(updated.b, np.full(3, 0.9), rtol=1e-5)


def test_a_stored_mapping_is_a_pytree_by_itself(zoo):
    table = samples.tree(zoo).table
    result = jax.jit(lambda t: jax.tree.map(jnp.sum, t))(table)
    assert type(result) is type(table)
    assert list(result.items()) == [("b", 18), ("a", 15)]


def test_mappings_in_another_order_have_the_same_structure(zoo):
    tree = samples.tree(zoo)
    turned = tree.replace(table=dict(reversed(tree.table.items())))
    assert_array_equal(jax.tree.map(np.add, tree, turned).table["a"], vector(4) * 2)


def test_composites_anonymous_and_packed_records(zoo):
    identity = jax.jit(lambda value: value)
    bounded = zoo.Bounded(zoo.Interval(vector(), vector(2)))
    assert paths(bounded) == [".bounds[0]", ".bounds[1]"]
    assert on_host(identity(bounded)) == bounded

    anonymous = extgen.AnonymousRecord(inner=samples.masked(zoo), pair=(1, vector()))
    assert paths(anonymous) == [".inner.values", ".inner.mask", ".pair[1]"]
    assert on_host(identity(anonymous)) == anonymous
    with pytest.raises(ValueError, match=r"AnonymousRecord.inner: a tree function"):
        jax.tree.map(id, anonymous, is_leaf=lambda x: isinstance(x, zoo.Masked))

    packed = extgen.pack(samples.tree(zoo))
    assert len(paths(packed)) == 1
    assert extgen.unpack(on_host(identity(packed))) == samples.tree(zoo)


def test_a_nested_spec_takes_the_32_bit_form_of_its_dtype(build):
    module = build("""
        class Ids(RecordStub):
            ids: NDArray[np.integer]

        class Pairs(RecordStub):
            inner: Annotated[Ids, Ids.Spec(ArraySpec([2], np.int64))]
    """)
    assert module.Pairs(module.Ids(jnp.arange(2))).inner.ids.dtype == np.int32
    with pytest.raises(extgen.FieldTypeError, match="fits"):
        module.Pairs(module.Ids(np.arange(2, dtype=np.int32)))
    with pytest.raises((extgen.ShapeError, extgen.FieldTypeError), match="fits"):
        module.Pairs(module.Ids(jnp.arange(3)))


def test_a_hand_written_subclass_keeps_its_class(zoo):
    class Mine(zoo.Masked):
        pass

    assert type(jax.jit(lambda r: r)(Mine(vector(), vector() > 1))) is Mine


def test_a_composite_that_jax_knows_keeps_its_own_registration():
    class Known(functools.partial):
        pass

    jax.tree_util.register_pytree_node(Known, lambda _: ([7], None), lambda *_: None)
    extgen.register_composite(Known, lambda _: ([], 0), print, name="test.jax.Known")
    assert jax.tree.leaves(Known(print)) == [7]


def test_a_field_declared_as_a_jax_array(build):
    module = build("""
        from typing import Annotated
        import jax
        import numpy as np
        from extgen import RecordStub, Shape

        class State(RecordStub):
            x: Annotated[jax.Array, np.float32, Shape(3)]
            key: jax.Array
    """)
    x, key = jnp.ones(3), jax.random.key(0)
    state = module.State(x, key)
    assert state.x is x
    noise = jax.jit(lambda s: s.replace(x=jax.random.normal(s.key, (3,))))(state)
    assert_allclose(noise.x, jax.random.normal(key, (3,)), rtol=1e-6)
    assert isinstance(module.State(vector(), key).x, jax.Array)


def test_arrays_stay_on_their_device(zoo):
    second = jax.devices()[1]
    batch = jax.device_put(samples.steps(zoo), second)
    for result in (
        batch.replace(env="other").validate(),
        to_framework(batch, "jax"),
        jax.jit(lambda b: b.replace(obs=b.obs + 1))(batch),
        batch[1:],
        extgen.stack([batch, batch]),
        extgen.concat([batch, batch]),
    ):
        assert [leaf.device for leaf in result.flatten()[0]] == [second, second]


@pytest.mark.parametrize("place", samples.PLACES)
def test_static_values_come_back_as_they_went_in(zoo, place):
    make, read = samples.PLACES[place]
    traces = []
    identity = jax.jit(lambda record: traces.append(1) or record)
    for number in samples.NUMBERS * 2:
        assert repr(read(identity(make(zoo, number)))) == repr(number)
    assert len(traces) == len(samples.NUMBERS)


@pytest.mark.parametrize("pair", samples.EQUAL_BUT_DIFFERENT, ids=repr)
def test_equal_static_objects_are_not_confused(zoo, pair):
    identity = jax.jit(lambda record: record)
    for tag in pair:
        assert repr(identity(zoo.Tagged(vector(), tag)).tag) == repr(tag)


@pytest.mark.parametrize("wrap", [float, np.float32, complex, samples.Config])
def test_a_new_nan_does_not_trace_again(zoo, wrap):
    traces = []
    function = jax.jit(lambda record: traces.append(1))
    for _ in range(3):
        function(zoo.Tagged(vector(), wrap(float("nan"))))
    assert len(traces) == 1


def test_a_float_field_keeps_its_zero_and_traces_nan_once(zoo):
    traces = []
    identity = jax.jit(lambda record: traces.append(1) or record)
    for text in ["0.0", "-0.0", "nan", "1.5"] * 2:
        assert repr(identity(zoo.Scalars(vector(), float(text))).rate) == text
    assert len(traces) == 4


def test_typed_random_keys_are_compared():
    def holder(seed, **options):
        return extgen.AnonymousRecord(key=jax.random.key(seed, **options))

    assert (holder(0) == holder(0)) is True
    assert holder(0) != holder(1)
    assert holder(0, impl="rbg") != holder(0, impl="unsafe_rbg")
    assert holder(0) != extgen.AnonymousRecord(key=jax.random.key_data(holder(0).key))
